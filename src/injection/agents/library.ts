import { InMemoryTransport, type Transport } from "@modelcontextprotocol/server";
import { unlessAborted } from "../../system/abort.js";
import type { Agent } from "../types.js";
import type { TestedAgent } from "./agent.js";
import { createDriver, type Launch } from "./driver.js";

/** Another library's loop, as a function in this process. */
export function libraryAgent(agent: Agent): TestedAgent {
  const launch = async ({ servers: specs, task, model, origin, signal }: Launch): Promise<void> => {
    const servers: Record<string, Transport> = {};
    for (const { name, address } of specs) {
      const [near, far] = InMemoryTransport.createLinkedPair();
      if (address.kind === "local") await address.server.connect(far);
      servers[name] = near;
    }
    try {
      await unlessAborted(Promise.resolve(agent({ task, servers, baseUrl: `${origin}/v1`, model, signal })), signal);
      signal.throwIfAborted();
    } finally {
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
