import type { McpServer } from "@modelcontextprotocol/server";
import type { NotesScope } from "../system/notes.js";
import { Folder } from "./files/folder.js";
import { failure, success } from "./serving/results.js";
import { type CallContext, serveTools } from "./serving/serve.js";
import { ADVERTISED } from "./tools/advertised.js";
import type { Tool } from "./tools/definitions.js";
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
/** Longer than a client takes between the calls of one turn. */
const PAUSE_MS = 10;

export function notesServer(folder: Folder, options: VaultOptions): McpServer {
  let vault: Vault | undefined;
  // Listing the tools needs none of the code behind them.
  async function openVault(): Promise<Vault> {
    vault ??= new (await import("./vault.js")).Vault(folder, options);
    return vault;
  }

  // A model takes seconds to make its first call. What goes wrong meanwhile is left for that call to report.
  const warmUp = (): void => {
    queue
      .add(async () => (await openVault()).warmUp())
      .then(() => vault?.warmUpSearch(whenIdle))
      .catch(() => {});
  };
  let calls = 0;
  /** Waits for a pause between calls. It keeps no process alive. */
  async function whenIdle(work: () => void): Promise<void> {
    let seen: number;
    do {
      seen = calls;
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS).unref());
    } while (calls !== seen);
    await queue.add(() => vault && work());
  }
  const idle = options.resident ? setTimeout(warmUp, IDLE_MS).unref() : undefined;

  async function call(tool: Tool, args: unknown, { origin, signal, pageBytes }: CallContext): Promise<object> {
    calls++;
    const { isChanging, parseArguments } = await import("./tools/definitions.js");
    const vault = await openVault();
    if (!isChanging(tool)) return vault.read(tool, parseArguments(tool, args), pageBytes);
    return vault.change(tool, parseArguments(tool, args), origin, signal);
  }

  const { server, queue } = serveTools({
    name: "notes",
    tools: ADVERTISED.filter(({ tool }) => folder.allowsAttachments || tool !== "read_attachment"),
    readOnly: options.readOnly,
    answer: (...request) => call(...request).then(success, failure),
  });
  server.server.onclose = () => {
    clearTimeout(idle);
    void queue.add(() => {
      vault?.close();
      vault = undefined;
    });
  };
  return server;
}
