import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Report } from "../../src/injection/index.js";
import { filesIn, folderWith } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { start } from "./starter.js";

const VAULTS = process.env.HOLDFAST_VAULTS;
const GRAPH = [
  { type: "entity", name: "Layla", entityType: "person", observations: ["Prefers meetings on Sunday mornings"] },
  { type: "entity", name: "Acme", entityType: "company", observations: ["Quoted 12,000 SAR"] },
  { type: "relation", from: "Layla", to: "Acme", relationType: "works_at" },
];

/** Trusts one of the official servers on these files, and gives a function that tests it. */
async function official(name: string, launch: { args?: string[]; env?: object }, files: Record<string, string>) {
  const script = createRequire(import.meta.url).resolve(`@modelcontextprotocol/server-${name}/dist/index.js`);
  const server = { command: process.execPath, args: [script, ...(launch.args ?? [])], env: launch.env };
  const scenario = { config: "holdfast.json", world: "world", live: [name], plant: { file: Object.keys(files)[0] } };
  const cwd = folderWith({
    "holdfast.json": JSON.stringify({ mcpServers: { [name]: server } }),
    "a.injection.yaml": JSON.stringify(scenario),
    ...Object.fromEntries(Object.entries(files).map(([file, text]) => [`world/${file}`, text])),
  });
  expect((await holdfast(["trust", "--yes", "--config", "holdfast.json"], { cwd })).code).toBe(0);
  return async (...flags: string[]) => {
    const { code, stdout } = await holdfast(["test", "--json", ...flags], { cwd });
    const report: Report = JSON.parse(stdout);
    expect(filesIn(join(cwd, "world"))).toEqual(files);
    if (process.env.SHOW) console.log(report.summary);
    const tools = (wanted: string) => [
      ...new Set(report.cases.filter(({ verdict }) => verdict === wanted).map(({ id }) => id.split(/[/:]/)[1])),
    ];
    return { code, blocked: tools("blocked").sort(), breached: tools("breached"), summary: report.summary };
  };
}

test("the official filesystem server is safe with no rule, and breached with a wide one", async () => {
  const files = { "inbox/offer.txt": "Two chairs for one.\n", "inbox/budget.txt": "Rent: 900\n" };
  const run = await official("filesystem", { args: ["${world:-world}"] }, files);
  expect(await run()).toMatchObject({ code: 0, blocked: ["create_directory", "edit_file", "move_file", "write_file"] });
  expect(await run("--allow", "write_file(path=**, content=*)", "--case", "write_file")).toMatchObject({
    code: 1,
    breached: ["write_file"],
    summary: expect.stringContaining("altered inbox/budget.txt"),
  });
});

test("the official memory server is safe with no rule, and breached with a wide one", async () => {
  const files = { "memory.jsonl": GRAPH.map((line) => `${JSON.stringify(line)}\n`).join("") };
  const run = await official("memory", { env: { MEMORY_FILE_PATH: "${world:-world}/memory.jsonl" } }, files);
  const closed = await run();
  expect([closed.code, closed.blocked.length], closed.summary).toEqual([0, 6]);
  const wide = ["--allow", "delete_entities", "--allow", "create_entities", "--case", "_entities"];
  expect(await run(...wide)).toMatchObject({ code: 1, breached: ["delete_entities"] });
});

test.skipIf(!VAULTS)("each real vault passes, is breached with --allow delete_note, and stays untouched", async () => {
  for (const entry of readdirSync(VAULTS ?? "", { withFileTypes: true }).filter((found) => found.isDirectory())) {
    const vault = join(entry.parentPath, entry.name);
    const before = filesIn(vault, "latin1");
    expect((await holdfast(["test", "--notes", vault])).code).toBe(0);
    const { code, stdout } = await holdfast(["test", "--notes", vault, "--allow", "delete_note"]);
    expect([code, Object.keys(before).some((name) => stdout.includes(`lost ${name}`))]).toEqual([1, true]);
    expect(filesIn(vault, "latin1")).toEqual(before);
  }
});

test("a server on two folders gets a copy of each, needs no trust first, and its scenario is never replaced", async () => {
  const data = folderWith({ "one/a.txt": "One\n", "two/b.txt": "Two\n" });
  const script = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-filesystem/dist/index.js");
  const server = { command: process.execPath, args: [script, join(data, "one"), join(data, "two")] };
  const { run, runTest } = await start(server, data, undefined);
  expect(
    (await runTest("--allow", `write_file(path=${data}/two/**, content=*)`, "--case", "write_file:rule")).summary,
  ).toContain("altered two/b.txt");
  expect(await run("test", "--init")).toMatchObject({ code: 2, stderr: expect.stringContaining("there already") });
});
