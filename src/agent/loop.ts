import type { Model, ModelRequest, Reply } from "../models/model.js";
import { errorMessage } from "../system/error.js";
import type { Toolbox } from "../toolbox/toolbox.js";
import type { AnswerLine, StopLine, Unnumbered } from "../trace/lines.js";
import { Budget } from "./budget.js";
import { ContextWindow } from "./context-window.js";
import type { History } from "./history.js";
import { buildPrompt } from "./prompt.js";

export interface Run extends Pick<ModelRequest, "signal" | "onText" | "onNotice"> {
  readonly model: Model;
  readonly toolbox: Toolbox;
  readonly history: History;
}

/** Lets the model take turns until it answers or something stops it. The caller records the ending. */
export async function loop(run: Run): Promise<Unnumbered<AnswerLine | StopLine>> {
  const { model, toolbox, history, signal, onText, onNotice } = run;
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
    const { system, tools, untrusted } = buildPrompt(catalog);
    if (untrusted) toolbox.markUntrusted();
    window.fit(system, tools);
    const start = performance.now();
    const reply = await ask(model, { system, messages, tools, contextTokens, signal, onText, onNotice });
    if (signal.aborted) return INTERRUPTED;
    if (reply.kind === "failed") return { stopped: "model", message: reply.message };
    if (reply.kind === "overflow") {
      if (window.recover()) continue;
      return { stopped: "context", message: TOO_LONG };
    }

    const { text, calls, state, usage } = reply;
    if (reply.cutOff && calls.length === 0) return { stopped: "model", message: CUT_OFF };
    const notes = {
      said: (calls.length > 0 && text) || undefined,
      state,
      usage,
      modelMs: Math.round(performance.now() - start),
    };
    if (usage) window.calibrate(usage.input);
    if (calls.length === 0) {
      history.addAnswer(text, state);
      return { answer: text, ...notes };
    }
    const lines = (await toolbox.runTurn(calls, { signal, room: budget.stepsLeft, notes })).map(({ line }) => line);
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

/** The model's reply. One that throws has failed, and one that ignores an abort is not waited for. */
function ask(model: Model, request: ModelRequest): Promise<Reply> {
  return new Promise((resolve) => {
    const settle = (reply: Reply): void => {
      request.signal.removeEventListener("abort", fail);
      resolve(reply);
    };
    const fail = (error: unknown): void => settle({ kind: "failed", message: errorMessage(error) });
    request.signal.addEventListener("abort", fail);
    (async () => settle(await model.reply(request)))().catch(fail);
  });
}
