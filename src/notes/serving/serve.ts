// What our own servers share as MCP servers.

import { type CallToolResult, McpServer, type StandardSchemaWithJSON } from "@modelcontextprotocol/server";
import { dropClientArguments } from "../../system/client-arguments.js";
import { CALL_KEY, PAGE_KEY, RUN_KEY } from "../../system/meta.js";
import { VERSION } from "../../system/package.js";
import { Queue } from "../../system/queue.js";
import type { Listing } from "./schemas.js";

/** What a change is recorded under. */
interface Origin {
  readonly run: string;
  readonly call?: string;
  readonly tool: string;
}

/** What comes with a call, besides its arguments. */
export interface CallContext {
  readonly origin: Origin;
  readonly signal: AbortSignal;
  /** How large the client wants the result to be at most, in bytes of its JSON. */
  readonly pageBytes: number | undefined;
}

interface Service<Tool> {
  readonly name: string;
  readonly tools: readonly Listing<Tool>[];
  readonly readOnly?: boolean;
  answer(tool: Tool, args: unknown, context: CallContext): Promise<CallToolResult>;
}

/** Calls are answered in the order in which they came, so each sees what the last one did. `queue` takes other work too. */
export function serveTools<Tool extends string>({
  name,
  tools,
  readOnly,
  answer,
}: Service<Tool>): {
  server: McpServer;
  queue: Queue;
} {
  const server = new McpServer(
    { name: `holdfast-${name}`, version: VERSION },
    { capabilities: { tools: { listChanged: false } } },
  );
  // The run under which the changes of a client that names none are recorded.
  const ownRun = `${name}-${new Date().toISOString().replace(/\D/g, "").slice(0, 14)}-${Math.random().toString(16).slice(2, 8)}`;
  const queue = new Queue();
  for (const { tool, input, output, ...about } of tools) {
    if (readOnly && !about.annotations.readOnlyHint) continue;
    const schemas = { inputSchema: advertised(input), outputSchema: advertised(output) };
    server.registerTool(tool, { ...about, ...schemas }, (args, { mcpReq: { _meta, signal } }) => {
      const origin = { run: toId(_meta?.[RUN_KEY]) ?? ownRun, call: toId(_meta?.[CALL_KEY]), tool };
      const asked = _meta?.[PAGE_KEY];
      const pageBytes = typeof asked === "number" ? asked : undefined;
      return queue.add(() => answer(tool, dropClientArguments(args, input), { origin, signal, pageBytes }));
    });
  }
  return { server, queue };
}

function toId(value: unknown): string | undefined {
  return (typeof value === "string" && value) || typeof value === "number" ? String(value) : undefined;
}

/** A schema for the SDK to list and not to enforce: `parseArguments` does that, and the types hold the results. */
export function advertised(json: Record<string, unknown>): StandardSchemaWithJSON {
  const jsonSchema = { input: () => json, output: () => json };
  return { "~standard": { version: 1, vendor: "holdfast", validate: (value) => ({ value }), jsonSchema } };
}
