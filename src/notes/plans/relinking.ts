// Finds the files whose links must follow a move, and rewrites them.

import type { FileChange } from "../../changes/change.js";
import { exists } from "../../changes/tree.js";
import { decode } from "../../system/text-file.js";
import { pluralize } from "../../system/visible.js";
import type { PlannedFile } from "../../workspace/planner.js";
import { encodeNote, isEncodingAssumed } from "../files/encoding.js";
import type { NoteFile } from "../files/folder.js";
import { isNoteName, mayHoldLinks } from "../files/folder.js";
import { explainUnreadable, formatSkipped, type Skipped } from "../files/walk.js";
import { checkSize } from "../limits.js";
import { linkKey } from "../markdown/links.js";
import { Relinker, relativePath } from "../markdown/relink.js";
import type { Inventory } from "../search/inventory.js";
import { findLinking } from "../search/links.js";
import type { LinkFollower } from "./following.js";
import { type OpenNote, type Plan, type PlanContext, toEntry, toMove } from "./plan.js";

/** The ways to name a file that no longer lead to it. */
export function listOldNames(from: string, to: string): string[] {
  return linkKey(from) === linkKey(to) ? (from.includes("/") ? [from] : []) : [from, linkKey(from)];
}

export function describeRelinked(count: number): string {
  return count > 0 ? `, and updates the links in ${pluralize(count, "other file")}` : "";
}

type Moved = Pick<Plan<never>, "files" | "consulted" | "dependsOnAll"> & {
  relinked: number;
  skipped: { skipped?: string[] };
};

/** Moves files to their new names, with every link following. `prefix` is set if they are all of that folder. */
export function planMoves(
  { folder, inventory }: PlanContext,
  moves: ReadonlyMap<string, string>,
  prefix?: string,
): Moved {
  const notes = inventory();
  const relinker = new Relinker(notes.resolver, moves, (path) => exists(folder.store, path), prefix);
  const names = [...moves].flat();
  // A name in ASCII reads the same in every encoding. A link to any other may hide in a note that was misread.
  const mayBeMisread = /[^ -~]/.test(names.join(""));
  const linking = findLinking(notes, names);
  const consulted: NoteFile[] = [];
  const rewriter = new Rewriter(notes);
  const relinkFile = (name: string): FileChange | undefined => {
    const newName = moves.get(name) ?? name;
    const target = notes.get(name)?.target ?? name;
    if (name !== target) {
      if (!moves.has(name) && !moves.has(target)) return undefined;
      const bytes = Buffer.from(relativePath(newName, moves.get(target) ?? target));
      return { ...toMove(folder, name, newName), after: { path: newName, kind: "link", content: bytes } };
    }
    const onlyMoved = { before: toEntry(name), after: toEntry(newName) };
    if (!mayHoldLinks(name)) return onlyMoved;
    const bytes = moves.has(name) ? folder.store.read(name).bytes : rewriter.tryRead(name);
    if (!bytes) return undefined;
    const old = decode(bytes, folder.encoding);
    if ((moves.has(name) || (mayBeMisread && /[[<]/.test(old))) && isEncodingAssumed(bytes, folder.encoding))
      consulted.push({ name, bytes });
    const text = isNoteName(name) ? relinker.note(name, old) : relinker.canvas(name, old);
    if (text === old) return moves.has(name) ? onlyMoved : undefined;
    return rewriter.rewrite({ name, bytes }, text, newName);
  };
  const misread = mayBeMisread ? notes.newestFirst.filter(({ isAssumed }) => isAssumed) : [];
  const candidates = new Set([
    ...[...linking, ...notes.symbolicLinks, ...misread].map(({ name }) => name),
    ...[...notes.attachments].filter(mayHoldLinks),
  ]);
  const own = [...moves.keys()].flatMap((name) => relinkFile(name) ?? []);
  const others = [...candidates].sort().flatMap((name) => (moves.has(name) ? [] : (relinkFile(name) ?? [])));
  const files = [...own, ...others.map((file) => ({ ...file, follows: true }))];
  return { files, dependsOnAll: true, relinked: others.length, consulted, skipped: formatUnchecked(rewriter.skipped) };
}

export function formatUnchecked(skipped: Skipped): { skipped?: string[] } {
  return formatSkipped(
    new Map([...skipped].map(([name, why]) => [name, `its links were not checked, because ${why}`])),
  );
}

/** The files whose links must follow text that moves between the notes `own`. */
export function followElsewhere(
  { folder, inventory }: PlanContext,
  follower: LinkFollower,
  own: readonly OpenNote[],
): { files: PlannedFile[]; texts: Map<string, string>; skipped: Skipped } {
  const notes = inventory();
  const targets = own.map(({ target }) => target);
  const names = [
    ...targets,
    ...[...notes.symbolicLinks].filter(({ target }) => targets.includes(target)).map(({ name }) => name),
  ];
  const linking = findLinking(notes, names).map(({ target }) => target);
  const rewriter = new Rewriter(notes);
  const texts = new Map<string, string>();
  const files = [...new Set([...linking, ...[...notes.attachments].filter(mayHoldLinks)])].sort().flatMap((name) => {
    const bytes = targets.includes(name) ? undefined : rewriter.tryRead(name);
    if (!bytes) return [];
    const old = decode(bytes, folder.encoding);
    const text = isNoteName(name) ? follower.note(name, old) : follower.canvas(name, old);
    if (text === old) return [];
    texts.set(name, text);
    return { ...rewriter.rewrite({ name, bytes }, text), follows: true };
  });
  return { files, texts, skipped: rewriter.skipped };
}

/** Reads and rewrites the linking files of one call, within the limit on a change's size. */
class Rewriter {
  /** The files whose links could not be read. */
  readonly skipped: Skipped;
  #size = 0;

  constructor(private readonly notes: Inventory) {
    this.skipped = new Map(notes.skipped);
  }

  tryRead(name: string): Buffer | undefined {
    try {
      return this.notes.folder.store.read(name).bytes;
    } catch (error) {
      this.skipped.set(name, explainUnreadable(error));
      return undefined;
    }
  }

  rewrite({ name, bytes }: NoteFile, text: string, newName = name): FileChange {
    this.#size += bytes.length;
    checkSize(this.#size);
    const content = encodeNote(name, text, bytes, this.notes.folder.encoding);
    return { before: toEntry(name, bytes), after: toEntry(newName, content) };
  }
}
