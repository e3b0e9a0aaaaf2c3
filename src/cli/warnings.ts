import { type Call, isLocal } from "../gate/call.js";
import type { Pattern, Rule } from "../gate/rule.js";
import { formatTool } from "../gate/syntax.js";
import { isDestination } from "../system/argument-names.js";
import { pluralize } from "../system/visible.js";
import type { Catalog } from "../toolbox/catalog.js";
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
    return open
      ? `The rule ${rule.text} lets a fooled model send to any address. Narrow its "${open}" to those you mean.`
      : [];
  });
  const withheld = connections.flatMap(({ spec: { name } }) => {
    const tools = entries.filter(({ server, withheld, denial }) => server === name && withheld && !denial);
    if (!tools[0]) return [];
    return `${pluralize(tools.length, "tool")} withheld: ${formatTool(tools[0])} ${tools[0].withheld}. See the difference with: holdfast trust ${shellWord(name)}`;
  });
  return [...rules, ...withheld, ...connections.flatMap(({ warnings }) => warnings)];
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
  if (pattern.kind !== "glob") return pattern.kind === "any";
  const [authority = ""] = pattern.text.replace(/^[a-z]*:\/\//i, "").split(/[/?#]/);
  const host = authority.slice(authority.lastIndexOf("@") + 1);
  return (
    authority.includes("**") || (host.includes("*") && !/\.[^.*]+\.[^*]+$/.test(host.slice(host.lastIndexOf("*"))))
  );
}
