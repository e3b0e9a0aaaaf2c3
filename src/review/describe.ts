// A file's change as a review shows it. All of it comes from the bytes, and none from the calls.

import { contentOf, type FileChange, isDelete, isMove, isTrashed } from "../changes/change.js";
import { type Hunk, listHunks, withoutTrash } from "../changes/diff.js";
import { decode } from "../system/text-file.js";
import type { PlannedFile } from "../workspace/planner.js";
import type { Workspace } from "../workspace/workspace.js";
import { diffWords, type Segment } from "./word-diff.js";

export interface FileView {
  readonly kind: "add" | "edit" | "move" | "delete" | "restore";
  /** Its path afterwards; for a delete, the one that it had. */
  readonly name: string;
  /** For a move: its path before. */
  readonly from?: string;
  /** Every line that changes. */
  readonly hunks: readonly Hunk[];
  /** Set if only its links change, to follow a move that is shown with it. */
  readonly follows?: boolean;
  readonly removesMost?: boolean;
  /** What it adds that an editor would fetch or run, as written. */
  readonly active?: readonly string[];
  /** Set if it has other names, which change with it. */
  readonly hardLink?: boolean;
  /** What a link to it would name, if it has this name only through this change. */
  readonly creates?: string;
  /** The names that it adds links to. */
  listLinks(): readonly string[];
}

/** A file of this many characters can be reworded whole without counting as deleted. */
const SHORT_FILE = 40;

/** The files of one item. `active` is what each would newly fetch or run. */
export function describeFiles(
  files: readonly PlannedFile[],
  active: ReadonlyMap<FileChange, readonly string[]>,
  workspace: Workspace,
): FileView[] {
  const hasMove = files.some((file) => classify(file) === "move");
  return files.map((file) => {
    const kind = classify(file);
    const name = (kind === "delete" ? file.before : file.after)?.path ?? "";
    const shown = kind === "move" ? file : withoutTrash(file);
    const hunks = listHunks(shown, workspace.encoding);
    const found = active.get(file) ?? [];
    const hardLink = workspace.hasOtherNames(file);
    let links: readonly string[] | undefined;
    return {
      kind,
      name,
      from: kind === "move" ? file.before?.path : undefined,
      hunks,
      follows: file.follows && hasMove && found.length === 0 && !hardLink,
      removesMost: kind !== "delete" && !file.follows && removesMost(shown, hunks, workspace.encoding),
      active: found.length > 0 ? found : undefined,
      hardLink,
      creates: kind === "edit" || kind === "delete" ? undefined : workspace.planner.toLinkName(name),
      listLinks: () => (links ??= workspace.planner.listNewLinks(shown)),
    };
  });
}

function classify(file: FileChange): FileView["kind"] {
  const { before, after } = file;
  if (!before) return "add";
  if (!after || isDelete(file)) return "delete";
  return isTrashed(before.path) && !isTrashed(after.path) ? "restore" : isMove(file) ? "move" : "edit";
}

function removesMost({ before }: FileChange, hunks: readonly Hunk[], encoding: string | undefined): boolean {
  const touched = measure(hunks.flatMap(({ removed }) => removed).join(""));
  const size = touched > 0 ? measure(decode(contentOf(before), encoding)) : 0;
  if (2 * touched <= size) return false;
  const segments = hunks.flatMap(diffWords).flat();
  const count = (wanted: Segment["kind"]): number =>
    segments.reduce((sum, { kind, text }) => sum + (kind === wanted ? measure(text) : 0), 0);
  const isReworded = size <= SHORT_FILE && 2 * count("added") >= count("removed");
  return 2 * count("removed") > size && !isReworded;
}

function measure(text: string): number {
  return text.replace(/\s+/g, "").length;
}
