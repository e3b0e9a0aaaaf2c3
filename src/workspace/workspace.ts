import type { CallToolResult } from "@modelcontextprotocol/client";
import { apply } from "../changes/apply.js";
import {
  type Change,
  changesMode,
  type FileChange,
  isMove,
  isRewrite,
  listNames,
  listPaths,
} from "../changes/change.js";
import { formatDiff } from "../changes/diff.js";
import { History } from "../changes/history.js";
import { listParts, type Provenance } from "../changes/record.js";
import { exclusively, recover } from "../changes/recovery.js";
import { Disk, findConflict, findOtherMode, hasFolder, isDirect, stampFile, type Tree } from "../changes/tree.js";
import type { Cautions } from "../gate/call.js";
import type { Permit } from "../gate/gate.js";
import { groupBy, sha256 } from "../system/data.js";
import { nextTime } from "../system/durable.js";
import { attempt } from "../system/error.js";
import { realPath } from "../system/paths.js";
import { listed } from "../system/visible.js";
import { NetChange } from "./net.js";
import { Overlay } from "./overlay.js";
import type { Formats, Plan, PlannedFile, Planner, StoredPlan, TimedCall } from "./planner.js";
import { findProtected, type ProtectedFiles } from "./protected.js";
import { listOverlaps, loadPlan, storePlan } from "./stored-plan.js";
import { Subfolder } from "./subfolder.js";

export interface WorkspaceOptions {
  readonly root: string;
  /** That of the files that are not Unicode. */
  readonly encoding?: string;
  readonly home?: string;
  readonly servers: readonly WorkspaceServer[];
  readonly createFormats: (draft: Tree) => Formats;
}

/** One of our own servers, whose folder is the root or lies under it. */
export interface WorkspaceServer {
  readonly name: string;
  readonly folder: string;
  readonly createPlanner: (tree: Tree) => Planner;
}

/** A call to rehearse. One to another party's program comes with the way to try it on that program's folder. */
export interface RehearsalRequest {
  readonly permit: Permit;
  readonly program?: {
    readonly call: Omit<TimedCall, "time">;
    readonly folder: string;
    run(tree: Tree): Promise<Plan | string>;
  };
}

/** A call that has been tried, and has changed nothing. `plan` is the reason, for the model, if it would fail. */
export interface Rehearsal {
  /** Its arguments have real names, and are the ones to judge and to keep. */
  readonly call: TimedCall;
  readonly plan: Plan | string;
  /** The version of the draft that it was planned on, and the version that it would make. */
  readonly madeOn: symbol;
  readonly leadsTo: symbol;
}

/** A call in a draft, with the plan that was made for it. */
export interface DraftedCall extends TimedCall {
  readonly id: string;
  readonly plan: StoredPlan;
}

/** A draft on the folder as it is now. */
export interface Fit {
  /** For each call, what it touches and answers, or why it no longer fits. */
  readonly calls: readonly (Pick<Plan, "result" | "prune" | "modes"> & {
    readonly paths: string[];
    readonly conflict?: string;
  })[];
  /** What they come to. */
  readonly files: readonly PlannedFile[];
}

/**
 * A folder plus a draft, for all the servers that work in it. It runs a call and leaves the folder alone, and is the only way by
 * which a gated call changes that folder. It takes one request at a time.
 */
export class Workspace {
  readonly disk: Disk;
  readonly encoding: string | undefined;
  readonly formats: Formats;
  readonly #planners: ReadonlyMap<string, { readonly planner: Planner; readonly folder: Subfolder }>;
  readonly #history: History;
  readonly #overlay: Overlay;
  readonly #active = new WeakMap<Plan, string[]>();
  /** By server: the disk as it was at that server's first call in the draft. */
  #stamps = new Map<string, string>();
  /** Of the ids of the calls in the draft. Empty while it has none. */
  #callsHash = "";
  /** Replaced whenever the draft, or the disk beneath it, may have changed. */
  #version = Symbol();
  #lastFit: { key: string; fit: Fit } | undefined;

  constructor({ root, encoding, home, servers, createFormats }: WorkspaceOptions) {
    this.disk = new Disk(root);
    this.encoding = encoding;
    this.#history = new History(home);
    this.#overlay = new Overlay(this.disk);
    this.formats = createFormats(this.#overlay);
    this.#planners = new Map(
      servers.map(({ name, folder: path, createPlanner }) => {
        const folder = new Subfolder(root, realPath(path));
        return [name, { folder, planner: createPlanner(folder.view(this.#overlay)) }];
      }),
    );
  }

  /** Plans the calls of one turn, each on top of the draft and of those before it. */
  async rehearse(requests: readonly RehearsalRequest[]): Promise<Rehearsal[]> {
    const calls = requests.map(({ permit, program }) => {
      const { server, tool, args } = program?.call ?? permit.spend("draft");
      return { call: { server, tool, args, time: nextTime() }, program };
    });
    if (this.#callsHash === "") await recover(this.disk.root, this.#history);
    await this.#catchUp(calls.map(({ call }) => call));
    let version = this.#version;
    return this.#stack(calls, async ({ call: asked, program }) => {
      const args = (await this.#planners.get(asked.server)?.planner.resolve?.(asked)) ?? asked.args;
      if (typeof args === "string") return { call: asked, plan: args, madeOn: version, leadsTo: version };
      const call = { ...asked, args };
      const folder = program && new Subfolder(this.disk.root, program.folder);
      const plan = folder ? this.#check(folder.lift(await program.run(folder.view(this.#overlay)))) : this.#plan(call);
      const madeOn = version;
      if (typeof plan !== "string" && plan.files.length > 0) version = Symbol();
      return { call, plan, madeOn, leadsTo: version };
    });
  }

  /** A part of the folder, with the draft. */
  view(folder: string): Tree {
    return new Subfolder(this.disk.root, folder).view(this.#overlay);
  }

  /** Those of one turn's rehearsals whose files another program has changed since. */
  async findOutdated(rehearsals: readonly Rehearsal[]): Promise<Set<Rehearsal>> {
    this.#version = Symbol();
    const checked = await this.#stack(rehearsals, (one) => (this.#fits(one.plan) ? one : { ...one, plan: "outdated" }));
    return new Set(rehearsals.filter((one, index) => checked[index] !== one));
  }

  /** What the gate must know of a plan. */
  findCautions(plan: Plan, ownFiles: ProtectedFiles): Cautions {
    const active = this.#active.get(plan) ?? [...new Set(this.formats.findActive(plan.files).flat())];
    this.#active.set(plan, active);
    return {
      ownFile: findProtected(listNames(plan.files), ownFiles),
      active: active.length > 0 ? active : undefined,
      hardLink: plan.files.find((file) => this.hasOtherNames(file))?.before?.path,
    };
  }

  /** Whether the change rewrites a file that has several hard links. */
  hasOtherNames(file: FileChange): boolean {
    return (isRewrite(file) || changesMode(file)) && (this.disk.stat(file.before?.path ?? "")?.nlink ?? 1) > 1;
  }

  formatDiff({ files }: Pick<Plan, "files">): string | undefined {
    return formatDiff(files, this.encoding) || undefined;
  }

  /**
   * The rehearsal's plan if its files are still as it found them, and else a new one. A plan that depends on all files
   * is always made again for the `disk`. For the `draft` it need not be, since the review checks the whole folder.
   */
  async update({ call, plan, madeOn, leadsTo }: Rehearsal, target: "draft" | "disk"): Promise<Plan | string> {
    const isCurrent = madeOn === this.#version;
    this.#version = isCurrent ? leadsTo : Symbol();
    const mayHold = typeof plan === "string" ? isCurrent : !plan.dependsOnAll || (isCurrent && target === "draft");
    if (mayHold && this.#fits(plan)) return plan;
    if (typeof plan !== "string" && plan.response)
      return `${this.#findMisfit(plan)} is no longer as the call found it, so nothing was changed. Make the call again.`;
    await this.#catchUp([call]);
    return this.#plan(call);
  }

  /** Takes a plan into the draft, once `store` has returned. */
  add(
    plan: Plan,
    { id, time, server }: Pick<DraftedCall, "id" | "time" | "server">,
    store: (stored: StoredPlan) => void,
  ): void {
    if (this.#callsHash === "") this.#stamps.clear();
    if (!this.#stamps.has(server)) this.#stamps.set(server, this.#stamp(server));
    store(storePlan(plan, this.#findBasis(server, plan)));
    this.#push(plan, id, time);
  }

  /**
   * Makes these calls the draft. Each keeps its bytes if the folder is as it was, and is otherwise planned again, which
   * merges it with what has changed. One that no longer fits is left out.
   */
  async fit(calls: readonly DraftedCall[]): Promise<Fit> {
    const stamps = new Map([...new Set(calls.map(({ server }) => server))].map((name) => [name, this.#stamp(name)]));
    const unstamped = calls.flatMap(({ server, plan }) =>
      this.#planners.get(server)?.planner.stampsAll ? [] : plan.files,
    );
    const files = listPaths(unstamped).flatMap((path) => [
      stampFile(this.disk, path),
      stampFile(this.disk, `${path}-wal`),
    ]);
    const key = JSON.stringify([[...stamps], files, calls.map(({ id }) => id)]);
    if (this.#lastFit?.key === key) return this.#lastFit.fit;
    this.#touch(this.#overlay.clear());
    [this.#stamps, this.#callsHash, this.#version] = [stamps, "", Symbol()];
    const net = new NetChange(this.formats);
    const fitted: Fit["calls"][number][] = [];
    for (const call of calls) {
      const plan = this.#planners.has(call.server) ? await this.#fitOwn(call) : this.#fitProgram(call);
      const paths = listPaths(typeof plan === "string" || plan.files.length === 0 ? call.plan.files : plan.files);
      fitted.push(
        typeof plan === "string"
          ? { paths, result: {}, conflict: plan }
          : { paths, result: plan.result, prune: plan.prune, modes: plan.modes },
      );
      if (typeof plan === "string") continue;
      this.#push(plan, call.id, call.time);
      net.add(plan, fitted.length - 1);
    }
    const folders = net.listFolders(this.disk, this.#overlay);
    for (const { call, file } of folders) fitted[call]?.paths.push(...listPaths([file]));
    // A later call may have made a folder again.
    const isGone = (path: string): boolean => !hasFolder(this.#overlay, path);
    const fit = {
      calls: fitted.map((call) => ({ ...call, prune: call.prune?.filter(isGone) })),
      files: [...net.list(), ...folders.map(({ file }) => file)],
    };
    this.#lastFit = { key, fit };
    return this.#lastFit.fit;
  }

  /** Whether another program has changed a file that the draft changes too, so that it needs a new `fit`. */
  isOutdated(): boolean {
    return this.#overlay.hidesChanges();
  }

  /** Answers a tool that reads, as the server would once the draft is applied. `pageBytes` is as in `Planner.read`. */
  read(permit: Permit, pageBytes?: number): Promise<CallToolResult> {
    const { server, tool, args } = permit.spend("draft");
    const { planner } = this.#planners.get(server) ?? {};
    return planner
      ? planner.read(tool, args, pageBytes)
      : Promise.reject(new Error(`${server} does not work in this folder.`));
  }

  /** Runs `action` while no other Holdfast changes the folder. */
  exclusively<Result>(action: () => Result | Promise<Result>, signal?: AbortSignal): Promise<Result> {
    return exclusively(this.disk.root, this.#history, action, signal);
  }

  /** Changes the folder. It takes a permit for each call that went into the change, and runs inside `exclusively`. */
  apply(change: Omit<Change, "root">, permits: readonly [Permit, ...Permit[]], provenance: Provenance): void {
    for (const permit of permits) permit.spend();
    this.#lastFit = undefined;
    this.#touch(listPaths(change.files));
    apply({ ...change, root: this.disk.root }, this.#history, { ...provenance, encoding: this.encoding });
  }

  /** The ids of a run's calls that have changed the folder. */
  listApplied(run: string): Promise<Set<string>> {
    return this.exclusively(
      () =>
        new Set(
          this.#history
            .of(run)
            .flatMap(listParts)
            .flatMap(({ calls }) => calls),
        ),
    );
  }

  close(): void {
    for (const { planner } of this.#planners.values()) planner.close();
  }

  #plan(call: TimedCall, earlier?: readonly string[]): Plan | string {
    const { planner, folder } = this.#planners.get(call.server) ?? {};
    if (!planner || !folder) return `The server ${call.server} does not work in this folder.`;
    return this.#check(folder.lift(planner.plan(call, earlier && new Set(folder.select(earlier)))));
  }

  /** One change cannot put a folder in the place of a file, or a file in that of a folder. So a draft must not either. */
  #check(plan: Plan | string): Plan | string {
    const arrivals = typeof plan === "string" ? [] : plan.files.filter((file) => !file.before || isMove(file));
    const blocked = listPaths(arrivals).find((path) => !isDirect(this.disk, path));
    if (blocked) return `A folder of ${blocked} would have the name of a file. Choose another folder.`;
    const swapped = arrivals.find(({ after }) => {
      const stats = after && attempt(() => this.disk.stat(after.path));
      return stats && stats.isDirectory() !== (after.kind === "folder");
    });
    return swapped
      ? `${swapped.after?.path} cannot turn from a file into a folder, or back, in one draft. Choose another name.`
      : plan;
  }

  async #fitOwn(call: DraftedCall): Promise<Plan | string> {
    const kept = call.plan.basis === this.#findBasis(call.server, call.plan) && loadPlan(call.plan, this.#overlay);
    if (typeof kept === "object") return kept;
    await this.#catchUp([call]);
    const plan = this.#plan(call, listPaths(call.plan.files));
    const overlaps = typeof plan === "string" ? [] : listOverlaps(call.plan, plan);
    return overlaps.length > 0 ? `${listed(overlaps, 3)} has changed in the same place since.` : plan;
  }

  /** What a program wrote cannot be planned again. It fits as it is, or not at all. */
  #fitProgram({ plan: stored }: DraftedCall): Plan | string {
    const locked = listPaths(stored.files).find((path) => this.formats.isOffLimits(path));
    const plan = locked ? `${locked} is now excluded or read-only.` : loadPlan(stored, this.#overlay);
    if (plan) return plan;
    const changed = stored.files.filter((file) => !loadPlan({ ...stored, files: [file] }, this.#overlay));
    return `${listed(listPaths(changed), 3)} has changed since. Drop this, and have the call made again.`;
  }

  async #catchUp(calls: readonly TimedCall[]): Promise<void> {
    for (const [server, own] of groupBy(calls, (call) => call.server))
      await this.#planners.get(server)?.planner.catchUp(own.map(({ tool }) => tool));
  }

  #touch(paths: readonly string[]): void {
    for (const { planner, folder } of this.#planners.values()) planner.touch(folder.select(paths));
  }

  #stamp(server: string): string {
    return this.#planners.get(server)?.planner.stamp() ?? "";
  }

  /** What a plan is made on: the disk and, if it depends on all files, the calls before it. */
  #findBasis(server: string, { dependsOnAll }: Pick<Plan, "dependsOnAll">): string {
    return `${this.#stamps.get(server)}${dependsOnAll ? this.#callsHash : ""}`;
  }

  #push(plan: Plan, id: string, time: number): void {
    this.#overlay.push(plan, time);
    this.#touch(listPaths(plan.files));
    this.#callsHash = sha256(this.#callsHash + id);
    this.#lastFit = undefined;
  }

  #fits(plan: Plan | string): boolean {
    return typeof plan === "string" || this.#findMisfit(plan) === undefined;
  }

  #findMisfit({ files }: Plan): string | undefined {
    return files
      .map((file) => findConflict(this.#overlay, file) ?? findOtherMode(this.#overlay, file))
      .find((path) => path !== undefined);
  }

  /** Maps the items, each with the plans of those before it in the overlay, and then takes those out again. */
  async #stack<Item>(
    items: readonly Item[],
    rehearse: (item: Item) => Rehearsal | Promise<Rehearsal>,
  ): Promise<Rehearsal[]> {
    const stacked: { paths: string[]; restore: () => void }[] = [];
    const rehearsals: Rehearsal[] = [];
    try {
      for (const item of items) {
        const rehearsal = await rehearse(item);
        const { plan, call } = rehearsal;
        if (rehearsals.push(rehearsal) === items.length || typeof plan === "string") continue;
        stacked.unshift({ paths: listPaths(plan.files), restore: this.#overlay.push(plan, call.time) });
        this.#touch(listPaths(plan.files));
      }
      return rehearsals;
    } finally {
      for (const { paths, restore } of stacked) {
        restore();
        this.#touch(paths);
      }
    }
  }
}
