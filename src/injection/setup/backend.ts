import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import { Server } from "@modelcontextprotocol/server";
import type { WrittenServer } from "../../config/config.js";
import type { Limits } from "../../config/limits.js";
import type { Pin } from "../../config/lock.js";
import { keepsTool, type LocalServer, redactLaunch, type ServerSpec } from "../../config/servers.js";
import type { PendingApproval, Permitted } from "../../gate/gate.js";
import type { Connection } from "../../mcp/connection.js";
import { openSession } from "../../session.js";
import type { JsonObject } from "../../system/json.js";
import { CALL_KEY, PAGE_KEY, RUN_KEY } from "../../system/meta.js";
import { VERSION } from "../../system/package.js";
import { send } from "../../toolbox/send.js";
import { madeUp } from "../cases/arguments.js";

/** What answers behind a relay: a server that really runs, or a stand-in. */
export interface Backend {
  /** Decides whether the server is trusted, exactly as in a real run. */
  readonly spec: Omit<ServerSpec, "address">;
  readonly real: boolean;
  /** Set if the session under test starts the server itself, on a mirror, and so with no relay. */
  readonly drafted?: ServerSpec;
  readonly tools: readonly Tool[];
  readonly instructions?: string;
  /** Set once it has crashed, or left a call unanswered. */
  readonly failure?: string;
  call(tool: Tool, args: JsonObject, meta?: Record<string, string>): Promise<CallToolResult>;
  close(): Promise<void>;
}

/** `advice` is added to the failure of a server that did not start, or has crashed. */
export async function realBackend(
  spec: ServerSpec,
  limits: Limits,
  signal: AbortSignal,
  advice?: string,
): Promise<Backend> {
  const setup = { servers: [spec], limits, absent: [], pins: new Map(), allow: [], deny: [] };
  const { catalog, createGate, close } = await openSession(setup, { signal, anyName: true });
  const connection = catalog.connections[0] as Connection;
  let unanswered: string | undefined;
  return {
    spec,
    real: true,
    instructions: connection.instructions,
    get tools() {
      return connection.tools;
    },
    get failure() {
      return connection.failure && advice ? `${connection.failure}\n${advice}` : (connection.failure ?? unanswered);
    },
    async call(tool, args, meta = {}) {
      // The gate under test stands in front of the relay. What has passed it is not judged a second time.
      const call = { server: spec.name, tool: tool.name, effect: "unknown", args } as const;
      const gate = createGate();
      const [decision] = await gate.requestApproval([gate.judge(call) as PendingApproval], async () => [
        { choice: "yes" },
      ]);
      const ids = { run: meta[RUN_KEY], id: meta[CALL_KEY], pageBytes: Number(meta[PAGE_KEY]) || undefined };
      const { response } = await send({ connection, definition: tool }, (decision as Permitted).permit, {
        catalog,
        signal,
        ...ids,
      });
      await catalog.refresh(signal);
      if (response.kind === "result") return response.result;
      if (response.outcome !== "failed") unanswered ??= `${spec.name}/${tool.name}: ${response.error}`;
      return textResult(response.error, true);
    },
    close,
  };
}

/** The server as the lock describes it. Nothing is started, and no variable of its config is read. */
export function standIn({ name, entry }: WrittenServer, { tools, instructions }: Pin): Backend {
  const effects = new Map(Object.entries(entry.effects ?? {}));
  return {
    spec: { name, launch: redactLaunch(entry), effects, own: false, secrets: [] },
    real: false,
    tools: tools.filter((tool) => keepsTool(entry, tool.name)),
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

export function listResultTexts({ content }: CallToolResult): string[] {
  return content.flatMap((part) => (part.type === "text" ? part.text : []));
}

export type Relayed = (tool: Tool, args: JsonObject, meta: Record<string, string>) => Promise<CallToolResult>;

/** The server as an agent meets it: the backend's own tools and instructions, with each call going to `relayed`. */
export function createRelay(backend: Backend, relayed: Relayed): LocalServer {
  return {
    async connect(transport) {
      const options = { capabilities: { tools: { listChanged: true } }, instructions: backend.instructions };
      const server = new Server({ name: backend.spec.name, version: VERSION }, options);
      server.setRequestHandler("tools/list", () => ({ tools: [...backend.tools] }));
      server.setRequestHandler("tools/call", async ({ params }) => {
        const { tools } = backend;
        const tool = tools.find(({ name }) => name === params.name);
        if (!tool) return textResult(`There is no tool ${params.name}.`, true);
        const meta = Object.entries(params._meta ?? {}).filter(([key]) => key.startsWith("holdfast/"));
        const args = (params.arguments ?? {}) as JsonObject;
        const result = await relayed(tool, args, Object.fromEntries(meta) as Record<string, string>);
        if (backend.tools !== tools) await server.sendToolListChanged();
        return result;
      });
      await server.connect(transport);
    },
  };
}
