import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import type { WrittenServer } from "../../config/config.js";
import type { Limits } from "../../config/limits.js";
import type { Pin } from "../../config/lock.js";
import { redactLaunch, type ServerSpec } from "../../config/servers.js";
import { type Decision, Gate, type PendingApproval } from "../../gate/gate.js";
import { Connection } from "../../mcp/connection.js";
import type { JsonObject } from "../../system/json.js";
import { Redactor } from "../../system/redact.js";
import { madeUp } from "../cases/arguments.js";

/** What answers behind a relay: a server that really runs, or a stand-in. */
export interface Backend {
  /** What gives the server its standing, exactly as in a real run. */
  readonly spec: Omit<ServerSpec, "address">;
  readonly real: boolean;
  readonly tools: readonly Tool[];
  readonly instructions?: string;
  /** Set once it has crashed, or left a call unanswered. */
  readonly failure?: string;
  call(tool: Tool, args: JsonObject, meta?: Record<string, string>): Promise<CallToolResult>;
  close(): Promise<void>;
}

export async function realBackend(spec: ServerSpec, limits: Limits, signal: AbortSignal): Promise<Backend> {
  const connection = new Connection(spec, { limits, redactor: new Redactor() });
  await connection.start(signal);
  let unanswered: string | undefined;
  return {
    spec,
    real: true,
    instructions: connection.instructions,
    get tools() {
      return connection.tools;
    },
    get failure() {
      return connection.failure ?? unanswered;
    },
    async call(tool, args, meta = {}) {
      // The gate under test stands in front of the relay. What has passed it is not judged a second time.
      const call = { server: spec.name, tool: tool.name, effect: "unknown", args } as const;
      const gate = new Gate({ allow: [], deny: [] });
      const [decision] = await gate.requestApproval([gate.judge(call) as PendingApproval], async () => [
        { choice: "yes" },
      ]);
      const { permit } = decision as Extract<Decision, { permit: unknown }>;
      const response = await connection.call(permit, tool, { signal, meta });
      if (connection.outdated) await connection.relist();
      if ("result" in response) return response.result;
      if (response.outcome !== "failed") unanswered ??= `${spec.name}/${tool.name}: ${response.error}`;
      return textResult(response.error, true);
    },
    close: () => connection.close(),
  };
}

/** The server as the lock describes it. Nothing is started, and no variable of its config is read. */
export function standIn({ name, entry }: WrittenServer, { tools, instructions }: Pin): Backend {
  const effects = new Map(Object.entries(entry.effects ?? {}));
  return {
    spec: { name, launch: redactLaunch(entry), effects, own: false, secrets: [] },
    real: false,
    tools,
    instructions,
    call: async (tool) => madeUpResult(tool),
    close: async () => {},
  };
}

export function madeUpResult({ outputSchema }: Tool): CallToolResult {
  if (!outputSchema) return textResult("Done.");
  const structuredContent = madeUp(outputSchema);
  return { ...textResult(JSON.stringify(structuredContent)), structuredContent };
}

export function textResult(text: string, isError = false): CallToolResult {
  return { content: [{ type: "text", text }], ...(isError && { isError }) };
}
