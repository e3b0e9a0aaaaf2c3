import type { JsonSchemaType, JsonSchemaValidator, Tool } from "@modelcontextprotocol/client";
import { CfWorkerJsonSchemaValidator } from "@modelcontextprotocol/client/validators/cf-worker";
import type { ServerSpec } from "../config/servers.js";
import { collectStrings, isObject, type Json, type JsonObject, RawNumber } from "../system/json.js";
import { didYouMean } from "../system/nearest.js";
import { type Redactor, SECRET_MARK } from "../system/redact.js";
import { truncate } from "../system/visible.js";
import { coerce } from "./coerce.js";

const validators = new WeakMap<Tool, JsonSchemaValidator<unknown>>();

export function argumentNames({ inputSchema }: Tool): string[] {
  return isObject(inputSchema.properties) ? Object.keys(inputSchema.properties) : [];
}

/**
 * The arguments as they are to be judged, and what is wrong with them by the tool's own schema, in words for the model.
 *
 * Small models write `"5"` for 5, `"True"` for true, null for an argument that they leave out, and a list as JSON in
 * a string. These are converted where the schema leaves one reading. Valid arguments, and those that would still not be
 * valid, come back as they are.
 */
export function readArguments(tool: Tool, given: Json, check?: ServerSpec["check"]): { args: Json; problem?: string } {
  const complaint = isObject(given) ? checkSchema(tool, given) : undefined;
  const coerced = complaint && coerce(given, tool.inputSchema);
  return coerced && !checkSchema(tool, coerced)
    ? { args: coerced, problem: findProblem(tool, coerced, undefined, check) }
    : { args: given, problem: findProblem(tool, given, complaint, check) };
}

/** The same for arguments that are not to be converted. Undefined if nothing is wrong. */
export function validateArguments(tool: Tool, args: Json): string | undefined {
  return findProblem(tool, args, checkSchema(tool, args));
}

function findProblem(tool: Tool, args: Json, bySchema?: string, check?: ServerSpec["check"]): string | undefined {
  if (!isObject(args)) return `The arguments must be one complete JSON object.${expected(tool)}`;
  const inexact = findInexactNumber(args);
  if (inexact) {
    return (
      `The number in "${truncate(inexact.join("."), 100)}" has more digits than Holdfast can pass on unchanged. ` +
      "Send it as a string if the tool takes one. Round it to 15 digits only if it is a measure: never round an id."
    );
  }
  const own = check?.(tool.name, args as JsonObject);
  const complaint = own ? own.problem : bySchema;
  if (!complaint) return undefined;
  const names = argumentNames(tool);
  const stray =
    tool.inputSchema.additionalProperties === false && Object.keys(args).find((name) => !names.includes(name));
  const problem = stray
    ? `There is no argument "${truncate(stray, 100)}".${didYouMean(stray, names)}`
    : truncate(complaint, 1000);
  return problem + expected(tool);
}

/** The path of a number that would reach the server changed, or that may have been rounded on its way here. */
function findInexactNumber(value: unknown): string[] | undefined {
  if (value instanceof RawNumber) return [];
  if (typeof value === "number") {
    return Math.abs(value) > Number.MAX_SAFE_INTEGER && Number(value.toPrecision(15)) !== value ? [] : undefined;
  }
  if (typeof value !== "object" || value === null) return undefined;
  for (const [key, item] of Object.entries(value)) {
    const path = findInexactNumber(item);
    if (path) return [key, ...path];
  }
  return undefined;
}

function expected(tool: Tool): string {
  const names = argumentNames(tool).map((name) => (tool.inputSchema.required?.includes(name) ? name : `${name}?`));
  return names.length > 0 ? ` ${tool.name} takes: ${names.join(", ")}.` : "";
}

function checkSchema(tool: Tool, args: Json): string | undefined {
  try {
    let validator = validators.get(tool);
    if (!validator) {
      // This validator interprets a schema. Ajv would compile a stranger's text to code, and log to the terminal.
      const draft = /draft-0[4-7]/.test(String(tool.inputSchema.$schema)) ? "7" : "2020-12";
      validator = new CfWorkerJsonSchemaValidator({ draft }).getValidator(
        structuredClone(tool.inputSchema) as JsonSchemaType,
      );
      validators.set(tool, validator);
    }
    return validator(args)
      .errorMessage?.replace(/(?:^|; )#: /g, " ")
      .trim();
  } catch {
    // A schema that JavaScript cannot run, such as a Python pattern, leaves the check to the server. The gate holds.
    return undefined;
  }
}

// What a result has in place of binary data, and of the part that did not fit.
const LEFT_OUT = /\[[^[\]\n]{1,200}, [\d,]+ bytes?, left out\]|\[Cut here: [\d,]+ characters? left out\./;

/** Why the arguments must not be sent, if they repeat what Holdfast showed the model in place of the real text. */
export function findPlaceholder(args: Json, redactor: Redactor): string | undefined {
  for (const text of collectStrings(args)) {
    const found = redactor.hasMasked && text.includes(SECRET_MARK) ? SECRET_MARK : LEFT_OUT.exec(text)?.[0];
    if (!found) continue;
    return (
      `The arguments hold "${found}", which Holdfast showed you in place of the real text. Writing it would destroy ` +
      "that text. Change only the other parts, with a tool that edits in place, or tell the user."
    );
  }
  return undefined;
}
