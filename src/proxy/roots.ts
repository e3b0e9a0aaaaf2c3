import { setTimeout as sleep } from "node:timers/promises";
import type { Root, Server } from "@modelcontextprotocol/server";
import type { Approver } from "../approvals/question.js";
import type { ServerSpec } from "../config/servers.js";
import type { Answer } from "../gate/gate.js";
import { formatName } from "../gate/syntax.js";
import type { Connection } from "../mcp/connection.js";
import { getGivenRoots, type RootSource } from "../mcp/host.js";
import { canonicalJson, isObject } from "../system/json.js";
import type { Exchange } from "./exchange.js";

/** How long the client may take to list its roots. */
const LIST_MS = 10_000;
/** How long a call waits for a server to fetch the roots that have changed. */
const FETCH_MS = 1000;
/** A server checks new roots before it uses them, and has no way to say that it is done. */
const APPLY_MS = 200;

const NOT_HELD = "it cannot be held, since a review could not give this server the client's roots";
const CHANGED = "the client's roots changed while the question was open";

/** The client's roots, for the servers whose entry asks for them. */
export class Roots implements RootSource<Connection> {
  #roots: readonly Root[] = [];
  #changedAt = Number.NEGATIVE_INFINITY;
  /** Resolves when the client has answered the newest request for its roots. */
  #listing: Promise<void> = Promise.resolve();
  #onListed = (): void => {};
  readonly #watchers = new Map<Connection, () => void>();

  /** A client that `initializes`, as before 2026-07-28, is asked once it has. Any other is asked within each call. */
  constructor(
    initializes: boolean,
    private readonly onNotice: (notice: string) => void,
  ) {
    if (!initializes) return;
    this.#listing = new Promise((resolve) => {
      this.#onListed = resolve;
    });
  }

  async list(): Promise<readonly Root[]> {
    await this.#listing;
    return this.#roots;
  }

  watch(connection: Connection, notify: () => void): void {
    this.#watchers.set(connection, notify);
  }

  /** Keeps up with a client of a revision before 2026-07-28. */
  follow(server: Server): void {
    let newest = 0;
    const relist = (): void => {
      const mine = ++newest;
      const listed = server.request({ method: "roots/list" }, { timeout: LIST_MS }).catch(() => {
        this.onNotice("The client did not list its roots, so the servers are given none.");
        return { roots: [] };
      });
      this.#listing = listed.then(({ roots }) => {
        if (mine !== newest) return this.#listing;
        this.#update(roots);
        return this.#onListed();
      });
    };
    server.oninitialized = relist;
    server.setNotificationHandler("notifications/roots/list_changed", relist);
  }

  /** Waits until the server has the present roots. False if the client was asked for them and gave no list. */
  async prepare({ spec }: Connection, exchange: Exchange): Promise<boolean> {
    if (exchange.listRoots) {
      const listed = await exchange.listRoots();
      if (!listed) return false;
      this.#update(listed);
    }
    await this.#listing;
    const isBehind = (): boolean => getGivenRoots(spec)?.roots !== this.#roots;
    // A server that has never asked may do so only within a call.
    while (getGivenRoots(spec) && isBehind() && performance.now() < this.#changedAt + FETCH_MS) await sleep(10);
    const given = Math.min(getGivenRoots(spec)?.time ?? this.#changedAt, this.#changedAt + FETCH_MS);
    const rest = given + APPLY_MS - performance.now();
    if (rest > 0) await sleep(rest);
    return true;
  }

  /** A path means something else under other roots, so an approval counts only under those that it was asked under. */
  guard(ask: Approver | undefined): Approver {
    return async (questions, ...rest) => {
      const roots = this.#roots;
      const answers = (await ask?.(questions, ...rest)) ?? questions.map((): Answer => ({ choice: "later" }));
      const changed = (await this.list()) !== roots;
      return answers.map((answer): Answer => {
        if (answer.choice === "later") return { choice: "none", why: NOT_HELD };
        return answer.choice === "yes" && changed ? { choice: "none", why: CHANGED } : answer;
      });
    };
  }

  #update(listed: readonly unknown[]): void {
    const roots = listed.flatMap((root) =>
      isObject(root) && typeof root.uri === "string" && root.uri.startsWith("file://")
        ? { uri: root.uri, ...(typeof root.name === "string" && { name: root.name }) }
        : [],
    );
    if (canonicalJson(roots) === canonicalJson(this.#roots)) return;
    this.#roots = roots;
    this.#changedAt = performance.now();
    for (const [{ running, spec }, notify] of this.#watchers) if (running || getGivenRoots(spec)) notify();
  }
}

/** Says which servers get no roots, and why. Nothing in the protocol tells whether a server wants them. */
export function explainMissingRoots(servers: readonly ServerSpec[], clientHasRoots: boolean): string | undefined {
  const missing = servers.filter(({ own, roots }) => (clientHasRoots ? !own && roots === undefined : roots));
  if (missing.length === 0) return undefined;
  const names = missing.map(({ name }) => formatName(name)).join(", ");
  return clientHasRoots
    ? `The client's roots (its open folders) are not passed to ${names}. If a server needs them, add "roots": true ` +
        'to its entry and run "holdfast trust". "roots": false ends this notice.'
    : `The client has no roots to pass to ${names}. Name the folders in the server's entry instead.`;
}
