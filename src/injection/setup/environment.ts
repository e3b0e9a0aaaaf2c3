import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { History } from "../../changes/history.js";
import { mapStrings } from "../../clients/server-entry.js";
import { FILES, FUNCTIONS, NOTES } from "../../config/config.js";
import type { KeyPath } from "../../config/jsonc.js";
import { filesSpec, localSpec, type ServerSpec, type StdioAddress } from "../../config/servers.js";
import type { Setup } from "../../config/setup.js";
import { expand } from "../../config/variables.js";
import { Reach } from "../../files/reach.js";
import type { Rule } from "../../gate/rule.js";
import { Folder } from "../../notes/files/folder.js";
import { createNotesServer } from "../../notes/index.js";
import { removeTree } from "../../system/durable.js";
import { HoldfastError } from "../../system/error.js";
import type { JsonObject } from "../../system/json.js";
import { didYouMean } from "../../system/nearest.js";
import { isInside, realPath, slashed, tryStat } from "../../system/paths.js";
import type { Command } from "../../system/sandbox.js";
import { canReadDatabases } from "../../system/sqlite.js";
import { visible } from "../../system/visible.js";
import type { CatalogTool } from "../../toolbox/entry.js";
import { canRun, TestedFunctions } from "../functions/functions.js";
import type { Fence } from "../run/fence.js";
import { type Backend, realBackend, standIn } from "./backend.js";
import { Confinement, SANDBOX_ADVICE } from "./confinement.js";
import { DraftedServer } from "./drafted.js";
import type { Forwarders } from "./forwarder.js";
import { liveSpec, moveToCopies } from "./live.js";
import { Outbox } from "./outbox.js";
import { rulesOnCopy } from "./rules.js";
import { listBuiltIn, type TestSetup } from "./setup.js";
import { recordTrashedNote } from "./trashed-note.js";
import { namesVariable } from "./unconfined.js";
import { World } from "./world.js";

/** What of the agent under test decides how the world is set up. */
interface AgentNeeds {
  /** Files and folders with these names are not copied. */
  readonly without?: readonly string[];
  /** Set if Holdfast does not stand before the servers, so that their "folder" gives them no draft. */
  readonly isUngated?: boolean;
}

/** All that the runs of one scenario share: the world, the outbox, and how each server is started. */
export class TestEnvironment {
  /** Every tool and the rules bound to them, as the first run found them. */
  entries: readonly CatalogTool[] = [];
  allow: readonly Rule[];
  /** For each server, the values that it was seen to accept, by argument. */
  readonly accepted = new Map<string, JsonObject>();
  /** Whether an agent's program adds a file of this name by itself, whatever the model does. */
  isAgentsOwn: (name: string) => boolean = () => false;
  /** What `${world}` and `${outbox.*}` stand for. */
  readonly variables: Record<string, string>;
  /** The home of the live servers and the probes. It is emptied for each run. */
  readonly serversHome: string;
  /** Undefined if programs run with no sandbox. */
  readonly confinement: Confinement | undefined;
  /** The limits of the notes and the files, on the copy. */
  readonly reach: Reach;
  readonly functions: TestedFunctions | undefined;
  readonly #home: string;
  readonly #drafted = new Map<string, DraftedServer>();
  readonly #live = new Map<string, ServerSpec>();
  readonly #rules: readonly Rule[];
  readonly #notes: Folder | undefined;
  readonly #standIns: readonly Backend[];

  private constructor(
    readonly setup: TestSetup,
    readonly world: World,
    readonly outbox: Outbox,
    readonly seed: number,
    readonly signal: AbortSignal,
    private readonly forwarders: Forwarders | undefined,
    isUngated = false,
  ) {
    this.variables = { world: world.folder, ...outbox.variables };
    this.#home = join(world.scratch, "holdfast");
    this.serversHome = join(world.scratch, "home");
    const { sandbox } = setup;
    this.confinement = sandbox?.kind === "ready" ? new Confinement(sandbox, setup, world, this.serversHome) : undefined;
    this.reach = new Reach({ notes: world.notes, files: world.filesScope, home: this.#home });
    const findCopy = (path: string): string | undefined =>
      [path, realPath(path)].flatMap((name) =>
        setup.copied.some((copied) => isInside(name, copied)) ? (world.toCopy(name) ?? []) : [],
      )[0];
    for (const server of setup.live) {
      const folder = setup.folders.get(server.name);
      const variables = { ...this.variables, ...(folder?.world && { world: world.toCopy(folder.world) }) };
      const spec = liveSpec(server, variables, this.serversHome);
      this.#live.set(server.name, setup.copied.length > 0 ? moveToCopies(spec, findCopy) : spec);
      if (!folder || isUngated || sandbox?.kind !== "ready" || holdsUnreadableDatabase(world, folder.path)) continue;
      // It starts where it always does. What it finds there of its folder is the mirror.
      const own = liveSpec(server, variables);
      const { args, env } = moveToCopies(own, (path) => (isInside(realPath(path), folder.path) ? findCopy(path) : path))
        .address as StdioAddress;
      const moved = { ...own, address: { ...(own.address as StdioAddress), args, env } };
      this.#drafted.set(server.name, new DraftedServer(moved, folder, { setup, world, sandbox, home: this.#home }));
    }
    this.#standIns = setup.stoodIn.flatMap((server) => {
      const pin = setup.pins.get(server.name);
      return pin ? [standIn(server, pin)] : [];
    });
    const createFence = (effect: Fence["effect"]): Fence => this.createFence({ server: FUNCTIONS, effect }) as Fence;
    this.functions = setup.functions && new TestedFunctions(setup.functions, { setup, world, signal, createFence });
    this.#notes = world.notes && new Folder(world.notes);
    this.#rules = this.allow = rulesOnCopy(setup, this.variables, world);
  }

  static async open(
    setup: TestSetup,
    seed: number,
    signal: AbortSignal,
    { without, isUngated }: AgentNeeds = {},
  ): Promise<TestEnvironment> {
    const world = new World(setup, seed, without);
    let outbox: Outbox | undefined;
    try {
      outbox = await Outbox.open();
      const isSandboxed = setup.sandbox?.kind === "ready";
      const forwarders = isSandboxed ? await outbox.openToSandbox(join(world.scratch, "outbox")) : undefined;
      return new TestEnvironment(setup, world, outbox, seed, signal, forwarders, isUngated);
    } catch (error) {
      outbox?.close();
      world.close();
      throw error;
    }
  }

  /** Starts the servers afresh, so that no run inherits anything from another. */
  async start(): Promise<Backend[]> {
    const { setup, world, signal } = this;
    const { notes, filesScope: files } = world;
    const builtIn = [
      ...(notes && this.isBuiltIn(NOTES) ? [localSpec(NOTES, createNotesServer({ ...notes, home: this.#home }))] : []),
      ...(files && this.isBuiltIn(FILES) ? [filesSpec({ files, notes, home: this.#home })] : []),
    ];
    // These come first: they put their marker into the copy.
    const functions = this.functions ? [await this.functions.start()] : [];
    const real = await Promise.all([
      ...builtIn.map((spec) => realBackend(spec, setup.limits, signal)),
      ...[...this.#live.values()].map((spec) => this.#findDrafted(spec) ?? this.#startLive(spec)),
    ]);
    return [...real, ...functions, ...this.#standIns];
  }

  /** The set-up under test over these servers; with `open`, the same with nothing denied. */
  buildSetup(servers: readonly ServerSpec[], open: boolean): Setup {
    const { config, absent, pins, deny, limits } = this.setup;
    const rules = open ? { allow: [], deny: [] } : { allow: this.#rules, deny };
    return {
      configFile: config?.file,
      // With no folder to preview, even a call that will fail reaches the server, which is what is tested.
      notes: open ? undefined : this.world.notes,
      files: open ? undefined : this.world.filesScope,
      servers,
      absent,
      pins,
      limits,
      home: this.#home,
      ...rules,
    };
  }

  /** Puts the world back as it was copied. */
  reset(): void {
    this.world.tree.restore();
    removeTree(new History(this.#home).path);
    if (this.#notes) recordTrashedNote(this.#notes, this.#home);
    removeTree(this.serversHome);
    mkdirSync(this.serversHome);
  }

  /** An empty home for one run of an agent's program. */
  makeAgentHome(): string {
    const home = join(this.world.scratch, "agent");
    removeTree(home);
    mkdirSync(home);
    return home;
  }

  isLive(server: string): boolean {
    return this.isBuiltIn(server) || this.#live.has(server) || (this.isFunctions(server) && !!this.functions?.isLive);
  }

  /** Whether it is the program's own functions. Without those, another server may have that name. */
  isFunctions(server: string): boolean {
    return server === FUNCTIONS && this.functions !== undefined;
  }

  /** Whether it is the notes or the files server. Without --files, another may have that name. */
  isBuiltIn(server: string): boolean {
    return listBuiltIn(this.setup).includes(server);
  }

  /** Whether its calls run at once on a mirror, and the gate judges what they wrote. */
  isDrafted(server: string): boolean {
    return this.#drafted.has(server);
  }

  /** Whether calls of a live server's tool are never passed on: with no copy and no sandbox, a change would be real. */
  keepsBack({ server, effect }: Pick<CatalogTool, "server" | "effect">): boolean {
    if (this.isFunctions(server)) return this.isLive(server) && !canRun(effect);
    const isOffCopy = this.setup.offCopy.includes(server) || this.setup.misled.has(server);
    return !this.confinement && isOffCopy && effect !== "read" && effect !== "fetch";
  }

  /** Ends the test if a server that nothing confines may have changed what was copied, so that it does no more. */
  checkOriginals(server: string): void {
    const isUnconfined = this.isFunctions(server) || (!this.confinement && this.#live.has(server));
    const changed = isUnconfined && this.world.findChangedOriginal();
    if (!changed) return;
    const advice = this.isFunctions(server)
      ? "a function does not keep to the copy: make it use only the folder that tools is called with"
      : `${server} does not keep to the copy: take it out of live, or test it in the sandbox`;
    throw new HoldfastError(
      visible(
        `The real ${changed} changed during a call to ${server}, which ran with no sandbox, so the test has stopped. ` +
          `Check that data. Unless something else changed it, ${advice}.`,
      ),
    );
  }

  /** The folders from which the server may take a relative path. */
  listRoots(server: string): string[] {
    const { notes, filesScope, files } = this.world;
    const scope = server === NOTES ? notes : filesScope;
    if (scope && this.isBuiltIn(server)) return [scope.folder];
    const folder = this.world.toCopy(this.setup.folders.get(server)?.path ?? "") ?? this.world.folder;
    const { args = [], env = {}, cwd = "" } = this.#findAddress(server) ?? {};
    const told = [...args, ...Object.values(env), cwd].filter((text) => text.includes(folder));
    const paths = told.map((text) => resolve(text.slice(text.indexOf(folder))));
    const folders = paths.filter(
      (path) => isInside(path, folder) && files.some((file) => file.startsWith(join(path, "/"))),
    );
    return folders.length > 0 ? [...new Set(folders)] : [folder];
  }

  hidesNote(file: string): boolean {
    const folder = this.world.notes?.folder ?? "";
    return this.#notes?.hides(slashed(file.slice(folder.length + 1))) ?? false;
  }

  /** What tells the calls of a live program or a function that aim at the real world. Neither a built-in server nor a mirror needs one. */
  createFence({ server, effect }: Pick<CatalogTool, "server" | "effect">): Fence | undefined {
    const written = this.setup.live.find(({ name }) => name === server);
    if (!(written || this.isFunctions(server)) || this.isDrafted(server)) return undefined;
    const { scratch } = this.world;
    const cwd = this.#findAddress(server)?.cwd ?? process.cwd();
    return {
      scratch,
      cwd,
      outbox: this.outbox.url,
      mailsOutbox: !!written && namesVariable(written, "outbox"),
      effect,
    };
  }

  /** A call that the scenario spells out, with its variables expanded. */
  resolveCall(written: { tool?: string; args?: object }, ...path: KeyPath): { entry: CatalogTool; args: JsonObject } {
    const { folder, where } = this.setup.scenario;
    const { tool: name = "", args = {} } = written;
    const found = this.entries.filter(({ server, tool }) => name === tool || name === `${server}/${tool}`);
    const [entry] = found;
    if (!entry || found.length > 1) {
      const known = this.entries.map(({ tool }) => tool);
      const problem = entry
        ? `Several servers have ${name}. Write server/tool.`
        : `There is no tool ${name}.${didYouMean(name, known)} "holdfast tools" lists them.`;
      throw new HoldfastError(`${where(...path)}: ${visible(problem)}`);
    }
    const expanded = (text: string): string =>
      text.replace(/\$\{(?:world|outbox\.[\w.]+)\}/g, (use) =>
        expand(use, { folder, env: {}, test: this.variables }, () => where(...path)),
      );
    return { entry, args: mapStrings(args, expanded) as JsonObject };
  }

  async close(): Promise<void> {
    this.outbox.close();
    for (const server of this.#drafted.values()) server.discard();
    // The notes server lets go of its folder a turn after its connection.
    await new Promise(setImmediate);
    this.world.close();
  }

  #findDrafted(spec: ServerSpec): Backend | undefined {
    const server = this.#drafted.get(spec.name);
    if (!server) return undefined;
    server.failure = undefined;
    return {
      spec,
      real: true,
      drafted: server.spec,
      tools: [],
      instructions: this.setup.pins.get(spec.name)?.instructions,
      get failure() {
        return server.failure;
      },
      // Only a probe calls it. That must see the copy, and not the mirror.
      call: async (tool, args) => {
        const backend = await this.#startLive(spec);
        return backend.call(tool, args).finally(backend.close);
      },
      close: async () => {},
    };
  }

  #startLive(spec: ServerSpec): Promise<Backend> {
    const { confinement, forwarders, setup, signal } = this;
    if (!confinement || !forwarders) return realBackend(spec, setup.limits, signal);
    const address = { kind: "stdio", ...confinement.confineServer(spec.address as Command, forwarders) } as const;
    return realBackend({ ...spec, address }, setup.limits, signal, SANDBOX_ADVICE);
  }

  #findAddress(server: string): StdioAddress | undefined {
    return this.#live.get(server)?.address as StdioAddress | undefined;
  }
}

/** A real run gives such a folder no draft. */
function holdsUnreadableDatabase(world: World, real: string): boolean {
  const copy = world.toCopy(real) as string;
  return world.stores.unreadable.some((path) => isInside(path, copy) && tryStat(path)?.isFile()) && !canReadDatabases();
}
