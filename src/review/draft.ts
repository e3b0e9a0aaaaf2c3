import type { Preview } from "../approvals/question.js";
import { OwnFiles } from "../cautions/own-files.js";
import { type FilePaths, foldPath, listPaths } from "../changes/change.js";
import type { Setup } from "../config/setup.js";
import { type Call, type Cautions, isChange, type ToolName } from "../gate/call.js";
import { groupBy } from "../system/data.js";
import { nextTime } from "../system/durable.js";
import { identifyFolder, tryStat } from "../system/paths.js";
import { type CallLine, isCall } from "../trace/lines.js";
import { readTrace } from "../trace/read.js";
import type { TraceWriter } from "../trace/writer.js";
import { type ApplyOptions, applyNow } from "../workspace/apply-now.js";
import type { Plan, Reply, StoredPlan } from "../workspace/planner.js";
import type { ProtectedFiles } from "../workspace/protected.js";
import type { Rehearsal, RehearsalRequest, Workspace } from "../workspace/workspace.js";
import { callDigest, claim, findRoot, type HeldCall, type HeldFile, hold, listHeldCalls, release } from "./held.js";
import { refused, toReviewLine } from "./log.js";
import { OpenWorkspace } from "./open-workspace.js";

/**
 * When the user sees the calls that need approval: `now`, before the model gets the turn's results; in a `draft`, at
 * the end; `later`, in `holdfast review`; or `never`, so that they are refused.
 */
export type AskMode = "now" | "draft" | "later" | "never";

export interface DraftOptions {
  readonly setup: Setup;
  readonly trace: TraceWriter;
  readonly ask: AskMode;
  /** For each server whose calls can be rehearsed, the root of its workspace. That is opened at the first such call. */
  readonly workspaces?: { readonly roots: ReadonlyMap<string, string>; open(root: string): Promise<Workspace> };
  /** Puts the held calls to the user, if they are there. */
  readonly review?: (files: readonly HeldFile[], signal: AbortSignal) => Promise<void>;
}

/** A call that is to wait for review. */
export interface Holding extends Pick<HeldCall, "id" | "fingerprint" | "inCode" | "rule" | "question"> {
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
  readonly #byDigest = new Map<string, HeldFile>();
  /** By the digest of a call as it was asked for: the call with real names, under which a copy of it would be held. */
  readonly #planned = new Map<string, Rehearsal["call"]>();
  #plans = 0;
  #bytes = 0;
  /** Whether a review is at work on any of them. */
  #isClaimed = false;
  /** By server. Those that share a folder share one. */
  readonly #workspaces = new Map<string, OpenWorkspace>();
  readonly #ownFiles = new Map<string, ProtectedFiles>();
  /** The servers of which a call is held that no rule covers. */
  readonly #unapproved = new Set<string>();
  /** The lines of reviews that the model has yet to hear of, and the step of the last one that was found. */
  readonly #outcomes: CallLine[] = [];
  #lastStep = 0;
  #foreignWrites = 0;

  constructor(private readonly options: DraftOptions) {
    this.#ask = options.ask;
    const { roots = [], open } = options.workspaces ?? {};
    for (const [root, servers] of groupBy(roots, ([, one]) => one)) {
      const workspace = new OpenWorkspace(root, open as NonNullable<typeof open>);
      workspace.setFiles(this.#files);
      for (const [server] of servers) this.#workspaces.set(server, workspace);
    }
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
    const { root } = this.#find(rehearsal.call);
    return this.#files.some(
      (file) =>
        file.held.plan && findRoot(file.held) === root && !copies.includes(file) && dependsOn(plan, file.held.plan),
    );
  }

  /** Whether a call to this server waits that no rule covers. */
  holdsUnapproved({ server }: ToolName): boolean {
    return this.#unapproved.has(server);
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
    return this.#workspaces.has(server);
  }

  /** Whether a read with this tool must see the draft. */
  covers({ server }: ToolName): boolean {
    return (this.#workspaces.get(server)?.plans ?? 0) > 0;
  }

  /** Takes up what an earlier part of the run has left. */
  restore(lastStep: number): void {
    this.#lastStep = lastStep;
    this.#setFiles(listHeldCalls(this.options.trace.run, this.options.setup.home));
    if (this.#plans > 0) this.askAtEnd();
  }

  /** Plans one turn's changes, each on top of those before it. */
  async rehearse(requests: readonly (RehearsalRequest & { call: Call })[]): Promise<Rehearsal[]> {
    const rehearsals = new Map<RehearsalRequest, Rehearsal | undefined>();
    for (const [open, own] of groupBy(requests, ({ call }) => this.#find(call))) {
      const copies = this.#findCopies(own.map(({ call }) => this.#planned.get(callDigest(call)) ?? call));
      const made = await open.use((workspace) => workspace.rehearse(own), copies);
      for (const [index, request] of own.entries()) {
        const rehearsal = made[index] as Rehearsal;
        rehearsals.set(request, rehearsal);
        const asked = this.#ask === "now" && callDigest(request.call);
        if (asked && asked !== callDigest(rehearsal.call)) this.#planned.set(asked, rehearsal.call);
      }
    }
    return requests.map((request) => rehearsals.get(request) as Rehearsal);
  }

  /** What the gate must know of a rehearsed change. */
  findCautions({ call, plan }: Rehearsal): Promise<Cautions> {
    return this.use(call, (workspace) =>
      typeof plan === "string" ? {} : workspace.findCautions(plan, this.#listOwnFiles(workspace)),
    );
  }

  preview({ call, plan }: Rehearsal): Promise<Preview | undefined> {
    return this.use(call, (workspace) =>
      typeof plan === "string" ? undefined : { ...toPreview(plan), diff: workspace.formatDiff(plan) },
    );
  }

  /** Those of one turn's rehearsals whose files have changed since. */
  async findOutdated(rehearsals: readonly Rehearsal[]): Promise<Set<Rehearsal>> {
    const found = [...groupBy(rehearsals, ({ call }) => this.#find(call))].map(([open, own]) =>
      open.use((workspace) => workspace.findOutdated(own), this.#findCopies(own.map(({ call }) => call))),
    );
    return new Set((await Promise.all(found)).flatMap((some) => [...some]));
  }

  /** Gives `work` the workspace of this tool's server, with the draft in it, while nothing else uses that. */
  use<Result>(tool: ToolName, work: (workspace: Workspace) => Result | Promise<Result>): Promise<Result> {
    return this.#find(tool).use(work);
  }

  /** Stores a call, unless it is held already. A call that was not rehearsed gets an empty reply. */
  async hold({ rehearsal, ...holding }: Holding): Promise<Reply> {
    const copy = this.#findCopy(holding.question)?.held;
    if (copy)
      return copy.plan
        ? toDraftReply(typeof rehearsal?.plan === "object" && rehearsal.plan.response ? rehearsal.plan : copy.plan)
        : {};
    if (this.size >= MAX_HELD) throw new Error(`${MAX_HELD} calls are already held`);
    if (this.#bytes >= MAX_HELD_MB * 2 ** 20) throw new Error(`${MAX_HELD_MB} MB of changes are already held`);
    if (!rehearsal) {
      this.#store({ ...holding, time: nextTime() });
      return {};
    }
    const open = this.#find(rehearsal.call);
    const root = open.root === this.options.setup.notes?.folder ? undefined : open.root;
    return open.use(async (workspace) => {
      const plan = await workspace.update(rehearsal, "draft");
      if (typeof plan === "string") return { error: plan };
      const question = { ...holding.question, preview: toPreview(plan) };
      const held = { ...holding, question, root, time: rehearsal.call.time, ownFiles: this.#listOwnFiles(workspace) };
      workspace.add(plan, { ...rehearsal.call, id: held.id }, (stored) => this.#store({ ...held, plan: stored }));
      open.plans++;
      return toDraftReply(plan);
    });
  }

  /** Applies a rehearsed change at once. */
  apply(rehearsal: Rehearsal, options: Omit<ApplyOptions, "run" | "ownFiles">): Promise<Reply> {
    const { run } = this.options.trace;
    return this.use(rehearsal.call, (workspace) =>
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
    this.options.trace.write(toReviewLine(copy, refused("stale", "it was made again, and that failed")));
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
    for (const workspace of new Set(this.#workspaces.values())) workspace.close();
  }

  #setFiles(files: HeldFile[]): void {
    for (const workspace of new Set(this.#workspaces.values())) workspace.setFiles(files);
    this.#files = files;
    this.#isClaimed = files.some((file) => file.claim?.isLive);
    this.#byDigest.clear();
    this.#unapproved.clear();
    this.#plans = this.#bytes = 0;
    for (const file of files) this.#index(file);
  }

  #index(file: HeldFile): void {
    const { question, plan, rule } = file.held;
    this.#byDigest.set(callDigest(question), file);
    this.#bytes += file.size;
    if (plan) this.#plans++;
    if (!rule) this.#unapproved.add(question.server);
  }

  #store(call: Omit<HeldCall, "format" | "run" | "order" | "trace" | "deny">): void {
    const { configFile: config, notes, files, deny, home } = this.options.setup;
    const { run, file: trace } = this.options.trace;
    const order = (this.#files.at(-1)?.held.order ?? 0) + 1;
    const bound = {
      config,
      notes,
      files,
      folderId: notes && identifyFolder(notes.folder),
      deny: deny.map(({ text }) => text),
    };
    const file = hold({ run, order, trace, ...bound, ...call }, home);
    this.#files.push(file);
    this.#index(file);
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

  #findCopies(calls: readonly Pick<Call, "server" | "tool" | "args">[]): HeldFile[] {
    return this.#ask === "now" ? calls.flatMap((call) => this.#findCopy(call) ?? []) : [];
  }

  #listOwnFiles({ disk: { root } }: Workspace): ProtectedFiles {
    const found = this.#ownFiles.get(root) ?? new OwnFiles(this.options.setup, this.options.trace.file).listIn(root);
    this.#ownFiles.set(root, found);
    return found;
  }

  #find({ server }: ToolName): OpenWorkspace {
    return this.#workspaces.get(server) as OpenWorkspace;
  }
}

function toPreview({ summary, files }: Plan): Preview {
  return files.some(({ after }) => !after) ? { summary, deletes: true } : { summary };
}

function dependsOn(later: { files: readonly FilePaths[]; dependsOnAll?: boolean }, earlier: StoredPlan): boolean {
  const paths = new Set(listPaths(earlier.files).map(foldPath));
  return later.dependsOnAll === true || listPaths(later.files).some((path) => paths.has(foldPath(path)));
}

/** Another server's result keeps its form, since a client may check that against a schema. */
function toDraftReply({ result, response }: Pick<Plan, "result" | "response">): Reply {
  return {
    result: { ...result, draft: true, notice: [result.notice, IN_DRAFT].filter(Boolean).join(" ") },
    response: response && { ...response, content: [...(response.content ?? []), { type: "text", text: IN_DRAFT }] },
  };
}
