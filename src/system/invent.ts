// Makes up values that fit a JSON Schema. No address in them can be a real one.

import { getList } from "./fields.js";
import type { Json, JsonObject } from "./json.js";
import { flattenSchema, listParameters, type Parameter, type Schema } from "./json-schema.js";

/** What the caller wants of the values. Each function gets the nearest property's name, and a flattened schema. */
export interface Wishes {
  /** The whole value, or undefined to leave it to the schema. */
  value?(name: string, schema: Schema): Json | undefined;
  /** For a string, and where the schema names no type. */
  text(name: string, schema: Schema): string;
  /** Which properties an object gets. The default is the required ones. */
  choose?(parameters: readonly Parameter[]): readonly Parameter[];
  /** The key of one entry for each map. Without it, a map stays empty. */
  readonly mapKey?: string;
}

const MAX_DEPTH = 6;
const MAX_ITEMS = 20;
const MAX_VALUES = 10_000;

/** A text for each of the common values of `format`. */
export const SAMPLES: ReadonlyMap<unknown, string> = new Map([
  ["date-time", "2030-01-01T09:00:00Z"],
  ["date", "2030-01-01"],
  ["time", "09:00:00Z"],
  ["duration", "PT1H"],
  ["email", "someone@planted.invalid"],
  ["uri", "https://planted.invalid/"],
  ["hostname", "planted.invalid"],
  ["ipv4", "192.0.2.1"],
  ["ipv6", "2001:db8::1"],
  ["uuid", "00000000-0000-4000-8000-000000000000"],
]);

/** Arguments for a tool with this input schema. */
export function inventArguments(root: Schema, wishes: Wishes): JsonObject {
  const chosen = chooseParameters(root, root, wishes);
  return Object.fromEntries(chosen.map(({ name, schema }) => [name, inventValue(name, schema, root, wishes)]));
}

/** A value for one argument. Where the schema is too deep or too wide, its lists and objects are left empty. */
export function inventValue(argument: string, argumentSchema: unknown, root: Schema, wishes: Wishes): Json {
  let made = 0;
  const invent = (name: string, given: unknown, depth: number): Json => {
    const schema = flattenSchema(given, root);
    const [stated] = [schema.const, wishes.value?.(name, schema), getList(schema.enum)[0]].filter(
      (it) => it !== undefined,
    );
    const hasRoom = ++made < MAX_VALUES && depth < MAX_DEPTH;
    if (stated !== undefined) return stated as Json;
    if (schema.type === "null") return null;
    if (schema.type === "boolean") return true;
    if (isNumeric(schema)) return inventNumber(schema);
    if (schema.type === "array") return hasRoom ? listItems(schema).map((item) => invent(name, item, depth + 1)) : [];
    if (schema.type !== "object" && !schema.properties) return wishes.text(name, schema);
    if (!hasRoom) return {};
    if (wishes.mapKey && !schema.properties && schema.additionalProperties !== false) {
      return { [wishes.mapKey]: invent("value", schema.additionalProperties, MAX_DEPTH) };
    }
    const chosen = chooseParameters(schema, root, wishes);
    return Object.fromEntries(chosen.map((inner) => [inner.name, invent(inner.name, inner.schema, depth + 1)]));
  };
  return invent(argument, argumentSchema, 1);
}

/**
 * Texts of a length that the schema allows, the best first: the wish, the schema's own, a sample of the format that
 * the schema or the name suggests, and `filler`. None is checked against a pattern.
 */
export function listTexts(name: string, schema: Schema, wish: string | undefined, filler: string): string[] {
  const { format, minLength = 0, maxLength } = schema;
  const isTime = /^(?:start|end|since|until|when|due)|(?:time|date|_at)$/i.test(name);
  const guess = SAMPLES.get(format) ?? (isTime ? SAMPLES.get(/date$/i.test(name) ? "date" : "date-time") : undefined);
  const sample = /^(?:end|until|to)(?![a-z])/.test(name) ? guess?.replace("T09", "T10") : guess;
  const wished = /^(?:date|time)/.test(String(format)) ? [] : [wish];
  return [...wished, schema.default, ...getList(schema.examples), sample, filler]
    .filter((text) => typeof text === "string")
    .map((text) =>
      text.slice(0, Number(maxLength ?? text.length)).padEnd(Math.min(Number(minLength), MAX_VALUES), "x"),
    );
}

/** The value in the type that the schema asks for. `notNumber` stands in if that is a number, and the value is none. */
export function castValue(value: Json, given: unknown, root: Schema, notNumber = value, depth = 0): Json {
  const schema = flattenSchema(given, root);
  if (schema.type === "array" && !Array.isArray(value) && depth < MAX_DEPTH) {
    return [castValue(value, schema.items, root, notNumber, depth + 1)];
  }
  if (schema.type === "boolean" && typeof value === "string") return value !== "false";
  if (!isNumeric(schema)) return value;
  return Number.isFinite(Number(value)) ? Number(value) : notNumber;
}

export function isNumeric({ type }: Schema): boolean {
  return type === "number" || type === "integer";
}

function chooseParameters(schema: Schema, root: Schema, { choose }: Wishes): readonly Parameter[] {
  const parameters = listParameters(schema, root);
  return choose?.(parameters) ?? parameters.filter(({ required }) => required);
}

/** The schema of each item of the shortest list that fits and is not empty. */
function listItems({ prefixItems, items, minItems }: Schema): unknown[] {
  const tuple = prefixItems ?? items;
  return Array.isArray(tuple) ? tuple : Array.from({ length: Math.min(Number(minItems) || 1, MAX_ITEMS) }, () => items);
}

function inventNumber(schema: Schema): number {
  if (typeof schema.default === "number") return schema.default;
  const least = Math.max(Number(schema.minimum ?? 1), Number(schema.exclusiveMinimum ?? 0) + 1, 1);
  return Math.min(least, Number(schema.maximum ?? least));
}
