// A file's change as a review shows it. All of it comes from the bytes, and none from the calls.

import { asText, type TextVersion } from "../changes/as-text.js";
import {
  changesMode,
  contentOf,
  type Entry,
  type FileChange,
  isDelete,
  isFolder,
  isMove,
  isTrashed,
} from "../changes/change.js";
import { formatMode, formatPath, type Hunk, listHunks, withoutTrash } from "../changes/diff.js";
import type { Side } from "../changes/stored.js";
import { findEntry } from "../changes/tree.js";
import { once } from "../system/data.js";
import { attempt } from "../system/error.js";
import { decode } from "../system/text-file.js";
import { pluralize, truncate } from "../system/visible.js";
import type { Outline, PlannedFile } from "../workspace/planner.js";
import type { Workspace } from "../workspace/workspace.js";
import { type Counterpart, type Edit, withoutEnding } from "./diff-rows.js";
import { type Changed, type Flow, followLines, type Line } from "./moved-text.js";
import { listWords } from "./word-diff.js";

export interface FileView {
  readonly kind: "add" | "edit" | "move" | "delete" | "restore";
  /** Its path afterwards; for a delete, the one that it had. */
  readonly name: string;
  /** For a move: its path before. */
  readonly from?: string;
  /** What it is called in a count. */
  readonly noun: "note" | "file" | "folder";
  /** What its lines do not show: its size if it is not read, a new mode, or that it is a link or a database. */
  readonly remark?: string;
  /** Set if its lines only stand for it, so that they are taken all or none. */
  readonly isWhole?: boolean;
  /** Every line that changes. */
  readonly hunks: readonly Hunk[];
  /** The same, each in its place. */
  listEdits(): readonly Edit[];
  /** The headings that they stand under, apart from the file's title. */
  listHeadings(): readonly (string | undefined)[];
  /** For a move or a delete: how its text begins. */
  readExcerpt(): string | undefined;
  /** The text that the user may rewrite, if they may. */
  readonly proposed?: Buffer;
  /** Set if only its links change, to follow a move that is shown with it. */
  readonly follows?: boolean;
  readonly removesMost?: boolean;
  /** Its lines that go to another place, and that come from one. */
  readonly movedOut: readonly (Counterpart & { readonly own: string })[];
  readonly movedIn: readonly Counterpart[];
  /** The lines that it removes, and that the draft puts nowhere else. Those of a plain delete are not listed. */
  readonly lost: readonly string[];
  /** What stops working, a sentence each. */
  readonly breaks: readonly string[];
  /** What it adds that an editor would fetch or run, as written. */
  readonly active?: readonly string[];
  /** Set if it has other names, which change with it. */
  readonly hardLink?: boolean;
  /** What a link to it would name, if it has this name only through this change. */
  readonly creates?: string;
  /** The names that it adds links to. */
  listLinks(): readonly string[];
}

export interface ItemFiles {
  readonly id: string;
  readonly files: readonly PlannedFile[];
}

/** The folder that is described, and what stands before each of its names. */
export interface ShownFolder {
  readonly workspace: Workspace;
  readonly prefix: string;
}

/** A file of this many characters can be reworded whole without counting as deleted. */
const SHORT_FILE = 40;
/** How far from an edit its neighbour may be, across blank lines. */
const REACH = 3;
const EXCERPT_LENGTH = 60;

/** The files of a review, item by item. They are described together, since text and links cross between them. */
export function describeItems(
  items: readonly ItemFiles[],
  active: ReadonlyMap<FileChange, readonly string[]>,
  folder: ShownFolder,
): FileView[][] {
  const byItem = items.map(({ id, files }) => {
    const hasMove = files.some((file) => classify(file) === "move");
    return files.map((file) => new ChangedFile(file, id, hasMove, folder));
  });
  const all = byItem.flat();
  const flow = followLines(all);
  const breaks = folder.workspace.formats.findBreaks(all.map(({ file }) => file));
  let index = 0;
  return byItem.map((own) =>
    own.map((changed) => describe(changed, flow, { active: active.get(changed.file), breaks: breaks[index++] ?? [] })),
  );
}

function describe(
  changed: ChangedFile,
  flow: Flow<ChangedFile>,
  { active, breaks }: Pick<FileView, "active" | "breaks">,
): FileView {
  const { file, shown, kind, name, path, hunks, workspace } = changed;
  const [leaving = [], arriving = [], lost = []] = [flow.leaving, flow.arriving, flow.lost].map((by) =>
    by.get(changed),
  );
  const hardLink = workspace.hasOtherNames(file);
  const isEditable =
    shown.after?.kind === "file" && kind !== "restore" && changed.isText && !workspace.formats.isOffLimits(path);
  const movedOut = leaving.map((line) => ({ ...toCounterpart(line, "after"), own: line.text }));
  const movedIn = arriving.map((line) => toCounterpart(line, "before"));
  return {
    kind,
    name,
    from: kind === "move" ? changed.prefix + file.before?.path : undefined,
    noun: isFolder(file) ? "folder" : workspace.formats.isNote(path) ? "note" : "file",
    remark: remarkOn(changed),
    isWhole: !changed.isText,
    hunks,
    listEdits: once(() => {
      const [movedTo, movedFrom] = [byHunk(leaving, movedOut), byHunk(arriving, movedIn)];
      return hunks.map((hunk, index) => ({
        ...hunk,
        ...changed.findContext(index),
        movedTo: movedTo.get(hunk),
        movedFrom: movedFrom.get(hunk),
      }));
    }),
    listHeadings: () =>
      hunks.map((hunk) => changed.findHeadingAbove(hunk)).map((at) => (at?.isTitle ? undefined : at?.text)),
    readExcerpt: () => changed.readExcerpt(),
    proposed: isEditable ? shown.after?.content : undefined,
    follows: changed.follows && !active?.length && !hardLink,
    removesMost:
      kind !== "delete" && !file.follows && (shown.form === "binary" ? kind !== "add" : changed.removesMost(leaving)),
    movedOut,
    movedIn,
    lost:
      kind === "delete" && leaving.length === 0
        ? []
        : shown.form === "rows"
          ? listLostRows(hunks)
          : lost.map(({ text }) => text),
    breaks,
    active: active?.length ? active : undefined,
    hardLink,
    creates: kind === "edit" || kind === "delete" ? undefined : workspace.formats.toLinkName(path),
    listLinks: once(() => workspace.formats.listNewLinks(shown)),
  };
}

/** A row is known by its table and its first value. */
function listLostRows(hunks: readonly Hunk[]): string[] {
  const toKey = (row: string): string => withoutEnding(row).split(", ", 1)[0] as string;
  const kept = new Set(hunks.flatMap(({ added }) => added.map(toKey)));
  return hunks.flatMap(({ removed }) => removed.filter((row) => !kept.has(toKey(row))).map(withoutEnding));
}

function remarkOn({ file, shown, kind, workspace }: ChangedFile): string | undefined {
  const { before, after } = file;
  const entry = (after ?? before) as Entry;
  const size = kind === "delete" && entry.kind === "file" && (!before?.content || shown.form === "binary");
  const remarks = [
    entry.kind === "link" && "a symbolic link",
    shown.form === "rows" && "a database",
    size &&
      pluralize(before?.content?.length ?? attempt(() => workspace.disk.stat(before?.path ?? ""))?.size ?? 0, "byte"),
    changesMode(file) && `mode ${[before, after].map(formatMode).join(" → ")}`,
  ];
  return remarks.filter(Boolean).join(", ") || undefined;
}

function toCounterpart({ file, other }: Line<ChangedFile>, side: Side): Counterpart {
  const { file: changed, hunk, index, text } = other as Line<ChangedFile>;
  if (changed !== file) return { name: changed.name, text, item: changed.item };
  return { heading: changed.findHeading(side, hunk, index)?.text, text, item: changed.item };
}

function byHunk(lines: readonly Line[], others: readonly Counterpart[]): Map<Hunk, Map<number, Counterpart>> {
  const found = new Map<Hunk, Map<number, Counterpart>>();
  for (const [place, { hunk, index }] of lines.entries())
    found.set(hunk, (found.get(hunk) ?? new Map()).set(index, others[place]));
  return found;
}

function classify(file: FileChange): FileView["kind"] {
  const { before, after } = file;
  if (!before) return "add";
  if (!after || isDelete(file)) return "delete";
  return isTrashed(before.path) && !isTrashed(after.path) ? "restore" : isMove(file) ? "move" : "edit";
}

type Heading = ReturnType<Outline["findHeading"]>;

/** Reads the two versions of a file, each only when it is needed. */
class ChangedFile implements Changed {
  readonly kind: FileView["kind"];
  readonly workspace: Workspace;
  readonly prefix: string;
  /** From the workspace's root. `name` is as it is shown. */
  readonly path: string;
  readonly name: string;
  readonly shown: TextVersion;
  readonly isText: boolean;
  readonly hunks: readonly Hunk[];
  readonly follows: boolean;
  readonly #text = {
    before: once(() => this.#read(this.shown.before)),
    after: once(() => this.#read(this.shown.after)),
  };
  /** The line at which each hunk starts in the newer version. */
  readonly #starts = new Map<Hunk, number>();

  constructor(
    readonly file: PlannedFile,
    readonly item: string,
    hasMove: boolean,
    { workspace, prefix }: ShownFolder,
  ) {
    this.workspace = workspace;
    this.prefix = prefix;
    this.kind = classify(file);
    const entry = (this.kind === "delete" ? file.before : file.after) as Entry;
    this.path = entry.path;
    this.name = prefix + formatPath(entry);
    this.shown = asText(this.kind === "move" ? file : withoutTrash(file));
    this.isText = entry.kind === "file" && this.shown.form === undefined;
    this.hunks = listHunks(this.shown, workspace.encoding);
    this.follows = file.follows === true && hasMove;
    let growth = 0;
    for (const hunk of this.hunks) {
      this.#starts.set(hunk, hunk.line + growth);
      growth += hunk.added.length - hunk.removed.length;
    }
  }

  mayMove(hunk: Hunk): boolean {
    const { before, after } = this.shown;
    return !this.file.follows && !this.shown.form && (!before || !after || !this.#isInProperties(hunk));
  }

  readLines(): readonly string[] {
    return this.#text.after().lines();
  }

  /** The heading over one of the hunk's lines on that side. */
  findHeading(side: Side, hunk: Hunk, index: number): Heading {
    return this.#text[side]().findHeading((side === "before" ? hunk.line : (this.#starts.get(hunk) ?? 1)) + index);
  }

  findHeadingAbove(hunk: Hunk): Heading {
    if (!this.shown.before || !this.shown.after || this.#isInProperties(hunk)) return undefined;
    return this.findHeading(hunk.added.length > 0 ? "after" : "before", hunk, -1);
  }

  findContext(index: number): Pick<Edit, "heading" | "above" | "below"> {
    const [last, hunk, next] = [this.hunks[index - 1], this.hunks[index] as Hunk, this.hunks[index + 1]];
    if (!this.shown.before || !this.shown.after) return {};
    const { bodyLine, lines: readLines } = this.#text.before();
    const [lines, isProperty] = [readLines(), this.#isInProperties(hunk)];
    const [start, end] = [hunk.line - 1, hunk.line - 1 + hunk.removed.length];
    // A neighbour is unchanged, and on the same side of the properties' end.
    const first = Math.max(
      start - REACH,
      last ? last.line - 1 + last.removed.length : 0,
      isProperty ? 0 : bodyLine - 1,
    );
    const stop = Math.min(end + REACH, next ? next.line - 1 : lines.length, isProperty ? bodyLine - 1 : lines.length);
    const [over, under] = [lines.slice(first, start), lines.slice(end, stop)];
    const [above, below] = [over.findLast(hasText), under.find(hasText)].map((line) => line?.replace(/\r$/, ""));
    if (isProperty) return { heading: "Properties", above, below };
    const heading = this.findHeadingAbove(hunk);
    const text = heading?.text ?? (last && this.#isInProperties(last) ? "Body" : undefined);
    return { heading: text, above: above?.trim() === heading?.line ? undefined : above, below };
  }

  readExcerpt(): string | undefined {
    const { file, kind, path, workspace } = this;
    const { formats } = workspace;
    if ((kind !== "move" && kind !== "delete") || !formats.isNote(path) || formats.isOffLimits(path)) return undefined;
    const found = file.before?.content ? file.before : findEntry(workspace.disk, file.before?.path ?? "");
    if (typeof found !== "object" || found.kind !== "file") return undefined;
    const { lines, bodyLine } = this.#read(found);
    const body = lines().slice(bodyLine - 1);
    const start = body.filter(hasText).slice(0, REACH).join(" ").slice(0, 1000);
    return truncate(start.replace(/\s+/g, " ").trim(), EXCERPT_LENGTH) || undefined;
  }

  /** Whether most of the words are lost, of the file or of its body. Those that move or are only reordered are not. */
  removesMost(leaving: readonly Line[]): boolean {
    const count = (lines: readonly string[]): number => lines.reduce((sum, line) => sum + line.trim().length, 0);
    const removed = this.hunks.flatMap((hunk) => hunk.removed);
    if (count(removed) === 0) return false;
    const { lines, bodyLine, length } = this.#text.before();
    const inBody = this.hunks.flatMap((hunk) => hunk.removed.slice(Math.max(bodyLine - hunk.line, 0)));
    const added = this.hunks.flatMap((hunk) => hunk.added);
    if (length <= SHORT_FILE && 2 * count(added) >= count(removed)) return false;
    // Far less than half needs no count of words.
    if (inBody.length === 0 && 10 * count(removed) < length) return false;
    const kept = [...added, ...leaving.flatMap(({ file, other }) => (other?.file === file ? [] : (other?.text ?? [])))];
    const isMostOf = (gone: readonly string[], all: readonly string[]): boolean => {
      const lost = countLost(gone, kept);
      return lost > 0 && 20 * count(gone) > count(all) && 2 * lost > countLost(all, []);
    };
    return isMostOf(inBody, lines().slice(bodyLine - 1)) || isMostOf(removed, lines());
  }

  #isInProperties({ line, removed }: Hunk): boolean {
    return line + removed.length < this.#text.before().bodyLine;
  }

  #read(entry: Entry | undefined): Outline & { length: number; lines(): string[] } {
    const text = decode(contentOf(entry), this.workspace.encoding);
    return {
      ...this.workspace.formats.outline(entry?.path ?? "", text),
      length: text.length,
      lines: once(() => text.split("\n")),
    };
  }
}

function hasText(line: string): boolean {
  return /[^\s-]/.test(withoutEnding(line));
}

/** How many words of `gone` are not among those of `kept`. A line with no word, as one of emoji, counts as one. */
function countLost(gone: readonly string[], kept: readonly string[]): number {
  const split = (line: string): string[] => {
    const words = listWords(line);
    return words.length > 0 || !hasText(line) ? words : [line.trim()];
  };
  const left = new Map<string, number>();
  for (const word of gone.flatMap(split)) left.set(word, (left.get(word) ?? 0) + 1);
  for (const word of kept.flatMap(split)) if (left.get(word)) left.set(word, (left.get(word) ?? 0) - 1);
  return [...left.values()].reduce((sum, count) => sum + count, 0);
}
