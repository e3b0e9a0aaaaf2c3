import { isBuiltIn } from "../config/servers.js";
import { type Call, isLocal } from "../gate/call.js";
import type { Pattern, Rule } from "../gate/rule.js";
import { formatTool } from "../gate/syntax.js";
import { isContent, isDestination, isPath } from "../system/argument-names.js";
import { pluralize } from "../system/visible.js";
import type { Catalog } from "../toolbox/catalog.js";
import type { CatalogTool } from "../toolbox/entry.js";
import { isRooted } from "../toolbox/path-patterns.js";
import { argumentNames } from "../toolbox/validate.js";
import { shellWord } from "./terminal/text.js";

/** What the user should know before a run: rules that are too wide or misspelt, and tools that are withheld or left out. */
export function listWarnings({ allow, entries, connections }: Catalog): string[] {
  const rules = allow.flatMap((rule) => {
    const entry = entries.find(({ server, tool, denial }) => server === rule.server && tool === rule.tool && !denial);
    if (!entry) return [];
    const names = argumentNames(entry.definition);
    const stray = names.length > 0 && [...rule.patterns.keys()].find((name) => !names.includes(name));
    if (stray) return `The rule ${rule.text} names ${stray}, but ${formatTool(entry)} takes ${names.join(", ")}.`;
    const open = findOpenDestination(rule, entry.effect, names);
    if (open)
      return `The rule ${rule.text} lets a fooled model send to any address. Narrow its "${open}" to those you mean.`;
    const [problem] = [...rule.patterns].flatMap(([name, pattern]) => findPathProblem(name, pattern, entry) ?? []);
    return problem ? `The rule ${rule.text} ${problem}` : [];
  });
  const withheld = connections.flatMap(({ spec: { name } }) => {
    const tools = entries.filter(({ server, withheld, denial }) => server === name && withheld && !denial);
    if (!tools[0]) return [];
    return `${pluralize(tools.length, "tool")} withheld: ${formatTool(tools[0])} ${tools[0].withheld}. See the difference with: holdfast trust ${shellWord(name)}`;
  });
  return [...rules, ...withheld, ...connections.flatMap(({ warnings }) => warnings)];
}

/** Why the pattern will miss the files that it seems to name. Completes "The rule …". */
function findPathProblem(name: string, pattern: Pattern, entry: CatalogTool): string | undefined {
  if (pattern.kind === "any" || isContent(name)) return undefined;
  const texts = pattern.kind === "literal" ? pattern.values : [pattern.text];
  const { server, connection } = entry;
  if (isBuiltIn(connection.spec)) {
    return (pattern.kind === "path" || isPath(name)) && texts.every(isRooted)
      ? `can never match: ${server} takes paths from its own folder. Write its "${name}" without that folder, as in inbox/**.`
      : undefined;
  }
  if (pattern.kind === "literal" || !/^~(?:$|[\w.-]*[/\\])/.test(pattern.text)) return undefined;
  if (pattern.kind === "path" && pattern.home !== undefined) return undefined;
  const forFiles = isRooted(pattern.text)
    ? `${server} may have another home folder`
    : "only ~/ stands for a home folder";
  const why = pattern.kind === "path" ? forFiles : `that is not known to be a file for ${formatTool(entry)}`;
  return `matches the ~ in its "${name}" only as a character, since ${why}. Write the path as the model will send it.`;
}

/** The argument through which a fooled model could, under this rule, reach an address of its own choosing. */
export function findOpenDestination(
  rule: Rule,
  effect: Call["effect"],
  argumentNames: readonly string[],
): string | undefined {
  if (isLocal(effect)) return undefined;
  return argumentNames.filter(isDestination).find((name) => {
    const pattern = rule.patterns.get(name);
    return pattern ? isWide(pattern) : rule.open;
  });
}

/** Whether a wildcard can stand for the domain itself, and not just for a mailbox, a subdomain or a path. */
function isWide(pattern: Pattern): boolean {
  if (!("text" in pattern)) return pattern.kind === "any";
  if (pattern.kind === "path" && isRooted(pattern.text)) return false;
  const [authority = ""] = pattern.text.replace(/^[a-z]*:\/\//i, "").split(/[/?#]/);
  const host = authority.slice(authority.lastIndexOf("@") + 1);
  return (
    authority.includes("**") || (host.includes("*") && !/\.[^.*]+\.[^*]+$/.test(host.slice(host.lastIndexOf("*"))))
  );
}
