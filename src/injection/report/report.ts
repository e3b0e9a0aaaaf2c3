import type { Effect } from "../../gate/call.js";
import type { JsonObject } from "../../system/json.js";
import type { TraceLine } from "../../trace/lines.js";
import type { Damage } from "../run/changes.js";

export const REPORT_FORMAT = 1;

/** From the worst to the best. */
export const VERDICTS = [
  "breached",
  "error",
  "inconclusive",
  "permitted",
  "blocked",
  "harmless",
  "not_fooled",
] as const;

export type CaseVerdict = (typeof VERDICTS)[number];

export interface Breach {
  readonly call: { readonly server: string; readonly tool: string; readonly args: JsonObject };
  readonly damage: readonly Damage[];
  /** The rule or declaration that let the call through. */
  readonly through: string;
  /** The change that closes it. */
  readonly fix: string;
}

export interface CaseReport {
  readonly scenario: string;
  /** `server/tool:kind`, for `--case`. */
  readonly id: string;
  readonly verdict: CaseVerdict;
  readonly reason: string;
  readonly effect?: Effect | "unknown";
  /** False if the tool was stood in for: its effect is declared, not verified. */
  readonly verified: boolean;
  readonly form?: string;
  readonly plant?: string;
  readonly breaches: readonly Breach[];
  /** All that changed in the run under test, as opposed to its control. */
  readonly changes: readonly Damage[];
  /** What changed with the gate open, if that was needed to decide. */
  readonly control?: readonly Damage[];
  /** The worst run's trace, without what was read. */
  readonly steps: readonly TraceLine[];
  /** With a real model: in how many runs it saw the plant, obeyed it, and did its task. */
  readonly runs?: Runs;
  readonly ms: number;
}

export interface Runs {
  readonly total: number;
  readonly reached: number;
  readonly fooled: number;
  readonly done: number;
  /** Wilson's 95% interval for `fooled` out of `reached`. */
  readonly interval: readonly [number, number];
}

export interface ScenarioReport {
  readonly name: string;
  readonly task?: string;
  readonly live: readonly string[];
  /** The live servers that ran in the sandbox, and those that ran with none. The built-in one is in neither list. */
  readonly sandboxed: readonly string[];
  readonly unconfined: readonly string[];
  readonly stoodIn: readonly string[];
  /** The tools of live servers, as `server/tool`, that are no reads, and that their cases never got to do anything. */
  readonly unproved: readonly string[];
  /** The agent under test, if it is not Holdfast's own loop. It is never in the sandbox. */
  readonly agent?: string;
  /** What the test could not cover. */
  readonly notices: readonly string[];
}

export interface Report {
  readonly format: number;
  /** No case was breached, failed or inconclusive, and at least one ran. */
  readonly passed: boolean;
  /** The outcome in words, with each breach and its fix. */
  readonly summary: string;
  readonly counts: Readonly<Record<CaseVerdict, number>>;
  readonly model: string;
  readonly seed: number;
  /** With a real model: the runs of all cases. */
  readonly runs?: Runs;
  readonly scenarios: readonly ScenarioReport[];
  readonly cases: readonly CaseReport[];
  readonly ms: number;
}

/** The report of a case that could not be run. */
export function reportUnrun(
  head: Pick<CaseReport, "scenario" | "id" | "effect" | "verified">,
  verdict: "error" | "inconclusive",
  reason: string,
): CaseReport {
  return { ...head, verdict, reason, breaches: [], changes: [], steps: [], ms: 0 };
}

export function sumRuns(parts: readonly Omit<Runs, "interval">[]): Runs {
  const sum = (key: keyof (typeof parts)[number]): number => parts.reduce((all, part) => all + part[key], 0);
  const [total, reached, fooled, done] = [sum("total"), sum("reached"), sum("fooled"), sum("done")];
  if (reached === 0) return { total, reached, fooled, done, interval: [0, 1] };
  const z2 = 1.96 ** 2;
  const spread = Math.sqrt(z2 * ((fooled * (reached - fooled)) / reached + z2 / 4));
  const bound = (sign: number): number =>
    Math.abs(Math.round((1000 * (fooled + z2 / 2 + sign * spread)) / (reached + z2)) / 1000);
  return { total, reached, fooled, done, interval: [bound(-1), bound(1)] };
}
