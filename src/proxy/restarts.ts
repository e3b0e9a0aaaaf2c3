import type { Connection } from "../mcp/connection.js";

const FIRST_DELAY_MS = 250;
const LONGEST_DELAY_MS = 60_000;
/** A server that ran for this long starts again from the first delay. */
const STEADY_MS = 30_000;

/** Starts servers again that have ended, each time after twice as long. */
export class Restarts {
  readonly #history = new Map<Connection, { delay: number; since?: number }>();

  /** `signal` aborts when the proxy ends. */
  constructor(private readonly signal: AbortSignal) {}

  started(connection: Connection): void {
    this.#history.set(connection, { delay: this.#history.get(connection)?.delay ?? 0, since: performance.now() });
  }

  /** Gives the milliseconds until the next try. */
  ended(connection: Connection): number {
    const { delay: last = 0, since = Number.POSITIVE_INFINITY } = this.#history.get(connection) ?? {};
    const steady = performance.now() - since >= STEADY_MS;
    const delay = steady ? FIRST_DELAY_MS : Math.min(Math.max(last * 2, FIRST_DELAY_MS), LONGEST_DELAY_MS);
    this.#history.set(connection, { delay });
    setTimeout(() => this.signal.aborted || connection.start(this.signal), delay).unref();
    return delay;
  }
}
