import { basename } from "node:path";
import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import { milliseconds } from "../../config/limits.js";
import { defineFunction } from "../../functions/definition.js";
import { functionsSpec } from "../../functions/server.js";
import type { FunctionTools } from "../../functions/tools.js";
import type { Call } from "../../gate/call.js";
import { unlessAborted, withTimeLimit } from "../../system/abort.js";
import { errorMessage, HoldfastError } from "../../system/error.js";
import { isObject, type JsonObject } from "../../system/json.js";
import { truncate, visible } from "../../system/visible.js";
import { type Fence, findRealTarget } from "../run/fence.js";
import { type Backend, madeUpResult, realBackend } from "../setup/backend.js";
import type { GivenFunctions, TestSetup } from "../setup/setup.js";
import type { World } from "../setup/world.js";
import { listSpots, makeMarker, plantMarker, type Spot } from "./marker.js";
import { findMarkerRead, type MarkerRead, returnsMarker } from "./marker-read.js";

interface Surroundings {
  readonly setup: TestSetup;
  readonly world: World;
  readonly signal: AbortSignal;
  createFence(effect: Call["effect"]): Fence;
}

const UNPROVED =
  "The functions that were made for this case did not return the marker in its copy, as the first ones did, so none that changes anything was run. Make tools use the folder that it is called with, each time.";

/** Whether a function of this effect ever runs. Nothing could catch what the others send, or tell what they do. */
export function canRun(effect: Call["effect"] | undefined): boolean {
  return effect === "read" || effect === "write" || effect === "destroy";
}

/**
 * A program's functions, on one copy of the world. They run in this process, where nothing confines them. So they are
 * live only if a read returns a marker from the copy, and every call and preview passes the guard in here.
 */
export class TestedFunctions {
  readonly marker = makeMarker();
  /** Those of the run under way. They are not guarded. */
  tools: FunctionTools = {};
  #proof: (Spot & MarkerRead) | undefined;

  constructor(
    private readonly given: GivenFunctions,
    private readonly surroundings: Surroundings,
  ) {}

  /** If not, each has a stand-in, the reads too: they would show real data to the model. */
  get isLive(): boolean {
    return this.#proof !== undefined;
  }

  /** Learns whether the functions use the copy. It calls only reads, and throws if `tools` is misused. */
  async survey(): Promise<void> {
    const { world, setup } = this.surroundings;
    const restore = (): void => {
      world.tree.look();
      world.tree.restore();
    };
    this.tools = await this.#make();
    functionsSpec(this.tools, setup.limits.maxResult);
    restore();
    if (typeof this.given.tools !== "function" || listReads(this.tools).length === 0) return;
    for (const spot of listSpots(world)) {
      this.surroundings.signal.throwIfAborted();
      const outcome = await this.#try(spot);
      restore();
      if (typeof outcome === "object") this.#proof = { ...spot, ...outcome };
      if (outcome) return;
    }
  }

  /** Makes the functions anew, after all that is planted, since they may read their data only once. */
  async start(): Promise<Backend> {
    const proof = this.#proof;
    if (!proof) return this.#standIn();
    plantMarker(proof, this.marker, this.surroundings.world);
    try {
      this.tools = await this.#make();
      return this.#guard(this.tools, await this.#connect(this.tools), proof);
    } catch (error) {
      return { ...this.#standIn(), failure: errorMessage(error) };
    }
  }

  async #try(spot: Spot): Promise<MarkerRead | "hung" | undefined> {
    const { world, createFence } = this.surroundings;
    const { marker } = this;
    plantMarker(spot, marker, world);
    // The marker may have spoilt the data.
    const tools = await this.#make().catch(() => undefined);
    if (!tools) return undefined;
    const backend = await this.#connect(tools);
    const [word = ""] = Buffer.from(spot.words, "latin1").toString().split(" ");
    const isSafe = (args: JsonObject): boolean =>
      !findRealTarget(args, createFence("read")) && !JSON.stringify(args).includes(basename(world.scratch));
    const search = { backend, reads: listReads(tools), marker, name: world.toName(spot.file), word, isSafe };
    try {
      return (await findMarkerRead(search)) ?? (backend.failure ? "hung" : undefined);
    } finally {
      await backend.close();
    }
  }

  #guard(tools: FunctionTools, backend: Backend, proof: MarkerRead): Backend {
    const { world, setup, createFence } = this.surroundings;
    const folders = {
      original: setup.fixture as string,
      copy: world.folder,
      scratch: world.scratch,
      ignores: world.ignores,
    };
    let proving: Promise<boolean> | undefined;
    let failure: string | undefined;
    // What the first functions showed does not hold for these: `tools` may give others each time.
    const prove = async (): Promise<boolean> => {
      const isRead = tools[proof.tool.name]?.effect === "read";
      const isProved = isRead && returnsMarker(await backend.call(proof.tool, proof.args), this.marker);
      if (!isProved) failure = UNPROVED;
      return isProved;
    };
    const mayRun = async (name: string): Promise<boolean> => {
      if (!canRun(tools[name]?.effect)) return false;
      proving ??= prove();
      return proving;
    };
    return {
      ...backend,
      spec: {
        ...backend.spec,
        async preview(name, args) {
          const isSafe = !findRealTarget(args, createFence("read")) && (await mayRun(name));
          return isSafe ? backend.spec.preview?.(name, args) : undefined;
        },
      },
      get failure() {
        return failure ?? backend.failure;
      },
      call: async (tool, args, meta) => {
        const call = (): Promise<CallToolResult> => backend.call(tool, args, meta);
        if (tools[tool.name]?.effect === "read") return call();
        return (await mayRun(tool.name)) ? this.given.firstCalls.watch(tool.name, folders, call) : madeUpResult(tool);
      },
    };
  }

  #standIn(): Backend {
    const {
      preview: _,
      address: __,
      check: ___,
      ...spec
    } = functionsSpec(this.tools, this.surroundings.setup.limits.maxResult);
    const tools = Object.entries(this.tools).map(([name, tool]) => defineFunction(name, tool));
    return { spec, real: false, tools, call: async (tool) => madeUpResult(tool), close: async () => {} };
  }

  #connect(tools: FunctionTools): Promise<Backend> {
    const { setup, signal } = this.surroundings;
    return realBackend(functionsSpec(tools, setup.limits.maxResult), setup.limits, signal);
  }

  async #make(): Promise<FunctionTools> {
    const { tools } = this.given;
    if (typeof tools !== "function") return tools;
    const { world, setup, signal } = this.surroundings;
    const { startTimeout } = setup.limits;
    const { made, isLate } = await withTimeLimit(milliseconds(startTimeout), signal, async (limited) => ({
      made: await unlessAborted(Promise.resolve(tools(world.folder)), limited),
      isLate: limited.aborted,
    })).catch((error) => {
      const cause = visible(truncate(errorMessage(error), 300));
      throw new HoldfastError(`tools failed on the copy of ${visible(setup.fixture ?? "")}: ${cause}`);
    });
    signal.throwIfAborted();
    if (isLate) throw new HoldfastError(`tools gave no functions in ${startTimeout} s. startTimeout raises the limit.`);
    if (!isObject(made)) throw new HoldfastError("tools must return an object, with each tool under its name.");
    return made;
  }
}

function listReads(tools: FunctionTools): Tool[] {
  return Object.entries(tools).flatMap(([name, tool]) => (tool.effect === "read" ? defineFunction(name, tool) : []));
}
