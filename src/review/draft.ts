import type { CallToolResult } from "@modelcontextprotocol/client";
import type { Preview } from "../approvals/question.js";
import { OwnFiles } from "../cautions/own-files.js";
import { type FilePaths, foldPath, listPaths } from "../changes/change.js";
import type { Setup } from "../config/setup.js";
import { type Call, type Cautions, isChange, type ToolName } from "../gate/call.js";
import type { Permit } from "../gate/gate.js";
import { nextTime } from "../system/durable.js";
import type { JsonObject } from "../system/json.js";
import { identifyFolder, tryStat } from "../system/paths.js";
import { Queue } from "../system/queue.js";
import { type CallLine, isCall } from "../trace/lines.js";
import { readTrace } from "../trace/read.js";
import type { TraceWriter } from "../trace/writer.js";
import { type ApplyOptions, applyNow } from "../workspace/apply-now.js";
import type { Plan, Reply, StoredPlan } from "../workspace/planner.js";
import type { ProtectedFiles } from "../workspace/protected.js";
import type { Rehearsal, Workspace } from "../workspace/workspace.js";
import { callDigest, claim, type HeldCall, type HeldFile, hold, listDrafted, listHeldCalls, release } from "./held.js";
import { refusal, toReviewLine } from "./log.js";

/**
 * When the user sees the calls that need approval: `now`, before the model gets the turn's results; in a `draft`, at
 * the end; `later`, in `holdfast review`; or `never`, so that they are refused.
 */
export type AskMode = "now" | "draft" | "later" | "never";

export interface DraftOptions {
  readonly setup: Setup;
  readonly trace: TraceWriter;
  readonly ask: AskMode;
  /** The server whose calls can be rehearsed, and its folder. Loaded at the first such call. */
  readonly workspace?: { readonly server: string; open(): Promise<Workspace> };
  /** Puts the held calls to the user, if they are there. */
  readonly review?: (files: readonly HeldFile[], signal: AbortSignal) => Promise<void>;
}

/** A call that is to wait for review. */
export interface Holding extends Pick<HeldCall, "id" | "fingerprint" | "rule" | "question"> {
  readonly rehearsal?: Rehearsal;
}

const MAX_HELD = 20_000;
const MAX_HELD_MB = 256;
const IN_DRAFT = "This is in a draft that the user has yet to review. Your reads see it, so go on.";

/** One run's draft: what waits for review, the folder as it would be after that, and what reviews have made of it. */
export class Draft {
  #ask: AskMode;
  /** The held calls, as they were on disk when they were last listed. */
  #files: HeldFile[] = [];
  #byDigest = new Map<string, HeldFile>();
  #plans = 0;
  #bytes = 0;
  /** Whether a review is at work on any of them. */
  #isClaimed = false;
  /** Whether the workspace holds other calls than these. */
  #needsFit = false;
  #workspace: Workspace | undefined;
  #ownFiles: ProtectedFiles | undefined;
  /** Behind the proxy calls come side by side, and a workspace takes one request at a time. */
  readonly #queue = new Queue();
  /** The lines of reviews that the model has yet to hear of, and the step of the last one that was found. */
  readonly #outcomes: CallLine[] = [];
  #lastStep = 0;
  #foreignWrites = 0;

  constructor(private readonly options: DraftOptions) {
    this.#ask = options.ask;
  }

  get ask(): AskMode {
    return this.#ask;
  }

  /** How many calls wait for review. While any does, later changes wait behind it. */
  get size(): number {
    return this.#files.length;
  }

  /** Whether a call waits that the model cannot see the effect of. */
  get holdsUnrehearsed(): boolean {
    return this.#files.length > this.#plans;
  }

  /** What reviews have decided that the model has yet to hear of. */
  get outcomes(): readonly CallLine[] {
    return this.#outcomes;
  }

  /** From now on the user is asked about changes only at the end. */
  askAtEnd(): void {
    if (this.#ask === "now") this.#ask = "draft";
  }

  /** Whether a call that needs approval goes into the draft with no question. One that builds on the draft has to. */
  takesUnasked({ effect }: Pick<Call, "effect">, rehearsal?: Rehearsal): boolean {
    if (this.#ask === "now") return this.underlies(rehearsal);
    return this.#ask === "later" || (this.#ask === "draft" && isChange(effect));
  }

  /** Whether the call was planned on top of what the draft changes, and so cannot be applied before it. */
  underlies(rehearsal: Rehearsal | undefined): boolean {
    const plan = this.#plans > 0 && rehearsal?.plan;
    if (!rehearsal || typeof plan !== "object") return false;
    const copies = this.#findCopies([rehearsal.call]);
    return this.#files.some((file) => file.held.plan && !copies.includes(file) && dependsOn(plan, file.held.plan));
  }

  /** How many calls wait, apart from a held copy of this one. */
  countOthers(call: Call): number {
    return this.size - (this.#findCopy(call) ? 1 : 0);
  }

  /** Whether an allowed change must wait. Else "save this mail, then delete it" could lose the mail. */
  delays(call: Call): boolean {
    return this.size > 0 && this.#files[0] !== this.#findCopy(call);
  }

  rehearses({ server }: ToolName): boolean {
    return server === this.options.workspace?.server;
  }

  /** Whether a read with this tool must see the draft. */
  covers(tool: ToolName): boolean {
    return this.#plans > 0 && this.rehearses(tool);
  }

  /** Takes up what an earlier part of the run has left. */
  restore(lastStep: number): void {
    this.#lastStep = lastStep;
    this.#setFiles(listHeldCalls(this.options.trace.run, this.options.setup.home));
    if (this.#plans > 0) this.askAtEnd();
  }

  /** Plans one turn's changes, each on top of those before it. */
  rehearse(changes: readonly { call: Call; permit: Permit }[]): Promise<Rehearsal[]> {
    const copies = this.#findCopies(changes.map(({ call }) => call));
    return this.#use((workspace) => workspace.rehearse(changes.map(({ permit }) => permit)), copies);
  }

  /** What the gate must know of a rehearsed change. */
  findCautions({ plan }: Rehearsal): Promise<Cautions> {
    return this.#use((workspace) =>
      typeof plan === "string" ? {} : workspace.findCautions(plan, this.#listOwnFiles(workspace)),
    );
  }

  preview({ plan }: Rehearsal): Promise<Preview | undefined> {
    return this.#use((workspace) =>
      typeof plan === "string" ? undefined : { summary: plan.summary, diff: workspace.formatDiff(plan) },
    );
  }

  /** Those of one turn's rehearsals whose files have changed since. */
  findOutdated(rehearsals: readonly Rehearsal[]): Promise<Set<Rehearsal>> {
    const copies = this.#findCopies(rehearsals.map(({ call }) => call));
    return this.#use((workspace) => workspace.findOutdated(rehearsals), copies);
  }

  read(permit: Permit): Promise<CallToolResult> {
    return this.#use((workspace) => workspace.read(permit));
  }

  /** Stores a call, unless it is held already. A call that was not rehearsed gets an empty reply. */
  async hold({ rehearsal, ...holding }: Holding): Promise<Reply> {
    const copy = this.#findCopy(holding.question)?.held;
    if (copy) return { result: copy.plan && toDraftResult(copy.plan) };
    if (this.size >= MAX_HELD) throw new Error(`${MAX_HELD} calls are already held`);
    if (this.#bytes >= MAX_HELD_MB * 2 ** 20) throw new Error(`${MAX_HELD_MB} MB of changes are already held`);
    if (!rehearsal) {
      this.#store({ ...holding, time: nextTime() });
      return {};
    }
    return this.#use(async (workspace) => {
      const plan = await workspace.update(rehearsal, "draft");
      if (typeof plan === "string") return { error: plan };
      const question = { ...holding.question, preview: { summary: plan.summary } };
      const held = { ...holding, question, time: rehearsal.call.time, ownFiles: this.#listOwnFiles(workspace) };
      workspace.add(plan, held, (stored) => this.#store({ ...held, plan: stored }));
      return { result: toDraftResult(plan) };
    });
  }

  /** Applies a rehearsed change at once. */
  apply(rehearsal: Rehearsal, options: Omit<ApplyOptions, "run" | "ownFiles">): Promise<Reply> {
    const { run } = this.options.trace;
    return this.#use((workspace) =>
      applyNow(workspace, rehearsal, { ...options, run, ownFiles: this.#listOwnFiles(workspace) }),
    );
  }

  /** Drops the held copy of a call that is about to be made, so that a review does not make it again. */
  dropCopy(call: Call): HeldCall | undefined {
    const copy = this.#findCopy(call);
    if (!copy || copy.claim || !claim(copy)) return undefined;
    release([copy]);
    this.#setFiles(this.#files.filter((file) => file !== copy));
    return copy.held;
  }

  /** Records that the call which took a held one's place has failed, so that a review asks about what waits behind it. */
  recordFailure(copy: HeldCall): void {
    this.options.trace.write(toReviewLine(copy, refusal("stale", "it was made again, and that failed")));
  }

  /** Puts the draft to the user, if there is one and they are there. */
  async review(signal: AbortSignal): Promise<void> {
    const { review } = this.options;
    this.catchUp(review !== undefined);
    if (!review || this.size === 0) return;
    await review(this.#files, signal);
    this.catchUp(true);
  }

  /** Gives the `outcomes`, and forgets them. */
  takeOutcomes(): CallLine[] {
    return this.#outcomes.splice(0);
  }

  /** Finds what a review has done. One in another process shows in the trace; after one in this process, set `force`. */
  catchUp(force = false): void {
    if (this.size === 0) return;
    const { trace, setup } = this.options;
    const { foreignWrites } = trace;
    if (!force && foreignWrites === this.#foreignWrites && !this.#isClaimed) return;
    this.#foreignWrites = foreignWrites;
    // A reviewer writes a call's line before it removes the file, so this order misses none.
    this.#setFiles(listHeldCalls(trace.run, setup.home));
    const steps = tryStat(trace.file)?.isFile() ? readTrace(trace.file).steps : [];
    for (const line of steps
      .filter(isCall)
      .filter(({ review, step }) => review !== undefined && step > this.#lastStep)) {
      this.#outcomes.push(line);
      this.#lastStep = line.step;
    }
  }

  close(): void {
    void this.#queue.add(() => this.#workspace?.close()).catch(() => {});
  }

  #setFiles(files: HeldFile[]): void {
    this.#needsFit ||= files.map(({ file }) => file).join() !== this.#files.map(({ file }) => file).join();
    this.#files = files;
    this.#byDigest = new Map(files.map((file) => [callDigest(file.held.question), file]));
    this.#plans = files.filter(({ held }) => held.plan).length;
    this.#bytes = files.reduce((sum, { size }) => sum + size, 0);
    this.#isClaimed = files.some((file) => file.claim?.isLive);
  }

  #store(call: Omit<HeldCall, "format" | "run" | "order" | "trace" | "deny">): void {
    const { configFile: config, notes, deny, home } = this.options.setup;
    const { run, file: trace } = this.options.trace;
    const order = (this.#files.at(-1)?.held.order ?? 0) + 1;
    const bound = {
      config,
      notes,
      folderId: notes && identifyFolder(notes.folder),
      deny: deny.map(({ text }) => text),
    };
    const file = hold({ run, order, trace, ...bound, ...call }, home);
    this.#files.push(file);
    this.#byDigest.set(callDigest(call.question), file);
    this.#bytes += file.size;
    if (call.plan) this.#plans++;
  }

  /**
   * The held call that this one only repeats. A drafted change is never repeated: the model has seen it happen, and means
   * a second one. Under `now`, though, a change is held because its question got no answer, and clients then try again.
   */
  #findCopy(call: Pick<Call, "server" | "tool" | "args">): HeldFile | undefined {
    const copy = this.size > 0 ? this.#byDigest.get(callDigest(call)) : undefined;
    const plan = copy?.held.plan;
    if (!copy || !plan) return copy;
    if (this.#ask !== "now") return undefined;
    const later = this.#files.slice(this.#files.indexOf(copy) + 1);
    return later.some(({ held }) => held.plan && dependsOn(held.plan, plan)) ? undefined : copy;
  }

  #findCopies(calls: readonly Pick<Call, "tool" | "args">[]): HeldFile[] {
    const { server = "" } = this.options.workspace ?? {};
    return this.#ask === "now" ? calls.flatMap(({ tool, args }) => this.#findCopy({ server, tool, args }) ?? []) : [];
  }

  #listOwnFiles({ disk }: Workspace): ProtectedFiles {
    this.#ownFiles ??= new OwnFiles(this.options.setup, this.options.trace.file).listIn(disk.root);
    return this.#ownFiles;
  }

  /** Gives `work` the workspace, with the held calls in it but those in `without`. */
  #use<Result>(work: (workspace: Workspace) => Result | Promise<Result>, without: HeldFile[] = []): Promise<Result> {
    return this.#queue.add(async () => {
      this.#workspace ??= await this.options.workspace?.open();
      const workspace = this.#workspace as Workspace;
      if (this.#needsFit || without.length > 0 || workspace.isOutdated()) {
        const [files, isPartial] = [this.#files, without.length > 0];
        this.#needsFit = true;
        await workspace.fit(listDrafted(files.filter((file) => !file.claim && !without.includes(file))));
        this.#needsFit = isPartial || files !== this.#files;
      }
      return work(workspace);
    });
  }
}

function dependsOn(later: { files: readonly FilePaths[]; dependsOnAll?: boolean }, earlier: StoredPlan): boolean {
  const paths = new Set(listPaths(earlier.files).map(foldPath));
  return later.dependsOnAll === true || listPaths(later.files).some((path) => paths.has(foldPath(path)));
}

function toDraftResult({ result }: Pick<Plan, "result">): JsonObject {
  return { ...result, draft: true, notice: [result.notice, IN_DRAFT].filter(Boolean).join(" ") };
}
