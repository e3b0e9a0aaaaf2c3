import { labelActive } from "../approvals/active.js";
import type { Passage } from "../approvals/origins/explain.js";
import { buildQuestion, type Question, RecentLines } from "../approvals/question.js";
import { NOTES } from "../config/config.js";
import type { Call } from "../gate/call.js";
import { type Gate, isPermitted } from "../gate/gate.js";
import { type CallResponse, OUTCOME_UNKNOWN } from "../mcp/connection.js";
import type { Preview } from "../notes/draft/draft.js";
import { errorMessage } from "../system/error.js";
import type { JsonObject } from "../system/json.js";
import type { ProtectedFiles } from "../system/notes.js";
import { tryStat } from "../system/paths.js";
import { SECRET_MARK } from "../system/redact.js";
import {
  type CallLine,
  hasFailed,
  isCall,
  type Said,
  type TraceLine,
  type TurnNotes,
  type Unnumbered,
} from "../trace/lines.js";
import { readTrace } from "../trace/read.js";
import type { TraceWriter } from "../trace/writer.js";
import { type Asking, decideTurn } from "./ask.js";
import type { Catalog } from "./catalog.js";
import { Draft } from "./draft.js";
import { CallIds } from "./names.js";
import { OwnFiles } from "./own-files.js";
import {
  type CallState,
  type Cautions,
  changesMarkdown,
  changesNotes,
  inspectArguments,
  inspectChanges,
  judge,
  type Prepared,
  type ToolRequest,
  type Validated,
  validate,
} from "./prepare.js";
import { TurnPreviews } from "./previews.js";
import { describeHeld, notRun, stopped, wouldFail } from "./refusals.js";
import { formatResult } from "./result.js";
import { send } from "./send.js";
export interface TurnOptions {
  readonly signal: AbortSignal;
  /** How many of the calls may still run. */
  readonly room?: number;
  readonly metadata?: TurnNotes;
  /** Whom to ask in this turn, in place of the toolbox's own choice. */
  readonly ask?: Asking;
  /** Set if a review could not make these calls as they are meant, so that they must not be held. */
  readonly unholdable?: boolean;
}

export interface Outcome {
  readonly line: CallLine;
  /** What came back, if the call was sent or drafted. */
  readonly response?: CallResponse;
}

export interface ToolboxOptions {
  readonly catalog: Catalog;
  readonly gate: Gate;
  readonly trace: TraceWriter;
  readonly ask: Asking;
  /** Draft mode: changes wait for one review, and `ask` is only for the calls whose results cannot wait. */
  readonly drafts?: boolean;
  /** Reviews what the run holds, if the user is there. */
  readonly review?: (signal: AbortSignal) => Promise<void>;
}

/** A prepared call, with its place in the run. */
interface Step extends Prepared {
  readonly request: ToolRequest;
  readonly id: string;
  readonly turn: number;
  readonly metadata: TurnNotes | undefined;
}

interface Turn extends TurnOptions {
  readonly previews: TurnPreviews;
  /** What the model had seen when it made these calls. Empty if they all only read. */
  readonly passages: readonly Passage[];
}

type Decided = CallState & { kind: "decided" };
type Result = Pick<CallLine, "gate" | "result" | "text" | "outcome" | "ms" | "draft"> & Pick<Outcome, "response">;

const MAX_PARALLEL_READS = 16;

/** The way of one run's calls: validate, judge, ask, execute, record. Every request gets exactly one outcome. */
export class Toolbox {
  readonly catalog: Catalog;
  readonly trace: TraceWriter;
  readonly draft: Draft;
  readonly #gate: Gate;
  readonly #recent = new RecentLines();
  readonly #ids = new CallIds();
  #ownFiles: OwnFiles | undefined;
  #drafts: boolean;
  #turn = 0;
  /** The lines of reviews that the model has yet to hear of, and the step of the last one that was found. */
  readonly #news: CallLine[] = [];
  #lastReview = 0;

  constructor(private readonly options: ToolboxOptions) {
    this.catalog = options.catalog;
    this.trace = options.trace;
    this.draft = new Draft(options.catalog.setup, options.trace);
    this.#gate = options.gate;
    this.#drafts = options.drafts === true;
    // In draft mode not even a first addition runs unasked.
    if (this.#drafts) this.#gate.markUntrusted();
  }

  /** Takes a message of the user's, once it is in the trace. */
  addUserMessage(line: Said & TraceLine): void {
    this.#gate.addUserText(line.task);
    if (line.input) this.#gate.markUntrusted();
    this.#recent.remember(line);
  }

  /** Notes that untrusted text has reached the model by another way than a result. */
  markUntrusted(): void {
    this.#gate.markUntrusted();
  }

  /** Takes up an earlier part of the run. A trace can only make the gate stricter: it grants no URL and no rule. */
  restore(lines: readonly TraceLine[]): void {
    this.#gate.markUntrusted();
    for (const line of lines) {
      this.#recent.remember(line);
      this.#ids.recall(line.step, isCall(line) ? line.id : undefined);
      if (JSON.stringify(line).includes(SECRET_MARK)) this.catalog.redactor.hasMasked = true;
      if (!isCall(line)) continue;
      // The trace has the rule with any secret taken out.
      const used = this.catalog.allow.filter(({ text }) => this.catalog.redactor.text(text) === line.gate.rule);
      for (const text of new Set(used.map((rule) => rule.text))) this.#gate.countRuleUse(text);
      this.#turn = Math.max(this.#turn, line.turn ?? 0);
    }
    this.#lastReview = lines.at(-1)?.step ?? 0;
    this.draft.refresh();
    // Whatever is approved now would have to wait behind the draft, and be asked about again.
    this.#drafts ||= this.draft.isOpen && this.options.ask !== "never";
  }

  /** Puts the draft to the user, if there is one and they are there. */
  async review(signal: AbortSignal): Promise<void> {
    this.#catchUp();
    if (this.draft.isOpen) await this.options.review?.(signal);
    this.#catchUp(this.draft.isOpen);
  }

  /** What reviews have decided since this was last called. `always` also finds a comment made in this process. */
  takeReviews(always = false): CallLine[] {
    this.#catchUp(always);
    return this.#news.splice(0);
  }

  /** Runs the calls that were asked for together. All are judged first, and the user is asked about them together. */
  async runTurn(requests: readonly ToolRequest[], options: TurnOptions): Promise<Outcome[]> {
    const { signal, ask = this.options.ask } = options;
    // A server that is slow to list holds up only its own calls, and those to a tool that nobody has yet.
    const servers = requests.map(({ name, lookup }) => (lookup ?? this.catalog.find(name))?.connection);
    const refreshing = this.catalog.refresh(signal, servers.every((one) => one !== undefined) ? servers : undefined);
    if (refreshing) await refreshing;
    this.#catchUp();
    const { room = Number.POSITIVE_INFINITY } = options;
    const validated = requests.map((request, index) =>
      validate(request, this.catalog, index >= room ? notRun("the run reached its step limit") : undefined),
    );
    const { notes, home } = this.catalog.setup;
    // Behind an open draft every change is held, and is judged by its files then.
    const mayTouch = notes && !this.draft.isOpen && validated.some(changesNotes);
    const cautions: Map<Validated, Cautions> = mayTouch
      ? await inspectChanges(validated, notes, this.#getOwnFiles(), home)
      : new Map();
    for (const one of validated.filter(changesMarkdown)) cautions.set(one, await inspectArguments(one));
    this.#turn++;
    const calls = validated.map((one, index) =>
      this.#judge(requests[index] as ToolRequest, one, cautions.get(one), index === 0 ? options.metadata : undefined),
    );
    // Any result is untrusted text. This turn has been judged, so it counts from the next one on.
    this.#gate.markUntrusted();

    const isPending = calls.some(({ state }) => state.kind === "pending");
    const mayHold = isPending || (this.draft.isOpen && calls.some(({ entry }) => entry?.effect !== "read"));
    const passages = mayHold ? this.#recent.listPassages() : [];
    const previews = new TurnPreviews(this.catalog.setup);
    const drafts = this.#drafts && !options.unholdable;
    if (isPending) await decideTurn(calls, { gate: this.#gate, ask, drafts, previews, passages, signal });

    // Neighbouring reads run side by side. Any other call runs alone, in its order.
    const turn: Turn = { signal, unholdable: options.unholdable, previews, passages };
    const outcomes: Outcome[] = [];
    while (outcomes.length < calls.length) {
      const next = calls.slice(outcomes.length, outcomes.length + MAX_PARALLEL_READS);
      const firstNonRead = next.findIndex(({ entry }) => entry?.effect !== "read");
      const batch = firstNonRead < 0 ? next : next.slice(0, Math.max(firstNonRead, 1));
      // What is read on another server may depend on a call that is held.
      if (this.draft.holdsOtherServers && batch.some(readsOtherServer)) await this.review(signal);
      for (const [call, running] of batch.map((one) => [one, this.#execute(one, turn)] as const)) {
        outcomes.push(this.#record(call, await running));
      }
    }
    return outcomes;
  }

  close(): void {
    this.draft.forgetNotes();
    this.trace.close();
  }

  #judge(request: ToolRequest, validated: Validated, found: Cautions | undefined, metadata?: TurnNotes): Step {
    const { entry, args, refusal } = validated;
    const mayAim = entry && !refusal && entry.effect !== "read";
    const ownFile =
      found?.ownFile ?? (mayAim ? this.#getOwnFiles().findTarget(entry, (args ?? {}) as JsonObject) : undefined);
    const state = judge(validated, this.#gate, { ownFile, active: found?.active });
    return { request, entry, args, id: this.#ids.assign(request.id), turn: this.#turn, metadata, state };
  }

  #getOwnFiles(): OwnFiles {
    this.#ownFiles ??= new OwnFiles(this.catalog.setup, this.trace.file);
    return this.#ownFiles;
  }

  /** For a change to the notes: Holdfast's own files among them. */
  #listProtected({ server, effect }: Call): ProtectedFiles | undefined {
    const { notes } = this.catalog.setup;
    return notes && server === NOTES && effect !== "read" ? this.#getOwnFiles().listIn(notes.folder) : undefined;
  }

  async #execute(step: Step, turn: Turn): Promise<Result> {
    const { request, id, state } = step;
    if (state.kind === "rejected") return state.refusal;
    if (state.kind === "pending") throw new Error("A call was left without a verdict.");
    const { entry, call, decision } = state;
    if (!isPermitted(decision))
      return decision.verdict === "held" ? this.#hold(step, state, turn) : stopped(call, decision);

    const { catalog, trace, draft } = this;
    const { signal } = turn;
    const { verdict, code, reason, rule } = decision;
    const gate = { verdict, code, reason, effect: entry.effect, rule };
    const refreshing = catalog.refresh(signal, [entry.connection]);
    if (refreshing) await refreshing;
    if (verdict === "allowed" && entry.effect !== "read" && entry.effect !== "fetch") {
      // Else "save this mail, then delete it" could lose the mail.
      if (this.#news.some(hasFailed))
        return notRun("a review has just stopped an earlier change, so check that this one is still right");
      if (draft.isOpen)
        return turn.unholdable ? notRun("earlier changes await the user's review") : this.#hold(step, state, turn);
    }
    if (entry.effect !== "read" && !(await turn.previews.isAsShown(call))) {
      return notRun("an earlier call changed the note that the user was shown");
    }
    if (signal.aborted) return { ...notRun("the run was interrupted first"), gate };
    if (!catalog.isCurrent(entry)) return { ...notRun("the tool changed after the call was judged"), gate };
    if (entry.effect !== "read") {
      draft.drop(call);
      if (!trace.begin(toLine(step, { ...IF_LOST, gate }))) return { ...notRun("the trace cannot be written"), gate };
    }
    const permit =
      entry.effect === "read" && draft.covers(call) ? this.#gate.toDraft(decision.permit) : decision.permit;
    // The notes can change between the verdict and the call, so their server checks once more.
    const guarded = this.#listProtected(call);
    const [ownFiles, active] = [call.ownFile ? undefined : guarded, guarded && (call.active ?? [])];
    const options = { catalog, draft, run: trace.run, id, ownFiles, active, signal, onProgress: request.onProgress };
    const { result, text, outcome, ms, response } = await send(entry, permit, options);
    if (entry.effect !== "read") draft.forgetNotes();
    return { gate, result, text, outcome, ms, response };
  }

  /** Stores a call for review: one that needs approval, or an allowed one that must wait behind the draft. */
  async #hold(step: Step, { entry, call, decision }: Decided, { passages, signal }: Turn): Promise<Result> {
    const rule = isPermitted(decision) ? decision.rule : undefined;
    const permit = isPermitted(decision) ? this.#gate.toDraft(decision.permit) : decision.permit;
    const { code, reason } = isPermitted(decision) ? WAITING : decision;
    const gate = { verdict: "held", code, reason, effect: call.effect, rule } as const;
    if (signal.aborted) return notRun("the run was interrupted first");
    if (permit && !this.trace.begin(toLine(step, { ...IF_LOST, gate }))) return notRun("the trace cannot be written");
    // The user's answer `d` turns draft mode on for the rest of the run.
    this.#drafts ||= permit !== undefined && !rule;
    const ask = (preview?: Preview): Question => buildQuestion(call, reason, passages, preview);
    try {
      const holding = {
        entry,
        id: step.id,
        ask,
        draft: permit && (true as const),
        rule,
        ownFiles: this.#listProtected(call),
      };
      const held = await this.draft.hold(permit?.spend("draft") ?? call, holding);
      if (held.kind === "refused") return wouldFail(held.error);
      if (!held.result) return { result: { error: describeHeld(call, permit !== undefined) }, gate };
      const response = { kind: "result", result: held.result } as const;
      const { limits } = this.catalog.setup;
      return { gate, draft: true, ...formatResult(response, limits.maxResult, this.catalog.redactor), response };
    } catch (error) {
      const why = `it could not be held (${errorMessage(error)})`;
      return stopped(call, {
        verdict: "refused",
        code: "unanswered",
        reason: `${reason}, and ${why}`,
        answer: { choice: "none", why },
      });
    }
  }

  #record(step: Step, result: Result): Outcome {
    const line = this.trace.write(toLine(step, result));
    this.#recent.remember(line);
    return { line, response: result.response };
  }

  /** Finds what reviews have added to the trace. A comment leaves the held calls as they are, so `always` looks anyway. */
  #catchUp(always = false): void {
    if (this.draft.size === 0 || !(this.draft.refresh() || always || this.trace.hasGrown)) return;
    const steps = tryStat(this.trace.file)?.isFile() ? readTrace(this.trace.file).steps : [];
    for (const line of steps
      .filter(isCall)
      .filter(({ review, step }) => review !== undefined && step > this.#lastReview)) {
      this.#news.push(line);
      this.#recent.remember(line);
      this.#lastReview = line.step;
    }
  }
}

const WAITING = { code: "waiting", reason: "it waits behind changes that you have yet to review" } as const;

/** What the trace is to say if the process dies during the call. */
const IF_LOST = {
  result: { error: `${OUTCOME_UNKNOWN} Holdfast ended during the call.` },
  outcome: "unknown",
} as const;

function readsOtherServer({ state }: Step): boolean {
  if (state.kind !== "decided" || !isPermitted(state.decision)) return false;
  return state.call.server !== NOTES && (state.call.effect === "read" || state.call.effect === "fetch");
}

/** Every key is written out: lines of one shape, made with no spread, keep a step cheap. */
function toLine(
  { request, entry, args, id, turn, metadata, state: judged }: Step,
  { gate: verdict, draft, result, text, outcome, ms }: Result,
): Unnumbered<CallLine> {
  const [server, tool] = entry ? [entry.server, entry.tool] : ["", request.name];
  const name = entry && entry.name !== tool ? entry.name : undefined;
  const { ownFile, active }: Cautions = judged.kind === "rejected" ? {} : judged.call;
  const gate = ownFile || active ? { ...verdict, ownFile, active: active && labelActive(active) } : verdict;
  const { said, state, usage, modelMs } = metadata ?? {};
  return { server, tool, args, result, gate, draft, text, outcome, ms, id, turn, name, said, state, usage, modelMs };
}
