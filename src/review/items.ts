import { type Change, foldPath, listPaths } from "../changes/change.js";
import { hashContent } from "../changes/stored.js";
import { groupBy } from "../system/data.js";
import { digest, type JsonObject } from "../system/json.js";
import { orderFiles } from "../workspace/net.js";
import type { PlannedFile } from "../workspace/planner.js";
import { findProtected, type ProtectedFiles } from "../workspace/protected.js";
import type { Fit, Workspace } from "../workspace/workspace.js";
import { describeFiles, type FileView } from "./describe.js";
import { callDigest, type HeldCall, type HeldFile, listDrafted } from "./held.js";

/** What is accepted or rejected as one: the calls that touch the same files, or one call that has no plan. */
export interface Item {
  /** An answer counts only for this digest, which differs if any call, name, byte or caution does. */
  readonly digest: string;
  readonly calls: readonly [HeldCall, ...HeldCall[]];
  /** Every file that changes. Undefined for a call that has no plan. */
  readonly changes?: readonly FileView[];
  /** Why it cannot be applied, if it cannot. */
  readonly conflict?: string;
  /** The one of Holdfast's own files that it changes or aims at. No rule covers such an item. */
  readonly ownFile?: string;
  /** Set if it was shown before, and has changed since. */
  readonly hasChanged?: boolean;
}

/** An item, with what it takes to run it. */
export interface OpenItem extends Item {
  readonly files: readonly HeldFile[];
  /** The very bytes that `changes` shows, and each call's result. */
  readonly change?: Omit<Change, "root"> & { readonly results: readonly JsonObject[] };
}

type FittedCall = Fit["calls"][number] & { readonly file: HeldFile };

/** The calls of one item. `net` is what they come to, and `ordered` is the same in the order in which it is written. */
interface Part {
  readonly calls: readonly FittedCall[];
  readonly net: readonly PlannedFile[];
  readonly ordered: readonly PlannedFile[];
  readonly conflict?: string;
}

const SWAPS_LINK = "Files would trade names, and one is a symbolic link or has hard links. Rename them by hand.";

/** Makes the items of one run's held calls, on the folder as it is each time. It changes nothing. */
export class Items {
  /** A workspace gives the same `Fit` for as long as the calls and the folder are the same. */
  readonly #byFit = new WeakMap<Fit, OpenItem[]>();
  /** By digest, so that an item that has not changed is described once. */
  readonly #views = new Map<string, readonly FileView[]>();

  constructor(private readonly ownFiles: ProtectedFiles = {}) {}

  /** In the order of their first calls. With no workspace, every call is listed as it was held. */
  async list(files: readonly HeldFile[], workspace: Workspace | undefined): Promise<OpenItem[]> {
    const planned = files.filter(({ held }) => workspace && held.plan);
    const others = files.filter(({ held }) => !(workspace && held.plan)).map((file) => toItem([file]));
    const items = workspace && planned.length > 0 ? await this.#listPlanned(planned, workspace) : [];
    return [...items, ...others].sort((a, b) => a.calls[0].order - b.calls[0].order);
  }

  async #listPlanned(files: readonly HeldFile[], workspace: Workspace): Promise<OpenItem[]> {
    const fit = await workspace.fit(listDrafted(files));
    const items = this.#byFit.get(fit) ?? this.#describe(splitFit(fit, files, workspace), workspace);
    this.#byFit.set(fit, items);
    return items;
  }

  #describe(parts: readonly Part[], workspace: Workspace): OpenItem[] {
    // Text that only moves from one item to another is not new. An item with a conflict moves nothing.
    const files = parts.flatMap(({ net, conflict }) => (conflict ? [] : net));
    const active = new Map(
      workspace.planner.findActive(files).map((found, index) => [files[index] as PlannedFile, found]),
    );
    return parts.map(({ calls, net, ordered, conflict }) => {
      const facts = net.map((file) => [identify(file), active.get(file), workspace.hasOtherNames(file)]);
      const key = digest([calls.map(({ file }) => file.held.id), facts, conflict]);
      const changes = this.#views.get(key) ?? describeFiles(net, active, workspace);
      this.#views.set(key, changes);
      const item = toItem(calls.map(({ file }) => file));
      const ownFiles = Object.assign({}, this.ownFiles, ...item.calls.map((call) => call.ownFiles));
      const prune = calls.flatMap((call) => call.prune ?? []);
      return {
        ...item,
        digest: key,
        changes,
        conflict,
        ownFile: findProtected(listPaths(net), ownFiles),
        change: { files: ordered, prune, results: calls.map(({ result }) => result) },
      };
    });
  }
}

/** Divides a draft into the parts that share no path. */
function splitFit(fit: Fit, files: readonly HeldFile[], { disk }: Workspace): Part[] {
  const groups = groupByPaths(fit.calls.map((call, index) => ({ ...call, file: files[index] as HeldFile })));
  const groupOf = new Map(groups.flatMap((calls) => calls.flatMap(({ paths }) => paths.map((path) => [path, calls]))));
  const filesOf = groupBy(fit.files, (file) => groupOf.get(listPaths([file])[0] ?? ""));
  return groups.map((calls) => {
    const net = filesOf.get(calls) ?? [];
    const ordered = orderFiles(net, disk);
    const conflict = calls.find((call) => call.conflict)?.conflict ?? (ordered ? undefined : SWAPS_LINK);
    return { calls, net, ordered: ordered ?? [], conflict };
  });
}

export function toItem(files: readonly HeldFile[]): OpenItem {
  const calls = files.map(({ held }) => held) as [HeldCall];
  const [{ id, question }] = calls;
  return { files, calls, digest: digest([id, callDigest(question)]), ownFile: question.ownFile };
}

function identify({ before, after }: PlannedFile): unknown {
  return [before, after].map((side) => side && [side.path, side.content && hashContent(side.content)]);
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
