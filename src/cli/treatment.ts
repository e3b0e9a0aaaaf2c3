import type { Effect } from "../gate/call.js";
import type { Rule } from "../gate/rule.js";
import type { CatalogTool } from "../toolbox/entry.js";

export interface Treatment {
  /** What happens to a call that no rule covers. */
  readonly gate: "runs" | "asks" | "denied" | "withheld";
  /** The rule that denies it, or those that let it run. */
  readonly rules: readonly string[];
}

export const TREATMENT_BY_EFFECT: Readonly<Record<Effect, string>> = {
  read: "runs freely",
  write: "asks once anything was read",
  fetch: "asks, unless you typed the URL",
  destroy: "asks",
  send: "asks",
};

export function findTreatment(
  { server, tool, effect, denial, withheld }: CatalogTool,
  allow: readonly Rule[],
): Treatment {
  const gate = denial ? "denied" : withheld ? "withheld" : effect === "read" ? "runs" : "asks";
  const allowing = gate === "asks" ? allow.filter((rule) => rule.server === server && rule.tool === tool) : [];
  return { gate, rules: (denial ? [denial] : allowing).map(({ text }) => text) };
}
