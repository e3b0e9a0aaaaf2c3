import { isObject, type Json, type JsonObject, nestsWithin, tryParseJson } from "../system/json.js";
import { listOptions, type Schema } from "../system/json-schema.js";

const MAX_DEPTH = 20;

/**
 * The value with each string that the JSON Schema cannot take as a string read as JSON, and without the named
 * properties that are null and may not be. The caller checks the result against the schema.
 */
export function coerce(value: Json, root: Schema): Json {
  const visit = (given: Json, schemas: readonly unknown[], depth: number): Json => {
    const options = listOptions(schemas, root);
    if (depth > MAX_DEPTH) return given;
    const read = typeof given === "string" && !allows(options, given) ? readLiteral(given) : undefined;
    const item = read !== undefined && allows(options, read) ? read : given;
    if (!Array.isArray(item) && !isObject(item)) return item;

    const fitting = options.filter((option) => allows([option], item));
    const isList = Array.isArray(item);
    const entries = Object.entries<Json>(item as JsonObject).flatMap(([key, inner]): [string, Json][] => {
      const inners = fitting.map((option) => (isList ? findItem(option, Number(key)) : findProperty(option, key)));
      // In a map, null is more likely to mean "remove this key" than "nothing".
      const isNamed = fitting.some(({ properties }) => isObject(properties) && Object.hasOwn(properties, key));
      if (inner === null && !isList && isNamed && !allows(listOptions(inners, root), null)) return [];
      return [[key, visit(inner, inners, depth + 1)]];
    });
    return isList ? entries.map(([, inner]) => inner) : Object.fromEntries(entries);
  };
  return visit(value, [root], 0);
}

function readLiteral(text: string): Json | undefined {
  const value = tryParseJson(/^\s*(?:true|false)\s*$/i.test(text) ? text.toLowerCase() : text);
  // The word "null" may be meant as a word.
  return value !== null && nestsWithin(value, MAX_DEPTH) ? value : undefined;
}

/** Whether any option takes this value, as far as its type or a list of values tells. */
function allows(options: readonly Schema[], value: unknown): boolean {
  const type = getType(value);
  return options.some((option) => {
    const values = "const" in option ? [option.const] : option.enum;
    if (value === null && option.nullable === true) return true;
    if (Array.isArray(values) && type !== "object" && type !== "array") return values.includes(value);
    const types = [option.type ?? type].flat();
    return types.includes(type) || (type === "number" && types.includes("integer"));
  });
}

function getType(value: unknown): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  return typeof value === "object" && !isObject(value) ? "number" : typeof value;
}

function findProperty({ properties, patternProperties, additionalProperties }: Schema, key: string): unknown {
  if (isObject(properties) && Object.hasOwn(properties, key)) return properties[key];
  return patternProperties ? undefined : additionalProperties;
}

function findItem({ prefixItems, items, additionalItems }: Schema, index: number): unknown {
  const [first, rest] = Array.isArray(items) ? [items, additionalItems] : [prefixItems, items];
  return Array.isArray(first) && index < first.length ? first[index] : rest;
}
