// Whole jobs on a folder of files, on a real terminal. A question more than those listed would keep the command from ending.

import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { filesIn, folderWith, scriptOf } from "../../support/files.js";
import { configWith, DOWNLOADS, PROJECT, stateOf, undo, withDownloads } from "../../support/folders.js";
import { holdfast, ROOT } from "../../support/holdfast.js";
import { inTerminal } from "../../support/terminal.js";

const FILESYSTEM = join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
const call = (tool, args) => ({ tool, args });
const rename = (text: string) => text.replace("getUser", "loadUser");
const sort = (downloads) =>
  Object.fromEntries(downloads.map(({ name, kind, content }) => [`${kind}/${name}`, content.toString("latin1")]));

const byFiles = async (folder: string) => ["--files", folder];

async function byServer(folder: string) {
  const config = configWith({ mcpServers: { fs: { command: process.execPath, args: [FILESYSTEM, folder], folder } } });
  await holdfast(["trust", "--yes", "--config", config]);
  return ["--config", config];
}

const REFACTOR = {
  create: () => folderWith(PROJECT),
  seen: "loadUser",
  shown: "[-getUser-]{+loadUser+}",
  questions: ["Apply these 5 changes?"],
  after: Object.fromEntries(Object.entries(PROJECT).map(([name, text]) => [name, rename(text)])),
};
const SORT = { create: withDownloads, seen: "photo 28.png", shown: "Pictures/", after: sort(DOWNLOADS) };
const moveAll = (downloads) =>
  downloads.map(({ name, kind }) => call("move_file", { path: name, to: `${kind}/${name}` }));

/** The last of a job's `turns` is a read, whose result has `seen` only if the draft is in it. */
const JOBS = [
  {
    ...REFACTOR,
    title: "five files refactored by --files",
    open: byFiles,
    turns: [
      Object.keys(PROJECT).map((path) => call("edit_file", { path, find: "getUser", replace: "loadUser" })),
      call("read_file", { path: "src/m5.js" }),
    ],
  },
  {
    ...REFACTOR,
    title: "five files refactored by the filesystem server",
    open: byServer,
    turns: [
      Object.entries(PROJECT).map(([path, text]) => call("write_file", { path, content: rename(text) })),
      call("read_text_file", { path: "src/m5.js" }),
    ],
  },
  {
    ...SORT,
    title: "thirty downloads sorted by --files",
    open: byFiles,
    turns: [moveAll(DOWNLOADS), call("list_files", { path: "Pictures" })],
    questions: ["Apply these 30 changes?"],
  },
  {
    ...SORT,
    title: "thirty downloads sorted by --files, one of them deleted",
    open: byFiles,
    turns: [
      moveAll(DOWNLOADS.slice(1)),
      call("delete_file", { path: DOWNLOADS[0].name }),
      call("list_files", { path: "Pictures" }),
    ],
    questions: ["Apply these 29 changes?", "Delete this file?"],
    after: sort(DOWNLOADS.slice(1)),
  },
  {
    ...SORT,
    title: "thirty downloads sorted by the filesystem server",
    open: byServer,
    turns: [
      call("list_directory", { path: "." }),
      ["Documents", "Pictures", "Text", "Text/CVs"].map((path) => call("create_directory", { path })),
      DOWNLOADS.map(({ name, kind }) => call("move_file", { source: name, destination: `${kind}/${name}` })),
      call("list_directory", { path: "Pictures" }),
    ],
    questions: ["Apply these 34 changes?"],
  },
];

describe.each(JOBS.map((job) => [job.title, job]))(
  "%s",
  (_, { create, open, turns, seen, shown, questions, after }) => {
    const answers = questions.length === 1 ? "one answer" : "two answers";

    test.each(["run", "review"])(
      `holdfast %s takes ${answers}, the model reads its work, and undo restores every byte`,
      async (command) => {
        const folder = create();
        const before = stateOf(folder);
        const run = ["run", "Go.", ...(await open(folder)), "--model", scriptOf(...turns, { answer: "Done." })];
        if (command === "review") expect((await holdfast([...run, "--ask", "later"])).code).toBe(3);
        const terminal = inTerminal(command === "run" ? run : ["review", "last"]);
        expect(await terminal.shows("[y/n/S]")).toContain(shown);
        expect(stateOf(folder)).toEqual(before);
        for (const question of questions) await terminal.answer(`${question} [y/n/S]`, "y");
        expect([await terminal.exit(), filesIn(folder, "latin1")]).toEqual([0, after]);

        const { header, steps } = JSON.parse((await holdfast(["trace", "last", "--json"])).stdout);
        expect(steps.filter((line) => "answer" in line)).toHaveLength(1);
        const read = steps.findLast(({ tool }) => tool === turns.at(-1).tool);
        expect(JSON.stringify(read.result)).toContain(seen);
        await undo(header.run);
        expect(stateOf(folder)).toEqual(before);
      },
    );
  },
);
