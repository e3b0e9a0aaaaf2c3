import type {
  ElicitResult,
  LoggingLevel,
  LoggingMessageNotification,
  Notification,
  Server,
} from "@modelcontextprotocol/server";
import type { Dialog } from "../clients/client.js";
import type { Connection } from "../mcp/connection.js";
import { type Exchange, type Form, push } from "./exchange.js";
import { attributeToServer } from "./questions.js";

const LEVELS: readonly unknown[] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

export type Era = "legacy" | "modern";

/** Passes servers' notifications and elicitations on to the host, as its protocol revision takes them. */
export class Relay {
  logLevel: LoggingLevel | undefined;
  #host: { server: Server; era: Era } | undefined;
  /** A host of revision 2026-07-28 or later hears a server only within a request of its own. */
  readonly #open = new Map<Exchange, Connection>();

  /** `timeout` is the milliseconds for which a question stays open. */
  constructor(
    private readonly timeout: number,
    readonly dialog: Dialog | undefined,
  ) {}

  attach(server: Server, era: Era): void {
    this.#host = { server, era };
  }

  /** Lets the server speak through the exchange while the work lasts. */
  async during<Result>(exchange: Exchange, to: Connection | undefined, work: Promise<Result>): Promise<Result> {
    if (to) this.#open.set(exchange, to);
    try {
      return await work;
    } finally {
      this.#open.delete(exchange);
    }
  }

  /** Whether the level lets more through than the present one. */
  isLouder(level: LoggingLevel): boolean {
    return !this.logLevel || LEVELS.indexOf(level) < LEVELS.indexOf(this.logLevel);
  }

  async ask(connection: Connection, asked: Form, signal: AbortSignal): Promise<ElicitResult> {
    const form = attributeToServer(connection.spec.name, asked, this.dialog);
    const exchange = this.#exchangeWith(connection);
    const reply =
      this.#host?.era === "legacy"
        ? await push(this.#host.server, form, { signal, timeout: this.timeout })
        : exchange?.elicitation?.[form.mode ?? "form"] && (await exchange.elicit(form));
    if (reply?.action === "accept") return { action: "accept", content: reply.content };
    return { action: reply?.action === "decline" ? "decline" : "cancel" };
  }

  /** Passes on a server's notification. */
  pass(connection: Connection, { method, params: { _meta, ...params } = {} }: Notification): void {
    if (method === "notifications/message") this.#log(connection, params as LoggingMessageNotification["params"]);
    else this.notify({ method, params });
  }

  /** A host that has gone, or whose revision has no such notification, is not told. */
  notify(notification: Notification): void {
    this.#host?.server.notification(notification).catch(ignore);
  }

  #log(connection: Connection, params: LoggingMessageNotification["params"]): void {
    const { level, data, logger = connection.spec.name } = params;
    if (this.#host?.era === "modern") {
      this.#exchangeWith(connection)?.context?.mcpReq.log(level, data, logger).catch(ignore);
    } else if (!this.logLevel || !this.isLouder(level)) {
      this.notify({ method: "notifications/message", params: { level, data, logger } });
    }
  }

  /** Over stdio a server does not say which call it speaks of, so the newest one that is open stands in. */
  #exchangeWith(connection: Connection): Exchange | undefined {
    const all = [...this.#open].flatMap(([exchange, to]) => (to === connection ? exchange : []));
    return all.findLast(({ context }) => context) ?? all.at(-1);
  }
}

function ignore(): void {}
