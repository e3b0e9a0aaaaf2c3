import { groupBy, sha256 } from "../../system/data.js";
import { digest } from "../../system/json.js";
import type { NotesScope } from "../../system/notes.js";
import { findActiveInFiles } from "../changes/active.js";
import { type FileChange, hashVersion, inspect, isTrashed } from "../files/change.js";
import type { Folder } from "../files/folder.js";
import { trashName } from "../files/trash.js";
import { pathKey } from "../markdown/links.js";
import { listed } from "../refusal.js";
import { describeChanges, type NoteChange } from "./describe.js";
import { type NoteCall, NotesDraft, type Preview, type TrackedFile } from "./draft.js";

// Held calls are made again on the folder as it is now, in memory. That merges them with whatever changed meanwhile.

export interface HeldNoteCall extends NoteCall {
  readonly id: string;
}

/** The calls that touch the same notes, which are accepted or rejected together. */
export interface NotesItem {
  readonly calls: readonly HeldNoteCall[];
  /** Each call's result. */
  readonly results: readonly object[];
  /** The net change, to be committed. */
  readonly files: readonly FileChange[];
  /** The folders that it may leave empty. */
  readonly prune: readonly string[];
  /** The net change, to be shown. */
  readonly changes: readonly NoteChange[];
  /** Why it cannot be applied, if it cannot. */
  readonly conflict?: string;
  /** Differs if any call, name or byte does. */
  readonly digest: string;
}

interface Step {
  readonly call: HeldNoteCall;
  readonly names: readonly string[];
  readonly files: readonly TrackedFile[];
  readonly result: object;
  readonly prune?: readonly string[];
  readonly conflict?: string;
}

/** The items, in the order of their first calls. It only reads. */
export function planItems(scope: NotesScope, calls: readonly HeldNoteCall[], home?: string): NotesItem[] {
  const draft = new NotesDraft(scope, home);
  const groups = groupByNotes(calls.map((call) => replay(draft, call))).map((steps) => {
    const tracked = [...new Set(steps.flatMap((step) => step.files))];
    const net = tracked.flatMap((file) => {
      const change = toNetChange(draft.disk, file);
      return change ? { change, file } : [];
    });
    return { steps, net };
  });
  // Over all items, since text may move from one to another. What an item with a conflict would remove stays.
  const all = groups.flatMap(({ steps, net }) => (steps.some(({ conflict }) => conflict) ? [] : net));
  const found = findActiveInFiles(
    all.map(({ change, file }) => ({ ...change, template: file.template })),
    scope.encoding,
  );
  const active = new Map(all.map(({ file }, index) => [file, found[index] ?? []]));
  return groups.map(({ steps, net }) => {
    const files = separateNames(
      draft.disk,
      net.map(({ change }) => change),
    );
    const conflict = steps.find((step) => step.conflict)?.conflict ?? (files ? undefined : SWAPS_LINK);
    const sides = files?.map(({ before, after }) =>
      [before, after].map((side) => side && [side.name, sha256(side.bytes)]),
    );
    return {
      calls: steps.map(({ call }) => call),
      results: steps.map(({ result }) => result),
      files: files ?? [],
      changes: describeChanges(net, active, scope.encoding),
      prune: steps.flatMap(({ prune = [] }) => prune),
      conflict,
      digest: digest([steps.map(({ call }) => call.id), sides, conflict]),
    };
  });
}

/** A draft with the calls made again. One that no longer fits the folder is left out. */
export function replayCalls(scope: NotesScope, calls: readonly HeldNoteCall[], home?: string): NotesDraft {
  const draft = new NotesDraft(scope, home);
  for (const call of calls) replay(draft, call);
  return draft;
}

const SWAPS_LINK = "A symbolic link and a note would trade names, which cannot be done in one step.";

function replay(draft: NotesDraft, call: HeldNoteCall): Step {
  // A version and a line number were true when the call was made. An outside edit has since made them untrue.
  const { version: _, ...args } = call.args;
  const { line, ...anyLine } = args;
  let planned = draft.plan({ ...call, args });
  if (planned.kind === "refused" && line !== undefined) planned = draft.plan({ ...call, args: anyLine });
  const names = Object.keys(call.preview?.versions ?? {});
  const conflict = (cause: string): Step => ({ call, names, files: [], result: {}, conflict: cause });
  // The rest of a refusal tells a model what to do next.
  if (planned.kind === "refused")
    return conflict(planned.error.replace(/(?<=\.) (?:Call|Choose|Give|Add the|Did you mean) .*/s, ""));
  if (overlaps(draft.disk, call, planned.preview))
    return conflict(`${listed(names, 3)} has changed in the same place since.`);
  const touched = planned.plan.files.flatMap(({ before, after }) => [before?.name ?? [], after?.name ?? []].flat());
  return {
    call,
    names: touched.length > 0 ? touched : names,
    files: draft.add(planned),
    result: planned.plan.result,
    prune: planned.plan.prune,
  };
}

/** Whether the call would now take away lines that it did not when it was held. */
function overlaps(disk: Folder, { tool, args, preview }: HeldNoteCall, now: Preview): boolean {
  // These take away nothing, or only the text that they name.
  if (!preview?.diff || /^(?:append|move|rename)_/.test(tool) || (args.find !== undefined && !args.properties))
    return false;
  const isAsHeld = ([name, version]: [string, string]): boolean => {
    const found = inspect(disk, name);
    return version === (typeof found === "object" ? hashVersion(found.bytes) : found);
  };
  if (Object.entries(preview.versions).every(isAsHeld)) return false;
  const removed = new Set(preview.diff.split("\n"));
  return (now.diff ?? "").split("\n").some((line) => line.startsWith("-") && !removed.has(line));
}

/** Names that differ only in case count as one, as they do on many disks. */
function groupByNotes(steps: readonly Step[]): Step[][] {
  const leaders = steps.map((_, index) => index);
  const findLeader = (index: number): number =>
    leaders[index] === index ? index : findLeader(leaders[index] as number);
  const firstUse = new Map<string, number>();
  for (const [index, { names }] of steps.entries()) {
    for (const key of names.map(pathKey)) {
      if (!firstUse.has(key)) firstUse.set(key, index);
      const pair = [findLeader(index), findLeader(firstUse.get(key) as number)];
      leaders[Math.max(...pair)] = Math.min(...pair);
    }
  }
  const groups = groupBy(steps.entries(), ([index]) => findLeader(index));
  return [...groups.values()].map((group) => group.map(([, step]) => step));
}

/** A deleted note reaches the trash as it is on the disk, and one that only the draft had leaves no trace. */
function toNetChange(disk: Folder, { origin, now, link }: TrackedFile): FileChange | undefined {
  if (isTrashed(now.name)) {
    if (!origin || isTrashed(origin.name)) return undefined;
    return { before: origin, after: { name: trashName(disk, origin.name), bytes: origin.bytes }, link };
  }
  return origin?.name === now.name && origin.bytes.equals(now.bytes) ? undefined : { before: origin, after: now, link };
}

/**
 * The same change with no name in two of its files, which is what a commit and its recovery need. Where one note takes
 * the name that another leaves, that name is rewritten. Undefined if one of those is a symbolic link.
 */
function separateNames(disk: Folder, files: readonly FileChange[]): FileChange[] | undefined {
  const sources = new Map(files.map((file) => [file.before?.name, file]));
  const targets = new Map(files.map((file) => [file.after?.name, file]));
  const isShared = (file: FileChange): boolean =>
    (targets.get(file.before?.name ?? "") ?? file) !== file || (sources.get(file.after?.name ?? "") ?? file) !== file;
  const shared = files.filter(isShared);
  if (shared.some(({ link }) => link)) return undefined;
  const written = shared.map(({ before, after }) => ({
    before: sources.get(after?.name)?.before,
    after,
    mode: before && disk.store.stat(before.name)?.mode,
  }));
  const removed = shared.flatMap(({ before }) => (before && !targets.has(before.name) ? { before } : []));
  return [...files.filter((file) => !isShared(file)), ...written, ...removed];
}
