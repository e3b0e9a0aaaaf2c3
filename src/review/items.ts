import { basename } from "node:path";
import { type Change, foldPath, joinFolders, listNames, listPaths } from "../changes/change.js";
import { findObstacle } from "../changes/obstacles.js";
import { hashContent } from "../changes/stored.js";
import { groupBy, once } from "../system/data.js";
import { digest, type JsonObject } from "../system/json.js";
import { slashed } from "../system/paths.js";
import { orderFiles } from "../workspace/net.js";
import type { PlannedFile } from "../workspace/planner.js";
import { findProtected, type ProtectedFiles } from "../workspace/protected.js";
import type { Fit, Workspace } from "../workspace/workspace.js";
import { listConflictedFiles } from "./conflicts.js";
import {
  type Corrected,
  type Correction,
  type Corrections,
  correctFiles,
  describeCorrections,
  findClash,
} from "./corrections.js";
import { describeItems, type FileView, type ShownFolder } from "./describe.js";
import { callDigest, findRoot, type HeldCall, type HeldFile, listDrafted } from "./held.js";

/** What is accepted or rejected as one: the calls that touch the same files, or one call that has no plan. */
export interface Item {
  /** An answer counts only for this digest, which differs if any call, or any proposed name, byte or caution does. */
  readonly digest: string;
  readonly calls: readonly [HeldCall, ...HeldCall[]];
  /** Every file that changes; with a conflict, the text that was drafted. Undefined for a call that has no plan. */
  readonly changes?: readonly FileView[];
  /** The same as a unified diff. */
  formatDiff?(): string | undefined;
  /** Why it cannot be applied, if it cannot. */
  readonly conflict?: string;
  /** The one of Holdfast's own files that it changes or aims at. No rule covers such an item. */
  readonly ownFile?: string;
  /** Set if it was shown before, and has changed since. */
  readonly hasChanged?: boolean;
  /** What the user had written for it before it changed, and where that is kept. */
  readonly kept?: readonly { readonly name: string; readonly path: string }[];
  /** Set if it was to run, until something happened that it depends on. */
  readonly isAskedAgain?: boolean;
  /** Set if `changes` has the user's corrections in it: the names that they have left out. */
  readonly leftOut?: readonly string[];
  /** For a call that has no plan: what has changed in its server's folder since it was held. */
  readonly changedSince?: readonly string[];
}

/** By their roots, as the held calls spell them. */
export type Workspaces = ReadonlyMap<string, Workspace>;

/** An item, with what it takes to run it. */
export interface OpenItem extends Item {
  readonly files: readonly HeldFile[];
  /** The very bytes that `changes` shows, and each call's result. */
  readonly change?: Omit<Change, "root"> & { readonly results: readonly JsonObject[] };
}

type FittedCall = Fit["calls"][number] & { readonly file: HeldFile };

/** The calls of one item, and what they come to. */
interface CallGroup {
  readonly digest: string;
  readonly calls: readonly FittedCall[];
  readonly files: readonly PlannedFile[];
  readonly conflict?: string;
  /** With a conflict, `files` holds what the user may edit in, and this is how each is shown. */
  readonly conflicted?: readonly FileView[];
}

interface Grouping {
  readonly groups: readonly CallGroup[];
  /** What each file would newly fetch or run. */
  readonly active: ReadonlyMap<PlannedFile, readonly string[]>;
}

/** By the digests of the items. */
export type AllCorrections = ReadonlyMap<string, Corrections>;

const NONE: AllCorrections = new Map();
const SWAPS_LINK = "Files would trade names, and one is a symbolic link or has hard links. Rename them by hand.";

/** Makes the items of one run's held calls, on the folder as it is each time. It changes nothing. */
export class Items {
  /** A workspace gives the same `Fit` for as long as the calls and the folder are the same. */
  readonly #groupings = new WeakMap<Fit, Grouping>();
  readonly #described = new WeakMap<Grouping, { corrections: AllCorrections; items: OpenItem[] }>();

  constructor(private readonly listOwnFiles: (root: string) => ProtectedFiles = () => ({})) {}

  /**
   * Gives a function that lists the items with some corrections, in the order of their first calls. A call that has no
   * workspace is listed as it was held.
   */
  async prepare(
    files: readonly HeldFile[],
    workspaces: Workspaces,
  ): Promise<(corrections?: AllCorrections) => OpenItem[]> {
    const lists: ((corrections: AllCorrections) => OpenItem[])[] = [];
    for (const [workspace, own] of groupBy(files, ({ held }) => workspaces.get(findRoot(held) ?? ""))) {
      if (workspace) {
        const grouping = await this.#split(own, workspace);
        const prefix = workspaces.size > 1 ? labelFolder(workspace, workspaces) : "";
        lists.push((corrections) => this.#list(grouping, corrections, { workspace, prefix }));
      } else lists.push(once(() => own.map((file) => toItem([file]))));
    }
    return (corrections = NONE) =>
      lists.flatMap((list) => list(corrections)).sort((a, b) => a.calls[0].order - b.calls[0].order);
  }

  /** The digests of those that change files. */
  async listDigests(files: readonly HeldFile[], workspace: Workspace): Promise<Set<string>> {
    return new Set((await this.#split(files, workspace)).groups.map((group) => group.digest));
  }

  async #split(files: readonly HeldFile[], workspace: Workspace): Promise<Grouping> {
    const planned = files.filter(({ held }) => held.plan);
    const fit = await workspace.fit(listDrafted(planned));
    const grouping = this.#groupings.get(fit) ?? splitFit(fit, planned, workspace);
    this.#groupings.set(fit, grouping);
    return grouping;
  }

  #list(grouping: Grouping, corrections: AllCorrections, folder: ShownFolder): OpenItem[] {
    const known = this.#described.get(grouping);
    const items = known?.corrections === corrections ? known.items : this.#describe(grouping, corrections, folder);
    this.#described.set(grouping, { corrections, items });
    return items;
  }

  #describe({ groups, active }: Grouping, corrections: AllCorrections, folder: ShownFolder): OpenItem[] {
    const { workspace, prefix } = folder;
    const protectedFiles = this.listOwnFiles(workspace.disk.root);
    const correctedGroups = groups.map((group) => correctGroup(group, corrections.get(group.digest), workspace));
    const sound = correctedGroups.map(({ files, conflict }, index) => ({
      id: groups[index]?.calls[0]?.file.held.id ?? "",
      files: conflict ? [] : files,
    }));
    const isCorrected = correctedGroups.some(({ corrected }) => corrected);
    const views = describeItems(sound, isCorrected ? findActive(sound, workspace) : active, folder);
    return groups.map(({ digest: key, calls, conflicted = [] }, index) => {
      const { files, ordered, conflict, corrected } = correctedGroups[index] as CorrectedGroup;
      const item = toItem(calls.map(({ file }) => file));
      const ownFiles = Object.assign({}, protectedFiles, ...item.calls.map((call) => call.ownFiles));
      const told = corrected && describeCorrections(corrected, workspace.encoding);
      const results = calls.map(({ result }, at) => (!told ? result : at === 0 ? told : { notice: told.notice ?? "" }));
      return {
        ...item,
        digest: key,
        changes: conflict
          ? corrected
            ? []
            : conflicted.map((view) => ({ ...view, name: prefix + view.name }))
          : views[index],
        formatDiff: () => workspace.formatDiff({ files }),
        conflict,
        leftOut:
          corrected &&
          listNames(corrected.flatMap(({ proposed, now }) => (now ? [] : proposed))).map((name) => prefix + name),
        ownFile: findProtected(listPaths(files), ownFiles),
        change: { files: ordered, ...joinFolders(calls), results },
      };
    });
  }
}

/** What stands before each name in a review of several folders: the folder's own name, or its path if two share that. */
function labelFolder({ disk: { root } }: Workspace, all: Workspaces): string {
  const isShared = [...all.values()].filter(({ disk }) => basename(disk.root) === basename(root)).length > 1;
  return `${isShared ? slashed(root) : basename(root)}/`;
}

/** Divides a draft into the groups that share no path. */
function splitFit(fit: Fit, files: readonly HeldFile[], workspace: Workspace): Grouping {
  const byPaths = groupByPaths(fit.calls.map((call, index) => ({ ...call, file: files[index] as HeldFile })));
  const groupOf = new Map(byPaths.flatMap((calls) => calls.flatMap(({ paths }) => paths.map((path) => [path, calls]))));
  const filesOf = groupBy(fit.files, (file) => groupOf.get(listPaths([file])[0] ?? ""));
  const found = byPaths.map((calls): Omit<CallGroup, "digest"> => {
    const net = filesOf.get(calls) ?? [];
    const conflict = calls.find((call) => call.conflict)?.conflict;
    const obstacle = conflict ? undefined : findItemObstacle(net, workspace);
    if (obstacle) return { calls, files: net, conflict: `${obstacle}. Keep it held, mend that, and review it again.` };
    if (!conflict) return { calls, files: net, conflict: orderFiles(net, workspace.disk) ? undefined : SWAPS_LINK };
    const conflicted = listConflictedFiles(
      calls.flatMap(({ file }) => file.held.plan ?? []),
      workspace,
    );
    return {
      calls,
      files: conflicted.map(({ file }) => file),
      conflict,
      conflicted: conflicted.map(({ view }) => view),
    };
  });
  // An item with a conflict moves no text.
  const active = findActive(
    found.filter(({ conflict }) => !conflict),
    workspace,
  );
  const groups = found.map((group) => {
    const facts = group.files.map((file) => [identify(file), active.get(file), workspace.hasOtherNames(file)]);
    return { ...group, digest: digest([group.calls.map(({ file }) => file.held.id), facts, group.conflict]) };
  });
  return { groups, active };
}

/**
 * Why an item's files cannot be written, if that can be seen beforehand. That makes it a conflict, from which nothing
 * can be left out. So a note among several files is passed over: one locked note must not stop a change to thousands.
 */
function findItemObstacle(files: readonly PlannedFile[], { disk, formats }: Workspace): string | undefined {
  for (const file of files) {
    const isPassedOver = files.length > 1 && listPaths([file]).some((path) => formats.isNote(path));
    const obstacle = isPassedOver ? undefined : findObstacle(disk, file);
    if (obstacle) return obstacle;
  }
  return undefined;
}

/** Text that only moves from one item to another is not new, so they are judged together. */
function findActive(items: readonly Pick<CallGroup, "files">[], { formats }: Workspace): Grouping["active"] {
  const files = items.flatMap((item) => item.files);
  return new Map(formats.findActive(files).map((found, index) => [files[index] as PlannedFile, found]));
}

/** `ordered` is `files` in the order in which they are written. */
interface CorrectedGroup extends Pick<CallGroup, "files" | "conflict"> {
  readonly ordered: readonly PlannedFile[];
  readonly corrected?: readonly Corrected[];
}

/** Of an item with a conflict, only what the user has written is applied. */
function correctGroup(group: CallGroup, corrections: Corrections | undefined, { disk }: Workspace): CorrectedGroup {
  const { files, conflict, conflicted } = group;
  if (!corrections?.size) return { files, conflict, ordered: (!conflict && orderFiles(files, disk)) || [] };
  const toWritten = (view: FileView, index: number): [number, Correction] => {
    const own = corrections.get(index);
    return [index, own && "content" in own && view.proposed ? own : { leave: "all" }];
  };
  const corrected = correctFiles(files, conflicted ? new Map(conflicted.map(toWritten)) : corrections);
  const left = corrected.flatMap(({ now }) => now ?? []);
  const ordered = orderFiles(left, disk);
  const clash = findClash(corrected) ?? (ordered ? undefined : SWAPS_LINK);
  return { files: left, conflict: clash, ordered: (!clash && ordered) || [], corrected };
}

export function toItem(files: readonly HeldFile[]): OpenItem {
  const calls = files.map(({ held }) => held) as [HeldCall];
  const [{ id, question }] = calls;
  return { files, calls, digest: digest([id, callDigest(question)]), ownFile: question.ownFile };
}

function identify({ before, after }: PlannedFile): unknown {
  return [before, after].map(
    (side) => side && [side.path, side.kind, side.mode, side.content && hashContent(side.content)],
  );
}

/** The calls that share a path, at first hand or through others. */
function groupByPaths(calls: readonly FittedCall[]): FittedCall[][] {
  const leaders = calls.map((_, index) => index);
  const findLeader = (index: number): number => {
    let leader = index;
    while (leaders[leader] !== leader) leader = leaders[leader] as number;
    leaders[index] = leader;
    return leader;
  };
  const firstUse = new Map<string, number>();
  for (const [index, { paths }] of calls.entries()) {
    for (const key of paths.map(foldPath)) {
      if (!firstUse.has(key)) firstUse.set(key, index);
      const pair = [findLeader(index), findLeader(firstUse.get(key) as number)];
      leaders[Math.max(...pair)] = Math.min(...pair);
    }
  }
  const groups = groupBy(calls.entries(), ([index]) => findLeader(index));
  return [...groups.values()].map((group) => group.map(([, call]) => call));
}
