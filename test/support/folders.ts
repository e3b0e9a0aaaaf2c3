import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { listSections } from "../../src/review/sections.js";
import { folderWith } from "./files.js";
import { holdfast, ROOT } from "./holdfast.js";
import { reviewed } from "./review.js";

/** All that a folder holds: each file's mode and bytes, each link's target, and the folders. */
export function stateOf(folder: string, prefix = "") {
  const entries = readdirSync(join(folder, prefix)).flatMap((entry) => {
    const [name, path] = [prefix + entry, join(folder, prefix, entry)];
    const stats = lstatSync(path);
    if (stats.isDirectory()) return [[`${name}/`, "folder"], ...Object.entries(stateOf(folder, `${name}/`))];
    if (stats.isSymbolicLink()) return [[name, `link to ${readlinkSync(path)}`]];
    return [[name, stats.isFile() ? `${(stats.mode & 0o777).toString(8)} ${readFileSync(path, "latin1")}` : "special"]];
  });
  return Object.fromEntries(entries);
}

export function configWith(config) {
  return join(folderWith({ "holdfast.json": JSON.stringify(config) }), "holdfast.json");
}

/** The entry of a server with "folder", whose tools `look`, `add` and `change` run the code that they are given. */
export function folderServer(path: string, folder = {}) {
  return {
    command: process.execPath,
    args: [join(ROOT, "test/support/folder-server.cjs"), path],
    folder: { path, ...folder },
    effects: { look: "read", add: "write", change: "destroy" },
  };
}

export const look = (code: string) => ({ tool: "look", args: { code } });
export const add = (code: string) => ({ tool: "add", args: { code } });
export const change = (code: string) => ({ tool: "change", args: { code } });

/** Accepts all of a run's draft. Gives the kinds of question that this took, the items and their files. */
export async function acceptAll(run: string) {
  const reviews = new Set();
  const outcomes = await reviewed(run, (_, review) => reviews.add(review) && "accept");
  const items = [...reviews].flatMap((review) => review.items);
  const questions = [...reviews].flatMap(listSections).map(({ kind }) => kind);
  return { outcomes, questions, items, files: items.flatMap(({ changes = [] }) => changes) };
}

export async function undo(run: string) {
  const { code, stdout, stderr } = await holdfast(["undo", run, "--yes"]);
  expect([code, stderr], stdout).toEqual([0, ""]);
  return stdout;
}

export const PICTURE = Buffer.from([0x89, 0x50, 0x4e, 0x47, 0, 0xff, 0xfe, 1, 2, 3]);

/** Five files of code that use one name, and thirty downloads, each with the folder that it belongs in. */
export const PROJECT = Object.fromEntries(
  [1, 2, 3, 4, 5].map((n) => [
    `src/m${n}.js`,
    `// Module ${n}\r\nimport { getUser } from "./lib.js";\r\n\r\nexport const v${n} = ${n};\r\n`,
  ]),
);
export const DOWNLOADS = Array.from({ length: 30 }, (_, n) => {
  const [name, kind] = [
    [`invoice (${n}).pdf`, "Documents"],
    [`photo ${n}.png`, "Pictures"],
    [`CV, final's ${n}.txt`, "Text/CVs"],
  ][n % 3];
  return { name, kind, content: kind === "Text/CVs" ? `Version ${n}\n` : Buffer.concat([PICTURE, Buffer.from([n])]) };
});
export const withDownloads = () =>
  folderWith(Object.fromEntries(DOWNLOADS.map(({ name, content }) => [name, content])));
