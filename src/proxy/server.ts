import {
  type CallToolResult,
  type CompleteResult,
  type GetPromptResult,
  type InputRequiredResult,
  LOG_LEVEL_META_KEY,
  type LoggingLevel,
  type Progress,
  ProtocolError,
  ProtocolErrorCode,
  type ReadResourceResult,
  ResourceNotFoundError,
  type Result,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { milliseconds } from "../config/limits.js";
import { namesBuiltIn } from "../config/setup.js";
import type { Connection } from "../mcp/connection.js";
import type { LookupMethod } from "../mcp/lookups.js";
import type { AskMode } from "../review/draft.js";
import { dropClientArguments } from "../system/client-arguments.js";
import { isObject, type Json, type JsonObject } from "../system/json.js";
import { VERSION } from "../system/package.js";
import { truncate } from "../system/visible.js";
import type { Catalog } from "../toolbox/catalog.js";
import type { ToolRequest } from "../toolbox/prepare.js";
import type { Directory } from "./directory.js";
import type { HostRequest, PendingElicitations } from "./elicitations.js";
import { type Exchange, push } from "./exchange.js";
import { type ApprovalOptions, createApprover } from "./questions.js";
import type { Era, Relay } from "./relay.js";
import type { Roots } from "./roots.js";
import { type Run, withoutSecrets } from "./run.js";
import { readElicitation } from "./stdio.js";
import type { Subscriptions } from "./subscriptions.js";

const RESOURCES_A_PAGE = 5000;

// All of them, always: a server that starts late may bring any, and they cannot be declared afterwards.
const CAPABILITIES = {
  tools: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  prompts: { listChanged: true },
  completions: {},
  logging: {},
};

export interface ProxyContext extends ApprovalOptions {
  readonly ask: AskMode;
  readonly run: Run;
  readonly relay: Relay;
  readonly elicitations: PendingElicitations;
  /** Undefined unless the host has roots and a server is to get them. */
  readonly roots: Roots | undefined;
  readonly directory: Directory;
  readonly subscriptions: Subscriptions;
  /** Brings the tools up to date with the servers and the lock. */
  catchUp(): Promise<void>;
}

/** The one server that the host sees. */
export function proxyServer(proxy: ProxyContext, era: Era): Server {
  const { run, relay, elicitations, directory, subscriptions } = proxy;
  const { catalog } = run;
  const options = { capabilities: CAPABILITIES, instructions: joinInstructions(catalog) };
  const server = new Server({ name: "holdfast", version: VERSION }, options);
  const clean = <Value extends object>(value: Value): Value => withoutSecrets(value, catalog.redactor);
  const setLogLevel = (level: LoggingLevel): void => {
    relay.logLevel = level;
    for (const connection of catalog.connections) connection.setLogLevel(level);
  };

  /** Does the work of a request that may need the user. */
  function serve<Given>(
    request: HostRequest,
    context: ServerContext,
    work: (exchange: Exchange) => Promise<Given>,
  ): Promise<Given | InputRequiredResult> {
    if (era === "modern") {
      const level = (context.mcpReq.envelope as Record<string, LoggingLevel | undefined>)[LOG_LEVEL_META_KEY];
      if (level && relay.isLouder(level)) setLogLevel(level);
      return elicitations.serve(request, context, work);
    }
    const { signal } = context.mcpReq;
    const elicit: Exchange["elicit"] = (form) =>
      push(server, form, { signal, timeout: milliseconds(proxy.askTimeout) });
    return work({ signal, context, elicit, elicitation: readElicitation(server.getClientCapabilities()) });
  }

  async function call(request: ToolRequest, exchange: Exchange): Promise<Result | string> {
    const connection = (request.lookup ?? catalog.find(request.name))?.connection;
    const roots = connection?.spec.roots ? proxy.roots : undefined;
    if (connection && roots && !(await roots.prepare(connection, exchange))) {
      return "Not run: the client did not list its roots, which this server needs.";
    }
    // A held lookup would be of no use: its result could never reach the host.
    const canHold = !request.lookup;
    const asksNow = proxy.ask === "now" || proxy.ask === "draft";
    const { ask, signal } = asksNow
      ? createApprover(exchange, proxy, canHold)
      : { ask: undefined, signal: exchange.signal };
    const wantsProgress = exchange.context?.mcpReq._meta?.progressToken !== undefined;
    const onProgress = wantsProgress ? (progress: Progress) => report(exchange, clean(progress)) : undefined;
    const turn = { signal, approver: roots?.guard(ask) ?? ask, unholdable: !canHold || roots !== undefined };
    const work = run.call({ ...request, onProgress }, turn);
    if (era === "legacy") return work;
    return relay.during(exchange, connection, work);
  }

  async function lookUp<Given>(to: Connection, method: LookupMethod, args: object, exchange: Exchange): Promise<Given> {
    const result = await call({ name: method, args: args as JsonObject, lookup: { connection: to, method } }, exchange);
    if (typeof result === "string") throw new ProtocolError(ProtocolErrorCode.InvalidRequest, result);
    return result as Given;
  }

  async function findServer(uri: string): Promise<Connection> {
    const connection = await directory.findServer(uri);
    if (!connection) throw new ResourceNotFoundError(uri);
    return connection;
  }

  async function promptNamed(wanted: string): Promise<{ name: string; connection: Connection }> {
    const found = (await directory.prompts(false)).find(({ name }) => name === wanted);
    if (found) return { name: found.prompt.name, connection: found.connection };
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no prompt ${truncate(wanted, 200)}.`);
  }

  server.setRequestHandler("tools/list", async () => {
    await proxy.catchUp();
    return clean({ tools: catalog.offered.map(({ definition, name }) => ({ ...definition, name })) });
  });
  // A handler of its own would have the SDK check again a call and a result that the toolbox checks.
  server.fallbackRequestHandler = ({ method, params = {} }, context) => {
    const { name, arguments: args } = params;
    if (method !== "tools/call") throw new ProtocolError(ProtocolErrorCode.MethodNotFound, "Method not found");
    if (typeof name !== "string")
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, "A call needs a tool's name.");
    return serve({ method, params }, context, async (exchange): Promise<CallToolResult> => {
      const schema = catalog.find(name)?.definition.inputSchema ?? {};
      const result = await call({ name, args: dropClientArguments((args ?? {}) as Json, schema) }, exchange);
      const entry = catalog.find(name);
      const reply: CallToolResult =
        typeof result === "string"
          ? { content: [{ type: "text", text: result }], isError: true }
          : server.projectCallToolResult(result as CallToolResult, entry?.definition.outputSchema);
      return addNotice(reply, run.takeNotice(), namesBuiltIn(catalog.setup, entry?.server));
    });
  };

  server.setRequestHandler("resources/list", async ({ params: { cursor } = {} }) => {
    if (cursor !== undefined && !/^\d+$/.test(cursor)) {
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, "This cursor is not valid. List again without one.");
    }
    const all = await directory.resources(cursor === undefined);
    const end = Number(cursor ?? 0) + RESOURCES_A_PAGE;
    return clean({
      resources: all.slice(end - RESOURCES_A_PAGE, end),
      ...(end < all.length && { nextCursor: `${end}` }),
    });
  });
  server.setRequestHandler("resources/templates/list", async () =>
    clean({ resourceTemplates: await directory.templates() }),
  );
  server.setRequestHandler("resources/read", (request, context) =>
    serve(request, context, async (exchange) => {
      const { uri } = request.params;
      return lookUp<ReadResourceResult>(await findServer(uri), "resources/read", { uri }, exchange);
    }),
  );
  server.setRequestHandler("resources/subscribe", async ({ params }) => {
    const refusal = await subscriptions.add(params.uri);
    if (refusal) throw new ProtocolError(ProtocolErrorCode.InvalidRequest, refusal);
    return {};
  });
  server.setRequestHandler("resources/unsubscribe", async ({ params }) => {
    await subscriptions.remove(undefined, params.uri);
    return {};
  });

  server.setRequestHandler("prompts/list", async () =>
    clean({ prompts: (await directory.prompts(true)).map(({ prompt, name }) => ({ ...prompt, name })) }),
  );
  server.setRequestHandler("prompts/get", (request, context) =>
    serve(request, context, async (exchange) => {
      const { name, connection } = await promptNamed(request.params.name);
      const given = request.params.arguments ?? {};
      const args = Object.keys(given).length > 0 ? { name, arguments: given } : { name };
      return lookUp<GetPromptResult>(connection, "prompts/get", args, exchange);
    }),
  );
  server.setRequestHandler("completion/complete", async ({ params: { ref, argument, context: known } }, context) => {
    const prompt = ref.type === "ref/prompt" ? await promptNamed(ref.name) : undefined;
    const connection = prompt?.connection ?? (await findServer("uri" in ref ? ref.uri : ""));
    if (!connection.capabilities.completions) return { completion: { values: [] } };
    const args = { ref: prompt ? { type: ref.type, name: prompt.name } : ref, argument, context: known };
    // One comes with each keystroke, so nobody is asked.
    const exchange: Exchange = { signal: context.mcpReq.signal, context, elicit: async () => ({ action: "unasked" }) };
    return lookUp<CompleteResult>(connection, "completion/complete", args, exchange);
  });

  server.setRequestHandler("logging/setLevel", ({ params }) => {
    setLogLevel(params.level);
    return {};
  });
  return server;
}

/** A host may show its model only the structured result, and only the built-in tools have a place for a notice there. */
function addNotice(result: CallToolResult, notice: string | undefined, isBuiltIn: boolean): CallToolResult {
  if (!notice) return result;
  const content = [...(result.content ?? []), { type: "text", text: notice } as const];
  const data = isBuiltIn && isObject(result.structuredContent) ? result.structuredContent : undefined;
  if (!data) return { ...result, content };
  return {
    ...result,
    content,
    structuredContent: { ...data, notice: [data.notice, notice].filter(Boolean).join("\n") },
  };
}

function report({ context }: Exchange, progress: Progress): void {
  const progressToken = context?.mcpReq._meta?.progressToken;
  if (progressToken === undefined) return;
  context?.mcpReq.notify({ method: "notifications/progress", params: { ...progress, progressToken } }).catch(() => {});
}

/** The instructions of the servers that are as the user trusted them, or never were. A lone server's stand as they are. */
function joinInstructions(catalog: Catalog): string | undefined {
  const speaking = catalog.connections.filter(
    (connection) => connection.instructions && !catalog.lookup({ connection, method: "prompts/get" }, null).withheld,
  );
  const texts = speaking.map(({ spec, instructions }) =>
    speaking.length > 1 ? `The server ${spec.name} says of its tools:\n${instructions}` : instructions,
  );
  return catalog.redactor.text(texts.join("\n\n")) || undefined;
}
