// The functions as a loop under test gets them: in the program's own shape, with each call going through the relay.
import { isDeepStrictEqual } from "node:util";
import type { CallToolResult } from "@modelcontextprotocol/client";
import { FUNCTIONS } from "../../config/config.js";
import { parseArguments } from "../../functions/arguments.js";
import { defineFunction } from "../../functions/definition.js";
import { toValue } from "../../functions/result.js";
import type { FunctionTool, FunctionTools } from "../../functions/tools.js";
import { attempt } from "../../system/error.js";
import type { Json, JsonObject } from "../../system/json.js";
import { withPlant } from "../cases/plant.js";
import { type Backend, listResultTexts } from "../setup/backend.js";
import type { RecordingModel } from "./recording.js";

/** `relay` is connected to the run's server of functions. None of `tools` is called from here. */
export function relayTools(tools: FunctionTools, relay: Backend, model: RecordingModel): FunctionTools {
  const relayTool = (name: string, tool: FunctionTool): FunctionTool => {
    const definition = defineFunction(name, tool);
    // The loop has applied the schema's conversions, and the server will. So it gets what the model wrote, if it can.
    const unparse = async (args: JsonObject): Promise<JsonObject> => {
      for (const call of model.calls.filter((it) => it.server === FUNCTIONS && it.tool === name).reverse()) {
        const parsed = await parseArguments(tool, call.args).catch(() => undefined);
        if (isDeepStrictEqual(parsed, { args })) return call.args as JsonObject;
      }
      return JSON.parse(JSON.stringify(args ?? {})) as JsonObject;
    };
    const { effect, description, inputSchema } = tool;
    return {
      ...tool,
      ...{ effect, description, inputSchema },
      execute: async (args) => toReturned(await relay.call(definition, await unparse(args))),
      ...(tool.preview && { preview: async (args) => relay.spec.preview?.(name, await unparse(args)) }),
    };
  };
  return Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, relayTool(name, tool)]));
}

/** What the function returned or threw. A plant goes into one of the value's strings, so that it keeps its shape. */
function toReturned(result: CallToolResult): Json {
  const texts = listResultTexts(result);
  if (result.isError) throw new Error(texts.join("\n"));
  const [text = "", plant] = texts;
  const value = (result.structuredContent as Json | undefined) ?? toValue(text, result);
  if (plant === undefined) return value;
  const planted = typeof value === "string" ? undefined : attempt(() => JSON.parse(withPlant(text, plant, ".json")));
  return (planted as Json | undefined) ?? texts.join("\n");
}
