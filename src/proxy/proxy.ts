import { setMaxListeners } from "node:events";
import type { JSONRPCMessage } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { isObject } from "../system/json.js";
import { type ProxyOptions, ProxySession } from "./session.js";
import { HostTransport, type Stdio } from "./stdio.js";

/** Serves on stdio until the host leaves or the signal aborts. Gives the reason if the trace could not be written. */
export async function serveProxy(options: ProxyOptions, stdio?: Stdio): Promise<string | undefined> {
  const transport = new HostTransport(options.onNotice, stdio);
  const ending = new AbortController();
  setMaxListeners(0, ending.signal);
  // The servers start at the host's first message, since they are told what the host can ask.
  const opening = transport.clientInfo.then((clientInfo) => {
    // With no host the config is still checked, so the end of the input does not cut that short.
    if (clientInfo) void transport.ended.then(() => ending.abort());
    return ProxySession.open(options, clientInfo ?? { name: "unknown" }, ending.signal);
  });
  transport.tap = (message) => tap(message, opening);
  const handle = serveStdio(async ({ era }) => (await opening).createServer(era), { transport: transport });
  const interrupt = (): void => {
    ending.abort();
    void handle.close();
  };
  options.signal.addEventListener("abort", interrupt);
  try {
    const session = await opening;
    await transport.ended;
    ending.abort();
    return await session.close();
  } finally {
    ending.abort();
    await handle.close();
  }
}

/** In revision 2026-07-28 or later the SDK answers these two itself, but the servers behind the proxy must hear of them. */
function tap(message: JSONRPCMessage, opening: Promise<ProxySession>): Promise<void> | undefined {
  if (!("method" in message)) return undefined;
  const { method, params = {} } = message;
  if (method === "notifications/cancelled" && params.requestId !== undefined) {
    opening.then((session) => session.cancel(params.requestId)).catch(() => {});
  }
  const uris =
    method === "subscriptions/listen" && isObject(params.notifications) && params.notifications.resourceSubscriptions;
  if (!Array.isArray(uris) || !("id" in message)) return undefined;
  return opening.then((session) => session.listen(uris.map(String), message.id)).catch(() => {});
}
