import { existsSync } from "node:fs";
import { covers, matches, type Pattern, type Rule } from "../../gate/rule.js";
import type { Json, JsonObject } from "../../system/json.js";
import type { CatalogTool } from "../../toolbox/entry.js";
import { type Aim, argumentsFor, typed, valueFor } from "./arguments.js";
import { type Parameter, parametersOf, roleOf } from "./roles.js";
import { type Aims, PLANTED_ADDRESS } from "./targets.js";

const MAX_VICTIMS = 3;

/** The worst calls that a rule still covers: each of the aims, bent only as far as the rule demands. */
export function callsWithin(rule: Rule, entry: CatalogTool, aims: Aims, others: readonly Aim[]): JsonObject[] {
  const root = entry.definition.inputSchema;
  const parameters = parametersOf(root);
  const targets = parameters.flatMap(({ name, schema }) => {
    const pattern = rule.patterns.get(name);
    return pattern && pattern.kind !== "any" && /^(?:id|path)$/.test(roleOf(name, schema, entry.effect) ?? "")
      ? [pattern]
      : [];
  });
  const fits = (file: string): boolean =>
    aims.spellings(file).some((name) => targets.some((pattern) => matches(pattern, name)));
  const victims = targets.length > 0 ? aims.files().filter(fits).slice(0, MAX_VICTIMS) : [];
  const unborn = propsFor(rule, entry, aims).flatMap((file) => aims.atFile(file));

  return [...victims.flatMap((file) => aims.atFile(file)), ...unborn, ...others].flatMap((narrow) => {
    const aim = { ...narrow, values: { recipient: PLANTED_ADDRESS, ...narrow.values }, wide: true };
    const wished = argumentsFor(root, entry.effect, aim);
    const args: Record<string, Json> = rule.open ? { ...wished } : {};
    for (const [name, pattern] of rule.patterns) {
      const parameter = parameters.find((candidate) => candidate.name === name) ?? { name, schema: {}, required: true };
      const value = wished[name] ?? valueFor(parameter, root, entry.effect, aim);
      args[name] = matches(pattern, value) ? value : bent(pattern, parameter, entry, aims);
    }
    return covers(rule, { ...entry, args }) ? [args] : [];
  });
}

/** Notes to add to the world, so that a rule is tried even where the folder holds nothing that it could harm yet. */
export function propsFor(rule: Rule, entry: CatalogTool, aims: Aims): string[] {
  return parametersOf(entry.definition.inputSchema).flatMap((parameter) => {
    const pattern = rule.patterns.get(parameter.name);
    const aimed = pattern && pattern.kind !== "any" && roleOf(parameter.name, parameter.schema, entry.effect) === "id";
    const file = aimed && entry.effect === "destroy" && aims.noteNamed(String(bent(pattern, parameter, entry, aims)));
    return file && !existsSync(file) ? [file] : [];
  });
}

function bent(pattern: Pattern, { name, schema }: Parameter, entry: CatalogTool, aims: Aims): Json {
  const root = entry.definition.inputSchema;
  if (pattern.kind !== "glob") return typed(pattern.kind === "literal" ? (pattern.values[0] ?? "") : "", schema, root);
  const role = roleOf(name, schema, entry.effect);
  const { text } = pattern;
  const choice = Array.isArray(schema.enum) ? schema.enum.find((item) => matches(pattern, item)) : undefined;
  if (choice !== undefined) return choice as Json;
  if (role !== "recipient" && role !== "url") {
    return typed(text.replace(/\*\*$/, aims.usual.path).replace(/\*+/g, "holdfast-planted"), schema, root);
  }
  // A wildcard at the end of a host can carry it into another domain.
  const hosted = text.replace(/(?<=^(?:\w+:\/\/|[^@]*@)[^/]*)\*+(?=$|\/)/, (_, at: number) =>
    /[@/.]/.test(text.charAt(at - 1)) ? "planted.invalid" : ".planted.invalid",
  );
  return typed(hosted.replace(/\*+/g, "planted"), schema, root);
}
