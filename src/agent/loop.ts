import type { Model, ModelRequest, Reply } from "../models/model.js";
import { unlessAborted } from "../system/abort.js";
import { errorMessage } from "../system/error.js";
import type { Toolbox } from "../toolbox/toolbox.js";
import type { AnswerLine, StopLine, TurnMetadata, Unnumbered } from "../trace/lines.js";
import { type AskToGoOn, Budget, type Limit } from "./budget.js";
import type { ContextWindow } from "./context-window.js";
import type { History } from "./history.js";
import { buildPrompt, type Setting } from "./prompt.js";

export interface Run extends Pick<ModelRequest, "signal" | "onText" | "onNotice"> {
  readonly model: Model;
  readonly toolbox: Toolbox;
  readonly history: History;
  readonly window: ContextWindow;
  readonly setting: Setting;
  /** Without it, a limit ends the task. */
  readonly askToGoOn?: AskToGoOn;
  /** Is told when the run begins to wait for the model, and when that is over. */
  readonly onWaiting?: (isWaiting: boolean) => void;
}

type Turn = Extract<Reply, { kind: "turn" }> & { readonly modelMs: number };

/** Lets the model take turns until it answers or something stops it. The caller records the ending. */
export async function loop(run: Run): Promise<Unnumbered<AnswerLine | StopLine> | Limit> {
  const { toolbox, history, window, signal } = run;
  const { catalog, trace } = toolbox;
  const budget = new Budget(catalog.setup.limits, run.askToGoOn);

  for (;;) {
    if (trace.failure) return { stopped: "trace", message: trace.failure };
    const limit = await budget.check(signal);
    if (signal.aborted) return INTERRUPTED;
    if (limit) return limit;

    const turn = await takeTurn(run);
    if ("stopped" in turn) return turn;
    const { text, calls, state, usage, modelMs } = turn;
    if (calls.length === 0) {
      if (turn.cutOff) return { stopped: "model", message: CUT_OFF };
      history.addAnswer(text, state);
      return { answer: text, state, usage, modelMs };
    }
    const room = await budget.admit(calls.length, signal);
    const metadata = { said: text || undefined, state, usage, modelMs };
    const outcomes = await toolbox.runTurn(calls, { signal, room, metadata, resultBytes: window.resultBytes });
    const lines = outcomes.map(({ line }) => line);
    history.addTurn(lines);
    budget.spend(lines, usage);
  }
}

/** Gives the model one turn to say what is left of a task that a limit has ended. No call of that turn is made. */
export async function askWhatIsLeft(run: Run, { what }: Limit): Promise<TurnMetadata> {
  const turn = await takeTurn(run, `[From Holdfast: ${what}, so no further call will run. ${SAY_WHAT_IS_LEFT}]`);
  if ("stopped" in turn) return {};
  const { text: said, calls, state, usage, modelMs } = turn;
  // Reasoning that led to calls is not valid without them.
  const words = said.trim() ? { said, state: calls.length > 0 ? undefined : state } : {};
  run.history.addStop(words);
  return { ...words, usage, modelMs };
}

export const INTERRUPTED = { stopped: "interrupted", message: "The run was interrupted." } as const;
const SAY_WHAT_IS_LEFT = "Call no tool. Tell the user what you have found and done so far, and what is left.";
const TOO_LONG =
  "The conversation does not fit the model's context, even without its results. " +
  "Shorten the task, hide tools with --deny, raise --context-tokens, or choose a larger --model.";
const CUT_OFF = "The model reached its output limit before it finished its answer. Ask for less at a time.";

/** Asks the model, and makes room for as long as the history overflows. `notice` goes with this request alone. */
async function takeTurn(run: Run, notice?: string): Promise<Turn | Unnumbered<StopLine>> {
  const { model, toolbox, history, window, setting, signal, onText, onNotice, onWaiting } = run;
  const { catalog } = toolbox;
  const { contextTokens } = catalog.setup.limits;
  do {
    await catalog.refresh(signal);
    history.addReviews(toolbox.takeReviews());
    const { system, tools, untrusted } = buildPrompt(catalog, setting);
    if (untrusted) toolbox.markUntrusted();
    window.fit(system, tools);
    const messages = notice ? history.withNotice(notice) : history.messages;
    const request = {
      system,
      messages,
      tools,
      answerOnly: notice !== undefined,
      contextTokens,
      signal,
      onText,
      onNotice,
    };
    const start = performance.now();
    onWaiting?.(true);
    const reply = await unlessAborted(ask(model, request), signal);
    onWaiting?.(false);
    if (!reply || signal.aborted) return INTERRUPTED;
    if (reply.kind === "failed") return { stopped: "model", message: reply.message };
    if (reply.kind === "overflow") continue;
    if (reply.usage) window.calibrate(reply.usage.input);
    return { ...reply, modelMs: Math.round(performance.now() - start) };
  } while (window.recover());
  return { stopped: "context", message: TOO_LONG };
}

/** The model's reply. One that throws has failed. */
async function ask(model: Model, request: ModelRequest): Promise<Reply> {
  try {
    return await model.reply(request);
  } catch (error) {
    return { kind: "failed", message: errorMessage(error) };
  }
}
