// A program's functions as a server in its own process, so that a call to one goes the way of any other.

import { inspect } from "node:util";
import type { CallToolResult } from "@modelcontextprotocol/client";
import { FUNCTIONS } from "../config/config.js";
import { milliseconds } from "../config/limits.js";
import { type LocalServer, localSpec, type ServerSpec } from "../config/servers.js";
import { unlessAborted } from "../system/abort.js";
import { errorMessage, HoldfastError } from "../system/error.js";
import { isObject, type JsonObject } from "../system/json.js";
import { VERSION } from "../system/package.js";
import { truncate } from "../system/visible.js";
import { defineFunction, findStandard } from "./definition.js";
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
    preview: (name, args) => preview(tools.get(name), args),
  };
}

/** The arguments as the function takes them: a copy, with the schema's defaults and conversions. */
export async function parseArguments(
  tool: FunctionTool,
  given: unknown = {},
): Promise<{ args: JsonObject } | { problem: string }> {
  const args = structuredClone(given);
  const checked = (await findStandard(tool.inputSchema)?.validate(args)) ?? { value: args };
  if (!checked.issues) return { args: checked.value as JsonObject };
  const problems = checked.issues.map(({ path = [], message }) => {
    const place = path.map((step) => String(isObject(step) ? step.key : step)).join(".");
    return place ? `${place}: ${message}` : message;
  });
  return { problem: truncate(problems.join("; "), 1000) };
}

/** One that fails or hangs costs only its words: the user is still asked. */
async function preview(tool: FunctionTool | undefined, args: JsonObject): Promise<string | undefined> {
  if (!tool?.preview) return undefined;
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), milliseconds(PREVIEW_SECONDS));
  const { signal } = deadline;
  try {
    const parsed = await parseArguments(tool, args);
    if ("problem" in parsed) return `Its arguments are not valid: ${parsed.problem}`;
    const words = await unlessAborted(Promise.resolve(tool.preview(parsed.args, { signal })), signal);
    if (signal.aborted) return `There is no preview: it took over ${PREVIEW_SECONDS} s.`;
    if (words === undefined || words === null) return undefined;
    return truncate(typeof words === "string" ? words : JSON.stringify(words), MAX_PREVIEW);
  } catch (error) {
    return `There is no preview: ${truncate(describeThrown(error), MAX_PREVIEW)}`;
  } finally {
    clearTimeout(timer);
  }
}

/** A function may throw anything. */
function describeThrown(error: unknown): string {
  return (
    (error instanceof Error || typeof error === "string" ? errorMessage(error) : inspect(error)) || "it gave no reason."
  );
}
