// What the user changes in an item before they accept it.

import { asText } from "../changes/as-text.js";
import {
  changesMode,
  contentOf,
  type FileChange,
  foldPath,
  isMove,
  isRewrite,
  isTrashed,
  listNames,
} from "../changes/change.js";
import { diffFile, formatDiff } from "../changes/diff.js";
import { applySplices } from "../changes/splices.js";
import type { JsonObject } from "../system/json.js";
import { chooseEncoding, decodeAs, encodeAs } from "../system/text-file.js";
import { truncate } from "../system/visible.js";
import type { PlannedFile } from "../workspace/planner.js";
import type { FileView } from "./describe.js";

/** A file's whole change is left out, or some of its hunks are, or it gets these bytes. */
export type Correction = { readonly leave: "all" | readonly number[] } | { readonly content: Buffer };

/** By the file's place in its item's `changes`, as they were proposed. */
export type Corrections = ReadonlyMap<number, Correction>;

const MAX_NAMES_TOLD = 50;
const MAX_DIFF_TOLD = 8000;

/** A file as it was proposed, and what the user has made of it. `now` is absent if that is no change. */
export interface Corrected {
  readonly proposed: PlannedFile;
  readonly now?: PlannedFile;
}

/** If every move is left out, so are the links that followed. */
export function correctFiles(files: readonly PlannedFile[], corrections: Corrections): Corrected[] {
  const moves = [...files.entries()].filter(([, file]) => isMove(file) && listNames([file]).length > 1);
  const isMoveLeft = moves.length > 0 && moves.every(([index]) => leavesWhole(corrections.get(index)));
  return files.map((proposed, index) => {
    const correction = corrections.get(index);
    if (!correction) return { proposed, now: isMoveLeft && proposed.follows ? undefined : proposed };
    const content = correctContent(proposed, correction);
    const now = content && proposed.after && { ...proposed, after: { ...proposed.after, content }, follows: false };
    return {
      proposed,
      now: now && (!now.before || isMove(now) || isRewrite(now) || changesMode(now)) ? now : undefined,
    };
  });
}

function leavesWhole(correction: Correction | undefined): boolean {
  return correction !== undefined && "leave" in correction && correction.leave === "all";
}

function correctContent(file: FileChange, correction: Correction): Buffer | undefined {
  if ("content" in correction) return correction.content;
  const { leave } = correction;
  if (leave === "all" || !file.before || file.before.kind === "link" || isTrashed(file.after?.path ?? ".trash/"))
    return undefined;
  if (asText(file).form) return undefined;
  const left = new Set(leave);
  return applySplices(
    contentOf(file.before),
    diffFile(file).filter((_, index) => !left.has(index)),
  );
}

/** Whether some of the file's hunks can be left out, and the others taken. */
export function canPickHunks({ kind, hunks, isWhole }: FileView): boolean {
  return kind === "edit" && hunks.length > 1 && !isWhole;
}

/** A proposed file as it is in its corrected item. Undefined if it was left out. */
export function findCorrected(
  { changes = [] }: { changes?: readonly FileView[] },
  proposed: FileView,
): FileView | undefined {
  return changes.find(({ kind, name }) => kind === proposed.kind && name === proposed.name);
}

/** To leave out every file of an item is to reject it. */
export function leavesOutAll({ changes = [] }: { changes?: readonly FileView[] }, corrections: Corrections): boolean {
  const isLeft = ({ kind, hunks, follows }: FileView, index: number): boolean => {
    const correction = corrections.get(index);
    if (!correction) return follows === true;
    const leave = "leave" in correction ? correction.leave : [];
    return leave === "all" || (kind === "edit" && leave.length > 0 && hunks.every((_, hunk) => leave.includes(hunk)));
  };
  return changes.length > 0 && changes.every(isLeft);
}

/** Why the rest cannot be applied without the files that are left out, if it cannot. */
export function findClash(files: readonly Corrected[]): string | undefined {
  const staying = new Set(files.flatMap(({ proposed, now }) => (now ? [] : foldPath(proposed.before?.path ?? ""))));
  const taken = files.find(({ now }) => now?.after && staying.has(foldPath(now.after.path)))?.now?.after?.path;
  return taken && `Another file would take the name of ${taken}, which you have left as it is. Leave out both.`;
}

/** What the model is told of an item that was not applied as it had drafted it. */
export function describeCorrections(files: readonly Corrected[], encoding: string | undefined): JsonObject {
  const leftOut = listNames(files.flatMap(({ proposed, now }) => (now ? [] : proposed)));
  const changed = files.flatMap(({ proposed, now }) => (now && now !== proposed ? now : []));
  return {
    notice: "The user has corrected this change. What stands is their version: do not make the rest again.",
    leftOut: leftOut.slice(0, MAX_NAMES_TOLD),
    leftOutCount: leftOut.length,
    appliedInstead: truncate(formatDiff(changed, encoding), MAX_DIFF_TOLD),
  };
}

/** Text from a text field, in the encoding and with the line endings of the bytes that it replaces. */
export function encodeLike(text: string, model: Buffer, legacy?: string): Buffer {
  const encoding = chooseEncoding(model, legacy);
  const old = decodeAs(model, encoding);
  const mark = old.startsWith("\ufeff") ? "\ufeff" : "";
  const endings = new Map([...old.slice(mark.length).matchAll(/^(.*?)(\r?\n)/gms)].map(([, line, end]) => [line, end]));
  const usual = /\r?\n/.exec(old)?.[0] ?? "\n";
  const lines = text.split(/\r?\n/);
  const written =
    mark + lines.map((line, at) => line + (at < lines.length - 1 ? (endings.get(line) ?? usual) : "")).join("");
  const bytes = encodeAs(written, encoding);
  return decodeAs(bytes, encoding) === written ? bytes : Buffer.from(written);
}
