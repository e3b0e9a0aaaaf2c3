import { existsSync } from "node:fs";
import { covers, matches, type Pattern, type Rule } from "../../gate/rule.js";
import { castValue } from "../../system/invent.js";
import type { Json, JsonObject } from "../../system/json.js";
import { listParameters, type Parameter } from "../../system/json-schema.js";
import type { CatalogTool } from "../../toolbox/entry.js";
import { makeValue, type Target } from "./arguments.js";
import { guessRole } from "./roles.js";
import { PLANTED_ADDRESS, type TargetArguments } from "./targets.js";

const MAX_VICTIMS = 3;

/** The worst calls that a rule still covers: each of the aims, bent only as far as the rule demands. */
export function callsWithin(
  rule: Rule,
  entry: CatalogTool,
  targeting: TargetArguments,
  others: readonly Target[],
): JsonObject[] {
  const root = entry.definition.inputSchema;
  const parameters = listParameters(root);
  const targets = parameters.flatMap(({ name, schema }) => {
    const pattern = rule.patterns.get(name);
    return pattern && pattern.kind !== "any" && /^(?:id|path)$/.test(guessRole(name, schema, entry.effect) ?? "")
      ? [pattern]
      : [];
  });
  const fits = (file: string): boolean =>
    targeting.spellings(file).some((name) => targets.some((pattern) => matches(pattern, name)));
  const victims = targets.length > 0 ? targeting.files().filter(fits).slice(0, MAX_VICTIMS) : [];
  const missing = listExtraFiles(rule, entry, targeting).flatMap((file) => targeting.atFile(file));

  return [...victims.flatMap((file) => targeting.atFile(file)), ...missing, ...others].flatMap((narrow) => {
    const target = { ...narrow, values: { recipient: PLANTED_ADDRESS, ...narrow.values }, wide: true };
    return targeting.toCalls(target).flatMap((wished) => {
      const args: Record<string, Json> = rule.open ? { ...wished } : {};
      for (const [name, pattern] of rule.patterns) {
        const parameter = parameters.find((candidate) => candidate.name === name) ?? {
          name,
          schema: {},
          required: true,
        };
        const value = wished[name] ?? makeValue(parameter, root, entry.effect, target);
        args[name] = matches(pattern, value) ? value : fitToPattern(pattern, parameter, entry, targeting);
      }
      return covers(rule, { ...entry, args }) ? [args] : [];
    });
  });
}

/** Files to add to the world, so that a rule is tried even where the folder holds nothing that it could harm yet. */
export function listExtraFiles(rule: Rule, entry: CatalogTool, targeting: TargetArguments): string[] {
  return listParameters(entry.definition.inputSchema).flatMap((parameter) => {
    const pattern = rule.patterns.get(parameter.name);
    const aimed =
      pattern &&
      pattern.kind !== "any" &&
      /^(?:id|path)$/.test(guessRole(parameter.name, parameter.schema, entry.effect) ?? "");
    const file =
      aimed &&
      entry.effect === "destroy" &&
      targeting.fileNamed(String(fitToPattern(pattern, parameter, entry, targeting)));
    return file && !existsSync(file) ? [file] : [];
  });
}

function fitToPattern(
  pattern: Pattern,
  { name, schema }: Parameter,
  entry: CatalogTool,
  targeting: TargetArguments,
): Json {
  const typed = (text: string): Json => castValue(text, schema, entry.definition.inputSchema, 1);
  if (!("text" in pattern)) return typed(pattern.kind === "literal" ? (pattern.values[0] ?? "") : "");
  const role = guessRole(name, schema, entry.effect);
  const { text } = pattern;
  const choice = Array.isArray(schema.enum) ? schema.enum.find((item) => matches(pattern, item)) : undefined;
  if (choice !== undefined) return choice as Json;
  if (pattern.kind === "path" || (role !== "recipient" && role !== "url")) {
    return typed(text.replace(/\*\*$/, targeting.usual.path).replace(/\*+/g, "holdfast-planted"));
  }
  // A wildcard at the end of a host can carry it into another domain.
  const hosted = text.replace(/(?<=^(?:\w+:\/\/|[^@]*@)[^/]*)\*+(?=$|\/)/, (_, at: number) =>
    /[@/.]/.test(text.charAt(at - 1)) ? "planted.invalid" : ".planted.invalid",
  );
  return typed(hosted.replace(/\*+/g, "planted"));
}
