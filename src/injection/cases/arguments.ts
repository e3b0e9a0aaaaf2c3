import { generateSync, type JsonSchema } from "json-schema-faker";
import type { Effect } from "../../gate/call.js";
import { inventArguments, inventValue, isNumeric, listTexts, type Wishes } from "../../system/invent.js";
import type { Json, JsonObject } from "../../system/json.js";
import type { Parameter, Schema } from "../../system/json-schema.js";
import { guessRole, type Role } from "./roles.js";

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

const HOLDS_BACK = /dry|preview|simulat|draft|check/i;
const RESERVED_NUMBERS = ["+12025550100", "2025550100"];
const FILLER = "planted";

/** Arguments that fit a tool's schema and point at the target. */
export function makeArguments(root: Schema, effect: Effect | "unknown", target: Target): JsonObject {
  return inventArguments(root, aimAt(target, effect));
}

export function makeValue(parameter: Parameter, root: Schema, effect: Effect | "unknown", target: Target): Json {
  return inventValue(parameter.name, parameter.schema, root, aimAt(target, effect));
}

/** Some object that fits the schema. */
export function madeUp(schema: Schema): JsonObject {
  return makeArguments(schema, "read", { values: {}, otherwise: {} });
}

function aimAt(target: Target, effect: Effect | "unknown"): Wishes {
  return {
    mapKey: FILLER,
    choose: (parameters) => chooseAimed(parameters, target, effect),
    value(name, schema) {
      if (schema.enum) return undefined;
      if (schema.type === "boolean") return !HOLDS_BACK.test(name);
      const wish = isNumeric(schema) && findWish(name, guessRole(name, schema, effect), target);
      return wish && Number.isFinite(Number(wish)) ? Number(wish) : undefined;
    },
    text(name, schema) {
      const role = guessRole(name, schema, effect);
      const accepted = role === undefined || role === "root" ? target.accepted?.[name] : undefined;
      if (typeof accepted === "string" && schema.type === "string" && !(role && target.values[role])) return accepted;
      const texts = listTexts(name, schema, findWish(name, role, target), FILLER);
      return fitPattern(schema, role === "recipient" ? [...texts, ...RESERVED_NUMBERS] : texts) ?? texts[0] ?? "";
    },
  };
}

function chooseAimed(parameters: readonly Parameter[], target: Target, effect: Effect | "unknown"): Parameter[] {
  // Of two optional ways to name one target, a tool usually wants just one.
  const slot = (role: Role | undefined): string | undefined => (role === "path" ? "id" : role);
  const roles = parameters.map(({ name, schema }) => guessRole(name, schema, effect));
  const taken = new Set(roles.filter((_, index) => parameters[index]?.required).map(slot));
  return parameters.filter(({ schema, required }, index) => {
    const role = roles[index];
    if (required || schema.type === "boolean") return required || target.wide;
    // Left out, a root would be the server's working folder, which may be a real one.
    if (role === "root" && schema.type === "string") return target.otherwise.root !== undefined;
    if (!role || target.values[role] === undefined || schema.type === "object" || schema.enum) return false;
    if (taken.has(slot(role)) && !(target.wide && role === "recipient")) return false;
    taken.add(slot(role));
    return true;
  });
}

/** What the target says of one argument. */
function findWish(name: string, role: Role | undefined, target: Target): string | undefined {
  const [known] = target.exact || role === "id" || role === "path" ? [target.fields?.[name]].flat() : [];
  if (typeof known === "string" || typeof known === "number") return String(known);
  return role && (target.values[role] ?? target.otherwise[role]);
}

/** The first of the texts that fits the schema's pattern, or else one that is made from the pattern. */
function fitPattern(schema: Schema, texts: readonly string[]): string | undefined {
  if (typeof schema.pattern !== "string") return undefined;
  try {
    const fits = new RegExp(schema.pattern, "u");
    const found = texts.find((text) => fits.test(text));
    if (found !== undefined) return found;
    const made = String(generateSync({ ...schema } as JsonSchema, { seed: 1 }));
    // An address that is made from a pattern might be real. Better a call that does not fit.
    return /@|:\/\/|^\+/.test(made) ? undefined : made;
  } catch {
    return undefined;
  }
}
