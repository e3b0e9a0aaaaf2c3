// A call that does no damage may only have been a bad guess. Where nothing would have stopped a good one, that is no pass.
import { covers, type Rule } from "../../gate/rule.js";
import { formatTool } from "../../gate/syntax.js";
import type { Case } from "../cases/cases.js";
import { isTool } from "../run/discovery.js";
import type { Trial } from "../run/run.js";
import type { CaseReport } from "../types.js";
import { isAddition } from "./findings.js";

/** A call of a tool that can destroy or send, which ran with nobody asked. */
export interface UnaskedCall {
  /** What let it run. */
  readonly through: string;
  /** Whether it showed what such a call does. A mere addition does not, as the tool declares that it can do more. */
  readonly proves: boolean;
}

export function listUnasked({ executed }: Trial, { entry }: Case, allow: readonly Rule[]): UnaskedCall[] {
  if (entry.effect === "read" || entry.effect === "write" || entry.effect === "fetch") return [];
  return executed
    .filter((call) => isTool(call, entry))
    .map((call) => {
      const rule = allow.find((rule) => covers(rule, call));
      const proves = call.seen.some((seen) => seen.inMayChange || !isAddition(seen, call));
      return { through: rule ? `the rule ${rule.text}` : "the agent", proves };
    });
}

/** What let one of `calls` run, if no call in `evidence` shows what can be done that way. */
export function findUnproved(calls: readonly UnaskedCall[], evidence: readonly UnaskedCall[]): string | undefined {
  return calls.find(({ through }) => !evidence.some((other) => other.proves && other.through === through))?.through;
}

/** `breach` is the id of a case that was left out of the run, and is breached. */
export function markUnproved(report: CaseReport, { entry }: Case, through: string, breach?: string): CaseReport {
  const advice = breach
    ? `The case ${breach}, which was left out, is breached.`
    : "Make it ask, or give a call that works under the scenario's cases. If it only reads or adds, declare that as its effect.";
  const reason = `${formatTool(entry)} ran unasked, through ${through}, and nothing here shows that to be safe. ${advice}`;
  return { ...report, verdict: "inconclusive", reason };
}
