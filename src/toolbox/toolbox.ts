import type { CallToolResult } from "@modelcontextprotocol/client";
import { labelActive } from "../approvals/active.js";
import type { Passage } from "../approvals/origins/explain.js";
import { RecentLines } from "../approvals/origins/recent-lines.js";
import { type Approver, buildQuestion } from "../approvals/question.js";
import { alwaysAsks, type Cautions } from "../gate/call.js";
import { type Gate, isPermitted, type Permitted } from "../gate/gate.js";
import { type CallResponse, OUTCOME_UNKNOWN } from "../mcp/connection.js";
import type { Draft } from "../review/draft.js";
import { errorMessage } from "../system/error.js";
import { Queue } from "../system/queue.js";
import { SECRET_MARK } from "../system/redact.js";
import {
  type CallLine,
  hasFailed,
  isCall,
  type TaskMessage,
  type TraceLine,
  type TurnMetadata,
  type Unnumbered,
} from "../trace/lines.js";
import type { TraceWriter } from "../trace/writer.js";
import type { Reply } from "../workspace/planner.js";
import type { Workspace } from "../workspace/workspace.js";
import { decideTurn, previewCall } from "./ask.js";
import { CallIds } from "./call-ids.js";
import type { Catalog } from "./catalog.js";
import { fingerprint } from "./entry.js";
import { type Inspectable, Inspector } from "./inspect.js";
import { type CallState, judge, type Prepared, type ToolRequest, validate } from "./prepare.js";
import { describeHeld, notRun, stopped, wouldFail } from "./refusals.js";
import { keepImages, receive, type Sent, send } from "./send.js";

export interface TurnOptions {
  readonly signal: AbortSignal;
  /** How many of the calls may still run. */
  readonly room?: number;
  /** Set if the turn is one of Holdfast's own loop, whose model gets the results' images from the trace. */
  readonly metadata?: TurnMetadata;
  /** The bytes that the model has room for. The turn's reads share them, so that their pages fit. */
  readonly resultBytes?: number;
  /** Whom to ask in this turn, in place of the toolbox's own. */
  readonly approver?: Approver;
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
  readonly draft: Draft;
  /** Whoever can be asked while the run goes on. */
  readonly approver?: Approver;
}

/** A prepared call, with its place in the run. */
interface TurnCall extends Prepared {
  readonly request: ToolRequest;
  readonly id: string;
  readonly turn: number;
  readonly metadata: TurnMetadata | undefined;
}

interface Turn extends TurnOptions {
  /** What the model had seen when it made these calls. Empty if they all only read. */
  readonly passages: readonly Passage[];
  readonly pageBytes: number | undefined;
}

type Decided = CallState & { kind: "decided" };
type Result = Pick<CallLine, "gate" | "result" | "text" | "outcome" | "ms" | "draft" | "diff" | "images"> &
  Pick<Outcome, "response">;

const MAX_PARALLEL_READS = 16;
const MIN_PAGE_BYTES = 2000;
/** About the most that a page of our own servers has unasked, as JSON. */
const USUAL_PAGE_BYTES = 24_000;
const OVER_LIMIT = notRun("the run reached its step limit");

/** The way of one run's calls: validate, judge, then send or draft, and record. Every request gets exactly one outcome. */
export class Toolbox {
  readonly catalog: Catalog;
  readonly trace: TraceWriter;
  readonly draft: Draft;
  readonly #gate: Gate;
  readonly #recent = new RecentLines();
  readonly #ids = new CallIds();
  /** Whether a rehearsed change is held or applied depends on those before it, even behind the proxy. */
  readonly #changes = new Queue();
  readonly #inspector: Inspector;
  #turn = 0;

  constructor(private readonly options: ToolboxOptions) {
    this.catalog = options.catalog;
    this.trace = options.trace;
    this.draft = options.draft;
    this.#gate = options.gate;
    this.#inspector = new Inspector(options);
    // Where the user reviews the whole job at its end, not even a first addition runs unasked.
    if (this.draft.ask === "draft") this.#gate.markUntrusted();
  }

  /** Takes a message of the user's, once it is in the trace. */
  addUserMessage(line: TaskMessage & TraceLine): void {
    this.#gate.addUserText(line.task);
    if (line.input) this.#gate.markUntrusted();
    this.#recent.remember(line);
  }

  /** Records that untrusted text has reached the model by another way than a result. */
  markUntrusted(): void {
    this.#gate.markUntrusted();
  }

  /** Records that a server did not start. That holds for the rest of the run. */
  markServerMissing(): void {
    this.#gate.markServerMissing();
  }

  /** Takes up an earlier part of the run. A trace can only make the gate stricter: it grants no URL and no rule. */
  restore(lines: readonly TraceLine[]): void {
    this.#gate.markUntrusted();
    for (const line of lines) {
      this.#recent.remember(line);
      this.#ids.recall(line.step, isCall(line) ? line.id : undefined);
      if (JSON.stringify(line).includes(SECRET_MARK)) this.catalog.redactor.hasMasked = true;
      if ("missing" in line) this.#gate.markServerMissing();
      if (!isCall(line)) continue;
      // The trace has the rule with any secret taken out.
      const used = this.catalog.allow.filter(({ text }) => this.catalog.redactor.text(text) === line.gate.rule);
      for (const text of new Set(used.map((rule) => rule.text))) this.#gate.countRuleUse(text);
      this.#turn = Math.max(this.#turn, line.turn ?? 0);
    }
    this.draft.restore(lines.at(-1)?.step ?? 0);
  }

  /** What reviews have decided since this was last called. Set `force` after a review in this process. */
  takeReviews(force = false): CallLine[] {
    this.draft.catchUp(force);
    const lines = this.draft.takeOutcomes();
    for (const line of lines) this.#recent.remember(line);
    return lines;
  }

  /** Runs the calls that were asked for together. All are judged first, and the user is asked about them together. */
  async runTurn(requests: readonly ToolRequest[], options: TurnOptions): Promise<Outcome[]> {
    const { signal, unholdable, approver = this.options.approver, room = Number.POSITIVE_INFINITY } = options;
    const { draft } = this;
    // A server that is slow to list holds up only its own calls, and those to a tool that nobody has yet.
    const servers = requests.map(({ name, lookup }) => (lookup ?? this.catalog.find(name))?.connection);
    const refreshing = this.catalog.refresh(signal, servers.every((one) => one !== undefined) ? servers : undefined);
    if (refreshing) await refreshing;
    draft.catchUp();
    const validated = requests.map((request, index): Inspectable => {
      const { entry, args, refusal } = validate(request, this.catalog, index >= room ? OVER_LIMIT : undefined);
      return { entry, args, refusal, id: this.#ids.assign(request.id), onProgress: request.onProgress };
    });
    const changes = validated.filter((one) => this.#inspector.mayChange(one));
    const inspected = changes.length > 0 ? await this.#inspector.inspect(changes, signal) : undefined;
    const turnNumber = ++this.#turn;
    /** The sandboxed servers that have made a change in this turn which is not allowed. */
    const unapproved = new Set<string>();
    const calls = validated.map((asked, index): TurnCall => {
      const { rehearsal, trial, findings, refusal } = inspected?.get(asked) ?? {};
      // What is judged, shown and recorded is the call that was planned.
      const one = rehearsal ? { ...asked, args: rehearsal.call.args } : asked;
      const tried = trial && rehearsal?.call;
      const followsUnapproved = tried && (unapproved.has(tried.server) || draft.holdsUnapproved(tried));
      const known = followsUnapproved ? { ...findings, followsUnapproved } : findings;
      const state = judge(refusal ? { ...one, refusal } : one, this.#gate, known);
      if (tried && !(state.kind === "decided" && isPermitted(state.decision))) unapproved.add(tried.server);
      return {
        request: requests[index] as ToolRequest,
        entry: one.entry,
        args: one.args,
        rehearsal,
        trial,
        state,
        id: one.id as string,
        turn: turnNumber,
        metadata: index ? undefined : options.metadata,
      };
    });
    // Any result is untrusted text. This turn has been judged, so it counts from the next one on.
    this.#gate.markUntrusted();

    const isPending = calls.some(({ state }) => state.kind === "pending");
    const passages = isPending || (draft.size > 0 && changes.length > 0) ? this.#recent.listPassages() : [];
    if (isPending) await decideTurn(calls, { ...this.options, approver, unholdable, passages, signal });
    for (const { trial, state } of calls)
      if (trial && state.kind === "decided" && !isPermitted(state.decision))
        this.catalog.findSandboxed(state.call.server)?.markUnapproved();

    // Neighbouring reads run side by side. Any other call runs alone, in its order.
    const turn: Turn = { signal, unholdable, passages, pageBytes: this.#sharePages(options, calls) };
    const outcomes: Outcome[] = [];
    while (outcomes.length < calls.length) {
      const next = calls.slice(outcomes.length, outcomes.length + MAX_PARALLEL_READS);
      const firstNonRead = next.findIndex(({ entry, rehearsal }) => entry?.effect !== "read" || rehearsal);
      const batch = firstNonRead < 0 ? next : next.slice(0, Math.max(firstNonRead, 1));
      // What a server answers may depend on a call that is held.
      if (draft.holdsUnrehearsed && batch.some((step) => this.#readsPastDraft(step))) await draft.review(signal);
      const results = batch.map((step) =>
        step.rehearsal ? this.#changes.add(() => this.#execute(step, turn)) : this.#execute(step, turn),
      );
      for (const [index, step] of batch.entries())
        outcomes.push(this.#record(step, await (results[index] as Promise<Result>), options));
    }
    return outcomes;
  }

  close(): void {
    this.draft.close();
    this.trace.close();
  }

  /** One page takes at most half of the room, so that the model can hold two. */
  #sharePages({ resultBytes, metadata }: TurnOptions, calls: readonly TurnCall[]): number | undefined {
    const { maxResult } = this.catalog.setup.limits;
    // A page that is cut loses its cursor.
    if (resultBytes === undefined && !(metadata && maxResult < USUAL_PAGE_BYTES)) return undefined;
    const reads = calls.filter(({ entry }) => entry?.effect === "read").length;
    const share = Math.min((resultBytes ?? Number.POSITIVE_INFINITY) / Math.max(reads, 2), maxResult);
    return Math.max(Math.floor(share), MIN_PAGE_BYTES);
  }

  #readsPastDraft({ state }: TurnCall): boolean {
    if (state.kind !== "decided" || !isPermitted(state.decision) || this.draft.rehearses(state.call)) return false;
    return state.call.effect === "read" || state.call.effect === "fetch";
  }

  async #execute(step: TurnCall, turn: Turn): Promise<Result> {
    const { state } = step;
    if (state.kind === "rejected") return state.refusal;
    if (state.kind === "pending") throw new Error("A call was left without a verdict.");
    const { entry, call, decision } = state;
    if (decision.verdict === "held") return this.#hold(step, state, turn);
    if (!isPermitted(decision)) return stopped(call, decision, !this.#gate.suspendsRules(call));

    const { catalog, trace, draft } = this;
    const { signal } = turn;
    const { verdict, code, reason, rule } = decision;
    const gate = { verdict, code, reason, effect: call.effect, rule };
    const refreshing = catalog.refresh(signal, [entry.connection]);
    if (refreshing) await refreshing;
    const isAllowedChange = verdict === "allowed" && call.effect !== "read" && call.effect !== "fetch";
    if (isAllowedChange && draft.outcomes.some(hasFailed))
      return notRun("a review has just stopped an earlier change, so check that this one is still right");
    // A change that was planned on top of the draft cannot pass it, even with a yes.
    if (isAllowedChange ? draft.delays(call) : draft.underlies(step.rehearsal))
      return turn.unholdable ? notRun("earlier changes await the user's review") : this.#hold(step, state, turn);
    if (signal.aborted) return { ...notRun("the run was interrupted first"), gate };
    if (!catalog.isCurrent(entry)) return { ...notRun("the tool changed after the call was judged"), gate };
    if (call.effect !== "read" && !trace.begin(toLine(step, { ...IF_LOST, gate })))
      return { ...notRun("the trace cannot be written"), gate };
    const copy = draft.dropCopy(call);
    const { result, text, outcome, ms, response, diff } = await this.#run(step, state, decision, turn);
    if (copy && outcome) draft.recordFailure(copy);
    return { gate, result, text, outcome, ms: ms + (step.trial?.ms ?? 0), response, diff };
  }

  /** A rehearsed change is applied, a read that the draft covers is answered from it, and the rest is sent. */
  #run(
    { request, id, rehearsal, trial }: TurnCall,
    { entry, call }: Decided,
    { permit, verdict }: Permitted,
    { signal, pageBytes }: Turn,
  ): Promise<Sent> {
    const { catalog, draft } = this;
    const respond = (answer: () => Promise<CallToolResult>): Promise<Sent> =>
      receive(catalog, async () => ({ kind: "result", result: await answer().catch(toFailure) }));
    const { watch } = entry.connection.spec;
    const respondWatched = (answer: () => Promise<CallToolResult>): Promise<Sent> =>
      respond(watch ? () => watch(entry.definition, call.args, answer) : answer);
    if (rehearsal) {
      const options = { permit, call: id, judged: call, wasShown: verdict === "approved", signal };
      return respondWatched(async () => toResult(await draft.apply(rehearsal, options)));
    }
    if (trial) return respondWatched(async () => trial.response);
    const sendCall = (): Promise<Sent> =>
      send(entry, permit, { catalog, run: this.trace.run, id, pageBytes, signal, onProgress: request.onProgress });
    const sandboxed = catalog.findSandboxed(call.server);
    if (sandboxed) {
      // A resource or a prompt. What it writes is found after the server's next call.
      const lookUp = async (workspace: Workspace): Promise<Sent> => {
        await sandboxed.prepareLookup(workspace.view(sandboxed.folder.path), signal);
        return sendCall();
      };
      return draft.use(call, lookUp).catch((error: unknown) => respond(() => Promise.reject(error)));
    }
    const forDraft = draft.covers(call) && this.#gate.permitDraft(call);
    return forDraft ? respond(() => draft.use(call, (workspace) => workspace.read(forDraft, pageBytes))) : sendCall();
  }

  /** Puts a call in the draft: one that needs approval, or an allowed one that must wait behind others. */
  async #hold(step: TurnCall, { entry, call, decision }: Decided, { passages, signal }: Turn): Promise<Result> {
    const { id, rehearsal } = step;
    const rule = isPermitted(decision) ? decision.rule : undefined;
    const { code, reason } = isPermitted(decision) ? WAITING : decision;
    const gate = { verdict: "held", code, reason, effect: call.effect, rule } as const;
    if (signal.aborted) return notRun("the run was interrupted first");
    if (!this.trace.begin(toLine(step, { ...IF_LOST, gate }))) return notRun("the trace cannot be written");
    try {
      const preview = rehearsal ? undefined : await previewCall({ entry, call }, this.catalog);
      const question = buildQuestion(call, reason, passages, preview);
      const { inCode } = entry.connection.spec;
      const held = await this.draft.hold({ id, fingerprint: fingerprint(entry), inCode, question, rule, rehearsal });
      if (held.error !== undefined) return wouldFail(held.error, this.catalog);
      if (!held.result)
        return { result: { error: describeHeld(call, this.draft.ask === "draft" || inCode === true) }, gate };
      const { result, text, response } = await receive(this.catalog, async () => ({
        kind: "result",
        result: toResult(held),
      }));
      return { gate, draft: true, result, text, response };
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

  #record(step: TurnCall, result: Result, { metadata }: TurnOptions): Outcome {
    const images = metadata && keepImages(result.response, this.catalog, this.trace.run);
    const line = this.trace.write(toLine(step, images ? { ...result, images } : result));
    this.#recent.remember(line);
    return { line, response: result.response };
  }
}

const WAITING = { code: "waiting", reason: "it waits behind changes that you have yet to review" } as const;

/** What the trace is to say if the process dies during the call. */
const IF_LOST = {
  result: { error: `${OUTCOME_UNKNOWN} Holdfast ended during the call.` },
  outcome: "unknown",
} as const;

function toResult({ result, response, error }: Reply): CallToolResult {
  if (response) return response;
  const content = [{ type: "text", text: error ?? JSON.stringify(result) } as const];
  return error === undefined ? { content, structuredContent: result } : { content, isError: true };
}

function toFailure(error: unknown): CallToolResult {
  return toResult({ error: errorMessage(error) });
}

/** Every key is written out: lines of one shape, made with no spread, keep a step cheap. */
function toLine(
  { request, entry, args, id, turn, metadata, trial, state: judged }: TurnCall,
  { gate: verdict, draft, result, text, outcome, ms, diff, images }: Result,
): Unnumbered<CallLine> {
  const [server, tool] = entry ? [entry.server, entry.tool] : ["", request.name];
  const name = entry && entry.name !== tool ? entry.name : undefined;
  const cautions: Cautions = judged.kind === "rejected" ? {} : judged.call;
  const gate: CallLine["gate"] =
    alwaysAsks(cautions) || trial
      ? {
          ...verdict,
          ownFile: cautions.ownFile,
          hardLink: cautions.hardLink,
          active: cautions.active && labelActive(cautions.active),
          undeclared: cautions.undeclared || undefined,
          sandboxed: trial && true,
        }
      : verdict;
  const { said, state, usage, modelMs, mention } = metadata ?? {};
  return {
    server,
    tool,
    args,
    result,
    gate,
    draft,
    text,
    images,
    diff,
    outcome,
    ms,
    id,
    turn,
    name,
    said,
    state,
    usage,
    modelMs,
    mention,
  };
}
