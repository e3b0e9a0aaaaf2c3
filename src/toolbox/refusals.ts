import { describeNo, MOVE_ON } from "../approvals/question.js";
import { narrowestRule, similarRule } from "../approvals/suggest.js";
import type { Call } from "../gate/call.js";
import type { Stopped } from "../gate/gate.js";
import { didYouMean } from "../system/nearest.js";
import { truncate } from "../system/visible.js";
import type { CallLine } from "../trace/lines.js";
import type { Catalog } from "./catalog.js";
import type { CatalogTool } from "./entry.js";
import { formatResult } from "./result.js";

// What the model and the trace are told of each call that does not reach a server.

export type Unsent = Pick<CallLine, "result" | "gate" | "outcome">;

const MAX_RULE_SHOWN = 300;

export function unknownTool(name: string, { offered }: Catalog): Unsent {
  const hint =
    didYouMean(
      name,
      offered.map((entry) => entry.name),
    ) || " Use one of the tools that you were given.";
  return invalid("no such tool", `There is no tool ${truncate(name, 200)}.${hint}`);
}

export function invalid(reason: string, error: string): Unsent {
  return { result: { error }, gate: { verdict: "refused", code: "invalid", reason }, outcome: "invalid" };
}

export function notRun(reason: string): Unsent {
  return {
    result: { error: `Not run: ${reason}.` },
    gate: { verdict: "refused", code: "not_run", reason },
    outcome: "not_run",
  };
}

export function withheld({ tool, server, withheld: why }: CatalogTool): Unsent {
  const error = `Not run: ${tool} ${why}. The user can review it with "holdfast trust ${server}". ${MOVE_ON}`;
  return { result: { error }, gate: { verdict: "refused", code: "withheld", reason: `it ${why}` } };
}

/** A change that was rehearsed, and found to fail. Its error can quote a file, so it is cleaned like any result. */
export function wouldFail(error: string, { setup, redactor }: Catalog): Unsent {
  return {
    ...formatResult({ kind: "error", error, outcome: "failed" }, setup.limits.maxResult, redactor),
    gate: { verdict: "refused", code: "would_fail", reason: "it would fail" },
  };
}

export function describeHeld({ tool }: Call, isReviewedAtEnd: boolean): string {
  const next = isReviewedAtEnd
    ? "It runs once the user has reviewed it. Do not ask for it again. Go on; if you need its result, end your turn."
    : 'The user can run "holdfast review" to decide. Do not ask for it again. Go on, and tell the user.';
  return `Held for the user's approval: ${tool} has not happened yet. ${next}`;
}

/** `mayHaveRule` is false if no rule could have let the call run. */
export function stopped(call: Call, { verdict, code, reason, answer }: Stopped, mayHaveRule = true): Unsent {
  const gate = { verdict, code, reason, effect: call.effect };
  if (answer?.choice === "no") return { result: { error: describeNo(answer.comment) }, gate };
  if (answer?.choice !== "none") return { result: { error: `Not run: ${call.tool} is ${reason}. ${MOVE_ON}` }, gate };
  const needs = answer.unattended && mayHaveRule ? ruleThatWouldAllow(call) : undefined;
  const how = needs ? ` This rule would allow it: ${needs}` : "";
  const error = `Not run: ${call.tool} needs the user's approval, as ${reason}. ${MOVE_ON}${how}`;
  return { result: { error }, gate: { ...gate, needs } };
}

/** The narrowest rule that is short enough to show. */
function ruleThatWouldAllow(call: Call): string | undefined {
  return [narrowestRule(call), similarRule(call)].find((rule) => rule && rule.length <= MAX_RULE_SHOWN);
}
