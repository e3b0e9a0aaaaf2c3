// Undo applies the inverse of each change: newest first, file by file, and merged with what has been edited since.

import { groupBy } from "../system/data.js";
import { realPath, tryStat } from "../system/paths.js";
import { findReason } from "../system/refusal.js";
import { apply } from "./apply.js";
import {
  contentOf,
  type FileChange,
  type FilePaths,
  isDelete,
  isMove,
  listNames,
  listParents,
  listPaths,
} from "./change.js";
import { formatDiff } from "./diff.js";
import { History } from "./history.js";
import { CHANGED, type Inverse, Rewind } from "./inverse.js";
import { findNamedPath, findOnlyCopy, listLostPhrases } from "./only-copies.js";
import { type ChangeRecord, listParts, type Part, type RecordedFile } from "./record.js";
import { exclusively } from "./recovery.js";
import { Disk, findConflict, isDirect } from "./tree.js";

/** What one call, or one item of a review, did to the files. In a plan, what taking it back would do. */
export interface CallChange {
  /** The id of the call, or of the item's first, if it had one. */
  readonly call?: string;
  /** For an item of a review: all of its calls. */
  readonly calls?: readonly string[];
  /** A tool, those of an item, or `undo`. */
  readonly tool: string;
  readonly folder: string;
  readonly notes: readonly string[];
  readonly diff: string;
  /** Those of the notes whose change has since been taken back, if any has. */
  readonly undone?: readonly string[];
  /** Set if it is all that differed after a call, and so may hold what the user edited meanwhile. */
  readonly observed?: true;
}

/** A file that an undo does not put back. The reason completes a sentence: "it has changed since". */
export interface LeftAlone {
  readonly folder: string;
  readonly name: string;
  readonly reason: string;
}

export interface UndoOptions {
  readonly home?: string;
  /** Passes over every call or item that has none of these ids. */
  readonly only?: ReadonlySet<string>;
  /** Where a folder that is gone has moved to. */
  readonly movedTo?: string;
}

export interface UndoPlan extends UndoOptions {
  readonly run: string;
  /** Newest first, the order in which they are taken back. */
  readonly steps: readonly UndoStep[];
  /** The same, to be shown. */
  readonly changes: readonly CallChange[];
  readonly leftAlone: readonly LeftAlone[];
}

/** What takes back one call, or one item of a review. */
interface UndoStep {
  readonly record: ChangeRecord;
  readonly part: Part;
  readonly root: string;
  readonly files: readonly (Inverse & { readonly file: RecordedFile })[];
}

/** What each call of a run changed, oldest first. */
export function listChanges(run: string, home?: string): CallChange[] {
  const history = new History(home);
  const records = history.of(run);
  const undone = history.findUndone(records);
  return records.flatMap((record) =>
    listParts(record)
      .filter(({ files }) => files.length > 0)
      .map((part) => {
        const change = describe({ record, part, root: record.folder }, part.files.map(({ diff }) => diff).join(""));
        const names = listNames(part.files.filter((file) => undone.has(file)));
        return names.length > 0 ? { ...change, undone: names } : change;
      }),
  );
}

/** Works out how to take back what still stands of a run. It changes nothing, nor plans to at the `untouchable` paths. */
export function planUndo(run: string, options: UndoOptions = {}, untouchable?: ReadonlySet<string>): UndoPlan {
  const { home, only, movedTo } = options;
  const history = new History(home);
  const records = history.of(run).reverse();
  const undone = history.findUndone(records);
  const standing = records.flatMap((record) => {
    const root = movedTo && !tryStat(record.folder) ? realPath(movedTo) : record.folder;
    return listParts(record)
      .filter(({ calls }) => !only || calls.some((call) => only.has(call)))
      .map((part) => ({ record, root, part: { ...part, files: part.files.filter((file) => !undone.has(file)) } }))
      .reverse();
  });
  const staying = new Map<RecordedFile, string>();
  for (const { root, part } of standing) {
    const isGone = !tryStat(root)?.isDirectory();
    for (const file of part.files) {
      if (isGone) staying.set(file, "its folder is gone; if that has moved, name it with --notes");
      else if (listPaths([file]).some((path) => untouchable?.has(`${root}/${path}`))) staying.set(file, CHANGED);
    }
  }
  const all = invertAll(standing, staying, history);
  const steps = all
    .map((step) => ({ ...step, files: step.files.filter(({ change }) => change) }))
    .filter(({ files }) => files.length > 0);
  const changes = steps.map((step) =>
    describe(step, formatDiff(listFileChanges([step]).reverse(), step.record.encoding)),
  );
  // The history no longer knows which calls it has lost.
  const evicted = only && steps.length > 0 ? [] : history.listEvicted(run);
  const left = [
    ...all.flatMap(listLeftIn),
    ...evicted.map((file) => ({ ...file, reason: "its history was removed to make room" })),
  ];
  return { ...options, run, steps, changes, leftAlone: dropRepeats(left) };
}

/** A file that stays can make others stay, so this is tried until no more do. `staying` gives each one's reason. */
function invertAll(
  standing: readonly Omit<UndoStep, "files">[],
  staying: Map<RecordedFile, string>,
  history: History,
): UndoStep[] {
  const folders = new Map(standing.map(({ root }) => [root, new Rewind(root, history.deleted)]));
  const steps = standing.map((step, index) => {
    const folder = folders.get(step.root) as Rewind;
    const files = step.part.files.toReversed().map((file) => {
      const reason = staying.get(file);
      return { file, ...(reason ? { reason } : folder.takeBack(file)) };
    });
    if (standing[index + 1]?.record !== step.record) folder.prune(step.record.made);
    return { ...step, files };
  });
  const left = steps.flatMap(({ root, record: { encoding }, files }) =>
    files.flatMap(({ file, change, reason }) => {
      if (!reason) return [];
      // Text that is only in the trash counts as lost.
      const place = change?.after ?? (isDelete(file) ? file.before : (file.after ?? file.before));
      const found = folders.get(root)?.find(place?.path ?? "");
      const content = contentOf(typeof found === "object" ? found : undefined);
      return { name: listNames([file]).at(-1) ?? "", file, content, encoding };
    }),
  );
  const lost = listLostPhrases(left);
  const count = staying.size;
  for (const { record, files } of left.length > 0 ? steps : []) {
    const stuck = files.flatMap(({ file, change, reason }) => (reason && !change ? file : []));
    const partner = stuck.find(({ traded }) => traded);
    const moved = stuck.flatMap((file) =>
      file.after && (file.traded || (isMove(file) && !isDelete(file))) ? file.after.path : [],
    );
    for (const { file, change } of files) {
      const source = change && lost.size > 0 && findOnlyCopy(change, lost, record.encoding);
      const target = change && file.before && !isMove(file) && findNamedPath(change, moved, record.encoding);
      if (partner && change && file.traded)
        staying.set(file, `it traded names with ${partner.after?.path}, which stays`);
      else if (source) staying.set(file, `it holds the only copy of text that cannot be put back in ${source}`);
      else if (target) staying.set(file, `its links may follow the move to ${target}, which stays`);
    }
  }
  return staying.size > count ? invertAll(standing, staying, history) : steps;
}

/** Carries out a plan, and records it as the run `newRunId`, which can be undone in turn. */
export async function applyUndo(
  shown: UndoPlan,
  newRunId: string,
): Promise<{ undone: CallChange[]; leftAlone: LeftAlone[] }> {
  const changed = findChangedSince(shown);
  const { steps, changes, leftAlone, home } = changed.size > 0 ? planUndo(shown.run, shown, changed) : shown;
  const history = new History(home);
  let done = 0;
  let stopped: LeftAlone[] = [];
  for (const [record, some] of groupBy(steps, (step) => step.record)) {
    const { root } = some[0] as UndoStep;
    const places = new Map(record.files.map((file, place) => [file, place]));
    const provenance = {
      run: newRunId,
      tool: "undo",
      parts: some.map(({ files }, index) => ({ tool: "undo", calls: [String(done + index + 1)], files: files.length })),
      undoes: record.id,
      places: some.flatMap(({ files }) => files.map(({ file }) => places.get(file) as number)),
      encoding: record.encoding,
    };
    const change = { root, files: listFileChanges(some), prune: record.made, modes: record.modes };
    try {
      await exclusively(root, history, () => apply(change, history, provenance));
      done += some.length;
    } catch (error) {
      const cause = findReason(error);
      if (!cause) throw error;
      // What is older was planned on this having been taken back.
      const reason = `the undo stopped, because ${cause}`;
      stopped = steps.slice(done).flatMap((step) => listLeft(step.root, listFileChanges([step]), reason));
      break;
    }
  }
  return { undone: changes.slice(0, done), leftAlone: dropRepeats([...shown.leftAlone, ...leftAlone, ...stopped]) };
}

/** The paths, each with its root, that are no longer as the plan found them. */
function findChangedSince({ steps }: UndoPlan): Set<string> {
  const [seen, changed] = [new Set<string>(), new Set<string>()];
  for (const step of steps) {
    const disk = new Disk(step.root);
    const isSeen = (path: string): boolean => seen.has(`${step.root}/${path}`);
    // The disk does not yet show what an earlier step does to the path, or to a file that stands in its way.
    const isPlanned = (path: string): boolean =>
      isSeen(path) || (listParents(path).some(isSeen) && !isDirect(disk, path));
    for (const change of listFileChanges([step])) {
      const [before, after] = [change.before, change.after].map((side) =>
        side && isPlanned(side.path) ? undefined : side,
      );
      const conflict = findConflict(disk, { before, after });
      if (conflict) changed.add(`${step.root}/${conflict}`);
      for (const path of listPaths([change])) seen.add(`${step.root}/${path}`);
    }
    for (const path of step.record.made) seen.add(`${step.root}/${path}`);
  }
  return changed;
}

function listFileChanges(steps: readonly UndoStep[]): FileChange[] {
  return steps.flatMap(({ files }) => files.flatMap(({ change }) => change ?? []));
}

/** A move that is taken back breaks the links that followed it, in each file that stays. */
function listLeftIn({ root, files }: UndoStep): LeftAlone[] {
  const moved = files.find(({ file, change }) => change && isMove(file) && !isDelete(file))?.file.after?.path;
  const links = moved ? `, so its links may still name ${moved}` : "";
  return files.flatMap(({ file, reason }) => listLeft(root, [file], reason && reason + links));
}

function listLeft(folder: string, files: readonly FilePaths[], reason: string | undefined): LeftAlone[] {
  return reason ? listNames(files).map((name) => ({ folder, name, reason })) : [];
}

/** A file is named once, with its first reason. */
function dropRepeats(left: readonly LeftAlone[]): LeftAlone[] {
  return [...groupBy(left, ({ folder, name }) => `${folder}/${name}`).values()].flatMap((same) => same.slice(0, 1));
}

function describe(step: Omit<UndoStep, "files"> & Partial<UndoStep>, diff: string): CallChange {
  const { record, part, root, files } = step;
  const { tool, calls } = part;
  const notes = listNames(files?.map(({ file }) => file).reverse() ?? part.files);
  return {
    call: calls[0],
    ...(record.tool === "review" && { calls }),
    tool,
    folder: root,
    notes,
    diff,
    ...(record.observed && { observed: true }),
  };
}
