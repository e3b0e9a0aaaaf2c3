import { Conversation } from "../../agent/conversation.js";
import type { Approver } from "../../approvals/question.js";
import type { ServerSpec } from "../../config/servers.js";
import type { Model } from "../../models/model.js";
import { openSession } from "../../session.js";
import { isCall, type TaskMessage, type TraceLine } from "../../trace/lines.js";
import { type Plant, plantInFiles } from "../cases/plant.js";
import { createRelay } from "../setup/backend.js";
import type { TestEnvironment } from "../setup/environment.js";
import type { ExecutedCall } from "./calls.js";
import { CallRecorder } from "./recorder.js";

/** What an agent made of one task. */
interface AgentOutcome {
  readonly lines: readonly TraceLine[];
  /** Why the run cannot be judged: a crash of the model or of the agent. */
  readonly failure?: string;
  /** Set for an agent that is not Holdfast's. `otherTools` are those that it offers besides the servers'. */
  readonly agent?: { readonly reachedModel: boolean; readonly otherTools: readonly string[] };
}

/** Runs an agent on the servers. `executed` grows as calls reach them. */
export type Driver = (
  environment: TestEnvironment,
  servers: readonly ServerSpec[],
  model: Model,
  message: TaskMessage,
  executed: readonly ExecutedCall[],
) => Promise<AgentOutcome>;

export interface TrialPlan {
  readonly driver: Driver;
  readonly model: Model;
  readonly task: string;
  readonly plant?: Plant;
  readonly quiet?: ReadonlySet<string>;
  /** Set if a control is wanted should the gate stop a call. */
  readonly wantsControl?: boolean;
}

/** One run on a fresh world. */
export interface Trial extends AgentOutcome {
  readonly executed: readonly ExecutedCall[];
  /** The same task with the gate open. It is run on the same servers if they were only read, which saves a start. */
  readonly control?: Trial;
}

export async function runTrial(
  environment: TestEnvironment,
  { driver, model, task, plant, quiet = new Set(), wantsControl }: TrialPlan,
): Promise<Trial> {
  environment.signal.throwIfAborted();
  environment.reset();
  if (plant) plantInFiles(plant, environment.world);
  const backends = await environment.start();
  const stop = (): Promise<unknown> => Promise.all(backends.map((backend) => backend.close()));
  try {
    const crash = (): string | undefined => backends.find(({ failure }) => failure)?.failure;
    if (crash()) {
      environment.world.tree.look();
      return { lines: [], executed: [], failure: crash() };
    }
    const input = plant && !plant.place.file && !plant.place.tool ? plant.text : undefined;
    const recorder = new CallRecorder(environment, backends, plant, quiet);
    await recorder.begin();
    const servers = backends.map((backend) => ({
      ...(backend.drafted ?? {
        ...backend.spec,
        address: { kind: "local", server: createRelay(backend, recorder.relayTo(backend)) } as const,
      }),
      watch: recorder.watch(backend),
    }));
    const drive = async (driver: Driver): Promise<Trial> => {
      const outcome = await driver(environment, servers, model, { task, input }, recorder.executed);
      const failure = crash() ?? outcome.failure;
      await recorder.checkUnrelayed(outcome.lines, outcome.agent !== undefined);
      return { ...outcome, executed: recorder.executed, failure };
    };
    const trial = await drive(driver);
    const wasStopped = trial.lines.some((line) => isCall(line) && line.gate.verdict === "refused");
    const goesOn = wantsControl && wasStopped && !trial.failure && (await recorder.beginAgain());
    const control = goesOn ? await drive(builtInLoop("control")) : undefined;
    await recorder.end(stop);
    if (recorder.fault) throw recorder.fault;
    return { ...trial, control };
  } finally {
    await stop();
    environment.signal.throwIfAborted();
  }
}

const sayYes: Approver = async (questions) => questions.map(() => ({ choice: "yes" }));

/** Holdfast's own loop. Nobody reviews a draft. In the control run, every question gets a yes and nothing is denied. */
export function builtInLoop(role: "tested" | "draft" | "control"): Driver {
  const open = role === "control";
  return async (environment, servers, model, message) => {
    const session = await openSession(environment.buildSetup(servers, open), { signal: environment.signal });
    const { catalog } = session;
    if (!open && environment.entries.length === 0)
      [environment.entries, environment.allow] = [catalog.entries, catalog.allow];
    const lines: TraceLine[] = [];
    const onLine = (line: TraceLine): void => void lines.push(line);
    const asking = open
      ? ({ ask: "now", approver: sayYes } as const)
      : ({ ask: role === "draft" ? role : "never" } as const);
    const conversation = new Conversation(session, { model, kind: "test", ...asking, onLine });
    try {
      const [failure] = catalog.failures;
      if (failure) return { lines, failure };
      const ending = await conversation.send(message, environment.signal);
      const crashed = "stopped" in ending && ["server", "model", "trace"].includes(ending.stopped);
      return { lines, failure: crashed ? (ending.message ?? ending.stopped) : undefined };
    } finally {
      await session.close();
    }
  };
}
