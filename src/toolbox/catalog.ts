import type { Pins } from "../config/lock.js";
import type { Setup } from "../config/setup.js";
import type { Policy } from "../gate/gate.js";
import { type Denial, findDenial, namesTool, type Rule } from "../gate/rule.js";
import { Connection, type ConnectionOptions } from "../mcp/connection.js";
import { unlessAborted } from "../system/abort.js";
import { errorMessage } from "../system/error.js";
import { canonicalJson, type Json } from "../system/json.js";
import { Redactor } from "../system/redact.js";
import type { FolderServer } from "../workspace/mirror/open.js";
import type { SandboxedServer } from "../workspace/mirror/sandboxed.js";
import { bindLateServer, bindRules } from "./binding.js";
import type { CatalogTool } from "./entry.js";
import type { Lookup } from "./lookups.js";
import { lookupEntry } from "./lookups.js";
import { ToolNames, toolKey } from "./names.js";
import { markPaths } from "./path-patterns.js";
import { resolveTrust } from "./trust.js";

export interface CatalogOptions extends Pick<ConnectionOptions, "signIn" | "host"> {
  readonly signal?: AbortSignal;
  /** Kept out of everything, besides the servers' own. */
  readonly secrets?: readonly string[];
  /** Keep names that a provider would forbid. */
  readonly anyName?: boolean;
  /** Milliseconds after which to go on without the servers that are still starting. They join when they are ready. */
  readonly patience?: number;
  /** By name, the servers whose entries have "folder". The catalog closes them. */
  readonly folders?: ReadonlyMap<string, FolderServer>;
}

/** The running servers, their tools, and the rules as they apply to them. */
export class Catalog implements Policy {
  readonly connections: readonly Connection[];
  readonly redactor: Redactor;
  readonly folders: ReadonlyMap<string, FolderServer>;
  /** Every tool, the denied and the withheld too. */
  entries: readonly CatalogTool[] = [];
  /** The tools that a model may see. The same list until one of them changes. */
  offered: readonly CatalogTool[] = [];
  allow: readonly Rule[];
  readonly deny: readonly Denial[];
  pins: Pins;
  readonly #names: ToolNames;
  #byName = new Map<string, CatalogTool>();
  readonly #listings = new Map<Connection, Promise<void>>();
  /** The servers that have not run yet. Undefined while the catalog opens. */
  #late: Set<Connection> | undefined;

  private constructor(
    readonly setup: Setup,
    { secrets = [], anyName, signIn, host, folders = new Map() }: CatalogOptions,
  ) {
    const { servers, limits, home } = setup;
    this.redactor = new Redactor([...secrets, ...servers.flatMap((server) => server.secrets)]);
    const options = { limits, home, signIn, host, redactor: this.redactor, onStart: this.#onStart };
    this.folders = folders;
    this.connections = servers.map(
      (spec) => new Connection(spec, { ...options, sandbox: this.findSandboxed(spec.name) }),
    );
    this.#names = new ToolNames(anyName);
    this.pins = setup.pins;
    this.allow = setup.allow;
    this.deny = setup.deny;
  }

  /** Starts the servers side by side. One that fails is in `failures`; a rule that fits no tool throws. */
  static async open(setup: Setup, options: CatalogOptions = {}): Promise<Catalog> {
    const catalog = new Catalog(setup, options);
    const starts = Promise.all(catalog.connections.map((connection) => connection.start(options.signal)));
    await (options.patience ? unlessAborted(starts, AbortSignal.timeout(options.patience)) : starts);
    try {
      catalog.#rebuild();
      catalog.allow = bindRules(catalog);
      catalog.#late = new Set(catalog.connections.filter(({ running }) => !running));
      return catalog;
    } catch (error) {
      await catalog.close();
      throw error;
    }
  }

  get failures(): string[] {
    return this.connections.flatMap(({ failure }) => failure ?? []);
  }

  /** The names of the servers that those are about. */
  get missing(): string[] {
    return this.connections.flatMap(({ failure, spec }) => (failure ? spec.name : []));
  }

  find(wireName: string): CatalogTool | undefined {
    return this.#byName.get(wireName);
  }

  findSandboxed(server: string): SandboxedServer | undefined {
    const found = this.folders.get(server);
    return found?.kind === "sandboxed" ? found : undefined;
  }

  lookup(lookup: Lookup, args: Json): CatalogTool {
    return lookupEntry(lookup, args, this.pins.get(lookup.connection.spec.name), this.deny);
  }

  /** Whether a verdict on the entry still holds. */
  isCurrent(entry: CatalogTool): boolean {
    const { connection, method, name } = entry;
    return method ? !this.lookup({ connection, method }, null).withheld : this.find(name) === entry;
  }

  /**
   * Catches up with those of the servers that have announced a change. Nothing to wait for if none has.
   * An abort ends the wait and not the listing, which others may be waiting for.
   */
  refresh(signal?: AbortSignal, among: readonly Connection[] = this.connections): Promise<unknown> | undefined {
    const behind = among.filter((one) => (one.outdated && one.running) || this.#listings.has(one));
    if (behind.length === 0) return undefined;
    return unlessAborted(Promise.all(behind.map((connection) => this.#relist(connection))), signal);
  }

  /** Takes up the pins after the user has trusted a server. */
  repin(pins: Pins): void {
    this.pins = pins;
    this.#rebuild();
    // Which of a rule's patterns are paths depends on its tool's effect.
    this.allow = this.allow.map((rule) => {
      const entry = rule.server === undefined ? undefined : this.entries.find((one) => namesTool(rule, one));
      return entry ? markPaths(rule, entry) : rule;
    });
  }

  async close(): Promise<void> {
    await Promise.all(this.connections.map((connection) => connection.close()));
    for (const server of this.folders.values()) server.close();
  }

  /** A change that is announced during a listing may not be in it, so one more listing follows. */
  async #relist(connection: Connection): Promise<void> {
    if (this.#listings.has(connection)) await this.#listings.get(connection);
    if (connection.outdated && !this.#listings.has(connection)) {
      const listing = connection.relist().then(() => {
        this.#listings.delete(connection);
        this.#rebuild();
      });
      this.#listings.set(connection, listing);
    }
    await this.#listings.get(connection);
  }

  readonly #onStart = (connection: Connection): void => {
    if (!this.#late) return;
    this.#rebuild();
    if (!this.#late.delete(connection)) return;
    this.allow = bindLateServer(this, connection);
    try {
      bindRules({ ...this, allow: this.setup.allow });
    } catch (error) {
      // This would have stopped the start, had the server been there. Now it must not end a session that is under way.
      console.error(`holdfast: ${errorMessage(error)}`);
    }
  };

  #rebuild(): void {
    const found = this.connections.flatMap((connection) =>
      connection.tools.map((definition) => {
        const names = { server: connection.spec.name, tool: definition.name };
        const trust = resolveTrust(connection, definition, this.pins.get(names.server));
        return { ...names, ...trust, definition, connection, denial: findDenial(this.deny, names) };
      }),
    );
    this.#names.add(found.filter((entry) => entry.connection.spec.keepsNames && isOffered(entry)));
    // The hidden tools come last, so that none of them costs an offered tool its own name.
    this.#names.add(found.filter(isOffered));
    this.#names.add(found);
    const describe = ({ definition, effect, trusted, withheld }: Omit<CatalogTool, "name">): string =>
      canonicalJson([definition, effect, trusted, withheld]);
    const earlier = new Map(this.entries.map((entry) => [toolKey(entry), entry]));
    this.entries = found.flatMap((entry) => {
      const old = earlier.get(toolKey(entry));
      const name = this.#names.get(entry);
      if (name === undefined) return [];
      return old && describe(old) === describe(entry) ? old : { ...entry, name };
    });
    this.#byName = new Map(this.entries.map((entry) => [entry.name, entry]));
    const offered = this.entries.filter(isOffered);
    if (offered.length !== this.offered.length || offered.some((entry, index) => entry !== this.offered[index])) {
      this.offered = offered;
    }
  }
}

function isOffered({ denial, withheld }: Omit<CatalogTool, "name">): boolean {
  return !denial && !withheld;
}
