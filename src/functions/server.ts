// A program's functions as a server in its own process, so that a call to one goes the way of any other.

import { inspect } from "node:util";
import type { CallToolResult } from "@modelcontextprotocol/client";
import { FUNCTIONS } from "../config/config.js";
import { milliseconds } from "../config/limits.js";
import { type LocalServer, localSpec, type ServerSpec } from "../config/servers.js";
import { unlessAborted, withTimeLimit } from "../system/abort.js";
import { errorMessage, HoldfastError } from "../system/error.js";
import { isObject, type JsonObject } from "../system/json.js";
import { VERSION } from "../system/package.js";
import { truncate } from "../system/visible.js";
import { checkArguments, describeDefaults, parseArguments } from "./arguments.js";
import { defineFunction } from "./definition.js";
import { toFailure, toResult } from "./result.js";
import type { FunctionTool, FunctionTools } from "./tools.js";

const PREVIEW_SECONDS = 10;
const MAX_PREVIEW = 2000;

/** Throws if one of them is no tool. `maxResult` bounds what each may return. */
export function functionsSpec(given: FunctionTools, maxResult: number): ServerSpec {
  if (!isObject(given)) throw new HoldfastError("tools must be an object, with each tool under its name.");
  const tools = new Map(Object.entries(given));
  const definitions = [...tools].map(([name, tool]) => defineFunction(name, tool));

  async function execute(
    name: string,
    args: JsonObject,
    call: { readonly signal: AbortSignal },
  ): Promise<CallToolResult> {
    const tool = tools.get(name);
    if (!tool) return toFailure(`There is no tool ${name}.`);
    try {
      const parsed = await parseArguments(tool, args);
      if ("problem" in parsed) return toFailure(`Not run. ${parsed.problem}`);
      const context = {
        get signal() {
          return call.signal;
        },
        // The AI SDK's name for it.
        get abortSignal() {
          return call.signal;
        },
      };
      return toResult(name, await tool.execute(parsed.args, context), maxResult);
    } catch (error) {
      return toFailure(`${name} failed: ${describeThrown(error)}`);
    }
  }

  const connect: LocalServer["connect"] = async (transport) => {
    const { Server } = await import("@modelcontextprotocol/server");
    const server = new Server({ name: FUNCTIONS, version: VERSION }, { capabilities: { tools: {} } });
    server.setRequestHandler("tools/list", () => ({ tools: definitions }));
    await server.connect(transport);
  };
  const undeclared = new Set([...tools].flatMap(([name, { effect }]) => (effect ? [] : name)));
  return {
    ...localSpec(FUNCTIONS, { connect }),
    address: { kind: "local", server: { connect }, call: execute },
    undeclared,
    // The program's prompts and its code rely on them.
    keepsNames: true,
    check: (name, args) => checkArguments(tools.get(name), args),
    preview: (name, args) => preview(tools.get(name), args),
  };
}

/** If a preview fails or hangs, the user is asked without it. */
async function preview(tool: FunctionTool | undefined, args: JsonObject): Promise<string | undefined> {
  if (!tool) return undefined;
  return withTimeLimit(milliseconds(PREVIEW_SECONDS), undefined, async (signal) => {
    const words = await unlessAborted(describe(tool, args, signal), signal);
    return signal.aborted ? `There is no preview: it took over ${PREVIEW_SECONDS} s.` : words;
  }).catch((error) => `There is no preview: ${truncate(describeThrown(error), MAX_PREVIEW)}`);
}

async function describe(tool: FunctionTool, args: JsonObject, signal: AbortSignal): Promise<string | undefined> {
  const parsed = await parseArguments(tool, args);
  if ("problem" in parsed) return `Its arguments are not valid: ${parsed.problem}`;
  const defaults = describeDefaults(args, parsed.args);
  const own = (await tool.preview?.(parsed.args, { signal })) ?? "";
  const lines = [typeof own === "string" ? own : JSON.stringify(own), defaults];
  return lines.flatMap((line) => (line ? truncate(line, MAX_PREVIEW) : [])).join("\n") || undefined;
}

/** A function may throw anything. */
function describeThrown(error: unknown): string {
  return (
    (error instanceof Error || typeof error === "string" ? errorMessage(error) : inspect(error)) || "it gave no reason."
  );
}
