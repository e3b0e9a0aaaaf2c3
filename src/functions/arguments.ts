// A function's arguments, as its own schema sees them.

import { attempt } from "../system/error.js";
import { isObject, type JsonObject } from "../system/json.js";
import { truncate } from "../system/visible.js";
import { findStandard } from "./definition.js";
import type { FunctionTool, Validated } from "./tools.js";

type Parsed = { readonly args: JsonObject } | { readonly problem: string };

/** The arguments as the function takes them: a copy, with the schema's defaults and conversions. */
export async function parseArguments(tool: FunctionTool, given: unknown = {}): Promise<Parsed> {
  const args = structuredClone(given);
  return toParsed((await findStandard(tool.inputSchema)?.validate(args)) ?? { value: args });
}

/**
 * The verdict of a Standard Schema, which its JSON Schema only comes near to. Undefined for any other schema, and for
 * one that cannot tell at once.
 */
export function checkArguments(tool: FunctionTool | undefined, args: JsonObject): { problem?: string } | undefined {
  const standard = findStandard(tool?.inputSchema);
  const checked = standard && attempt(() => standard.validate(structuredClone(args)));
  if (!checked || checked instanceof Promise) return void checked?.catch(() => {});
  const parsed = toParsed(checked);
  return "problem" in parsed ? parsed : {};
}

/** A sentence on what the schema has added to the arguments, if anything. */
export function describeDefaults(given: JsonObject, parsed: unknown): string | undefined {
  const added = isObject(parsed)
    ? Object.entries(parsed).filter(([key, value]) => !(key in given) && value !== undefined)
    : [];
  return added.length > 0
    ? attempt(() => `With the defaults ${JSON.stringify(Object.fromEntries(added))}.`)
    : undefined;
}

function toParsed(checked: Validated<unknown>): Parsed {
  if (!checked.issues) return { args: checked.value as JsonObject };
  const problems = checked.issues.map(({ path = [], message }) => {
    const place = path.map((step) => String(typeof step === "object" ? step.key : step)).join(".");
    return place ? `${place}: ${message}` : message;
  });
  return { problem: truncate(problems.join("; "), 1000) };
}
