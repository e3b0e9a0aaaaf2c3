import type { Server } from "@modelcontextprotocol/server";
import { findClient } from "../clients/clients.js";
import { milliseconds } from "../config/limits.js";
import { lockFilePath, readPins } from "../config/lock.js";
import type { Setup } from "../config/setup.js";
import type { Connection } from "../mcp/connection.js";
import type { ConnectionEvent, Host } from "../mcp/host.js";
import { openSession } from "../session.js";
import { errorMessage } from "../system/error.js";
import { canonicalJson } from "../system/json.js";
import { tryStat } from "../system/paths.js";
import type { Catalog } from "../toolbox/catalog.js";
import type { CatalogTool } from "../toolbox/entry.js";
import { Directory } from "./directory.js";
import { PendingElicitations } from "./elicitations.js";
import type { Form } from "./exchange.js";
import { type Era, Relay } from "./relay.js";
import { Restarts } from "./restarts.js";
import { explainMissingRoots, Roots } from "./roots.js";
import { Run, type RunOptions, withoutSecrets } from "./run.js";
import { type ProxyContext, proxyServer } from "./server.js";
import type { ClientInfo } from "./stdio.js";
import { Subscriptions } from "./subscriptions.js";

/** How long the host is kept waiting for a slow server. Hosts give up on the whole proxy after 30 s or more. */
const PATIENCE_MS = 15_000;
const LOCK_CHECK_MS = 500;
/** Changes that come together are listed once, and a server that never stops changing cannot spin the proxy. */
const SETTLE_MS = 20;

export interface ProxyOptions extends RunOptions, Pick<ProxyContext, "askTimeout" | "describe"> {
  readonly setup: Setup;
  readonly signal: AbortSignal;
  /** What the user should know of the tools and rules as they now stand. */
  readonly listWarnings: (catalog: Catalog) => string[];
}

/** One host's session with the servers: it passes on changes to their lists, and restarts those that end. */
export class ProxySession implements Host<Connection> {
  readonly elicitation: Host["elicitation"];
  readonly roots: Roots | undefined;
  readonly #relay: Relay;
  readonly #restarts: Restarts;
  readonly #due = new Set<Connection>();
  readonly #warned = new Set<string>();
  /** Undefined while the servers start. */
  #proxy: ProxyContext | undefined;
  #announced: readonly CatalogTool[] = [];
  #lockTimer: NodeJS.Timeout | undefined;

  private constructor(
    private readonly options: ProxyOptions,
    clientInfo: ClientInfo,
    private readonly signal: AbortSignal,
  ) {
    this.elicitation = clientInfo.elicitation;
    const passesRoots = clientInfo.hasRoots && options.setup.servers.some(({ roots }) => roots);
    this.roots = passesRoots ? new Roots(clientInfo.initializes === true, options.onNotice) : undefined;
    const known = findClient(({ dialog }) => dialog && dialog.clientName === clientInfo.name);
    this.#relay = new Relay(milliseconds(options.askTimeout), known?.dialog);
    this.#restarts = new Restarts(signal);
  }

  static async open(options: ProxyOptions, clientInfo: ClientInfo, signal: AbortSignal): Promise<ProxySession> {
    const { setup } = options;
    const host = new ProxySession(options, clientInfo, signal);
    const missingRoots = explainMissingRoots(setup.servers, clientInfo.hasRoots === true);
    if (missingRoots) options.onNotice(missingRoots);
    const session = await openSession(setup, {
      anyName: true,
      host,
      signal,
      patience: PATIENCE_MS,
      onNotice: options.onNotice,
    });
    try {
      host.#begin(new Run(session, clientInfo.name, options));
      return host;
    } catch (error) {
      await session.close();
      throw error;
    }
  }

  get logLevel(): Host["logLevel"] {
    return this.#relay.logLevel;
  }

  createServer(era: Era): Server {
    const server = proxyServer(this.#proxy as ProxyContext, era);
    this.#relay.attach(server, era);
    if (era === "legacy") this.roots?.follow(server);
    return server;
  }

  async ask(connection: Connection, form: Form, signal: AbortSignal): ReturnType<Host["ask"]> {
    if (!this.#proxy) return { action: "cancel" };
    return this.#relay.ask(connection, withoutSecrets(form, this.#proxy.run.catalog.redactor), signal);
  }

  onEvent(connection: Connection, event: ConnectionEvent): void {
    if (this.signal.aborted) return;
    if (event === "ended") {
      const seconds = this.#restarts.ended(connection) / 1000;
      this.options.onNotice(`${connection.failure}\nThe next try to start it is in ${seconds} s.`);
    } else if (event === "started") {
      this.#restarts.started(connection);
      void this.#proxy?.subscriptions.renew(connection);
      this.#announceLists(connection);
      this.#relist(connection);
    } else if (event === "tools") this.#relist(connection);
    else if (typeof event === "string") this.#relay.notify({ method: `notifications/${event}/list_changed` });
    else if (this.#proxy) this.#relay.pass(connection, withoutSecrets(event, this.#proxy.run.catalog.redactor));
  }

  async listen(uris: readonly string[], holder: unknown): Promise<void> {
    for (const uri of uris) {
      const refusal = await this.#proxy?.subscriptions.add(uri, holder).catch(errorMessage);
      if (refusal) this.options.onNotice(`The host will not hear of changes to ${uri}. ${refusal}`);
    }
  }

  async cancel(request: unknown): Promise<void> {
    this.#proxy?.elicitations.withdraw(request);
    await this.#proxy?.subscriptions.remove(request);
  }

  async close(): Promise<string | undefined> {
    const { elicitations, run } = this.#proxy as ProxyContext;
    clearInterval(this.#lockTimer);
    elicitations.withdraw();
    await run.close();
    return run.failure;
  }

  #begin(run: Run): void {
    const { catalog } = run;
    const { ask, askTimeout, describe, onNotice } = this.options;
    const directory = new Directory(catalog);
    const subscriptions = new Subscriptions(run, directory, this.signal);
    const lockChanged = watchLockFile(catalog, onNotice);
    const followLock = (): void => {
      if (!lockChanged()) return;
      this.#announceTools();
      for (const connection of catalog.connections) this.#announceLists(connection);
    };
    const catchUp = async (): Promise<void> => {
      followLock();
      await catalog.refresh(AbortSignal.timeout(PATIENCE_MS));
    };
    const elicitations = new PendingElicitations(milliseconds(askTimeout));
    this.#proxy = {
      ask,
      askTimeout,
      describe,
      dialog: this.#relay.dialog,
      run,
      relay: this.#relay,
      elicitations,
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
      await this.#proxy?.run.catalog.refresh(this.signal, [connection]);
      this.#announceTools();
    }, SETTLE_MS).unref();
  }

  /** The host hears only of a change to what it is offered, so not of a tool that is withheld from the start. */
  #announceTools(): void {
    const catalog = this.#proxy?.run.catalog;
    if (!catalog || this.signal.aborted) return;
    this.#warn(catalog);
    if (catalog.offered === this.#announced) return;
    this.#announced = catalog.offered;
    this.#relay.notify({ method: "notifications/tools/list_changed" });
  }

  #announceLists({ capabilities }: Connection): void {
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

/** Gives a function that takes up the lock if `holdfast trust` has changed it, and says whether it did. */
function watchLockFile(catalog: Catalog, onNotice: (notice: string) => void): () => boolean {
  const { configFile } = catalog.setup;
  if (!configFile) return () => false;
  const stamp = (): string => {
    const stats = tryStat(lockFilePath(configFile));
    return `${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`;
  };
  // Unknown at first, since the lock was read before the servers started.
  let seen: string | undefined;
  return () => {
    const now = stamp();
    if (now === seen) return false;
    seen = now;
    try {
      const before = catalog.pins;
      catalog.repin(readPins(configFile));
      return canonicalJson([...before]) !== canonicalJson([...catalog.pins]);
    } catch (error) {
      onNotice(`${errorMessage(error)} The pins stay as they were.`);
      return false;
    }
  };
}
