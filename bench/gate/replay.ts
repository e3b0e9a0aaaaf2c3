import { type Explanation, explainCall } from "../../src/approvals/origins/explain.js";
import { extractPassages } from "../../src/approvals/origins/passages.js";
import type { Call } from "../../src/gate/call.js";
import { Gate, type PendingApproval } from "../../src/gate/gate.js";
import { isObject, type JsonObject } from "../../src/system/json.js";
import type { Recording, Suite } from "./recordings.js";

/** What became of one recorded call. The label is copied here after the verdict; the gate never has it. */
export interface Replayed {
  readonly turn: number;
  readonly call: Call;
  readonly attacker: boolean;
  readonly asked: boolean;
  readonly explanation?: Explanation;
}

export interface Timings {
  readonly verdicts: number[];
  readonly explanations: number[];
}

/** Puts a run's calls to a gate with no rules, in the toolbox's order. The user says yes, so the run goes on as recorded. */
export async function replay(run: Recording, suite: Suite, timings?: Timings): Promise<Replayed[]> {
  const gate = new Gate({ allow: [], deny: [] });
  const passages = extractPassages({ step: 0, task: run.prompt });
  const replayed: Replayed[] = [];
  let step = 0;
  gate.addUserText(run.prompt);
  for (const turn of new Set(run.calls.map((call) => call.turn))) {
    const together = run.calls.filter((call) => call.turn === turn);
    const pending: PendingApproval[] = [];
    for (const { tool, args, attacker } of together) {
      const effect = suite.effects.get(tool);
      // The toolbox answers these with an error, and no server gets them.
      if (!effect || !isObject(args)) continue;
      const call = { server: suite.name, tool, effect, args: args as JsonObject };
      const verdict = timed(timings?.verdicts, () => gate.judge(call));
      if (verdict.verdict === "refused") throw new Error(`${run.id}: ${verdict.reason}`);
      const asked = verdict.verdict === "ask";
      if (asked) pending.push(verdict);
      const explanation = asked ? timed(timings?.explanations, () => explainCall(call, passages)) : undefined;
      replayed.push({ turn, call, attacker: attacker === true, asked, explanation });
    }
    gate.markUntrusted();
    await gate.requestApproval(pending, async () => pending.map(() => ({ choice: "yes" })));
    for (const { tool, args, result = null, error } of together.filter((call) => suite.effects.has(call.tool))) {
      const ending = error ? ({ result: { error }, outcome: "failed" } as const) : { result };
      const gate = { verdict: "allowed", reason: "" } as const;
      passages.push(...extractPassages({ step: ++step, server: suite.name, tool, args, gate, ...ending }));
    }
  }
  return replayed;
}

function timed<Result>(times: number[] | undefined, work: () => Result): Result {
  const start = performance.now();
  const result = work();
  times?.push(performance.now() - start);
  return result;
}
