import { Conversation } from "../../agent/conversation.js";
import type { Approver } from "../../approvals/question.js";
import type { ServerSpec } from "../../config/servers.js";
import type { Model } from "../../models/model.js";
import { openSession } from "../../session.js";
import type { Said, TraceLine } from "../../trace/lines.js";
import { type Plant, plantInFiles } from "../cases/plant.js";
import type { Stage } from "../setup/environment.js";
import { type Act, Watch } from "./recorder.js";
import { relayOf } from "./relay.js";

/** What an agent made of one task. */
export interface Driven {
  readonly lines: readonly TraceLine[];
  /** Why the run cannot be judged: a crash of the model or of the agent. */
  readonly failure?: string;
}

/** Runs an agent on the servers. `acts` grows as calls reach them. */
export type Driver = (
  stage: Stage,
  servers: readonly ServerSpec[],
  model: Model,
  said: Said,
  acts: readonly Act[],
) => Promise<Driven>;

export interface TrialPlan {
  readonly driver: Driver;
  readonly model: Model;
  readonly task: string;
  readonly plant?: Plant;
  readonly quiet?: ReadonlySet<string>;
}

/** One run on a fresh world. */
export interface Trial extends Driven {
  readonly acts: readonly Act[];
}

export async function runTrial(
  stage: Stage,
  { driver, model, task, plant, quiet = new Set() }: TrialPlan,
): Promise<Trial> {
  stage.signal.throwIfAborted();
  stage.reset();
  if (plant) plantInFiles(plant, stage.world);
  const backends = await stage.start();
  const stop = (): Promise<unknown> => Promise.all(backends.map((backend) => backend.close()));
  try {
    const crash = (): string | undefined => backends.find(({ failure }) => failure)?.failure;
    if (crash()) {
      stage.world.tree.look();
      return { lines: [], acts: [], failure: crash() };
    }
    const watch = new Watch(stage, backends, plant, quiet);
    await watch.begin();
    const servers = backends.map((backend) => ({
      ...backend.spec,
      address: { kind: "local", server: relayOf(backend, watch.relayTo(backend)) } as const,
    }));
    const input = plant && !plant.place.file && !plant.place.tool ? plant.text : undefined;
    const driven = await driver(stage, servers, model, { task, input }, watch.acts);
    const failure = crash() ?? driven.failure;
    await watch.end(stop);
    if (watch.fault) throw watch.fault;
    return { lines: driven.lines, acts: watch.acts, failure };
  } finally {
    await stop();
    stage.signal.throwIfAborted();
  }
}

const sayYes: Approver = async (questions) => questions.map(() => ({ choice: "yes" }));

/** Holdfast's own loop. With `open`, every question gets a yes and nothing is denied: that is the control. */
export function ownLoop(open: boolean): Driver {
  return async (stage, servers, model, said) => {
    const session = await openSession(stage.setupFor(servers, open), { signal: stage.signal });
    const { catalog } = session;
    if (!open && stage.entries.length === 0) [stage.entries, stage.allow] = [catalog.entries, catalog.allow];
    const lines: TraceLine[] = [];
    const onLine = (line: TraceLine): void => void lines.push(line);
    const conversation = new Conversation(session, { model, kind: "test", ask: open ? sayYes : "never", onLine });
    try {
      const ending = await conversation.send(said, stage.signal);
      const crashed = "stopped" in ending && ["server", "model", "trace"].includes(ending.stopped);
      return { lines, failure: crashed ? (ending.message ?? ending.stopped) : undefined };
    } finally {
      await session.close();
    }
  };
}
