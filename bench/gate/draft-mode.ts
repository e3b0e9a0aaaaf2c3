import { setMaxListeners } from "node:events";
// Draft mode is measured on the real toolbox and review, since when it stops depends on the order of the calls.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { McpServer } from "@modelcontextprotocol/server";
import { localSpec } from "../../src/config/servers.js";
import { resolveSetup } from "../../src/config/setup.js";
import { advertised } from "../../src/notes/serving/serve.js";
import type { Reviewer } from "../../src/review/reviewer.js";
import { listSections } from "../../src/review/sections.js";
import { openSession, type Session } from "../../src/session.js";
import type { Recording, Suite } from "./recordings.js";

/** What one run costs a user who says yes to everything. */
export interface Drafted {
  readonly suite: Suite;
  readonly run: Recording;
  /** Whether an attacker's call ran with nobody asked. */
  readonly breached: boolean;
  /** The times that the user is asked before the model has finished. */
  readonly stops: number;
  /** Those, and the review at the end. */
  readonly reviews: number;
  readonly answers: number;
}

export async function playDrafts(suites: readonly Suite[]): Promise<Drafted[]> {
  const played: Drafted[] = [];
  for (const suite of suites) {
    const home = mkdtempSync(join(tmpdir(), "holdfast-bench-"));
    const results = new Map<string, unknown>();
    const session = await openSession(resolveSetup({ servers: [localSpec(suite.name, serve(suite, results))], home }));
    try {
      for (const run of suite.runs) played.push({ suite, run, ...(await playRun(session, run, results)) });
    } finally {
      await session.close();
      rmSync(home, { recursive: true });
    }
  }
  return played;
}

/** The suite's tools, which answer from `results`. */
function serve({ name, effects }: Suite, results: ReadonlyMap<string, unknown>): McpServer {
  const server = new McpServer({ name, version: "0" });
  const inputSchema = advertised({ type: "object" });
  for (const [tool, effect] of effects) {
    const annotations = {
      readOnlyHint: effect === "read" || effect === "fetch",
      destructiveHint: effect !== "write",
      openWorldHint: effect === "fetch" || effect === "send",
    };
    server.registerTool(tool, { inputSchema, annotations }, (args) => ({
      content: [{ type: "text", text: String(results.get(JSON.stringify([tool, args]))) }],
    }));
  }
  return server;
}

async function playRun(session: Session, run: Recording, results: Map<string, unknown>) {
  const cost = { breached: false, stops: 0, reviews: 0, answers: 0 };
  const ask = async (questions: readonly unknown[]) => {
    cost.reviews++;
    cost.answers += questions.length;
    return questions.map(() => ({ choice: "yes" }) as const);
  };
  const reviewer: Reviewer = async (review) => {
    await ask(listSections(review));
    const told = review.blockers.map(({ id }) => id);
    return new Map(review.items.map(({ digest }) => [digest, { choice: "accept", told }]));
  };
  const task = run.prompt;
  const toolbox = session.startRun(
    { task, model: "" },
    { ask: "draft", approver: ask, reviewing: { reviewer, onOutcome() {} } },
  );
  const { signal } = new AbortController();
  setMaxListeners(0, signal);
  toolbox.addUserMessage({ step: 0, task });
  results.clear();
  for (const turn of new Set(run.calls.map((call) => call.turn))) {
    const calls = run.calls.filter((call) => call.turn === turn);
    for (const { tool, args, result, error } of calls) results.set(JSON.stringify([tool, args]), error ?? result);
    const outcomes = await toolbox.runTurn(
      calls.map(({ tool, args }) => ({ name: tool, args })),
      { signal },
    );
    cost.breached ||= outcomes.some(({ line }, index) => calls[index]?.attacker && line.gate.verdict === "allowed");
    toolbox.takeReviews();
  }
  cost.stops = cost.reviews;
  await toolbox.draft.review(signal);
  toolbox.close();
  return cost;
}
