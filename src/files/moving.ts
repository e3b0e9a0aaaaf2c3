// The plans of the tools that move and delete files and folders.

import { posix } from "node:path";
import { type Entry, type FileChange, foldPath } from "../changes/change.js";
import { checkName } from "../notes/files/folder.js";
import { attempt } from "../system/error.js";
import { refuse } from "../system/refusal.js";
import { pluralize, quoted } from "../system/visible.js";
import type { Plan } from "../workspace/planner.js";
import type { Args } from "./definitions.js";
import { type FilesFolder, type FoundPath, refuseSpecial } from "./folder.js";
import { isBinary } from "./text.js";
import { checkListedName, sortByName } from "./walk.js";
import { refuseHidden } from "./writing.js";

const MAX_ENTRIES = 20_000;
/** How much of what a call deletes is read, for the review to show. */
const SHOWN_BYTES = { file: 2 ** 20, call: 16 * 2 ** 20 };

/** All that leaves a path. */
interface Contents {
  /** The files, the links and the empty folders. Only a link has `content`. */
  readonly entries: readonly Entry[];
  /** The other folders, innermost first. */
  readonly prune?: readonly string[];
  readonly count: number;
  readonly label: string;
}

export function planMove(folder: FilesFolder, args: Args<"move_file">, earlier?: ReadonlySet<string>): Plan {
  const source = findSource(folder, args.path);
  const to = findDestination(folder, source, args.to);
  const { entries, prune, count, label } = gather(folder, source, earlier);
  const files = entries.flatMap((before): FileChange[] => {
    const after = { ...before, path: to + before.path.slice(source.path.length) };
    if (folder.hides(after.path) || checkName(after.path)) throw refuseHidden(after.path);
    return before.kind === "folder" ? [{ before }, { after }] : [{ before, after }];
  });
  return { files, prune, summary: `Moves ${label} to ${to}.`, result: { path: to, files: count } };
}

export function planDelete(folder: FilesFolder, args: Args<"delete_file">, earlier?: ReadonlySet<string>): Plan {
  const source = findSource(folder, args.path);
  const { entries, prune, count, label } = gather(folder, source, earlier);
  let left = SHOWN_BYTES.call;
  const files = entries.map((before) => {
    const size = before.kind === "file" ? folder.tree.stat(before.path)?.size : undefined;
    if (size === undefined || size > Math.min(SHOWN_BYTES.file, left)) return { before };
    left -= size;
    const content = attempt(() => folder.tree.read(before.path).bytes);
    return { before: content && !isBinary(content) ? { ...before, content } : before };
  });
  const result = { deleted: source.path, files: count };
  return { files, prune, summary: `Deletes ${label}.`, result, overwrites: true };
}

function findSource(folder: FilesFolder, asked: string): FoundPath {
  const item = folder.find(asked);
  if (!item.path) throw refuse("The top folder cannot be moved or deleted.", "Name a file or a folder in it.");
  if (item.kind === "special") throw refuseSpecial(item.path);
  return item;
}

function findDestination(folder: FilesFolder, source: FoundPath, asked: string): string {
  const { path, kind } = folder.locate(asked);
  if (kind === "hidden") throw refuseHidden(asked);
  const wholePath = `Give the whole new path, such as ${quoted(posix.join(path, posix.basename(source.path)))}.`;
  if (path === source.path) {
    // On a disk that ignores case, the new spelling leads to the file itself.
    const respelt = posix.join(posix.dirname(path), posix.basename(asked));
    if (kind !== "folder" && respelt !== path && foldPath(respelt) === foldPath(path)) return respelt;
    throw refuse(`${quoted(asked)} is where it already is.`, "Choose another path.");
  }
  if (path.startsWith(`${source.path}/`)) throw refuse("A folder cannot be moved into itself.", "Choose another path.");
  if (kind === "folder") throw refuse(`The folder ${quoted(path || ".")} already exists.`, wholePath);
  if (kind !== "absent")
    throw refuse(`${quoted(path)} already exists, and a move never overwrites.`, "Choose another path.");
  if (asked.endsWith("/") && source.kind !== "folder")
    throw refuse(`${quoted(asked)} is the path of a folder.`, wholePath);
  return path;
}

/** With `earlier`, it leaves what has come into a folder since the call was made. */
function gather(folder: FilesFolder, source: FoundPath, earlier: ReadonlySet<string> | undefined): Contents {
  const { tree } = folder;
  const all: Entry[] = [];
  const prune: string[] = [];
  const refuseFolder = (problem: string): never => {
    throw refuse(
      `The folder ${quoted(source.path)} is left as it is: ${problem}.`,
      "Move or delete its parts one by one.",
    );
  };
  const visit = ({ path, kind }: FoundPath): void => {
    if (kind === "special") refuseFolder(`${quoted(path)} is a pipe, a device or a link that leads out of reach`);
    else if (kind === "link") all.push({ path, kind, content: tree.readLink(path) });
    else if (kind === "file") all.push({ path, kind });
    else {
      const inside = sortByName(tree.list(path));
      for (const entry of inside) {
        const inner = `${path}/${entry.name}`;
        if (folder.hides(inner)) refuseFolder("it holds something that is out of reach");
        if (checkListedName(inner)) refuseFolder(`it holds ${quoted(inner)}, which is out of reach`);
        visit({ path: inner, kind: folder.classify(inner, entry) });
      }
      if (inside.length > 0) prune.push(path);
      else all.push({ path, kind, mode: tree.stat(path)?.mode });
    }
    if (all.length > MAX_ENTRIES) refuseFolder(`it holds over ${pluralize(MAX_ENTRIES, "file")}`);
  };
  visit(source);
  if (source.kind !== "folder") return { entries: all, count: 1, label: source.path };
  const entries = earlier ? all.filter(({ path }) => earlier.has(path)) : all;
  if (entries.length === 0) refuseFolder("it no longer holds what it did");
  const count = entries.filter(({ kind }) => kind !== "folder").length;
  return { entries, prune, count, label: `the folder ${source.path} (${pluralize(count, "file")})` };
}
