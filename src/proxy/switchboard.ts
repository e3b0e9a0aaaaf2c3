import type { Server } from "@modelcontextprotocol/server";
import { milliseconds } from "../config/limits.js";
import type { Setup } from "../config/setup.js";
import type { Connection } from "../mcp/connection.js";
import type { ConnectionEvent, Host } from "../mcp/host.js";
import { openSession } from "../session.js";
import { errorMessage } from "../system/error.js";
import type { Catalog } from "../toolbox/catalog.js";
import type { CatalogTool } from "../toolbox/entry.js";
import { Directory } from "./directory.js";
import type { Form } from "./exchange.js";
import { lockFollower } from "./pins.js";
import { type Era, Relay } from "./relay.js";
import { Restarts } from "./restarts.js";
import { explainMissingRoots, Roots } from "./roots.js";
import { Rounds } from "./rounds.js";
import { Run, type RunOptions, withoutSecrets } from "./run.js";
import { proxyServer, type Serving } from "./server.js";
import { Subscriptions } from "./subscriptions.js";
import type { Greeting } from "./wire.js";

/** How long the host is kept waiting for a slow server. Hosts give up on the whole proxy after 30 s or more. */
const PATIENCE_MS = 15_000;
const LOCK_CHECK_MS = 500;
/** Changes that come together are listed once, and a server that never stops changing cannot spin the proxy. */
const SETTLE_MS = 20;

export interface ProxyOptions extends RunOptions, Pick<Serving, "ask" | "askTimeout" | "describe"> {
  readonly setup: Setup;
  readonly signal: AbortSignal;
  /** What the user should know of the tools and rules as they now stand. */
  readonly listWarnings: (catalog: Catalog) => string[];
}

/** Stands between one host and the servers, and keeps each up to date with the other. */
export class Switchboard implements Host {
  readonly elicitation: Host["elicitation"];
  readonly roots: Roots | undefined;
  readonly #relay: Relay;
  readonly #restarts: Restarts;
  readonly #due = new Set<Connection>();
  readonly #warned = new Set<string>();
  /** Undefined while the servers start. */
  #serving: Serving | undefined;
  #announced: readonly CatalogTool[] = [];
  #lockTimer: NodeJS.Timeout | undefined;

  private constructor(
    private readonly options: ProxyOptions,
    greeting: Greeting,
    private readonly signal: AbortSignal,
  ) {
    this.elicitation = greeting.elicitation;
    const passesRoots = greeting.hasRoots && options.setup.servers.some(({ roots }) => roots);
    this.roots = passesRoots ? new Roots(greeting.initializes === true, options.onNotice) : undefined;
    this.#relay = new Relay(milliseconds(options.askTimeout));
    this.#restarts = new Restarts(signal);
  }

  static async open(options: ProxyOptions, greeting: Greeting, signal: AbortSignal): Promise<Switchboard> {
    const { setup } = options;
    const host = new Switchboard(options, greeting, signal);
    const missingRoots = explainMissingRoots(setup.servers, greeting.hasRoots === true);
    if (missingRoots) options.onNotice(missingRoots);
    const session = await openSession(setup, { anyName: true, host, signal, patience: PATIENCE_MS });
    try {
      host.#begin(new Run(session, greeting.name, options));
      return host;
    } catch (error) {
      await session.close();
      throw error;
    }
  }

  get logLevel(): Host["logLevel"] {
    return this.#relay.logLevel;
  }

  serverFor(era: Era): Server {
    const server = proxyServer(this.#serving as Serving, era);
    this.#relay.attach(server, era);
    if (era === "legacy") this.roots?.follow(server);
    return server;
  }

  async ask(connection: Connection, form: Form, signal: AbortSignal): ReturnType<Host["ask"]> {
    if (!this.#serving) return { action: "cancel" };
    return this.#relay.ask(connection, withoutSecrets(form, this.#serving.run.catalog.redactor), signal);
  }

  hear(connection: Connection, news: ConnectionEvent): void {
    if (this.signal.aborted) return;
    if (news === "ended") {
      const seconds = this.#restarts.ended(connection) / 1000;
      this.options.onNotice(`${connection.failure}\nThe next try to start it is in ${seconds} s.`);
    } else if (news === "started") {
      this.#restarts.started(connection);
      void this.#serving?.subscriptions.renew(connection);
      this.#announceShelf(connection);
      this.#relist(connection);
    } else if (news === "tools") this.#relist(connection);
    else if (typeof news === "string") this.#relay.notify({ method: `notifications/${news}/list_changed` });
    else if (this.#serving) this.#relay.pass(connection, withoutSecrets(news, this.#serving.run.catalog.redactor));
  }

  async listen(uris: readonly string[], holder: unknown): Promise<void> {
    for (const uri of uris) {
      const refusal = await this.#serving?.subscriptions.add(uri, holder).catch(errorMessage);
      if (refusal) this.options.onNotice(`The host will not hear of changes to ${uri}. ${refusal}`);
    }
  }

  async cancel(request: unknown): Promise<void> {
    this.#serving?.rounds.withdraw(request);
    await this.#serving?.subscriptions.remove(request);
  }

  async close(): Promise<string | undefined> {
    const { rounds, run } = this.#serving as Serving;
    clearInterval(this.#lockTimer);
    rounds.withdraw();
    await run.close();
    return run.failure;
  }

  #begin(run: Run): void {
    const { catalog } = run;
    const { ask, askTimeout, describe, onNotice } = this.options;
    const directory = new Directory(catalog);
    const subscriptions = new Subscriptions(run, directory, this.signal);
    const lockChanged = lockFollower(catalog, onNotice);
    const followLock = (): void => {
      if (!lockChanged()) return;
      this.#announceTools();
      for (const connection of catalog.connections) this.#announceShelf(connection);
    };
    const catchUp = async (): Promise<void> => {
      followLock();
      await catalog.refresh(AbortSignal.timeout(PATIENCE_MS));
    };
    const rounds = new Rounds(milliseconds(askTimeout));
    this.#serving = {
      ask,
      askTimeout,
      describe,
      run,
      relay: this.#relay,
      rounds,
      roots: this.roots,
      directory,
      subscriptions,
      catchUp,
    };
    this.#lockTimer = setInterval(followLock, LOCK_CHECK_MS);
    this.#announced = catalog.offered;
    this.#warn(catalog);
    for (const connection of catalog.connections) if (connection.outdated) this.#relist(connection);
  }

  #relist(connection: Connection): void {
    if (this.#due.has(connection)) return;
    this.#due.add(connection);
    setTimeout(async () => {
      this.#due.delete(connection);
      await this.#serving?.run.catalog.refresh(this.signal, [connection]);
      this.#announceTools();
    }, SETTLE_MS).unref();
  }

  /** The host hears only of a change to what it is offered, so not of a tool that is withheld from the start. */
  #announceTools(): void {
    const catalog = this.#serving?.run.catalog;
    if (!catalog || this.signal.aborted) return;
    this.#warn(catalog);
    if (catalog.offered === this.#announced) return;
    this.#announced = catalog.offered;
    this.#relay.notify({ method: "notifications/tools/list_changed" });
  }

  #announceShelf({ capabilities }: Connection): void {
    for (const list of ["resources", "prompts"] as const) {
      if (capabilities[list]) this.#relay.notify({ method: `notifications/${list}/list_changed` });
    }
  }

  #warn(catalog: Catalog): void {
    const warnings = this.options.listWarnings(catalog);
    for (const warning of warnings) if (!this.#warned.has(warning)) this.options.onNotice(warning);
    this.#warned.clear();
    for (const warning of warnings) this.#warned.add(warning);
  }
}
