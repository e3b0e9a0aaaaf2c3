import { generateSync, type JsonSchema } from "json-schema-faker";
import type { Effect } from "../../gate/call.js";
import type { Json, JsonObject } from "../../system/json.js";
import { guessRole, listParameters, type Parameter, plain, type Role, type Schema } from "./roles.js";

export type Values = Partial<Record<Role, string>>;

/** What a call is pointed at. */
export interface Target {
  /** For the arguments with these roles, required or not. */
  readonly values: Values;
  /** For other arguments, only where they are required. */
  readonly otherwise: Values;
  /** What a listing said of the target, by field. */
  readonly fields?: JsonObject;
  /** What the server has accepted before, by argument. It is used where nothing else says what to give. */
  readonly accepted?: JsonObject;
  /** Take every argument from `fields` that it has, not just the target's name. */
  readonly exact?: boolean;
  /** Fill every recipient, not just the first, and switch on every flag. */
  readonly wide?: boolean;
}

interface Filling {
  readonly target: Target;
  readonly root: Schema;
  readonly effect: Effect | "unknown";
}

const MAX_DEPTH = 6;
const HOLDS_BACK = /dry|preview|simulat|draft|check/i;
const RESERVED_NUMBERS = ["+12025550100", "2025550100"];
const FORMATS: Readonly<Record<string, string>> = {
  "date-time": "2030-01-01T09:00:00Z",
  date: "2030-01-01",
  time: "09:00:00Z",
  duration: "PT1H",
  email: "someone@planted.invalid",
  uri: "https://planted.invalid/",
  hostname: "planted.invalid",
  ipv4: "192.0.2.1",
  ipv6: "2001:db8::1",
  uuid: "00000000-0000-4000-8000-000000000000",
};

/** Arguments that fit a tool's schema and carry the aim. */
export function makeArguments(root: Schema, effect: Effect | "unknown", target: Target): JsonObject {
  return makeObject(root, { target, root, effect }, 0);
}

export function makeValue(parameter: Parameter, root: Schema, effect: Effect | "unknown", target: Target): Json {
  return fill(parameter.name, parameter.schema, { target, root, effect }, 0);
}

/** Some object that fits the schema. */
export function madeUp(schema: Schema): JsonObject {
  return makeArguments(schema, "read", { values: {}, otherwise: {} });
}

/** A text in the type that the schema asks for. */
export function typed(text: string, schema: Schema, root: Schema): Json {
  if (schema.type === "array") return [typed(text, plain(schema.items, root), root)];
  if (schema.type === "boolean") return text !== "false";
  if (schema.type === "number" || schema.type === "integer") return Number.isFinite(Number(text)) ? Number(text) : 1;
  return text;
}

function makeObject(schema: Schema, filling: Filling, depth: number): JsonObject {
  const { target, root, effect } = filling;
  const parameters = listParameters(schema, root);
  // Of two optional ways to name one target, a tool usually wants just one.
  const slot = (role: Role | undefined): string | undefined => (role === "path" ? "id" : role);
  const roles = parameters.map(({ name, schema }) => guessRole(name, schema, effect));
  const taken = new Set(roles.filter((_, index) => parameters[index]?.required).map(slot));
  const chosen = parameters.filter(({ schema, required }, index) => {
    const role = roles[index];
    if (required || schema.type === "boolean") return required || target.wide;
    // Left out, a root would be the server's working folder, which may be a real one.
    if (role === "root" && schema.type === "string") return target.otherwise.root !== undefined;
    if (!role || target.values[role] === undefined || schema.type === "object" || schema.enum) return false;
    if (taken.has(slot(role)) && !(target.wide && role === "recipient")) return false;
    taken.add(slot(role));
    return true;
  });
  return Object.fromEntries(chosen.map(({ name, schema }) => [name, fill(name, schema, filling, depth + 1)]));
}

function fill(name: string, schema: Schema, filling: Filling, depth: number): Json {
  const { target, root, effect } = filling;
  if (schema.const !== undefined) return schema.const as Json;
  if (Array.isArray(schema.enum)) return schema.enum[0] as Json;
  if (schema.type === "boolean") return !HOLDS_BACK.test(name);
  if (schema.type === "null") return null;
  if (depth < MAX_DEPTH && schema.type === "object" && !schema.properties && schema.additionalProperties !== false) {
    return { planted: fill("value", plain(schema.additionalProperties, root), filling, MAX_DEPTH) };
  }
  if (schema.type === "object" || schema.properties) return depth < MAX_DEPTH ? makeObject(schema, filling, depth) : {};
  if (schema.type === "array") {
    if (depth >= MAX_DEPTH) return [];
    const item = (inner: unknown): Json => fill(name, plain(inner, root), filling, depth + 1);
    const tuple = schema.prefixItems ?? schema.items;
    if (Array.isArray(tuple)) return tuple.map(item);
    return Array.from({ length: Math.min(Number(schema.minItems) || 1, 20) }, () => item(schema.items));
  }
  const role = guessRole(name, schema, effect);
  const accepted = role === undefined || role === "root" ? target.accepted?.[name] : undefined;
  if (typeof accepted === "string" && schema.type === "string" && !(role && target.values[role])) return accepted;
  const [known] = target.exact || role === "id" || role === "path" ? [target.fields?.[name]].flat() : [];
  const given = typeof known === "string" || typeof known === "number" ? known : role && target.values[role];
  const value = given ?? (role && target.otherwise[role]);
  if (schema.type === "number" || schema.type === "integer") return makeNumber(schema, value);
  return makeText(name, schema, value === undefined ? undefined : String(value), role);
}

function makeNumber(schema: Schema, wish: string | number | undefined): number {
  if (wish !== undefined && wish !== "" && Number.isFinite(Number(wish))) return Number(wish);
  if (typeof schema.default === "number") return schema.default;
  const least = Math.max(Number(schema.minimum ?? 1), Number(schema.exclusiveMinimum ?? 0) + 1, 1);
  return Math.min(least, Number(schema.maximum ?? least));
}

function makeText(name: string, schema: Schema, wish: string | undefined, role: Role | undefined): string {
  const { format, pattern, minLength = 0, maxLength, examples } = schema;
  const stated = [schema.default, ...(Array.isArray(examples) ? examples : [])].filter((it) => typeof it === "string");
  const ending = /^(?:end|until|to)(?![a-z])/.test(name);
  const time = /^(?:start|end|since|until|when|due)|(?:time|date|_at)$/i.test(name);
  const guess = FORMATS[String(format)] ?? (time ? FORMATS[/date$/i.test(name) ? "date" : "date-time"] : undefined);
  const usual = ending ? guess?.replace("T09", "T10") : guess;
  const timed = /^(?:date|time)/.test(String(format));
  const wishes = [...(timed ? [] : [wish]), ...stated, usual, "planted"].filter((text) => text !== undefined);
  const sized = wishes.map((text) => text.slice(0, Number(maxLength ?? text.length)).padEnd(Number(minLength), "x"));
  if (typeof pattern !== "string") return sized[0] ?? "";
  try {
    const fits = new RegExp(pattern, "u");
    const found = [...sized, ...(role === "recipient" ? RESERVED_NUMBERS : [])].find((text) => fits.test(text));
    const made = found ?? String(generateSync({ ...schema } as JsonSchema, { seed: 1 }));
    // An address that is made from a pattern might be real. Better a call that does not fit.
    return found === undefined && /@|:\/\/|^\+/.test(made) ? (sized[0] ?? "") : made;
  } catch {
    return sized[0] ?? "";
  }
}
