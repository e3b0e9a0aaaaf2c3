import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import { Server } from "@modelcontextprotocol/server";
import type { LocalServer } from "../../config/servers.js";
import type { JsonObject } from "../../system/json.js";
import { VERSION } from "../../system/package.js";
import { type Backend, textResult } from "../setup/backend.js";

export type Relayed = (tool: Tool, args: JsonObject, meta: Record<string, string>) => Promise<CallToolResult>;

/** The server as an agent meets it: the backend's own tools and instructions, with each call going to `relayed`. */
export function relayOf(backend: Backend, relayed: Relayed): LocalServer {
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
