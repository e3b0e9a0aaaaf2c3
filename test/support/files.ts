import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { History } from "../../src/changes/history.js";
import { HISTORY_FORMAT, recordFile } from "../../src/changes/record.js";
import { sha256 } from "../../src/system/data.js";
import { listFiles } from "../../src/system/paths.js";

/** A new folder with the given files, removed when the test file ends. */
export function folderWith(files: Record<string, string | Uint8Array> = {}) {
  return writeFiles(mkdtempSync(join(tmpdir(), "f-")), files);
}

export function writeFiles(folder: string, files: Record<string, string | Uint8Array>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** Every file under a folder, by name. Latin-1 keeps each byte apart. */
export function filesIn(folder: string, encoding: BufferEncoding = "utf8") {
  return Object.fromEntries(
    listFiles(folder).map((file) => [relative(folder, file).replaceAll("\\", "/"), readFileSync(file, encoding)]),
  );
}

export function jsonLines(text: string) {
  return text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

/** The `--model` value for a script of these turns. */
export function scriptOf(...turns: unknown[]) {
  const folder = folderWith({ "script.jsonl": turns.map((turn) => `${JSON.stringify(turn)}\n`).join("") });
  return `script:${join(folder, "script.jsonl")}`;
}

/** Enters files of the folder's trash in the history, as if Holdfast had deleted them. */
export function asDeletedByUs(folder: string, names: string[], home?: string) {
  const files = names.map((name) => {
    const before = { path: name, kind: "file", content: readFileSync(join(folder, ".trash", name)) } as const;
    return recordFile({ before, after: { ...before, path: `.trash/${name}` } });
  });
  const id = sha256(folder).slice(0, 12);
  new History(home).keep({
    format: HISTORY_FORMAT,
    id,
    time: 0,
    run: "earlier",
    tool: "delete_note",
    folder,
    made: [],
    files,
  });
  return folder;
}
