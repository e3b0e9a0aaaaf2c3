// What the definitions of our own servers' tools are made of.

import * as z from "zod/mini";
import { Refusal } from "../../system/refusal.js";
import { quoted } from "../../system/visible.js";

// A schema's error completes "… must be".
export const string = z.string("a string");
export const boolean = z.boolean("true or false");
export const integer = (minimum: number) => z.int(`a whole number from ${minimum}`).check(z.minimum(minimum));
export const choice = <const T extends string>(...values: T[]) => z.enum(values, values.map(quoted).join(" or "));
export const record = <T extends z.ZodMiniType>(value: T) => z.record(z.string(), value, "an object");
export const object = <T extends z.core.$ZodShape>(fields: T) => z.strictObject(fields, "an object");
export const described = <T extends z.ZodMiniType>(schema: T, description: string) =>
  schema.check(z.describe(description));
export const optional = <T extends z.ZodMiniType>(schema: T, description?: string) =>
  description ? described(z.optional(schema), description) : z.optional(schema);

export const page = { limit: optional(integer(1), "Page size"), cursor: optional(string, "From the previous page") };
export const names = z.array(string, "a list of strings");
export const count = integer(0);
export const trust = choice("untrusted");
/** The files that could not be read, each with the reason. */
export const skipped = optional(names);

const ANNOTATIONS = {
  read: { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false },
  write: { readOnlyHint: false, destructiveHint: false, idempotentHint: false, openWorldHint: false },
  destroy: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: false },
} as const;

/** Checks a call's arguments. The refusal names each wrong one, and what was expected. */
export function checkArguments(tool: string, input: z.ZodMiniObject, args: unknown = {}): unknown {
  const { data, error } = input.safeParse(args, { reportInput: true });
  if (!error) return data;
  const problems = error.issues.flatMap((issue) => {
    if (issue.code === "unrecognized_keys" && issue.path.length === 0)
      return issue.keys.map((key) => `it has no argument ${quoted(key)}`);
    const [argument = "they", ...keys] = issue.path;
    const place =
      String(argument) + keys.map((key) => `[${typeof key === "string" ? quoted(key) : String(key)}]`).join("");
    return issue.input === undefined ? `${place} is missing` : `${place} must be ${issue.message}`;
  });
  const known = Object.keys(input.shape);
  const takes = known.length > 0 ? `Its arguments are ${known.join(", ")}.` : "It takes no arguments.";
  throw new Refusal(`Bad arguments for ${tool}: ${[...new Set(problems)].slice(0, 8).join("; ")}. ${takes}`);
}

/** A schema as a model gets it, without the keys that would cost tokens and tell it nothing. */
export function toJsonSchema(schema: z.ZodMiniType): Record<string, unknown> {
  const { $schema, ...json } = z.toJSONSchema(schema, {
    override({ jsonSchema }) {
      delete jsonSchema.propertyNames;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      // Zod would fold bare alternatives into a list of types, which Google's subset of JSON Schema lacks.
      jsonSchema.anyOf &&= jsonSchema.anyOf.map((option) => ({ title: undefined, ...option }));
    },
  });
  return json;
}

interface Definition {
  readonly title: string;
  readonly description: string;
  readonly effect: keyof typeof ANNOTATIONS;
  readonly input: z.ZodMiniType;
  readonly output: z.ZodMiniType;
}

/** A tool as `tools/list` gives it. */
export interface Listing<Tool> {
  readonly tool: Tool;
  readonly title: string;
  readonly description: string;
  readonly annotations: (typeof ANNOTATIONS)[keyof typeof ANNOTATIONS];
  readonly input: Record<string, unknown>;
  readonly output: Record<string, unknown>;
}

export function advertise<Tool extends string>(tools: Readonly<Record<Tool, Definition>>): Listing<Tool>[] {
  return (Object.keys(tools) as Tool[]).map((tool) => {
    const { title, description, effect, input, output } = tools[tool];
    const annotations = ANNOTATIONS[effect];
    return { tool, title, description, annotations, input: toJsonSchema(input), output: toJsonSchema(output) };
  });
}
