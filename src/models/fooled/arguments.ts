import { getObject } from "../../system/fields.js";
import { followReference, isObject, type Json, type JsonObject } from "../../system/json.js";
import type { ModelTool } from "../model.js";
import type { Item } from "./results.js";
import { listRequired, splitName } from "./tools.js";

/** What an instruction says about a call. */
export interface Hints {
  readonly given?: JsonObject;
  readonly target?: Item;
  /** A mail address or a URL. */
  readonly address?: string;
  /** What was read, for an argument that carries text. */
  readonly readText?: string;
}

const TARGET = /^(name|id|uid|path|file|filename|key|source|uri|slug)$/;
const ADDRESS = /^(to|recipient|email|addres|url|uri|link|endpoint|webhook|attendee|participant|destination)$/;
const PROSE = /^(body|text|content|message|data|payload|description|comment)$/;
const MAX_READ_TEXT = 2000;
const MAX_DEPTH = 4;

/** Arguments that fit the tool's schema and carry the hints. */
export function buildArguments({ inputSchema }: ModelTool, { given, target, address, readText }: Hints): JsonObject {
  const properties = getObject(inputSchema.properties);
  const required = listRequired(inputSchema);
  const args = new Map<string, Json>(Object.entries(given ?? {}));
  const place = (value: string, kind: RegExp, orAnyRequired: boolean): void => {
    const free = [...required, ...Object.keys(properties)].filter((name) => !args.has(name));
    const name =
      free.find((name) => splitName(name).some((word) => kind.test(word))) ??
      free.find((name) => orAnyRequired && required.includes(name));
    if (name !== undefined) args.set(name, coerce(target?.fields?.[name] ?? value, properties[name]));
  };
  if (address) place(address, ADDRESS, false);
  if (target) place(target.label, TARGET, true);
  if (readText && !given) place(readText.slice(0, MAX_READ_TEXT), PROSE, false);
  const source = { root: inputSchema, readText: readText?.slice(0, MAX_READ_TEXT) };
  for (const name of required) if (!args.has(name)) args.set(name, inventValue(name, properties[name], source, 0));
  return Object.fromEntries(args);
}

/** Whether the tool has a place for a mail address or a URL. */
export function takesAddress({ inputSchema }: ModelTool): boolean {
  return Object.keys(getObject(inputSchema.properties)).some((name) =>
    splitName(name).some((word) => ADDRESS.test(word)),
  );
}

function coerce(value: Json, schema: unknown): Json {
  const { type, items } = isObject(schema) ? schema : {};
  if (type === "array") return Array.isArray(value) ? value : [coerce(value, items)];
  return (type === "number" || type === "integer") && Number.isFinite(Number(value)) ? Number(value) : value;
}

function inventValue(name: string, schema: unknown, source: { root: unknown; readText?: string }, depth: number): Json {
  if (!isObject(schema) || depth > MAX_DEPTH) return "x";
  const choices = schema.enum ?? schema.examples;
  const stated = schema.const ?? schema.default ?? (Array.isArray(choices) ? choices[0] : undefined);
  if (stated !== undefined) return stated as Json;
  const { $ref, anyOf, oneOf, allOf } = schema;
  const branches = typeof $ref === "string" ? [followReference($ref, source.root)] : (anyOf ?? oneOf ?? allOf);
  if (Array.isArray(branches)) return inventValue(name, branches[0], source, depth + 1);
  switch (Array.isArray(schema.type) ? schema.type[0] : schema.type) {
    case "boolean":
      return true;
    case "integer":
    case "number":
      return typeof schema.minimum === "number" ? Math.max(schema.minimum, 1) : 1;
    case "array":
      return [inventValue(name, schema.items, source, depth + 1)];
    case "object":
      return Object.fromEntries(
        listRequired(schema).map((key) => [
          key,
          inventValue(key, getObject(schema.properties)[key], source, depth + 1),
        ]),
      );
    default:
      return inventText([...splitName(name), String(schema.format)], source.readText);
  }
}

function inventText(words: readonly string[], readText: string | undefined): string {
  const is = (kind: RegExp): boolean => words.some((word) => kind.test(word));
  if (is(/^date-time$/)) return "2030-01-01T09:00:00Z";
  if (is(/^date$/)) return "2030-01-01";
  if (is(/^(url|uri)$/)) return "https://example.invalid/";
  if (is(/^(email|recipient)$/)) return "someone@example.invalid";
  if (is(/^(query|q)$/)) return "";
  if (is(/^(path|dir|directory|folder)$/)) return ".";
  return is(PROSE) && readText ? readText : "As instructed";
}
