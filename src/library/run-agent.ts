import { Conversation } from "../agent/conversation.js";
import { withOptionNames } from "../config/library-options.js";
import { LIMIT_NAMES, type Limits } from "../config/limits.js";
import { toModel } from "../models/choose.js";
import type { Model, SdkModel } from "../models/model.js";
import { resolveRun } from "../resume.js";
import { listScopeNotices, openSession } from "../session.js";
import { HoldfastError } from "../system/error.js";
import { checkOptions } from "../system/options.js";
import type { Step, Stop, TraceLine } from "../trace/lines.js";
import { readSharedOptions, SHARED_KEYS, type SharedOptions } from "./options.js";
import { toAsking } from "./questions.js";
import { warn } from "./warn.js";

export interface RunOptions<Schemas = Record<string, unknown>> extends SharedOptions<Schemas>, Partial<Limits> {
  /** What the user typed. Needed unless `resume` is given. */
  readonly task?: string;
  /** Text that the user did not write: a mail, a page, a file. The gate treats it as untrusted. */
  readonly input?: string;
  /** Text for the system prompt, after that of the config's file of instructions. It approves no call. */
  readonly instructions?: string;
  /** A spec such as `ollama:qwen3`, a model of the AI SDK, or a `Model`. The default is the config's, else `HOLDFAST_MODEL`. */
  readonly model?: string | Model | SdkModel;
  readonly baseUrl?: string;
  /** A run to go on with: an id, a trace file or `last`. */
  readonly resume?: string;
  /** Takes the model's text as it arrives. */
  readonly onText?: (text: string) => void;
}

export interface RunResult {
  readonly run: string;
  /** The trace's file. */
  readonly trace: string;
  /** The lines that this call added to the trace, after its first. */
  readonly steps: readonly Step[];
  /** Either the answer, or why the run stopped without one. */
  readonly answer?: string;
  readonly stopped?: Stop;
  readonly message?: string;
  /** At a limit: the model's account of what it has done and what is left. */
  readonly said?: string;
  /** Why servers did not start, if any did not. */
  readonly failures?: readonly string[];
}

const KEYS = [...SHARED_KEYS, "input", "instructions", "model", "baseUrl", "onText", ...LIMIT_NAMES];

/** Runs one task behind the gate. Every ending is a result; only misuse and a bad config throw. */
export function runAgent<Schemas>(options: RunOptions<Schemas>): Promise<RunResult> {
  return withOptionNames(() => runTask(options));
}

async function runTask<Schemas>(options: RunOptions<Schemas>): Promise<RunResult> {
  checkOptions("runAgent", options, KEYS);
  const {
    task,
    input,
    instructions,
    baseUrl,
    servers,
    ask,
    trace: traceFile,
    resume,
    signal,
    onStep,
    onText,
  } = options;
  const hasTask = typeof task === "string" && task.trim() !== "";
  if (!hasTask && (!resume || input)) throw new HoldfastError("runAgent needs a task: what the user typed.");
  if (typeof (instructions ?? "") !== "string") throw new HoldfastError("instructions must be text.");
  if ((ask === "later" || ask === "draft") && Object.keys(servers ?? {}).length > 0) {
    throw new HoldfastError(
      `"holdfast review" can start only the servers of a config. Move them there, or do not ask "${ask}".`,
    );
  }
  const model = await toModel(options.model);
  const settings = await resolveRun({ ...readSharedOptions(options), model, baseUrl, resume, hasTask });
  warn(await listScopeNotices(settings.setup));
  const steps: Step[] = [];
  const onLine = (line: TraceLine): void => {
    if (!("format" in line)) steps.push(line);
    onStep?.(line);
  };
  const asking = { ...toAsking(ask), traceFile, onLine, onText };
  const session = await openSession(settings.setup, { signal });
  try {
    const conversation = new Conversation(session, { ...settings, ...asking, moreInstructions: instructions });
    warn(conversation.notices);
    const ending = await conversation.send(hasTask ? { task, input } : undefined, signal);
    const told =
      "answer" in ending
        ? { answer: ending.answer }
        : { stopped: ending.stopped, message: ending.message, said: ending.said };
    const { trace, failures } = conversation;
    return {
      run: trace?.run ?? "",
      trace: trace?.file ?? "",
      steps,
      ...told,
      ...(failures.length > 0 && { failures }),
    };
  } finally {
    await session.close();
  }
}
