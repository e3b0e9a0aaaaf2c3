import type { CallToolResult } from "@modelcontextprotocol/client";
import type { Preview } from "../approvals/question.js";
import { OwnFiles } from "../cautions/own-files.js";
import { type FilePaths, foldPath, listPaths } from "../changes/change.js";
import type { Setup } from "../config/setup.js";
import { type Call, type Cautions, isChange, type ToolName } from "../gate/call.js";
import type { Permit } from "../gate/gate.js";
import { nextTime } from "../system/durable.js";
import { errorMessage } from "../system/error.js";
import type { JsonObject } from "../system/json.js";
import { identifyFolder, tryStat } from "../system/paths.js";
import { explainSystemError, Refusal } from "../system/refusal.js";
import { type CallLine, isCall } from "../trace/lines.js";
import { readTrace } from "../trace/read.js";
import type { TraceWriter } from "../trace/writer.js";
import type { Plan, StoredPlan } from "../workspace/planner.js";
import type { ProtectedFiles } from "../workspace/protected.js";
import type { Rehearsal, Workspace } from "../workspace/workspace.js";
import { callDigest, claim, type HeldCall, type HeldFile, hold, listDrafted, listHeldCalls, release } from "./held.js";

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

/** What the model gets: the tool's own result, or why the call fails. Neither for a call that has only been held. */
export interface Outcome {
  readonly result?: JsonObject;
  readonly error?: string;
}

const MAX_HELD = 20_000;
const IN_DRAFT = "This is in a draft that the user has yet to review. Your reads see it, so go on.";
const ASK_AGAIN = "Make the call again, so that the user is asked.";

/** One run's draft: what waits for review, the folder as it would be after that, and what reviews have made of it. */
export class Draft {
  #ask: AskMode;
  /** The files on disk are the record. These are they as last seen. */
  #files: HeldFile[] = [];
  #byDigest = new Map<string, HeldFile>();
  #plans = 0;
  /** Whether a review is at work on any of them. */
  #isClaimed = false;
  /** Whether the workspace has yet to hear that the held calls have changed. */
  #isStale = false;
  #workspace: Promise<Workspace> | undefined;
  #ownFiles: ProtectedFiles | undefined;
  #queue: Promise<unknown> = Promise.resolve();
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
    return typeof plan === "object" && this.#files.some(({ held }) => held.plan && dependsOn(plan, held.plan));
  }

  /** Whether an allowed change must wait. Else "save this mail, then delete it" could lose the mail. */
  delays(call: Call): boolean {
    const [first] = this.#files;
    return first !== undefined && (first.held.plan !== undefined || first !== this.#byDigest.get(callDigest(call)));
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
  rehearse(permits: readonly Permit[]): Promise<Rehearsal[]> {
    return this.#use((workspace) => workspace.rehearse(permits));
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
    return this.#use((workspace) => workspace.findOutdated(rehearsals));
  }

  read(permit: Permit): Promise<CallToolResult> {
    return this.#use((workspace) => workspace.read(permit));
  }

  /** Stores a call. One that is asked for again is held once, unless the model has seen it take effect. */
  async hold({ rehearsal, ...holding }: Holding): Promise<Outcome> {
    const earlier = this.#byDigest.get(callDigest(holding.question))?.held;
    if (earlier && (!earlier.plan || this.#ask === "now"))
      return { result: earlier.plan && toDraftResult(earlier.plan) };
    if (this.size >= MAX_HELD) throw new Error(`${MAX_HELD} calls are already held`);
    if (!rehearsal) {
      this.#store({ ...holding, time: nextTime() });
      return {};
    }
    return this.#use(async (workspace) => {
      const plan = await workspace.update(rehearsal);
      if (typeof plan === "string") return { error: plan };
      const question = { ...holding.question, preview: { summary: plan.summary } };
      const held = { ...holding, question, time: rehearsal.call.time, ownFiles: this.#listOwnFiles(workspace) };
      workspace.add(plan, held, (stored) => this.#store({ ...held, plan: stored }));
      return { result: toDraftResult(plan) };
    });
  }

  /** Applies a rehearsed change at once. If it has to be planned again, it may do no more than was judged, or shown. */
  apply(
    rehearsal: Rehearsal,
    permit: Permit,
    options: { id: string; judged: Cautions; wasShown: boolean; signal: AbortSignal },
  ): Promise<Outcome> {
    const { id, judged, wasShown, signal } = options;
    return this.#use(async (workspace) => {
      const applyPlan = async (): Promise<Outcome> => {
        const plan = await workspace.update(rehearsal, true);
        if (typeof plan === "string") return { error: plan };
        if (wasShown && (typeof rehearsal.plan === "string" || !workspace.isWithin(rehearsal.plan, plan)))
          throw Refusal.because("that would now change more, or other, than the user was shown", ASK_AGAIN);
        const unjudged = describeUnjudged(workspace.findCautions(plan, this.#listOwnFiles(workspace)), judged);
        if (unjudged) throw Refusal.because(`that would now ${unjudged}`, ASK_AGAIN);
        workspace.apply(plan, [permit], { run: this.options.trace.run, call: id, tool: rehearsal.call.tool });
        return { result: plan.result };
      };
      try {
        return await workspace.exclusively(applyPlan, signal);
      } catch (error) {
        const cause = explainSystemError(error);
        return { error: cause ? Refusal.because(cause).message : errorMessage(error) };
      }
    });
  }

  /** Drops the held copy of a call that is about to be made, so that a review does not make it again. */
  drop(call: Call): void {
    const copy = this.size > 0 ? this.#byDigest.get(callDigest(call)) : undefined;
    if (!copy || copy.claim || !claim(copy)) return;
    release([copy]);
    this.#setFiles(this.#files.filter((file) => file !== copy));
  }

  /** A change that is held because its question got no answer is asked about again, unless another builds on it. */
  reopen(call: Call): void {
    const copy = this.#ask === "now" && this.size > 0 ? this.#byDigest.get(callDigest(call)) : undefined;
    const { plan } = copy?.held ?? {};
    const later = copy ? this.#files.slice(this.#files.indexOf(copy) + 1) : [];
    if (plan && !later.some(({ held }) => held.plan && dependsOn(held.plan, plan))) this.drop(call);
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
    void this.#queue.then(async () => (await this.#workspace)?.close()).catch(() => {});
  }

  #setFiles(files: HeldFile[]): void {
    this.#isStale ||= files.map(({ file }) => file).join() !== this.#files.map(({ file }) => file).join();
    this.#files = files;
    this.#byDigest = new Map(files.map((file) => [callDigest(file.held.question), file]));
    this.#plans = files.filter(({ held }) => held.plan).length;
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
    if (call.plan) this.#plans++;
  }

  #listOwnFiles({ disk }: Workspace): ProtectedFiles {
    this.#ownFiles ??= new OwnFiles(this.options.setup, this.options.trace.file).listIn(disk.root);
    return this.#ownFiles;
  }

  /** Behind the proxy calls come side by side. Each must see what the last one did. */
  #use<Result>(work: (workspace: Workspace) => Result | Promise<Result>): Promise<Result> {
    const result = this.#queue.then(async () => {
      this.#workspace ??= this.options.workspace?.open();
      const workspace = (await this.#workspace) as Workspace;
      if (this.#isStale) {
        this.#isStale = false;
        await workspace.fit(listDrafted(this.#files.filter((file) => !file.claim)));
      }
      return work(workspace);
    });
    this.#queue = result.catch(() => {});
    return result;
  }
}

function dependsOn(later: { files: readonly FilePaths[]; dependsOnAll?: boolean }, earlier: StoredPlan): boolean {
  const paths = new Set(listPaths(earlier.files).map(foldPath));
  return later.dependsOnAll === true || listPaths(later.files).some((path) => paths.has(foldPath(path)));
}

function toDraftResult({ result }: Pick<Plan, "result">): JsonObject {
  return { ...result, draft: true, notice: [result.notice, IN_DRAFT].filter(Boolean).join(" ") };
}

/** Completes "That would now …", if the change needs a question that it did not get. */
function describeUnjudged(now: Cautions, judged: Cautions): string | undefined {
  if (now.ownFile && !judged.ownFile) return `touch Holdfast's own ${now.ownFile}`;
  if (now.hardLink && !judged.hardLink) return `change ${now.hardLink}, which has other names`;
  const known = new Set(judged.active);
  return now.active?.some((found) => !known.has(found)) ? "add something that an editor fetches or runs" : undefined;
}
