import { callDigest, dropHeld, hold } from "../approvals/held.js";
import {
  type Approver,
  askFresh,
  type Preview,
  type Previewer,
  PreviewGuard,
  type Question,
  RecentLines,
} from "../approvals/question.js";
import type { Call } from "../gate/call.js";
import {
  type Answer,
  type Decision,
  type Gate,
  isPermitted,
  NOBODY_TO_ASK,
  type PendingApproval,
} from "../gate/gate.js";
import { type CallResponse, OUTCOME_UNKNOWN } from "../mcp/connection.js";
import { errorMessage } from "../system/error.js";
import { type Json, type JsonObject, nestsWithin, parseJson, stringifyJson } from "../system/json.js";
import { SECRET_MARK } from "../system/redact.js";
import { type CallLine, isCall, type Said, type TraceLine, type TurnNotes, type Unnumbered } from "../trace/lines.js";
import type { TraceWriter } from "../trace/writer.js";
import type { Catalog } from "./catalog.js";
import { type CatalogTool, fingerprint } from "./entry.js";
import type { Lookup } from "./lookups.js";
import { CallIds } from "./names.js";
import { OwnFiles } from "./own-files.js";
import { invalid, notRun, stopped, type Unsent, unknownTool, withheld } from "./refusals.js";
import { type SendOptions, send } from "./send.js";
import { coerceArguments, findPlaceholder, validateArguments } from "./validate.js";

/** A call as a model or a client asks for it. */
export interface ToolRequest extends Pick<SendOptions, "onProgress"> {
  readonly name: string;
  readonly args: Json;
  readonly id?: string;
  /** Set if it asks for a resource, a prompt or a completion, and not for a tool. */
  readonly lookup?: Lookup;
}

export interface TurnOptions {
  readonly signal: AbortSignal;
  /** How many of the calls may still run. */
  readonly room?: number;
  readonly metadata?: TurnNotes;
  /** Whom to ask in this turn, in place of the toolbox's own choice. */
  readonly ask?: ToolboxOptions["ask"];
}

export interface Outcome {
  readonly line: CallLine;
  /** What came back, if the call was sent. */
  readonly response?: CallResponse;
}

export interface ToolboxOptions {
  readonly catalog: Catalog;
  readonly gate: Gate;
  readonly trace: TraceWriter;
  readonly ask: Approver | "later" | "never";
  readonly previewer?: Previewer;
}

/** A request, with the tool that it names and the arguments as they are judged, shown and sent. */
interface Prepared {
  readonly request: ToolRequest;
  readonly entry: CatalogTool | undefined;
  readonly args: Json;
  readonly id: string;
  readonly turn: number;
  readonly metadata: TurnNotes | undefined;
  state: State;
}

type State =
  | { readonly kind: "rejected"; readonly refusal: Unsent }
  | { readonly kind: "pending"; readonly entry: CatalogTool; readonly approval: PendingApproval }
  | {
      readonly kind: "decided";
      readonly entry: CatalogTool;
      readonly call: Call;
      readonly decision: Decision;
      /** What the user was shown, if they were asked. */
      readonly preview?: Preview;
    };

type Pending = Prepared & { state: { kind: "pending" } };

const MAX_PARALLEL_READS = 16;
const MAX_DEPTH = 100;

/** The way of one run's calls: validate, judge, ask, execute, record. Every request gets exactly one outcome. */
export class Toolbox {
  readonly catalog: Catalog;
  readonly trace: TraceWriter;
  readonly #gate: Gate;
  readonly #recent = new RecentLines();
  readonly #ids = new CallIds();
  #ownFiles: OwnFiles | undefined;
  /** The calls that this run has held, as digests. */
  readonly #held = new Set<string>();
  #turn = 0;

  constructor(private readonly options: ToolboxOptions) {
    this.catalog = options.catalog;
    this.trace = options.trace;
    this.#gate = options.gate;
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
      if (line.gate.verdict === "held") this.#held.add(callDigest(line));
      // The trace has the rule with any secret taken out.
      const used = this.catalog.allow.filter(({ text }) => this.catalog.redactor.text(text) === line.gate.rule);
      for (const text of new Set(used.map((rule) => rule.text))) this.#gate.countRuleUse(text);
      this.#turn = Math.max(this.#turn, line.turn ?? 0);
    }
  }

  /** Runs the calls that were asked for together. All are judged first, and the user is asked about them together. */
  async runTurn(requests: readonly ToolRequest[], turn: TurnOptions): Promise<Outcome[]> {
    // A server that is slow to list holds up only its own calls, and those to a tool that nobody has yet.
    const servers = requests.map(({ name, lookup }) => (lookup ?? this.catalog.find(name))?.connection);
    const refreshing = this.catalog.refresh(
      turn.signal,
      servers.every((one) => one !== undefined) ? servers : undefined,
    );
    if (refreshing) await refreshing;
    this.#turn++;
    const calls = requests.map((request, index) => this.#prepare(request, index, turn));
    // Any result is untrusted text. This turn has been judged, so it counts from the next one on.
    this.#gate.markUntrusted();
    const pending = calls.filter((call): call is Pending => call.state.kind === "pending");
    if (pending.length > 0) await this.#ask(pending, turn);

    // Neighbouring reads run side by side. Any other call runs alone, in its order.
    const outcomes: Outcome[] = [];
    const shown = new PreviewGuard(this.options.previewer);
    while (outcomes.length < calls.length) {
      const next = calls.slice(outcomes.length, outcomes.length + MAX_PARALLEL_READS);
      const firstNonRead = next.findIndex(({ entry }) => entry?.effect !== "read");
      const batch = firstNonRead < 0 ? next : next.slice(0, Math.max(firstNonRead, 1));
      for (const [call, running] of batch.map((one) => [one, this.#execute(one, shown, turn.signal)] as const)) {
        outcomes.push(this.#record(call, await running));
      }
    }
    return outcomes;
  }

  #prepare(request: ToolRequest, index: number, { metadata, room = Number.POSITIVE_INFINITY }: TurnOptions): Prepared {
    const entry = request.lookup ? this.catalog.lookup(request.lookup, request.args) : this.catalog.find(request.name);
    // A copy, as JSON has it: the caller keeps no hold on what is judged, shown and sent.
    const copy = nestsWithin(request.args, MAX_DEPTH) ? parseJson(stringifyJson(request.args ?? null)) : undefined;
    const args = entry && copy ? coerceArguments(entry.definition, copy as JsonObject) : copy;
    const refusal =
      index >= room
        ? notRun("the run reached its step limit")
        : entry
          ? this.#validate(entry, args)
          : unknownTool(request.name, this.catalog);
    const state: State = refusal
      ? { kind: "rejected", refusal }
      : this.#judge(entry as CatalogTool, (args ?? {}) as JsonObject);
    const id = this.#ids.assign(request.id);
    return {
      request,
      entry,
      args: args ?? null,
      id,
      turn: this.#turn,
      metadata: index === 0 ? metadata : undefined,
      state,
    };
  }

  /** Why the call is not fit to be judged. A denied tool passes, so that the gate's refusal is what is recorded. */
  #validate(entry: CatalogTool, args: Json | undefined): Unsent | undefined {
    if (entry.denial) return undefined;
    if (entry.withheld) return withheld(entry);
    const problem =
      args === undefined ? "The arguments are nested too deeply." : validateArguments(entry.definition, args);
    if (problem) return invalid("its arguments are not valid", `Not run. ${problem}`);
    const placeholder = entry.effect !== "read" && findPlaceholder(args ?? null, this.catalog.redactor);
    return placeholder ? invalid("it would write a placeholder", `Not run. ${placeholder}`) : undefined;
  }

  #judge(entry: CatalogTool, args: JsonObject): State {
    const { server, tool, effect } = entry;
    if (effect !== "read") this.#ownFiles ??= new OwnFiles(this.catalog.setup, this.trace.file);
    const call = { server, tool, effect, args, ownFile: this.#ownFiles?.findTarget(entry, args) };
    const verdict = this.#gate.judge(call);
    return verdict.verdict === "ask"
      ? { kind: "pending", entry, approval: verdict }
      : { kind: "decided", entry, call, decision: verdict };
  }

  async #ask(calls: readonly Pending[], { signal, ask = this.options.ask }: TurnOptions): Promise<void> {
    const { previewer } = this.options;
    let questions: Question[] = [];
    const decisions = await this.#gate.requestApproval(
      calls.map(({ state }) => state.approval),
      async (approvals) => {
        if (ask === "never") return approvals.map(() => NOBODY_TO_ASK);
        questions = await this.#recent.buildQuestions(approvals, previewer);
        const approver: Approver = ask === "later" ? async () => questions.map(() => ({ choice: "later" })) : ask;
        const answers = await askFresh(questions, { ask: approver, previewer, signal });
        return answers.map((answer, index) =>
          answer.choice === "later" ? this.#hold(calls[index] as Pending, questions[index] as Question) : answer,
        );
      },
    );
    for (const [index, prepared] of calls.entries()) {
      const { entry, approval } = prepared.state;
      const [decision, preview] = [decisions[index] as Decision, questions[index]?.preview];
      (prepared as Prepared).state = { kind: "decided", entry, call: approval.call, decision, preview };
    }
  }

  #hold({ id, state }: Pending, question: Question): Answer {
    const { configFile: config, notes, deny, home } = this.catalog.setup;
    const { run, file: trace } = this.trace;
    const bound = { config, notes, deny: deny.map(({ text }) => text), fingerprint: fingerprint(state.entry) };
    try {
      hold({ run, id, order: this.#ids.next(), trace, ...bound, question }, home);
      this.#held.add(callDigest(question));
      return { choice: "later" };
    } catch (error) {
      return { choice: "none", why: `it could not be held (${errorMessage(error)})` };
    }
  }

  async #execute(prepared: Prepared, shown: PreviewGuard, signal: AbortSignal): Promise<Result> {
    const { request, id, state } = prepared;
    if (state.kind === "rejected") return state.refusal;
    if (state.kind === "pending") throw new Error("A call was left without a verdict.");
    const { entry, call, decision } = state;
    if (!isPermitted(decision)) return stopped(call, decision);

    const { catalog, trace } = this;
    const { verdict, code, reason, rule } = decision;
    const gate = { verdict, code, reason, effect: entry.effect, rule };
    const refreshing = catalog.refresh(signal, [entry.connection]);
    if (refreshing) await refreshing;
    if (entry.effect !== "read" && !(await shown.admit(call, state.preview))) {
      return notRun("an earlier call changed the note that the user was shown");
    }
    if (signal.aborted) return { ...notRun("the run was interrupted first"), gate };
    if (!catalog.isCurrent(entry)) return { ...notRun("the tool changed after the call was judged"), gate };
    if (this.#held.size > 0 && this.#held.delete(callDigest(call))) dropHeld(trace.run, call, catalog.setup.home);
    if (entry.effect !== "read" && !trace.begin(toLine(prepared, { ...IF_LOST, gate }))) {
      return { ...notRun("the trace cannot be written"), gate };
    }
    const options = { catalog, run: trace.run, id, signal, onProgress: request.onProgress };
    const { result, text, outcome, ms, response } = await send(entry, decision.permit, options);
    return { gate, result, text, outcome, ms, response };
  }

  #record(prepared: Prepared, result: Result): Outcome {
    const line = this.trace.write(toLine(prepared, result));
    this.#recent.remember(line);
    return { line, response: result.response };
  }
}

type Result = Pick<CallLine, "gate" | "result" | "text" | "outcome" | "ms"> & Pick<Outcome, "response">;

/** What the trace is to say if the process dies during the call. */
const IF_LOST = {
  result: { error: `${OUTCOME_UNKNOWN} Holdfast ended during the call.` },
  outcome: "unknown",
} as const;

/** Every key is written out: lines of one shape, made with no spread, keep a step cheap. */
function toLine(
  { request, entry, args, id, turn, metadata }: Prepared,
  { gate, result, text, outcome, ms }: Result,
): Unnumbered<CallLine> {
  const [server, tool] = entry ? [entry.server, entry.tool] : ["", request.name];
  const name = entry && entry.name !== tool ? entry.name : undefined;
  const { said, state, usage, modelMs } = metadata ?? {};
  return { server, tool, args, result, gate, text, outcome, ms, id, turn, name, said, state, usage, modelMs };
}
