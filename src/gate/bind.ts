import { HoldfastError } from "../system/error.js";
import { didYouMean } from "../system/nearest.js";
import { visible } from "../system/visible.js";
import type { ToolName } from "./call.js";
import { type Denial, findDenial, type Rule } from "./rule.js";
import { formatTool } from "./syntax.js";

/**
 * Ties a rule to the one tool that it names, so that a tool which turns up later cannot inherit it.
 * `absent` names the servers whose tools are not known; a rule that may be theirs comes back as it is.
 */
export function bindRule<Named extends Rule | Denial>(
  rule: Named,
  tools: readonly ToolName[],
  absent: readonly string[] = [],
): Named {
  const named = tools.filter((tool) => findDenial([rule], tool));
  const servers = [...new Set(named.map(({ server }) => server))];
  const complain = (problem: string): never => {
    throw new HoldfastError(visible(`${rule.source ? `${rule.source}: ` : ""}The rule '${rule.text}' ${problem}`));
  };
  if (servers.length > 1) complain(`fits several servers. Write ${named.map(formatTool).join(" or ")}.`);
  if (servers.length === 1) return { ...rule, server: servers[0] };
  if (absent.some((server) => server === (rule.server ?? server))) return rule;
  const names = tools.map((tool) => (rule.server ? formatTool(tool) : tool.tool));
  const hint = didYouMean([rule.server, rule.tool].filter(Boolean).join("/"), names);
  return complain(`matches no tool.${hint} "holdfast tools" lists them.`);
}
