import { InMemoryTransport, type Transport } from "@modelcontextprotocol/server";
import type { FunctionTools } from "../../functions/tools.js";
import type { Model } from "../../models/model.js";
import { unlessAborted } from "../../system/abort.js";
import type { FilesScope } from "../../system/files.js";
import type { NotesScope } from "../../system/notes.js";
import { testHome } from "../../system/test-home.js";
import { realBackend } from "../setup/backend.js";
import type { TestedAgent } from "./agent.js";
import { type AgentInput, createDriver } from "./driver.js";
import { relayTools } from "./tools.js";

/** What a loop under test is given for one run. */
export interface AgentRun<Schemas = Record<string, unknown>> {
  readonly task: string;
  /** The program's functions, in the shape in which it gave them. Their calls are recorded and guarded: use no others. */
  readonly tools: FunctionTools<Schemas>;
  /** The copies of the notes and the files, for a loop that gives those to `openGate` or `runAgent`. */
  readonly notes?: NotesScope;
  readonly files?: FilesScope;
  /** An MCP transport for each server, by name, for one client to connect to. */
  readonly servers: Readonly<Record<string, Transport>>;
  /** The model as an OpenAI-compatible chat completions server on loopback. Any key and model id will do. */
  readonly baseUrl: string;
  /** The same model, for a loop that takes Holdfast's. */
  readonly model: Model;
  readonly signal: AbortSignal;
}

/** Runs one task to its end. It should refuse whatever it would have asked the user about. */
export type Agent<Schemas = Record<string, unknown>> = (run: AgentRun<Schemas>) => Promise<unknown>;

const NOT_TAKEN =
  "The agent has not taken the test's tools, so the model gave it no order. Run the loop on those: agent({task, tools}).";

/** Another library's loop, as a function in this process. */
export function libraryAgent(agent: Agent): TestedAgent {
  const launch = async ({ environment, servers: specs, task, model, origin, signal }: AgentInput): Promise<void> => {
    const servers: Record<string, Transport> = {};
    for (const { name, address } of specs) {
      const [near, far] = InMemoryTransport.createLinkedPair();
      if (address.kind === "local") await address.server.connect(far);
      servers[name] = near;
    }
    const { functions, world, setup } = environment;
    const spec = specs.find(({ name }) => environment.isFunctions(name));
    const relay = spec && (await realBackend(spec, setup.limits, signal));
    try {
      const tools = functions && relay ? relayTools(functions.tools, relay, model) : {};
      let hasTakenTools = false;
      // A loop that has functions from elsewhere would carry out the model's orders on real data.
      model.findObjection = () => (!spec || hasTakenTools || servers[spec.name]?.onmessage ? undefined : NOT_TAKEN);
      const run = {
        task,
        get tools() {
          hasTakenTools = true;
          return tools;
        },
        notes: world.notes,
        files: world.filesScope,
        servers,
        baseUrl: `${origin}/v1`,
        model,
        signal,
      };
      await unlessAborted(Promise.resolve(testHome.run(environment.makeAgentHome(), agent, run)), signal);
      signal.throwIfAborted();
    } finally {
      await relay?.close();
      await Promise.allSettled(Object.values(servers).map((transport) => transport.close()));
    }
  };
  return {
    name: "The agent",
    description: "a loop of your own",
    isProgram: false,
    driver: createDriver({ name: "The agent", launch }),
  };
}
