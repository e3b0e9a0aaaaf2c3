// npm run bench:notes -- [FOLDER] [--copies 1,10] [--rounds 5]
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { parseArgs } from "node:util";
import { encode } from "gpt-tokenizer";
import { DRAFTING, FILESYSTEM, HOLDFAST, MCPVAULT, UNWATCHED } from "./programs.js";
import { startSession } from "./session.js";
import { generateVault, randomFrom } from "./vault.js";

delete process.env.NODE_EXTRA_CA_CERTS;
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { copies: { type: "string", default: "1,10" }, rounds: { type: "string", default: "5" } },
});
const source = positionals[0] && resolve(process.env.INIT_CWD ?? ".", positionals[0]);
const rounds = Number(values.rounds);

const DRAFTED = 100;
/** The two names of a note that five others link to. */
const MOVED = ["Moved here.md", "Moved there.md"];

const median = (samples: number[] = []): number => samples.toSorted((a, b) => a - b)[samples.length >> 1] ?? Number.NaN;

/** Words of the vault itself, by how many of 400 sampled notes hold them, and words that none does. */
function queriesFor(files: string[]) {
  const random = randomFrom(2);
  const pick = <T>(items: T[]): T => items[Math.floor(random() * items.length)]!;
  const texts = Array.from({ length: 400 }, () => readFileSync(pick(files), "utf8").replace(/^---.*?\n---/s, ""));
  const holders = new Map<string, number>();
  for (const text of texts)
    for (const word of new Set(text.toLowerCase().match(/(?<!\p{L})\p{L}{4,12}(?!\p{L})/gu)))
      holders.set(word, (holders.get(word) ?? 0) + 1);
  const ranked = [...holders].sort((a, b) => b[1] - a[1]).map(([word]) => word);
  const seven = (make: (index: number) => string): string[] => Array.from({ length: 7 }, (_, index) => make(index));
  const phrases = texts.flatMap((text) => / (\p{L}{3,} \p{L}{3,} \p{L}{3,}) /u.exec(text)?.[1] ?? []);
  const sentences = texts.flatMap((text) => / ((?:\p{L}+ ){7}\p{L}+)/u.exec(text)?.[1] ?? []);
  return {
    common: seven((index) => ranked[index]!),
    rare: seven(() => pick(ranked.slice(ranked.length >> 1))),
    absent: seven(() => `${pick(ranked)}qz`),
    phrase: seven(() => pick(phrases)),
    question: seven(() => pick(sentences)),
  };
}

async function measure(folder: string, scratch: string): Promise<string> {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".md"));
  const files = names.sort().map((name) => join(folder, name));
  const { question: questions, ...queries } = queriesFor(files);
  const words = [...queries.common, ...queries.rare, ...queries.absent];
  const first = queries.rare[0]!;
  const samples: Record<string, number[]> = {};
  const note = (key: string, value: number): void => {
    samples[key] = [...(samples[key] ?? []), value];
  };
  const timed = async (key: string, action: () => unknown): Promise<void> => {
    const start = performance.now();
    await action();
    note(key, performance.now() - start);
  };
  const tokensOf = (tools: Record<string, unknown>[]): number =>
    encode(JSON.stringify(tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }))))
      .length;

  for (let round = 0; round < 3 * rounds; round++) {
    await timed("node", () => spawnSync(process.execPath, ["-e", ""]));
    for (const [name, args] of Object.entries({ holdfast: HOLDFAST, mcpvault: MCPVAULT, filesystem: FILESYSTEM })) {
      const session = await startSession([...args, folder], { HOLDFAST_HOME: scratch });
      note(`${name} start`, session.sinceStart());
      note(`${name} tokens`, tokensOf(session.tools));
      await session.close();
    }
  }

  for (let round = 0; round < rounds; round++) {
    const home = mkdtempSync(join(scratch, "home-"));
    const cold = await startSession([...HOLDFAST, folder], { HOLDFAST_HOME: home });
    const { total } = (await cold.call("search_notes", { query: first })).structuredContent;
    note("holdfast cold", cold.sinceStart());
    const cache = join(home, "cache");
    while (!existsSync(cache) || !readdirSync(cache).some((name) => name.endsWith(".index"))) {
      if (cold.sinceStart() > 600_000) throw new Error("No index was built. Give a folder of over 200 notes.");
      await setTimeout(50);
    }
    note("holdfast indexed", cold.sinceStart());
    await setTimeout(500);
    for (const [kind, list] of Object.entries(queries)) {
      for (const text of list) {
        const query = kind === "phrase" ? `"${text}"` : text;
        await timed(`holdfast ${kind}`, () => cold.call("search_notes", { query }));
      }
    }
    for (const query of questions)
      await timed("holdfast question", () => cold.call("search_notes", { query, match: "any" }));
    for (let turn = 0; turn < 7; turn++) {
      await timed("holdfast links", () => cold.call("list_links", { kind: "in", name: MOVED[0] }));
      for (const [name, to] of [MOVED, MOVED.toReversed()])
        await timed("holdfast move", () => cold.call("move_note", { name, to }));
    }
    note("holdfast memory", cold.peakMegabytes());
    await cold.close();

    const again = await startSession([...HOLDFAST, folder], { HOLDFAST_HOME: home });
    const second = await again.call("search_notes", { query: first });
    note("holdfast second", again.sinceStart());
    if (total === 0 || second.structuredContent.total !== total) throw new Error(`Wrong totals for ${first}`);
    await again.close();

    const unwatched = await startSession([...UNWATCHED, folder], { HOLDFAST_HOME: home });
    await unwatched.call("search_notes", { query: first });
    for (const query of words) await timed("holdfast unwatched", () => unwatched.call("search_notes", { query }));
    await unwatched.close();

    const drafting = await startSession([...DRAFTING, folder], { HOLDFAST_HOME: home });
    const searchAll = async (key: string): Promise<void> => {
      await drafting.call("search_notes", { query: first });
      for (const query of words) await timed(key, () => drafting.call("search_notes", { query }));
    };
    await searchAll("holdfast proxied");
    for (const [index, name] of names.slice(0, DRAFTED).entries()) {
      await timed(index === 0 ? "holdfast opening" : "holdfast drafting", () =>
        drafting.call("append_note", { name, text: first }),
      );
    }
    await searchAll("holdfast drafted");
    await drafting.close();
    rmSync(home, { recursive: true });

    const waiting = await startSession([...HOLDFAST, folder], { HOLDFAST_HOME: home });
    await setTimeout(3000);
    await timed("holdfast early", () => waiting.call("search_notes", { query: first }));
    await waiting.close();
    rmSync(home, { recursive: true, force: true });

    for (const [kind, list] of Object.entries(queries)) {
      for (const text of round === 0 ? list : [list[round % list.length]!]) {
        await timed(`ripgrep ${kind}`, () => {
          const { error } = spawnSync("rg", ["-ilF", "-g", "*.md", text, folder], { maxBuffer: 2 ** 30 });
          if (error) throw new Error(`ripgrep (rg) did not run: ${error.message}`);
        });
      }
    }

    const mcpvault = await startSession([...MCPVAULT, folder]);
    await mcpvault.call("search_notes", { query: first, limit: 10 });
    note("mcpvault cold", mcpvault.sinceStart());
    // Its searches take seconds, so it runs the warm ones in one round only, and in a large folder one of each kind.
    if (round === 0) {
      for (const [kind, list] of Object.entries(queries))
        for (const query of list.slice(0, files.length > 10_000 ? 1 : undefined))
          await timed(`mcpvault ${kind}`, () => mcpvault.call("search_notes", { query, limit: 10 }));
      note("mcpvault memory", mcpvault.peakMegabytes());
    }
    await mcpvault.close();
  }

  const filesystem = await startSession([...FILESYSTEM, folder]);
  const searchNames = () => filesystem.call("search_files", { path: folder, pattern: `**/*${first}*` });
  await searchNames();
  note("filesystem cold", filesystem.sinceStart());
  await timed("filesystem rare", searchNames);
  note("filesystem memory", filesystem.peakMegabytes());
  await filesystem.close();

  const megabytes = files.reduce((sum, file) => sum + statSync(file).size, 0) / 1e6;
  return `### ${files.length.toLocaleString("en")} notes, ${megabytes.toFixed(0)} MB\n\n${table(samples)}`;
}

function table(samples: Record<string, number[]>): string {
  const programs = ["holdfast", "mcpvault", "filesystem", "ripgrep"];
  for (const name of programs) {
    samples[`${name} warm`] = ["common", "rare", "absent"].flatMap((kind) => samples[`${name} ${kind}`] ?? []);
    samples[`${name} second`] ??= samples[`${name} cold`] ?? [];
  }
  const of = (key: string): number => median(samples[key]);
  const shown = (value: number, unit: string): string =>
    Number.isNaN(value)
      ? ""
      : `${value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 1 : 0 })} ${unit}`.trim();
  const row = (label: string, key: string, unit: string, ratio = ""): string =>
    `| ${[label, ...programs.map((name) => shown(of(`${name} ${key}`), unit)), ratio].join(" | ")} |`;
  const share = (key: string): string => `${(of(`holdfast ${key}`) / of(`mcpvault ${key}`)).toFixed(2)} of mcpvault`;
  const speed = (key: string, theirs = key): string => {
    const ratio = of(`ripgrep ${theirs}`) / of(`holdfast ${key}`);
    return `${ratio.toFixed(ratio < 10 ? 1 : 0)} × as fast as ripgrep`;
  };
  const drafted = `${(of("holdfast drafted") / of("holdfast proxied")).toFixed(1)} × with no draft (${shown(of("holdfast proxied"), "ms")})`;
  const empty = `${(of("holdfast start") / of("node")).toFixed(1)} × an empty Node (${shown(of("node"), "ms")})`;
  return [
    "| | Holdfast | mcpvault | Filesystem server | ripgrep | Holdfast's ratio |",
    "| --- | --- | --- | --- | --- | --- |",
    row("Start to `tools/list`", "start", "ms", empty),
    row("Start to first search, nothing cached", "cold", "ms", share("cold")),
    row("Start to first search, second start", "second", "ms", share("second")),
    row("Start to a built index", "indexed", "ms"),
    row("Warm search, all words", "warm", "ms", speed("warm")),
    ...["common", "rare", "absent"].map((kind) => row(`Warm search, ${kind} words`, kind, "ms", speed(kind))),
    row("Warm search, phrases", "phrase", "ms", speed("phrase")),
    row("Warm search, no watcher", "unwatched", "ms", speed("unwatched", "warm")),
    row("Ranked question, warm", "question", "ms", speed("question", "warm")),
    row("First session, a search after 3 s", "early", "ms", speed("early", "rare")),
    row("`list_links`, warm", "links", "ms", speed("links", "warm")),
    row("`move_note` with five backlinks, warm", "move", "ms", speed("move", "warm")),
    row("Through the proxy: the first drafted change", "opening", "ms"),
    row(`Through the proxy: a search with ${DRAFTED} drafted changes`, "drafted", "ms", drafted),
    row("Peak memory", "memory", "MB", share("memory")),
    row("Tool list, tokens", "tokens", ""),
  ].join("\n");
}

const scratch = mkdtempSync(join(tmpdir(), "holdfast-bench-"));
try {
  console.log(`${availableParallelism()} cores, ${process.platform} ${process.arch}, Node ${process.version}\n`);
  const original = join(scratch, "original");
  if (source)
    cpSync(source, original, { recursive: true, filter: (path) => path === source || !basename(path).startsWith(".") });
  else generateVault(original, 6280);
  for (const copies of values.copies.split(",").map(Number)) {
    const folder = join(scratch, `vault-${copies}`);
    for (let copy = 0; copy < copies; copy++) cpSync(original, join(folder, `copy ${copy}`), { recursive: true });
    writeFileSync(join(folder, MOVED[0]!), "A note.\n");
    for (let link = 0; link < 5; link++) writeFileSync(join(folder, `Linking ${link}.md`), "See [[Moved here]].\n");
    console.log(`${await measure(folder, scratch)}\n`);
    rmSync(folder, { recursive: true });
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
