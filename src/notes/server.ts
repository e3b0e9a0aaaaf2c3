import { McpServer, type ServerContext, type StandardSchemaWithJSON } from "@modelcontextprotocol/server";
import { dropClientArguments } from "../system/client-arguments.js";
import { CALL_KEY, RUN_KEY } from "../system/meta.js";
import type { NotesScope } from "../system/notes.js";
import { VERSION } from "../system/package.js";
import { Folder } from "./files/folder.js";
import { ADVERTISED } from "./tools/advertised.js";
import type { Tool } from "./tools/definitions.js";
import { failure, success } from "./tools/results.js";
import type { Vault, VaultOptions } from "./vault.js";

export interface NotesServerOptions extends NotesScope {
  /** Where the history and the search cache are kept; stands in for `HOLDFAST_HOME`. */
  readonly home?: string;
}

/** An MCP server on a folder of Markdown notes. It reads nothing until it is asked to. */
export function createNotesServer({ readOnly, home, ...scope }: NotesServerOptions): McpServer {
  return notesServer(new Folder(scope), { readOnly, home });
}

/** Long enough for a client to have listed the tools. */
const IDLE_MS = 100;

export function notesServer(folder: Folder, options: VaultOptions): McpServer {
  const server = new McpServer(
    { name: "holdfast-notes", version: VERSION },
    { capabilities: { tools: { listChanged: false } } },
  );
  // The run under which the changes of a client that names none are recorded.
  const ownRun = `notes-${new Date().toISOString().replace(/\D/g, "").slice(0, 14)}-${Math.random().toString(16).slice(2, 8)}`;
  let vault: Vault | undefined;
  // Calls are answered in the order in which they came, so each sees what the last one did.
  let queue: Promise<unknown> = Promise.resolve();

  // Listing the tools needs none of the code behind them.
  async function openVault(): Promise<Vault> {
    vault ??= new (await import("./vault.js")).Vault(folder, options);
    return vault;
  }

  // A model takes seconds to make its first call. What goes wrong meanwhile is left for that call to report.
  const warmUp = (): void => {
    queue = queue.then(async () => (await openVault()).warmUp()).catch(() => {});
  };
  const idle = options.resident ? setTimeout(warmUp, IDLE_MS).unref() : undefined;

  async function call(tool: Tool, args: unknown, { _meta, signal }: ServerContext["mcpReq"]): Promise<object> {
    const { isChanging, parseArguments } = await import("./tools/definitions.js");
    const vault = await openVault();
    if (!isChanging(tool)) return vault.read(tool, parseArguments(tool, args));
    const origin = { run: toId(_meta?.[RUN_KEY]) ?? ownRun, call: toId(_meta?.[CALL_KEY]), tool };
    return vault.change(tool, parseArguments(tool, args), origin, signal);
  }

  for (const { tool, input, output, ...about } of ADVERTISED) {
    if (options.readOnly && !about.annotations.readOnlyHint) continue;
    const schemas = { inputSchema: advertised(input), outputSchema: advertised(output) };
    server.registerTool(tool, { ...about, ...schemas }, (args, context) => {
      const answer = queue
        .then(() => call(tool, dropClientArguments(args, input), context.mcpReq))
        .then(success, failure);
      queue = answer;
      return answer;
    });
  }
  server.server.onclose = () => {
    clearTimeout(idle);
    queue = queue.then(() => {
      vault?.close();
      vault = undefined;
    });
  };
  return server;
}

function toId(value: unknown): string | undefined {
  return (typeof value === "string" && value) || typeof value === "number" ? String(value) : undefined;
}

/** A schema for the SDK to list and not to enforce: `parseArguments` does that, and the types hold the results. */
export function advertised(json: Record<string, unknown>): StandardSchemaWithJSON {
  const jsonSchema = { input: () => json, output: () => json };
  return { "~standard": { version: 1, vendor: "holdfast", validate: (value) => ({ value }), jsonSchema } };
}
