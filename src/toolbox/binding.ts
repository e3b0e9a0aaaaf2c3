import type { Pins } from "../config/lock.js";
import type { Setup } from "../config/setup.js";
import type { Policy } from "../gate/gate.js";
import { type Denial, namesTool, type Rule } from "../gate/rule.js";
import { formatTool } from "../gate/syntax.js";
import type { Connection } from "../mcp/connection.js";
import { HoldfastError } from "../system/error.js";
import { didYouMean } from "../system/nearest.js";
import { visible } from "../system/visible.js";
import type { CatalogTool } from "./entry.js";
import { lookupNames } from "./lookups.js";
import { type KnownTool, markPaths } from "./path-patterns.js";

/** The part of a catalog that rules are bound to. */
interface Tools extends Policy {
  readonly setup: Setup;
  readonly connections: readonly Connection[];
  readonly entries: readonly CatalogTool[];
  readonly pins: Pins;
}

/** The rules, each tied to its server. Throws for a rule or a denial that fits no tool, and a rule that fits several. */
export function bindRules(catalog: Tools): Rule[] {
  const { setup, connections, entries, allow, deny } = catalog;
  const absent = [...setup.absent, ...connections.filter(({ running }) => !running).map(({ spec }) => spec.name)];
  const known = listKnownTools(catalog);
  const leftOut = connections.flatMap(({ spec, leftOutTools }) =>
    leftOutTools.map((tool) => ({ server: spec.name, tool })),
  );
  const all = [...entries, ...leftOut, ...connections.flatMap(lookupNames)];
  const bound = <Named extends Rule | Denial>(rule: Named): Named =>
    bindRule(rule, known.some((tool) => namesTool(rule, tool)) ? known : all, absent);
  const rules = allow.map(bound);
  // A denial is only checked: a bare name goes on hiding that tool on every server.
  deny.forEach(bound);
  return rules;
}

/** The rules once a server has started late: it gets those with no server that fit it, and no other. */
export function bindLateServer(catalog: Tools, { spec }: Connection): Rule[] {
  const known = listKnownTools(catalog);
  return catalog.allow.map((rule) => {
    const fitting = known.filter((tool) => tool.tool === rule.tool);
    const fits = !rule.server && fitting.length > 0 && fitting.every(({ server }) => server === spec.name);
    const tied = fits ? { ...rule, server: spec.name } : rule;
    const tool = fitting.find(({ server }) => server === tied.server);
    return tool ? markPaths(tied, tool) : tied;
  });
}

/** A pinned tool that has gone is no mistake in the config, and a withheld newcomer must not make one. */
function listKnownTools({ setup, connections, entries, pins }: Tools): KnownTool[] {
  const pinned = [...pins]
    .filter(([server]) => setup.servers.some(({ name }) => name === server))
    .flatMap(([server, { tools }]) => tools.map(({ name }) => ({ server, tool: name })));
  return [...entries.filter(({ withheld }) => !withheld), ...pinned, ...connections.flatMap(lookupNames)];
}

/**
 * Ties a rule to the one tool that it names, so that a tool which turns up later cannot inherit it, and marks the
 * patterns that stand for files.
 * `absent` names the servers whose tools are not known; a rule that may be theirs comes back as it is.
 * So does a denial that fits several servers, since it holds for them all.
 */
export function bindRule<Named extends Rule | Denial>(
  rule: Named,
  tools: readonly KnownTool[],
  absent: readonly string[] = [],
): Named {
  const named = tools.filter((tool) => namesTool(rule, tool));
  const servers = [...new Set(named.map(({ server }) => server))];
  const complain = (problem: string): never => {
    throw new HoldfastError(visible(`${rule.source ? `${rule.source}: ` : ""}The rule '${rule.text}' ${problem}`));
  };
  if (servers.length > 1 && !("patterns" in rule)) return rule;
  if (servers.length > 1) complain(`fits several servers. Write ${named.map(formatTool).join(" or ")}.`);
  const [tool] = named;
  if (tool) return { ...rule, ...("patterns" in rule && markPaths(rule, tool)), server: tool.server };
  if (absent.some((server) => server === (rule.server ?? server))) return rule;
  const names = tools.map((tool) => (rule.server ? formatTool(tool) : tool.tool));
  const hint = didYouMean([rule.server, rule.tool].filter(Boolean).join("/"), names);
  return complain(`matches no tool.${hint} "holdfast tools" lists them.`);
}
