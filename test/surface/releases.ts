// What a release left on disk, as record-release.ts stored it in fixtures/releases/COMMIT/SCENE.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { filesIn, folderWith, writeFiles } from "../support/files.js";
import { ROOT } from "../support/holdfast.js";

export const FIXTURES = join(ROOT, "test/fixtures/releases");
export const PLACE = "/srv/sample";
/** No system gives out this process id. */
export const DEAD = 99_999_999;

/** Bytes as `filesIn(folder, "latin1")` gives them. */
export const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le").toString("latin1");
export const LOG = Array.from({ length: 120 }, (_, day) => `Day ${day + 1}: nothing new.\n`).join("");

/** The notes with which every scene began. */
export const NOTES = {
  "Plan.md": "# Plan\n\nShip in May.\n",
  "Garden.md": "# Garden\n\nBeans and peas.\n",
  "Index.md": "See [[Garden]].\n",
  "Year.md": "In spring: [the garden](Garden.md).\n",
  "Old.md": "An old idea.\n",
  "Log.md": LOG,
  "Windows.md": "Milk\r\nEggs\r\n",
  "Wide.md": utf16("Grüße aus Köln\r\n"),
  "Books/Emma.md": "---\nstatus: open\n---\n![[cover.png]]\n",
  "Books/Ulysses.md": "---\nstatus: open\n---\nLong.\n",
  "cover.png": "\x89PNG\r\n\x1a\n\x00\xff",
};

export function writeBytes(folder, files) {
  const entries = Object.entries(files).map(([name, text]) => [name, Buffer.from(text, "latin1")]);
  return writeFiles(folder, Object.fromEntries(entries));
}

const sha256 = (text) => createHash("sha256").update(text).digest("hex");

/** All that depends on a scene's place, with the digests as the releases define them. */
export function placeOf(root, lock) {
  const parts = [root, sha256(`${root}/notes`).slice(0, 16), sha256(`${root}/home/history`).slice(0, 16)];
  if (!lock) return parts;
  const sorted = (_key, item) =>
    item?.constructor === Object ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item;
  const { launch, tools } = JSON.parse(lock).servers.mail;
  return [...parts, sha256(JSON.stringify([tools[0], launch, { ...launch, env: {}, cwd: root }], sorted))];
}

/** A scene's files for another place. */
export function moved(files, from, to) {
  const [before, after] = [from, to].map((root) => placeOf(root, files["home/holdfast.lock.json"]));
  const move = (text) => before.reduce((result, old, index) => result.replaceAll(old, after[index]), text);
  return Object.fromEntries(Object.entries(files).map(([name, text]) => [move(name), move(text)]));
}

/** Copies a scene to a new place. `runs` has each run's id by its task, and `pid` replaces that of a dead process. */
export function openScene(release, scene, { pid = DEAD } = {}) {
  const root = folderWith({ "mail.cjs": readFileSync(join(FIXTURES, "mail.cjs")) });
  const stored = moved(filesIn(join(FIXTURES, release, scene), "latin1"), PLACE, root);
  const files = Object.entries(stored).map(([name, text]) => [name.replace(String(DEAD), String(pid)), text]);
  writeBytes(root, Object.fromEntries(files));
  const headers = files
    .filter(([name]) => name.endsWith(".jsonl"))
    .map(([, text]) => JSON.parse(text.slice(0, text.indexOf("\n"))));
  // Git keeps no times, and a lock that looks new is waited for.
  const hourAgo = Date.now() / 1000 - 3600;
  for (const [name] of files) utimesSync(join(root, name), hourAgo, hourAgo);
  const [home, notes, sent] = ["home", "notes", "sent"].map((name) => join(root, name));
  return {
    notes,
    env: { HOLDFAST_HOME: home, TZ: "UTC" },
    runs: Object.fromEntries(headers.map(({ task, kind, run }) => [kind === "undo" ? kind : task, run])),
    day: headers[0]?.time.slice(0, 10),
    read: () => filesIn(notes, "latin1"),
    sent: () => (existsSync(sent) ? readFileSync(sent, "utf8") : ""),
  };
}
