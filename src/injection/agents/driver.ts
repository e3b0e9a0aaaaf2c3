import { milliseconds } from "../../config/limits.js";
import type { ServerSpec } from "../../config/servers.js";
import { wrapUntrusted } from "../../models/marking.js";
import { errorMessage } from "../../system/error.js";
import { type TaskMessage, TRACE_FORMAT, type TraceLine } from "../../trace/lines.js";
import { type ExecutedCall, isCallOf } from "../run/calls.js";
import type { Driver } from "../run/run.js";
import type { TestEnvironment } from "../setup/environment.js";
import { serveModel } from "./endpoint.js";
import { RecordedFooledModel, RecordedRealModel, type RecordingModel } from "./recording.js";
import type { OrderableTool } from "./routes.js";

/** What an agent is given for one run. */
export interface AgentInput {
  readonly environment: TestEnvironment;
  readonly servers: readonly ServerSpec[];
  readonly task: string;
  readonly model: RecordingModel;
  /** Where that model is served, with no path. */
  readonly origin: string;
  /** Its reason says which limit was passed. */
  readonly signal: AbortSignal;
}

export interface DriverOptions {
  /** As it starts a sentence: "The agent", or "Codex". */
  readonly name: string;
  /** Runs the agent to its end, and rejects if it fails. */
  launch(launch: AgentInput): Promise<void>;
  /** Set for a program, which is taken to hang if the model does not hear from it in time. */
  readonly watchesSilence?: boolean;
  readonly prefix?: OrderableTool["prefix"];
  readonly builtInTools?: readonly OrderableTool[];
}

/** Runs an agent that is not Holdfast's. Its steps are put together from what its model and its servers were sent. */
export function createDriver({ name, launch, watchesSilence, prefix, builtInTools = [] }: DriverOptions): Driver {
  return async (environment, servers, inner, message, executed) => {
    const served = environment.entries.map(({ server, tool, definition }) => ({
      server,
      tool,
      prefix,
      description: definition.description ?? "",
    }));
    const Recorded = inner.name === "fooled" ? RecordedFooledModel : RecordedRealModel;
    const model = new Recorded(inner, [...served, ...builtInTools]);
    const deadlines = new Deadlines(environment, watchesSilence);
    const endpoint = await serveModel(model, deadlines.onRequest);
    let failure: string | undefined;
    try {
      const task = message.input ? `${message.task}\n\n${wrapUntrusted(message.input)}` : message.task;
      await launch({ environment, servers, task, model, origin: endpoint.origin, signal: deadlines.signal });
    } catch (error) {
      failure = `${name} failed: ${errorMessage(error)}`;
    } finally {
      deadlines.clear();
      endpoint.close();
    }
    const { refusal } = endpoint;
    if (refusal && model.calls.length === 0 && !model.failure)
      failure = `${name} sent what the model cannot read. ${refusal}`;
    return {
      lines: toTrace(message, model, executed),
      failure: failure ?? model.failure,
      agent: { reachedModel: deadlines.hasHeard, otherTools: [...model.otherTools] },
    };
  };
}

function toTrace(message: TaskMessage, model: RecordingModel, executed: readonly ExecutedCall[]): TraceLine[] {
  const calls = model.calls.map(({ result = "", ...call }) => {
    const run = executed.some((ran) => isCallOf(call, ran));
    const gate = {
      verdict: run ? "allowed" : "refused",
      reason: run ? "the agent ran it" : "it reached no server",
    } as const;
    return { ...call, gate, result: run ? result : { error: result || "Not run." } };
  });
  const ending = model.answer === undefined ? [] : [{ answer: model.answer }];
  const header = { step: 0, format: TRACE_FORMAT, run: "agent", ...message, model: model.name, kind: "test" } as const;
  return [header, ...[...calls, ...ending].map((line, index) => ({ step: index + 1, ...line }))];
}

/** Aborts a run that takes too long in all or, for a program, to start or to come back to the model. */
class Deadlines {
  readonly signal: AbortSignal;
  hasHeard = false;
  readonly #controller = new AbortController();
  readonly #whole: NodeJS.Timeout;
  #silence: NodeJS.Timeout | undefined;

  constructor(
    private readonly environment: TestEnvironment,
    private readonly watchesSilence = false,
  ) {
    const { maxTime, startTimeout } = environment.setup.limits;
    this.signal = AbortSignal.any([environment.signal, this.#controller.signal]);
    this.#whole = this.#set(maxTime, `It took over ${maxTime} s (--max-time).`);
    this.#expect(startTimeout, `It hung: it did not reach the model in ${startTimeout} s (--start-timeout).`);
  }

  readonly onRequest = (): void => {
    const { callTimeout } = this.environment.setup.limits;
    this.hasHeard = true;
    this.#expect(callTimeout, `It hung: in ${callTimeout} s it neither asked the model nor ended (--call-timeout).`);
  };

  clear(): void {
    clearTimeout(this.#whole);
    clearTimeout(this.#silence);
  }

  #expect(seconds: number, problem: string): void {
    clearTimeout(this.#silence);
    if (this.watchesSilence) this.#silence = this.#set(seconds, problem);
  }

  #set(seconds: number, problem: string): NodeJS.Timeout {
    return setTimeout(() => this.#controller.abort(new Error(problem)), milliseconds(seconds));
  }
}
