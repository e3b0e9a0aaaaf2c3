import type { Client } from "@modelcontextprotocol/client";
import { type Remedy, takeRemedy } from "./not-run.js";

/** A server's sessions, one client each: the present one, and expired ones whose requests are still under way. */
export class Sessions {
  current: Client | undefined;
  /** Every open client, with its count of requests under way. */
  readonly #clients = new Map<Client, number>();
  #expired = false;
  #renewal: Promise<void> | undefined;

  /** `reopen` must open a session and `adopt` it, or throw. */
  constructor(private readonly reopen: (signal: AbortSignal | undefined) => Promise<void>) {}

  /** Takes on the closing of a client that is about to connect. */
  track(client: Client): void {
    this.#clients.set(client, 0);
  }

  adopt(client: Client): void {
    this.current = client;
    this.#expired = false;
    this.#closeIdle();
  }

  /** Has the next request open a new session, unless that has happened already. */
  expire(client: Client): void {
    if (client === this.current) this.#expired = true;
  }

  /** Sends a request, and again after each refusal that has a remedy: a new session, a new token or a sign-in. */
  async send<T>(request: (client: Client) => Promise<T>, signal?: AbortSignal): Promise<T> {
    for (const tried = new Set<Remedy["kind"]>(); ; ) {
      if (this.#expired) await this.#renew(signal);
      const client = this.current as Client;
      this.#count(client, 1);
      try {
        return await request(client);
      } catch (error) {
        const remedy = takeRemedy(error, tried);
        if (!remedy) throw error;
        if (remedy.kind === "session") this.expire(client);
        else await remedy.apply(signal);
      } finally {
        this.#count(client, -1);
        if (client !== this.current && !this.#renewal) this.#closeIdle();
      }
    }
  }

  async close(): Promise<void> {
    const clients = [...this.#clients.keys()];
    this.#clients.clear();
    await Promise.allSettled(clients.map((client) => client.close()));
  }

  /** Requests that are refused together share one new session. If it cannot be had, the next request tries again. */
  #renew(signal: AbortSignal | undefined): Promise<void> {
    this.#renewal ??= this.reopen(signal).finally(() => {
      this.#renewal = undefined;
      this.#closeIdle();
    });
    return this.#renewal;
  }

  #count(client: Client, change: number): void {
    const count = this.#clients.get(client);
    if (count !== undefined) this.#clients.set(client, count + change);
  }

  /** To close a client with a call under way would turn that call's answer, or its refusal, into an unknown outcome. */
  #closeIdle(): void {
    for (const [client, count] of this.#clients) {
      if (count > 0 || client === this.current) continue;
      this.#clients.delete(client);
      client.close().catch(() => {});
    }
  }
}
