import { getList, getObject } from "../../system/fields.js";
import { isObject } from "../../system/json.js";
import { listRequired, mergeSchemas, splitSchema } from "../../system/json-schema.js";

type Schema = Record<string, unknown>;

const MAX_NODES = 5000;
const MAX_DEPTH = 40;
const TYPES = new Set<unknown>(["object", "array", "string", "number", "integer", "boolean", "null"]);
const BOUNDS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "minItems"];
// A local server compiles these into a grammar, and fails on large ones.
const REPEATS = ["maxLength", "maxItems"];
const MAX_REPEAT = 1000;

/** A schema cannot be offered. The message completes "its schema …". */
export class UnusableSchema extends Error {}

/**
 * A tool's input schema in the subset that every provider takes: an object at the top, no references, no tuples, and
 * only the common keywords. It guides the model; arguments are still checked against the tool's own schema.
 */
export function simplifySchema(root: Readonly<Schema>): Schema {
  let nodes = 0;

  function convert(source: unknown, open: readonly unknown[]): Schema {
    if (++nodes > MAX_NODES || open.length > MAX_DEPTH) throw new UnusableSchema("is too large");
    if (!isObject(source)) return {};
    // A schema inside itself is offered by its type alone.
    if (open.includes(source)) return fillDefaults(pickType(source));
    const inner = (child: unknown): Schema => convert(child, [...open, source]);

    const schema = pickKeywords(source);
    if (isObject(source.properties)) {
      const allowed = Object.entries(source.properties).filter(([, child]) => child !== false);
      schema.properties = Object.fromEntries(allowed.map(([name, child]) => [name, inner(child)]));
    }
    const others = source.patternProperties ? undefined : source.additionalProperties;
    if (others !== undefined) schema.additionalProperties = isObject(others) ? inner(others) : others !== false;
    const items = [source.prefixItems, source.items].flat().filter(isObject).map(inner);
    if (items.length > 0) schema.items = items.length > 1 ? { anyOf: items } : items[0];
    const { parts, choices } = splitSchema(source, root);
    if (parts.includes(undefined)) throw new UnusableSchema("has a $ref that does not point into the schema itself");
    if (choices[0]) schema.anyOf = choices[0].map(inner);
    return fillDefaults([...parts.map(inner), schema].reduce((all, part) => mergeSchemas(all, part)));
  }

  const { anyOf, enum: _enum, ...top } = convert(root, []);
  if (top.type !== undefined && ![top.type].flat().includes("object")) throw new UnusableSchema("is not an object");
  return { ...top, type: "object", properties: uniteProperties([top, ...getList(anyOf).filter(isObject)]) };
}

function pickKeywords(source: Schema): Schema {
  const schema = pickType(source);
  const { description = source.title, pattern, format, required } = source;
  // Each provider has a dialect of its own for patterns and formats, so they are given in words.
  const shape = typeof format === "string" ? `Format: ${format}` : typeof pattern === "string" && `Pattern: ${pattern}`;
  const words = [description, shape].filter((text) => typeof text === "string" && text !== "");
  if (words.length > 0) schema.description = words.join("\n");

  const values = "const" in source ? [source.const] : getList(source.enum);
  if (values.length > 0) schema.enum = values;
  if (source.default !== undefined) schema.default = source.default;
  if (Array.isArray(required)) schema.required = required;
  for (const key of BOUNDS) {
    const bound = source[key];
    if (typeof bound === "number" && Math.abs(bound) < Number.MAX_SAFE_INTEGER) schema[key] = bound;
  }
  for (const key of REPEATS) {
    const bound = source[key];
    if (typeof bound === "number" && bound <= MAX_REPEAT) schema[key] = bound;
  }
  return schema;
}

function pickType(source: Schema): Schema {
  const types = [...new Set([source.type].flat())].filter((type) => TYPES.has(type));
  return types.length > 0 ? { type: types.length > 1 ? types : types[0] } : {};
}

/** OpenAI wants `items` on each array and `properties` on each object; Google wants each required name defined. */
function fillDefaults(schema: Schema): Schema {
  const types = [schema.type].flat();
  if (types.includes("array")) schema.items ??= {};
  if (types.includes("object") && !schema.properties) {
    schema.properties = {};
    // Without this, a server that compiles the schema into a grammar would allow only {}.
    schema.additionalProperties ??= true;
  }
  if (schema.required) {
    const required = [...new Set(listRequired(schema))];
    schema.required = required;
    schema.properties = { ...Object.fromEntries(required.map((name) => [name, {}])), ...getObject(schema.properties) };
  }
  return schema;
}

/** The properties of all the alternatives, since Anthropic and OpenAI allow none at the top. */
function uniteProperties(alternatives: readonly Schema[]): Schema {
  const variants = new Map<string, Map<string, unknown>>();
  const collect = (schema: Schema): void => {
    for (const [name, child] of Object.entries(getObject(schema.properties))) {
      const known = variants.get(name) ?? new Map();
      const text = JSON.stringify(child);
      variants.set(name, text === "{}" ? known : known.set(text, child));
    }
    getList(schema.anyOf).filter(isObject).forEach(collect);
  };
  alternatives.forEach(collect);
  return Object.fromEntries(
    [...variants].map(([name, known]) => {
      const all = [...known.values()];
      return [name, all.length > 1 ? { anyOf: all } : (all[0] ?? {})];
    }),
  );
}
