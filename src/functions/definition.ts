import type { Tool } from "@modelcontextprotocol/client";
import { EFFECTS, type Effect } from "../gate/call.js";
import { errorMessage, HoldfastError } from "../system/error.js";
import { getField } from "../system/fields.js";
import { isObject } from "../system/json.js";
import { didYouMean } from "../system/nearest.js";
import type { FunctionTool, StandardSchema } from "./tools.js";

const KEYS = ["effect", "description", "inputSchema", "execute", "preview"];

const ANNOTATIONS: Readonly<Record<Effect, Tool["annotations"]>> = {
  read: { readOnlyHint: true, openWorldHint: false },
  fetch: { readOnlyHint: true, openWorldHint: true },
  write: { destructiveHint: false, openWorldHint: false },
  destroy: { destructiveHint: true, openWorldHint: false },
  send: { openWorldHint: true },
};

/** The function as an MCP tool. Throws if it is not one that can be offered. */
export function defineFunction(name: string, tool: FunctionTool): Tool {
  const complain = (problem: string): never => {
    throw new HoldfastError(`tools.${name}${problem}`);
  };
  if (!isObject(tool)) complain(" must be an object, such as {effect, description, inputSchema, execute}.");
  for (const key of ["parameters", "schema", "input_schema"])
    if (key in tool && !tool.inputSchema) complain(` has ${key}. Call that inputSchema.`);
  // To pass over one of these would take away a safeguard.
  if (getField(tool, "needsApproval")) complain(" has needsApproval. Remove it: the gate asks by the tool's effect.");
  if (getField(tool, "toModelOutput"))
    complain(" has toModelOutput. Remove it, and return only what the model may see.");
  // Other keys pass, since the same object may serve another SDK.
  for (const key of Object.keys(tool).filter((one) => !KEYS.includes(one))) {
    const hint = didYouMean(
      key,
      KEYS.filter((one) => !(one in tool)),
    );
    if (hint && key !== "outputSchema") complain(` has no key ${key}.${hint}`);
  }
  const { effect, description, inputSchema, execute, preview } = tool;
  if (typeof execute !== "function") complain(" needs execute, the function to call.");
  if (preview !== undefined && typeof preview !== "function") complain(".preview must be a function.");
  if (description !== undefined && typeof description !== "string") complain(".description must be text.");
  if (effect !== undefined && !EFFECTS.includes(effect))
    complain(`.effect is ${String(effect)}. Make it one of ${EFFECTS.join(", ")}.`);
  let schema: unknown;
  try {
    schema = JSON.parse(JSON.stringify(toJsonSchema(inputSchema)) ?? "null");
  } catch (error) {
    complain(`.inputSchema cannot be written as JSON Schema: ${errorMessage(error)}`);
  }
  if (!describesObject(schema))
    return complain('.inputSchema must describe an object: z.object({…}), or {type: "object", properties: {…}}.');
  return { name, description, inputSchema: { ...schema, type: "object" }, annotations: effect && ANNOTATIONS[effect] };
}

function describesObject(schema: unknown): schema is Record<string, unknown> {
  if (!isObject(schema)) return false;
  const alternatives = schema.anyOf ?? schema.oneOf ?? schema.allOf;
  if (schema.type === undefined && Array.isArray(alternatives)) return alternatives.every(describesObject);
  return (
    schema.type === "object" ||
    (schema.type === undefined && ("properties" in schema || Object.keys(schema).length === 0))
  );
}

export function findStandard(schema: unknown): StandardSchema["~standard"] | undefined {
  return (schema as Partial<StandardSchema> | null | undefined)?.["~standard"];
}

function toJsonSchema(schema: unknown): unknown {
  if (schema === undefined) return { type: "object", properties: {} };
  const standard = findStandard(schema);
  // The AI SDK's `jsonSchema()` wraps one.
  if (!standard) return isObject(schema) && "jsonSchema" in schema ? schema.jsonSchema : schema;
  if (standard.jsonSchema) return standard.jsonSchema.input({ target: "draft-07" });
  throw new Error(
    `this ${standard.vendor} schema has no converter. Use Zod 4.2 or later, and not its mini build, or give a JSON Schema.`,
  );
}
