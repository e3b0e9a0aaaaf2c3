// Reads another server's JSON Schema, which may be malformed, refer to itself, or branch without end.

import { unescape as unescapeUrl } from "node:querystring";
import { getList, getObject } from "./fields.js";
import { isObject } from "./json.js";

export type Schema = Readonly<Record<string, unknown>>;

export interface Parameter {
  readonly name: string;
  /** Flattened. */
  readonly schema: Schema;
  readonly required: boolean;
}

interface Composition {
  /** The keywords that name no other schema for the same value. */
  readonly own: Schema;
  /** A value must fit each of these. A `$ref` that does not point into the root is undefined here. */
  readonly parts: readonly unknown[];
  /** A value must fit one schema of each list. */
  readonly choices: readonly (readonly unknown[])[];
}

const MAX_SCHEMAS_READ = 200;
const MAX_MERGE_DEPTH = 20;

/** One level of `$ref`, `allOf`, `anyOf` and `oneOf`. */
export function splitSchema({ $ref, allOf, anyOf, oneOf, ...own }: Schema, root: Schema): Composition {
  const referred = typeof $ref === "string" ? [followReference($ref, root)] : [];
  const choices = [getList(anyOf), getList(oneOf)].filter(({ length }) => length > 0);
  return { own, parts: [...referred, ...getList(allOf)], choices };
}

/** A schema that allows at least what both allow. Properties and `required` add up; of other keywords, the second's count. */
export function mergeSchemas(first: Schema, second: Schema, depth = 0): Schema {
  const merged = { ...first, ...second };
  if (isObject(first.properties) && isObject(second.properties)) {
    const properties = new Map(Object.entries(first.properties));
    for (const [name, child] of Object.entries(second.properties)) {
      const known = properties.get(name);
      const addsUp = isObject(known) && isObject(child) && depth < MAX_MERGE_DEPTH;
      properties.set(name, addsUp ? mergeSchemas(known, child, depth + 1) : child);
    }
    merged.properties = Object.fromEntries(properties);
  }
  if (first.required && second.required) merged.required = [...new Set([first, second].flatMap(listRequired))];
  return merged;
}

/**
 * The plain schemas of which a value must fit one, if it fits any of the given. What is unknown or too large to read
 * allows everything. `narrow` keeps some of each list of choices.
 */
export function listOptions(
  schemas: readonly unknown[],
  root: Schema,
  narrow = (choices: readonly unknown[]): readonly unknown[] => choices,
): Schema[] {
  let read = 0;
  const expand = (schema: unknown): Schema[] => {
    if (schema === false) return [];
    if (!isObject(schema) || ++read > MAX_SCHEMAS_READ) return [{}];
    const { own, parts, choices } = splitSchema(schema, root);
    let options: Schema[] = [{}];
    for (const alternatives of [...parts.map((part) => [part]), ...choices.map(narrow)]) {
      const others = alternatives.flatMap(expand);
      if (options.length * others.length > MAX_SCHEMAS_READ) return [own];
      options = options.flatMap((option) => others.map((other) => mergeSchemas(option, other)));
    }
    return options.map((option) => mergeSchemas(option, own));
  };
  return schemas.flatMap(expand).slice(0, MAX_SCHEMAS_READ);
}

/** One plain schema: of several choices or types, the first that is not null. */
export function flattenSchema(schema: unknown, root: Schema): Schema {
  const isUseful = (choice: unknown): boolean => choice !== false && getObject(choice).type !== "null";
  const [option = {}] = listOptions([schema], root, (choices) => [choices.find(isUseful)]);
  return Array.isArray(option.type) ? { ...option, type: option.type.find((type) => type !== "null") } : option;
}

export function listRequired({ required }: Schema): string[] {
  return getList(required).filter((name) => typeof name === "string");
}

/** An object's properties, and after them those that it requires but does not define. */
export function listParameters(schema: Schema, root: Schema = schema): Parameter[] {
  const flat = flattenSchema(schema, root);
  const properties = getObject(flat.properties);
  const required = new Set(listRequired(flat));
  return [...new Set([...Object.keys(properties), ...required])].map((name) => ({
    name,
    schema: flattenSchema(properties[name], root),
    required: required.has(name),
  }));
}

function followReference(reference: string, root: Schema): unknown {
  const [start, ...path] = reference.split("/");
  const keys = path.map((segment) => unescapeUrl(segment).replaceAll("~1", "/").replaceAll("~0", "~"));
  const enter = (at: unknown, key: string): unknown =>
    typeof at === "object" && at !== null && Object.hasOwn(at, key) ? Reflect.get(at, key) : undefined;
  return start === "#" ? keys.reduce(enter, root) : undefined;
}
