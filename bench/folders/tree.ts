import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { randomFrom } from "../notes/vault.js";

const POOL_BYTES = 2 ** 23;
const FILES_PER_FOLDER = 12;
const MAX_DEPTH = 8;
/** Sizes are log-normal: half of a kind's files are under `median` bytes, and a few are a hundred times that. */
const TEXT = { endings: ["md", "ts", "json", "txt"], median: 2000, sigma: 1.3 };
const BINARY = { endings: ["png", "jpg", "pdf"], median: 25_000, sigma: 1.3 };

/** Writes a made-up folder, the same each time. Nine files in ten are text, the rest do not compress, and no two are alike. */
export function generateTree(root: string, count: number): void {
  const random = randomFrom(3);
  const below = (limit: number): number => Math.floor(random() * limit);
  const normal = (): number => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  const spell = (): string => Array.from({ length: 2 + below(8) }, () => "etaoinshrdlucmfwyp"[below(18)]).join("");
  const words = Array.from({ length: 5000 }, spell);
  const word = (): string => words[Math.floor(words.length ** random()) - 1] as string;
  const text = Buffer.from(Array.from({ length: POOL_BYTES / 6 }, () => word() + (below(10) ? " " : "\n")).join(""));
  const noise = Buffer.alloc(POOL_BYTES).map(() => below(256));

  const folders = [{ path: root, depth: 0 }];
  mkdirSync(root, { recursive: true });
  while (folders.length < count / FILES_PER_FOLDER) {
    const parent = folders[Math.floor(folders.length * random() ** 2)] as (typeof folders)[number];
    if (parent.depth === MAX_DEPTH) continue;
    const path = join(parent.path, `${word()}-${folders.length}`);
    mkdirSync(path);
    folders.push({ path, depth: parent.depth + 1 });
  }
  for (let file = 0; file < count; file++) {
    const [{ endings, median, sigma }, pool] = below(10) ? [TEXT, text] : [BINARY, noise];
    const size = Math.min(Math.round(median * Math.exp(sigma * normal())), pool.length);
    const start = below(pool.length - size);
    // Some folders hold hundreds of files, and most a handful.
    const { path } = folders[Math.floor(folders.length * random() ** 2)] as (typeof folders)[number];
    const bytes = Buffer.concat([Buffer.from(`${file}\n`), pool.subarray(start, start + size)]);
    writeFileSync(join(path, `${word()} ${file}.${endings[below(endings.length)]}`), bytes);
  }
}
