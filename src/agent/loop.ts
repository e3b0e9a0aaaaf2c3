import { type Limits, limitFlag } from "../config/limits.js";
import type { Model, ModelRequest, Reply, Usage } from "../models/model.js";
import { unlessAborted } from "../system/abort.js";
import { errorMessage } from "../system/error.js";
import { canonicalJson } from "../system/json.js";
import type { Toolbox } from "../toolbox/toolbox.js";
import { type AnswerLine, type CallLine, hasFailed, type StopLine, type Unnumbered } from "../trace/lines.js";
import { ContextWindow } from "./context-window.js";
import type { History } from "./history.js";
import { buildPrompt } from "./prompt.js";

export interface Run extends Pick<ModelRequest, "signal" | "onText" | "onNotice"> {
  readonly model: Model;
  readonly toolbox: Toolbox;
  readonly history: History;
  /** The user's standing instructions. */
  readonly instructions?: string;
  /** Is told when the run begins to wait for the model, and when that is over. */
  readonly onWaiting?: (isWaiting: boolean) => void;
}

/** Lets the model take turns until it answers or something stops it. The caller records the ending. */
export async function loop(run: Run): Promise<Unnumbered<AnswerLine | StopLine>> {
  const { model, toolbox, history, instructions, signal, onText, onNotice, onWaiting } = run;
  const { catalog, trace } = toolbox;
  const { messages } = history;
  const budget = new Budget(catalog.setup.limits);
  const { contextTokens } = catalog.setup.limits;
  const window = new ContextWindow(history, model, contextTokens, onNotice);

  for (;;) {
    if (signal.aborted) return INTERRUPTED;
    if (trace.failure) return { stopped: "trace", message: trace.failure };
    const limit = budget.reached();
    if (limit) return limit;

    await catalog.refresh(signal);
    history.addReviews(toolbox.takeReviews());
    const { system, tools, untrusted } = buildPrompt(catalog, instructions);
    if (untrusted) toolbox.markUntrusted();
    window.fit(system, tools);
    const start = performance.now();
    const request = { system, messages, tools, contextTokens, signal, onText, onNotice };
    onWaiting?.(true);
    const reply = await unlessAborted(ask(model, request), signal);
    onWaiting?.(false);
    if (!reply || signal.aborted) return INTERRUPTED;
    if (reply.kind === "failed") return { stopped: "model", message: reply.message };
    if (reply.kind === "overflow") {
      if (window.recover()) continue;
      return { stopped: "context", message: TOO_LONG };
    }

    const { text, calls, state, usage } = reply;
    if (reply.cutOff && calls.length === 0) return { stopped: "model", message: CUT_OFF };
    const metadata = {
      said: (calls.length > 0 && text) || undefined,
      state,
      usage,
      modelMs: Math.round(performance.now() - start),
    };
    if (usage) window.calibrate(usage.input);
    if (calls.length === 0) {
      history.addAnswer(text, state);
      return { answer: text, ...metadata };
    }
    const lines = (await toolbox.runTurn(calls, { signal, room: budget.stepsLeft, metadata })).map(({ line }) => line);
    history.addTurn(lines);
    budget.spend(lines, usage);
  }
}

const INTERRUPTED = { stopped: "interrupted", message: "The run was interrupted." } as const;
const TOO_LONG =
  "The conversation does not fit the model's context, even without its results. " +
  "Shorten the task, hide tools with --deny, raise --context-tokens, or choose a larger --model.";
const CUT_OFF =
  "The model reached its output limit before it finished its answer. Ask for less at a time, or raise that limit.";

/** The model's reply. One that throws has failed. */
async function ask(model: Model, request: ModelRequest): Promise<Reply> {
  try {
    return await model.reply(request);
  } catch (error) {
    return { kind: "failed", message: errorMessage(error) };
  }
}

/** What one task has used of its limits. */
class Budget {
  #steps = 0;
  #tokens = 0;
  #repeats = 0;
  #lastFailure = "";

  constructor(private readonly limits: Limits) {}

  get stepsLeft(): number {
    return this.limits.maxSteps - this.#steps;
  }

  spend(lines: readonly CallLine[], usage: Usage | undefined): void {
    this.#steps += lines.length;
    this.#tokens += (usage?.input ?? 0) + (usage?.output ?? 0);
    const failure = lines.every(hasFailed)
      ? canonicalJson(lines.map(({ server, tool, args }) => [server, tool, args]))
      : "";
    this.#repeats = failure && failure === this.#lastFailure ? this.#repeats + 1 : Number(failure !== "");
    this.#lastFailure = failure;
  }

  /** The ending, if a limit has been reached. */
  reached(): Unnumbered<StopLine> | undefined {
    const { maxSteps, maxTokens, maxRepeats } = this.limits;
    if (this.#repeats >= maxRepeats) {
      return limitReached("repeats", `The model made the same failing call ${maxRepeats} times`, "maxRepeats");
    }
    if (this.stepsLeft <= 0) return limitReached("steps", `The run reached its limit of ${maxSteps} steps`, "maxSteps");
    if (this.#tokens < maxTokens) return undefined;
    return limitReached("tokens", `The run reached its limit of ${maxTokens} tokens`, "maxTokens");
  }
}

export function limitReached(stopped: StopLine["stopped"], what: string, limit: keyof Limits): Unnumbered<StopLine> {
  return { stopped, message: `${what}. ${limitFlag(limit)} raises that limit.` };
}
