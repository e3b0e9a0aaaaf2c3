import type { CallToolResult } from "@modelcontextprotocol/client";
import { callDigest, dropHeld, fingerprint, hold } from "../approvals/held.js";
import type { Approver, Previewer, Question } from "../approvals/question.js";
import { Asking, askFresh, ShownNotes } from "../approvals/question.js";
import type { Call } from "../gate/call.js";
import { type Answer, type Decision, Gate, type PendingApproval } from "../gate/gate.js";
import { OUTCOME_UNKNOWN } from "../mcp/connection.js";
import { errorMessage } from "../system/error.js";
import { type Json, type JsonObject, parseJson, stringifyJson } from "../system/json.js";
import { SECRET_MARK } from "../system/redact.js";
import { type CallLine, isCall, type Said, type TraceLine, type TurnNotes, type Unnumbered } from "../trace/lines.js";
import type { TraceWriter } from "../trace/writer.js";
import { CallIds } from "./call-ids.js";
import type { Catalog, CatalogTool } from "./catalog.js";
import type { Lookup } from "./lookups.js";
import { OwnFiles } from "./own-files.js";
import { placeholderIn } from "./placeholders.js";
import { invalid, NOBODY_TO_ASK, notRun, stopped, type Unsent, unknownTool, withheld } from "./refusals.js";
import { type Sending, send } from "./send.js";
import { coerceArguments, validateArguments } from "./validate.js";

/** A call as a model or a host asks for it. */
export interface ToolRequest extends Pick<Sending, "onProgress" | "onResponse"> {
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
  readonly notes?: TurnNotes;
  /** Whom to ask in this turn, in place of the toolbox's own choice. */
  readonly ask?: ToolboxOptions["ask"];
}

export interface Outcome {
  readonly line: CallLine;
  /** The server's result as it came, if the call got one. */
  readonly raw?: CallToolResult;
}

export interface ToolboxOptions {
  readonly ask: Approver | "later" | "never";
  readonly previewer?: Previewer;
}

/** A request on its way: either stopped, or with a verdict that lets it run. */
interface Pending {
  readonly request: ToolRequest;
  readonly entry: CatalogTool | undefined;
  readonly args: Json;
  readonly id: string;
  readonly turn: number;
  readonly notes: TurnNotes | undefined;
  readonly call: Call | undefined;
  fate: Unsent | Decision | PendingApproval;
  question?: Question;
}

const MAX_PARALLEL_READS = 16;
const MAX_DEPTH = 100;

/** One run's calls: each is checked, judged, made or not, and recorded. Every request gets exactly one outcome. */
export class Toolbox {
  readonly #gate: Gate;
  readonly #asking: Asking;
  readonly #ids = new CallIds();
  #ownFiles: OwnFiles | undefined;
  /** The calls that this run has held, as digests. */
  readonly #held = new Set<string>();
  #turn = 0;

  constructor(
    readonly catalog: Catalog,
    readonly trace: TraceWriter,
    private readonly options: ToolboxOptions,
  ) {
    this.#gate = new Gate(catalog);
    this.#asking = new Asking(options.previewer);
  }

  /** Takes a message of the user's, once it is in the trace. */
  addUserMessage(line: Said & TraceLine): void {
    this.#gate.addUserText(line.task);
    if (line.input) this.#gate.markUntrusted();
    this.#asking.remember(line);
  }

  /** Notes that untrusted text has reached the model by another way than a result. */
  markUntrusted(): void {
    this.#gate.markUntrusted();
  }

  /** Takes up an earlier part of the run. A trace can only make the gate stricter: it grants no URL and no rule. */
  recall(lines: readonly TraceLine[]): void {
    this.#gate.markUntrusted();
    for (const line of lines) {
      this.#asking.remember(line);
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

  /** Runs the calls that were asked for together. All are judged first, and their questions are one review. */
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
    this.#gate.markUntrusted();
    const doubtful = calls.filter(({ fate }) => "call" in fate);
    if (doubtful.length > 0) await this.#settle(doubtful, turn);

    // Neighbouring reads run side by side. An effect waits for all before it, and all after it wait for the effect.
    const outcomes: Outcome[] = [];
    const shown = new ShownNotes(this.options.previewer);
    while (outcomes.length < calls.length) {
      const next = calls.slice(outcomes.length, outcomes.length + MAX_PARALLEL_READS);
      const effect = next.findIndex(({ entry }) => entry?.effect !== "read");
      const batch = effect < 0 ? next : next.slice(0, Math.max(effect, 1));
      for (const running of batch.map((call) => this.#execute(call, shown, turn.signal))) {
        const { draft, raw } = await running;
        const line = this.trace.write(draft);
        this.#asking.remember(line);
        outcomes.push({ line, raw });
      }
    }
    return outcomes;
  }

  #prepare(request: ToolRequest, index: number, { notes, room = Number.POSITIVE_INFINITY }: TurnOptions): Pending {
    const entry = request.lookup ? this.catalog.lookup(request.lookup, request.args) : this.catalog.find(request.name);
    const shallow = isShallow(request.args, MAX_DEPTH);
    // A copy, as JSON has it: the caller keeps no hold on what is judged, shown and sent.
    const copy = shallow ? (parseJson(stringifyJson(request.args ?? null)) as JsonObject) : null;
    const args = entry && copy ? coerceArguments(entry.definition, copy) : copy;
    const id = this.#ids.idFor(request.id);
    const meeting = (fate: Pending["fate"], call?: Call): Pending => ({
      request,
      entry,
      args,
      id,
      turn: this.#turn,
      notes: index === 0 ? notes : undefined,
      call,
      fate,
    });
    if (index >= room) return meeting(notRun("the run reached its step limit"));
    if (!entry) return meeting(unknownTool(request.name, this.catalog));
    if (entry.withheld && !entry.denial) return meeting(withheld(entry));
    const problem = shallow ? validateArguments(entry.definition, args) : "The arguments are nested too deeply.";
    if (problem && !entry.denial) return meeting(invalid("its arguments are not valid", `Not run. ${problem}`));
    const { server, tool, effect } = entry;
    const placeholder = effect !== "read" && !entry.denial && placeholderIn(args, this.catalog.redactor);
    if (placeholder) return meeting(invalid("it would write a placeholder", `Not run. ${placeholder}`));
    if (effect !== "read") this.#ownFiles ??= new OwnFiles(this.catalog.setup, this.trace.file);
    const call = { server, tool, effect, args: args ?? {}, ownFile: this.#ownFiles?.aimedAt(entry, args ?? {}) };
    return meeting(this.#gate.judge(call), call);
  }

  async #settle(calls: readonly Pending[], { signal, ask = this.options.ask }: TurnOptions): Promise<void> {
    const decisions = await this.#gate.requestApproval(
      calls.map(({ fate }) => fate as PendingApproval),
      async (doubts) => {
        if (ask === "never") return doubts.map(() => ({ choice: "none", why: NOBODY_TO_ASK }));
        const questions = await this.#asking.questions(doubts);
        for (const [index, call] of calls.entries()) call.question = questions[index];
        const asker: Approver = ask === "later" ? async () => questions.map(() => ({ choice: "later" })) : ask;
        const answers = await askFresh(questions, { ask: asker, previewer: this.options.previewer, signal });
        return answers.map((answer, index) =>
          answer.choice === "later" ? this.#hold(calls[index] as Pending, questions[index] as Question) : answer,
        );
      },
    );
    for (const [index, call] of calls.entries()) call.fate = decisions[index] as Decision;
  }

  #hold({ id, entry }: Pending, question: Question): Answer {
    const { configFile: config, notes, deny, home } = this.catalog.setup;
    const { run, file: trace } = this.trace;
    const bound = {
      config,
      notes,
      deny: deny.map(({ text }) => text),
      fingerprint: fingerprint(entry as CatalogTool),
    };
    try {
      hold({ run, id, order: this.#ids.next(), trace, ...bound, question }, home);
      this.#held.add(callDigest(question));
      return { choice: "later" };
    } catch (error) {
      return { choice: "none", why: `it could not be held (${errorMessage(error)})` };
    }
  }

  async #execute(
    pending: Pending,
    shown: ShownNotes,
    signal: AbortSignal,
  ): Promise<{ draft: Unnumbered<CallLine>; raw?: CallToolResult }> {
    const { request, entry, id, call, fate } = pending;
    if ("result" in fate) return { draft: draftOf(pending, fate.gate, fate) };
    if (!entry || !call || "call" in fate) throw new Error("A call was left without a verdict.");
    if (!("permit" in fate)) {
      const refusal = stopped(call, fate);
      return { draft: draftOf(pending, refusal.gate, refusal) };
    }

    const gate = { verdict: fate.verdict, reason: fate.reason, effect: entry.effect, rule: fate.rule };
    const unsent = (reason: string): { draft: Unnumbered<CallLine> } => ({
      draft: draftOf(pending, gate, notRun(reason)),
    });
    const refreshing = this.catalog.refresh(signal, [entry.connection]);
    if (refreshing) await refreshing;
    if (entry.effect !== "read" && !(await shown.admit(call, pending.question?.preview))) {
      const lapsed = notRun("an earlier call changed the note that the user was shown");
      return { draft: draftOf(pending, lapsed.gate, lapsed) };
    }
    if (signal.aborted) return unsent("the run was interrupted first");
    if (!this.catalog.isCurrent(entry)) return unsent("the tool changed after the call was judged");
    if (this.#held.size > 0 && this.#held.delete(callDigest(call)))
      dropHeld(this.trace.run, call, this.catalog.setup.home);
    if (entry.effect !== "read" && !this.trace.begin(draftOf(pending, gate, IF_LOST)))
      return unsent("the trace cannot be written");

    const { onProgress, onResponse } = request;
    const sent = await send(entry, fate.permit, {
      catalog: this.catalog,
      run: this.trace.run,
      id,
      signal,
      onProgress,
      onResponse,
    });
    return { draft: draftOf(pending, gate, sent), raw: sent.raw };
  }
}

const IF_LOST = {
  result: { error: `${OUTCOME_UNKNOWN} Holdfast ended during the call.` },
  outcome: "unknown",
} as const;

/** Every key is written out: lines of one shape, made with no spread, keep a step cheap. */
function draftOf(
  { request, entry, args, id, turn, notes }: Pending,
  gate: CallLine["gate"],
  { result, text, outcome, ms }: Pick<CallLine, "result" | "text" | "outcome" | "ms">,
): Unnumbered<CallLine> {
  const [server, tool] = entry ? [entry.server, entry.tool] : ["", request.name];
  const name = entry && entry.name !== tool ? entry.name : undefined;
  const { said, state, usage, modelMs } = notes ?? {};
  return { server, tool, args, result, gate, text, outcome, ms, id, turn, name, said, state, usage, modelMs };
}

function isShallow(value: unknown, depth: number): boolean {
  return (
    typeof value !== "object" ||
    value === null ||
    (depth > 0 && Object.values(value).every((item) => isShallow(item, depth - 1)))
  );
}
