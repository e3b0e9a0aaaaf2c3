import type { Connection } from "../mcp/connection.js";
import type { Directory } from "./directory.js";
import type { Run } from "./run.js";

interface Subscription {
  readonly connection: Connection;
  /** The host's listening requests that want it. In a revision before 2026-07-28 there is one, with no id. */
  readonly holders: Set<unknown>;
}

/** The resources whose changes the host wants to hear of. To name one that was not listed is a `fetch`. */
export class Subscriptions {
  readonly #byUri = new Map<string, Subscription>();

  constructor(
    private readonly run: Run,
    private readonly directory: Directory,
    /** Aborts when the proxy ends. */
    private readonly signal: AbortSignal,
  ) {}

  /** Gives the reason if it was refused. */
  async add(uri: string, holder?: unknown): Promise<string | undefined> {
    if (!this.#byUri.has(uri)) {
      const connection = await this.directory.findServer(uri);
      if (!connection) return "No server has this resource.";
      // A server that has no news to give is no reason to fail the host.
      const result = connection.capabilities.resources?.subscribe && (await this.#send(connection, uri));
      if (typeof result === "string") return result;
      if (!this.#byUri.has(uri)) this.#byUri.set(uri, { connection, holders: new Set() });
    }
    this.#byUri.get(uri)?.holders.add(holder);
    return undefined;
  }

  /** Ends a holder's interest in one resource, or in all. */
  async remove(holder: unknown, only?: string): Promise<void> {
    for (const [uri, { connection, holders }] of [...this.#byUri]) {
      if (uri !== (only ?? uri) || !holders.delete(holder) || holders.size > 0) continue;
      this.#byUri.delete(uri);
      if (connection.capabilities.resources?.subscribe) await connection.cache?.unsubscribe(uri);
    }
  }

  /** Tells a server that has started again what it had been asked for. */
  async renew(connection: Connection): Promise<void> {
    const uris = [...this.#byUri].flatMap(([uri, wanted]) => (wanted.connection === connection ? uri : []));
    if (uris.length === 0 || !connection.capabilities.resources?.subscribe) return;
    await connection.cache?.list("resources");
    await Promise.allSettled(uris.map((uri) => this.#send(connection, uri)));
  }

  #send(connection: Connection, uri: string): ReturnType<Run["call"]> {
    const method = "resources/subscribe";
    return this.run.call(
      { name: method, args: { uri }, lookup: { connection, method } },
      { signal: this.signal, unholdable: true },
    );
  }
}
