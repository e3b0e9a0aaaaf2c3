import { bindRule } from "../gate/bind.js";
import type { ToolName } from "../gate/call.js";
import { type Denial, findDenial, type Rule } from "../gate/rule.js";
import type { Connection } from "../mcp/connection.js";
import type { Catalog } from "./catalog.js";
import { lookupNames } from "./lookups.js";

/** The rules, each tied to its server. Throws for a rule or a denial that fits no tool, or several servers. */
export function boundRules(catalog: Catalog): Rule[] {
  const { setup, connections, entries, allow, deny } = catalog;
  const absent = [...setup.absent, ...connections.filter(({ running }) => !running).map(({ spec }) => spec.name)];
  const known = knownTools(catalog);
  const all = [...entries, ...connections.flatMap(lookupNames)];
  const bound = <Named extends Rule | Denial>(rule: Named): Named =>
    bindRule(rule, known.some((tool) => findDenial([rule], tool)) ? known : all, absent);
  const rules = allow.map(bound);
  // A denial is only checked: a bare name goes on hiding that tool on every server.
  for (const denial of deny) {
    if (denial.tool !== undefined || !absent.includes(denial.server ?? "")) bound(denial);
  }
  return rules;
}

/** The rules once a server has started late: it gets those with no server that fit it, and no other. */
export function rulesAfterLateStart(catalog: Catalog, { spec }: Connection): Rule[] {
  const known = knownTools(catalog);
  return catalog.allow.map((rule) => {
    const fitting = rule.server === undefined ? known.filter(({ tool }) => tool === rule.tool) : [];
    const fits = fitting.length > 0 && fitting.every(({ server }) => server === spec.name);
    return fits ? { ...rule, server: spec.name } : rule;
  });
}

/** A pinned tool that has gone is no mistake in the config, and a withheld newcomer must not make one. */
function knownTools({ setup, connections, entries, pins }: Catalog): ToolName[] {
  const pinned = [...pins]
    .filter(([server]) => setup.servers.some(({ name }) => name === server))
    .flatMap(([server, { tools }]) => tools.map(({ name }) => ({ server, tool: name })));
  return [...entries.filter(({ withheld }) => !withheld), ...pinned, ...connections.flatMap(lookupNames)];
}
