// A tool in the shape that other SDKs' loops take.

import type { StandardSchema, ToJsonSchema } from "../functions/tools.js";
import { getField, getText } from "../system/fields.js";
import type { Json } from "../system/json.js";
import type { CatalogTool } from "../toolbox/entry.js";

/** The AI SDK takes it as it is, and so does `tool()` of OpenAI's Agents SDK. */
export interface GatedTool {
  readonly name: string;
  readonly description: string;
  /** A JSON Schema, which is also a Standard Schema that passes everything: the gate checks the arguments. */
  readonly inputSchema: { readonly "~standard": Required<Omit<StandardSchema["~standard"], "types">> };
  /** The plain JSON Schema. It is typed as the Agents SDK wants it, though it may require less and allow less. */
  readonly parameters: {
    type: "object";
    properties: Record<string, Record<string, unknown>>;
    required: string[];
    additionalProperties: true;
  };
  /** Strict mode would make a model fill in every optional argument. */
  readonly strict: false;
  /** Gives the result for the model, or `{error}`. It never rejects. The SDK's own parameters tell the call's id and signal. */
  execute(args: unknown, ...context: unknown[]): Promise<Json>;
}

export interface CallContext {
  readonly id: string | undefined;
  readonly signal: AbortSignal | undefined;
}

export function toGatedTool(
  { name, definition }: CatalogTool,
  call: (name: string, args: unknown, context: CallContext) => Promise<Json>,
): GatedTool {
  // An SDK may rewrite a schema in place.
  const copySchema: () => ReturnType<ToJsonSchema> = () => ({
    properties: {},
    ...structuredClone(definition.inputSchema),
  });
  const jsonSchema = { input: copySchema, output: copySchema };
  const inputSchema = Object.defineProperties(copySchema(), {
    "~standard": { value: { version: 1, vendor: "holdfast", validate: (value: unknown) => ({ value }), jsonSchema } },
    // By these marks the AI SDK takes the schema as it is. It would close every object of a Standard Schema.
    [Symbol.for("vercel.ai.schema")]: { value: true },
    jsonSchema: { value: copySchema() },
    validate: { value: undefined },
  });
  return {
    name,
    description: definition.description ?? "",
    inputSchema: inputSchema as unknown as GatedTool["inputSchema"],
    parameters: copySchema() as GatedTool["parameters"],
    strict: false,
    execute(args, options, details) {
      const id = getText(options, "toolCallId") || getText(details, "toolCall", "callId") || undefined;
      const signals = [getField(options, "abortSignal"), getField(details, "signal")];
      return call(name, args, { id, signal: signals.find((signal) => signal instanceof AbortSignal) });
    },
  };
}
