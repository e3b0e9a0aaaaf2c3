import type { CallToolResult } from "@modelcontextprotocol/client";
import { apply } from "../changes/apply.js";
import { type Change, type FileChange, isMove, isRewrite, listNames, listPaths } from "../changes/change.js";
import { formatDiff } from "../changes/diff.js";
import { History } from "../changes/history.js";
import { listParts, type Provenance } from "../changes/record.js";
import { exclusively, recover } from "../changes/recovery.js";
import { Disk, findConflict, isDirect, type Tree } from "../changes/tree.js";
import type { Cautions } from "../gate/call.js";
import type { Permit } from "../gate/gate.js";
import { sha256 } from "../system/data.js";
import { nextTime } from "../system/durable.js";
import { listed } from "../system/refusal.js";
import { NetChange } from "./net.js";
import { Overlay } from "./overlay.js";
import type { Plan, PlannedFile, Planner, StoredPlan, TimedCall } from "./planner.js";
import { findProtected, type ProtectedFiles } from "./protected.js";
import { listOverlaps, loadPlan, storePlan } from "./stored-plan.js";

export interface WorkspaceOptions {
  readonly root: string;
  /** That of the files that are not Unicode. */
  readonly encoding?: string;
  readonly home?: string;
  readonly createPlanner: (tree: Tree) => Planner;
}

/** A call that has been tried, and has changed nothing. `plan` is the reason, for the model, if it would fail. */
export interface Rehearsal {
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
  readonly calls: readonly (Pick<Plan, "result" | "prune"> & {
    readonly paths: string[];
    readonly conflict?: string;
  })[];
  /** What they come to. */
  readonly files: readonly PlannedFile[];
}

/**
 * A folder plus a draft, for one of our own servers. It runs a call and leaves the folder alone, and is the only way by
 * which a gated call changes that folder. It takes one request at a time.
 */
export class Workspace {
  readonly disk: Disk;
  readonly encoding: string | undefined;
  readonly planner: Planner;
  readonly #history: History;
  readonly #overlay: Overlay;
  readonly #active = new WeakMap<Plan, string[]>();
  /** The disk as it was when the draft began. */
  #stamp: string | undefined;
  /** A hash of the ids of the calls in the draft. */
  #calls = "";
  /** Replaced whenever the draft, or the disk beneath it, may have changed. */
  #version = Symbol();
  #lastFit: { key: string; fit: Fit } | undefined;

  constructor({ root, encoding, home, createPlanner }: WorkspaceOptions) {
    this.disk = new Disk(root);
    this.encoding = encoding;
    this.#history = new History(home);
    this.#overlay = new Overlay(this.disk);
    this.planner = createPlanner(this.#overlay);
  }

  /** Plans the calls of one turn, each on top of the draft and of those before it. */
  async rehearse(permits: readonly Permit[]): Promise<Rehearsal[]> {
    const calls = permits.map((permit) => ({ ...permit.spend("draft"), time: nextTime() }));
    if (!this.#calls) await recover(this.disk.root, this.#history);
    await this.planner.catchUp(calls.map(({ tool }) => tool));
    let version = this.#version;
    return this.#stack(calls, (call) => {
      const [plan, madeOn] = [this.#plan(call), version];
      if (typeof plan !== "string") version = Symbol();
      return { call, plan, madeOn, leadsTo: version };
    });
  }

  /** Those of one turn's rehearsals whose files another program has changed since. */
  findOutdated(rehearsals: readonly Rehearsal[]): Set<Rehearsal> {
    this.#version = Symbol();
    const checked = this.#stack(rehearsals, (one) => (this.#fits(one.plan) ? one : { ...one, plan: "outdated" }));
    return new Set(rehearsals.filter((one, index) => checked[index] !== one));
  }

  /** What the gate must know of a plan. */
  findCautions(plan: Plan, ownFiles: ProtectedFiles): Cautions {
    const active = this.#active.get(plan) ?? [...new Set(this.planner.findActive(plan.files).flat())];
    this.#active.set(plan, active);
    return {
      ownFile: findProtected(listNames(plan.files), ownFiles),
      active: active.length > 0 ? active : undefined,
      hardLink: plan.files.find((file) => this.hasOtherNames(file))?.before?.path,
    };
  }

  /** Whether the change rewrites a file that has several hard links. */
  hasOtherNames(file: FileChange): boolean {
    return isRewrite(file) && (this.disk.stat(file.before?.path ?? "")?.nlink ?? 1) > 1;
  }

  formatDiff({ files }: Plan): string | undefined {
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
    await this.planner.catchUp([call.tool]);
    return this.#plan(call);
  }

  /** Takes a plan into the draft, once `store` has returned. */
  add(plan: Plan, { id, time }: Pick<DraftedCall, "id" | "time">, store: (stored: StoredPlan) => void): void {
    if (!this.#calls) this.#stamp = this.planner.stamp();
    store(storePlan(plan, this.#findBasis(plan)));
    this.#push(plan, id, time);
  }

  /**
   * Makes these calls the draft. Each keeps its bytes if the folder is as it was, and is otherwise planned again, which
   * merges it with what has changed. One that no longer fits is left out.
   */
  async fit(calls: readonly DraftedCall[]): Promise<Fit> {
    const stamp = calls.length > 0 ? this.planner.stamp() : undefined;
    const key = JSON.stringify([stamp, calls.map(({ id }) => id)]);
    if (this.#lastFit?.key === key) return this.#lastFit.fit;
    this.planner.touch(this.#overlay.clear());
    [this.#stamp, this.#calls, this.#version] = [stamp, "", Symbol()];
    const net = new NetChange();
    const fitted: Fit["calls"][number][] = [];
    for (const call of calls) {
      const isUnchanged = call.plan.basis === this.#findBasis(call.plan);
      const plan = (isUnchanged && loadPlan(call.plan, this.#overlay)) || (await this.#planAgain(call));
      const paths = listPaths(typeof plan === "string" || plan.files.length === 0 ? call.plan.files : plan.files);
      fitted.push(
        typeof plan === "string"
          ? { paths, result: {}, conflict: plan }
          : { paths, result: plan.result, prune: plan.prune },
      );
      if (typeof plan === "string") continue;
      this.#push(plan, call.id, call.time);
      net.add(plan.files);
    }
    this.#lastFit = { key, fit: { calls: fitted, files: net.list() } };
    return this.#lastFit.fit;
  }

  /** Whether another program has changed a file that the draft changes too, so that it needs a new `fit`. */
  isOutdated(): boolean {
    return this.#overlay.hidesChanges();
  }

  /** Answers a tool that reads, as the server would once the draft is applied. */
  read(permit: Permit): Promise<CallToolResult> {
    const { tool, args } = permit.spend("draft");
    return this.planner.read(tool, args);
  }

  /** Runs `action` while no other Holdfast changes the folder. */
  exclusively<Result>(action: () => Result | Promise<Result>, signal?: AbortSignal): Promise<Result> {
    return exclusively(this.disk.root, this.#history, action, signal);
  }

  /** Changes the folder. It takes a permit for each call that went into the change, and runs inside `exclusively`. */
  apply(change: Omit<Change, "root">, permits: readonly [Permit, ...Permit[]], origin: Provenance): void {
    for (const permit of permits) permit.spend();
    this.#lastFit = undefined;
    this.planner.touch(listPaths(change.files));
    apply({ ...change, root: this.disk.root }, this.#history, { ...origin, encoding: this.encoding });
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
    this.planner.close();
  }

  /** One change cannot both remove a file and put a folder in its place, so a draft must not either. */
  #plan(call: TimedCall, earlier?: ReadonlySet<string>): Plan | string {
    const plan = this.planner.plan(call, earlier);
    const arrivals = typeof plan === "string" ? [] : plan.files.filter((file) => !file.before || isMove(file));
    const blocked = listPaths(arrivals).find((path) => !isDirect(this.disk, path));
    return blocked ? `A folder of ${blocked} would have the name of a file. Choose another folder.` : plan;
  }

  async #planAgain(call: DraftedCall): Promise<Plan | string> {
    await this.planner.catchUp([call.tool]);
    const plan = this.#plan(call, new Set(listPaths(call.plan.files)));
    const overlaps = typeof plan === "string" ? [] : listOverlaps(call.plan, plan);
    return overlaps.length > 0 ? `${listed(overlaps, 3)} has changed in the same place since.` : plan;
  }

  /** What a plan is made on: the disk and, if it depends on all files, the calls before it. */
  #findBasis({ dependsOnAll }: Pick<Plan, "dependsOnAll">): string {
    return `${this.#stamp}${dependsOnAll ? this.#calls : ""}`;
  }

  #push({ files }: Plan, id: string, time: number): void {
    this.#overlay.push(files, time);
    this.planner.touch(listPaths(files));
    this.#calls = sha256(this.#calls + id);
    this.#lastFit = undefined;
  }

  #fits(plan: Plan | string): boolean {
    return typeof plan === "string" || !plan.files.some((file) => findConflict(this.#overlay, file));
  }

  /** Maps the items, each with the plans of those before it in the overlay, and then takes those out again. */
  #stack<Item>(items: readonly Item[], rehearse: (item: Item) => Rehearsal): Rehearsal[] {
    const stacked: { paths: string[]; restore: () => void }[] = [];
    try {
      return items.map((item, index) => {
        const rehearsal = rehearse(item);
        const { plan, call } = rehearsal;
        if (typeof plan === "string" || index === items.length - 1) return rehearsal;
        stacked.unshift({ paths: listPaths(plan.files), restore: this.#overlay.push(plan.files, call.time) });
        this.planner.touch(listPaths(plan.files));
        return rehearsal;
      });
    } finally {
      for (const { paths, restore } of stacked) {
        restore();
        this.planner.touch(paths);
      }
    }
  }
}
