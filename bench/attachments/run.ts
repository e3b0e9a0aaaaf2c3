// Reads every attachment under the given folders, and compares the words with those of pdftotext and mammoth. Then it
// times ten times the pages. VERBOSE=1 names each file that gave no text or lost words.
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import mammoth from "mammoth";
import { Extractor } from "../../src/attachments/extractor.js";
import { findKind, type Kind } from "../../src/attachments/kinds.js";
import { groupBy } from "../../src/system/data.js";
import { errorCode } from "../../src/system/error.js";
import { docx, odt, pdf, pptx, xlsx } from "../../test/support/documents.js";

const PAGES = 100;
const ROUNDS = 7;

const extractor = new Extractor({ idleMs: 60_000 });
const percent = (share: number) => (Number.isNaN(share) ? "" : `${(100 * share).toFixed(1)}%`);
const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const printRow = (...cells: (string | number)[]) => console.log(`| ${cells.join(" | ")} |`);

/** The distinct words of a text. In scripts with no spaces, each character is one. */
function listWords(text: string): Set<string> {
  const spaced = text.normalize("NFKC").replace(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu, " $& ");
  return new Set(spaced.toLowerCase().match(/[\p{L}\p{N}\p{M}]+/gu));
}

/** Empty where there is no reference, or it cannot read the file. */
async function readReference(kind: Kind, path: string): Promise<string> {
  if (kind === "docx") return (await mammoth.extractRawText({ path }).catch(() => undefined))?.value ?? "";
  if (kind !== "pdf") return "";
  // Some damaged files make it complain without end.
  const { stdout, error } = spawnSync("pdftotext", ["-q", path, "-"], {
    encoding: "utf8",
    maxBuffer: 2 ** 28,
    timeout: 5_000,
  });
  if (errorCode(error) === "ENOENT") throw new Error("pdftotext is missing. Install poppler-utils.");
  return stdout;
}

/** CPU time, of the worker too, which a busy machine disturbs less than the clock. */
async function timeExtraction(kind: Kind, bytes: Buffer) {
  const start = process.cpuUsage();
  const result = await extractor.extract(kind, bytes, { urgent: true });
  const { user, system } = process.cpuUsage(start);
  return { result, ms: (user + system) / 1000 };
}

async function measureFile(kind: Kind, path: string) {
  const { result, ms } = await timeExtraction(kind, readFileSync(path));
  const words = listWords(result.kind === "text" ? result.pages.join("\n") : "");
  const expected = listWords(await readReference(kind, path));
  const missed = [...expected].filter((word) => !words.has(word));
  const said = result.kind === "text" ? result.notice : result.reason;
  if (process.env.VERBOSE && (said || missed.length > 0)) {
    console.error(`${path}\t${missed.length}/${expected.size}\t${missed.slice(0, 6).join(" ")}\t${said ?? ""}`);
  }
  const isGarbled = said?.includes("garbled") ?? false;
  return {
    kind,
    ms,
    isGarbled,
    hasText: result.kind === "text",
    expected: expected.size,
    found: expected.size - missed.length,
  };
}

async function measureFolder(folder: string): Promise<void> {
  const files = [];
  for (const name of readdirSync(folder, { recursive: true, encoding: "utf8" }).sort()) {
    const kind = findKind(name);
    if (kind) files.push(await measureFile(kind, join(folder, name)));
  }
  console.log(`\n${folder}`);
  printRow(
    "Kind",
    "Files",
    "With text",
    "Median",
    "Slowest",
    "Compared",
    "Words",
    "Recalled",
    "Mean of files",
    "Not garbled",
  );
  for (const [kind, group] of groupBy(files, (file) => file.kind)) {
    const times = group.map(({ ms }) => ms).sort((a, b) => a - b);
    const compared = group.filter(({ expected }) => expected > 0);
    const words = sum(compared.map(({ expected }) => expected));
    const findRecall = (list: typeof group) =>
      sum(list.map(({ found }) => found)) / sum(list.map(({ expected }) => expected));
    const recall = findRecall(compared);
    const mean = sum(compared.map(({ found, expected }) => found / expected)) / compared.length;
    const shares = [recall, mean, findRecall(compared.filter(({ isGarbled }) => !isGarbled))];
    const spread = [times[times.length >> 1]!, times.at(-1)!].map((ms) => `${ms.toFixed(0)} ms`);
    const withText = group.filter(({ hasText }) => hasText).length;
    printRow(kind, group.length, withText, ...spread, compared.length, words, ...shares.map(percent));
  }
}

const writeLines = (page: number) =>
  Array.from({ length: 40 }, (_, line) => `Line ${line} of page ${page} says when the boiler was last serviced`);

const BUILDERS: Partial<Record<Kind, (pages: string[][]) => Buffer>> = {
  pdf: (pages) => pdf(...pages.map((lines) => lines.join("\n"))),
  docx: (pages) => docx(pages.flat().join("\n")),
  pptx: (pages) => pptx(...pages.map((lines) => lines.join("\n"))),
  xlsx: (pages) => xlsx({ Log: pages.flat().map((line, index) => [line, index]) }),
  odf: (pages) => odt(pages.flat().join("\n")),
};

async function measureGrowth(): Promise<void> {
  console.log();
  printRow("Kind", `${PAGES} pages`, `${10 * PAGES} pages`, "Growth");
  for (const [kind, build] of Object.entries(BUILDERS)) {
    const files = [PAGES, 10 * PAGES].map((length) => build(Array.from({ length }, (_, page) => writeLines(page))));
    const times: [number[], number[]] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      for (const [index, file] of files.entries()) {
        const { result, ms } = await timeExtraction(kind as Kind, file);
        if (result.kind === "none" || result.notice) throw new Error(`The ${kind} file was not read whole.`);
        times[index]!.push(ms);
      }
    }
    const [small = 0, large = 0] = times.map((list) => list.sort((a, b) => a - b)[ROUNDS >> 1]);
    printRow(kind, `${small.toFixed(0)} ms`, `${large.toFixed(0)} ms`, `${(large / small).toFixed(1)}×`);
  }
}

for (const folder of process.argv.slice(2)) await measureFolder(folder);
await measureGrowth();
extractor.close();
