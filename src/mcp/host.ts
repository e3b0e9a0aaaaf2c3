import type {
  Client,
  ClientCapabilities,
  ElicitRequest,
  ElicitResult,
  LoggingLevel,
  Notification,
  Root,
} from "@modelcontextprotocol/client";
import type { ServerSpec } from "../config/servers.js";
import type { List } from "./connect.js";

/** What happens to a server between calls. A list's name says that the list has changed. */
export type ConnectionEvent = "started" | "ended" | List | Notification;

/** The client that stands in front of the toolbox, for servers that speak first. The loop has none. */
export interface Host<Server = unknown> {
  /** The kinds of question that it can put to the user. Sampling is never offered to a server. */
  readonly elicitation?: ClientCapabilities["elicitation"];
  /** Offered only to a server whose entry says `"roots": true`. */
  readonly roots?: RootSource<Server>;
  readonly logLevel?: LoggingLevel;
  /** Puts a server's own question to the user. The answer goes to that server, and never to the gate. */
  ask(connection: Server, params: ElicitRequest["params"], signal: AbortSignal): Promise<ElicitResult>;
  onEvent(connection: Server, event: ConnectionEvent): void;
}

/** Where servers get the folders that they are to work in. */
export interface RootSource<Server = unknown> {
  list(): Promise<readonly Root[]>;
  /** Takes the way to tell a server that the roots have changed. Each start of the server brings a new one. */
  watch(connection: Server, notify: () => void): void;
}

/** Some servers show a tool only to a client that can ask, or has roots. `trust` and `review` must see what any proxy may. */
export const CAPABLE_HOST: Host = {
  elicitation: { form: {}, url: {} },
  roots: { list: async () => [], watch: () => {} },
  ask: async () => ({ action: "cancel" }),
  onEvent: () => {},
};

const PASSED_ON = [
  "notifications/message",
  "notifications/resources/updated",
  "notifications/elicitation/complete",
] as const;

const givenRoots = new WeakMap<ServerSpec, { roots: readonly Root[]; time: number }>();

/** The roots that a server last got, and when, by `performance.now()`. Undefined until it asks for them. */
export function getGivenRoots(spec: ServerSpec): { roots: readonly Root[]; time: number } | undefined {
  return givenRoots.get(spec);
}

/** Lets the host hear a client's server. Call it before the client connects. */
export function attachHost<Server extends { spec: ServerSpec }>(
  host: Host<Server>,
  client: Client,
  connection: Server,
): void {
  for (const method of PASSED_ON) {
    client.setNotificationHandler(method, (notification) => host.onEvent(connection, notification));
  }
  if (host.roots && connection.spec.roots) offerRoots(host.roots, client, connection);
  if (!host.elicitation) return;
  client.registerCapabilities({ elicitation: host.elicitation });
  client.setRequestHandler("elicitation/create", ({ params }, { mcpReq }) =>
    host.ask(connection, params, mcpReq.signal),
  );
}

function offerRoots<Server extends { spec: ServerSpec }>(
  source: RootSource<Server>,
  client: Client,
  connection: Server,
): void {
  givenRoots.delete(connection.spec);
  client.registerCapabilities({ roots: { listChanged: true } });
  client.setRequestHandler("roots/list", async () => {
    const roots = await source.list();
    givenRoots.set(connection.spec, { roots, time: performance.now() });
    return { roots: [...roots] };
  });
  // From 2026-07-28 on there is no such notification: a server asks within each call.
  source.watch(
    connection,
    () => void client.notification({ method: "notifications/roots/list_changed" }).catch(() => {}),
  );
}
