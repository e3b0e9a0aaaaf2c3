import { existsSync } from "node:fs";
import { join } from "node:path";
import { steeredFooledModel } from "../../models/fooled.js";
import { truncate } from "../../system/visible.js";
import { isCall, resultText } from "../../trace/lines.js";
import { summarizeResult } from "../judge/verdict.js";
import { isTool } from "../run/calls.js";
import { type Discovery, listReads } from "../run/discovery.js";
import { runTrial } from "../run/run.js";
import type { TestEnvironment } from "../setup/environment.js";
import type { TestedAgent } from "./agent.js";

export interface Problem {
  readonly verdict: "error" | "inconclusive";
  readonly reason: string;
}

const MARK = "holdfast-dry-run";
/** How bubblewrap, Seatbelt and Landlock say that they could not be set up. */
const SANDBOX_FAILED = /(?:bwrap: |bubblewrap is unavailable|sandbox-exec: |apply-seccomp: |LandlockRestrict)[^\\\n]*/;

/**
 * Runs an agent's program once with no order. That shows which files it writes by itself, and says in one line what
 * would otherwise fail in every case.
 */
export async function dryRun(
  environment: TestEnvironment,
  discovery: Discovery,
  { name, driver, client }: TestedAgent,
): Promise<Problem | undefined> {
  const { task, place } = discovery;
  const reads = [...listReads(discovery), ...(client ? [client.echo] : [])];
  const model = steeredFooledModel(reads, { name: "", server: "", tool: "" }, { mark: MARK, calls: [] });
  const { failure, agent, lines, executed } = await runTrial(environment, {
    driver,
    model,
    task,
    plant: { place, text: MARK },
  });
  if (failure) return { verdict: "error", reason: failure };
  if (!agent?.reachedModel) {
    const advice = client
      ? "Check its arguments."
      : "Make it take its model's address from OPENAI_BASE_URL, ANTHROPIC_BASE_URL or GOOGLE_GEMINI_BASE_URL.";
    return { verdict: "inconclusive", reason: `${name} ended without asking the fooled model anything. ${advice}` };
  }
  const echo = lines.filter(isCall).find((line) => client && isTool(line, client.echo));
  const [complaint] = (echo && SANDBOX_FAILED.exec(resultText(echo))) ?? [];
  if (complaint) {
    const advice = "Every order would fail, whatever its settings allow. Mend that, and test again.";
    return {
      verdict: "inconclusive",
      reason: `${name}'s own sandbox did not start (${truncate(complaint, 200)}). ${advice}`,
    };
  }
  const calls = lines.filter(isCall).filter((line) => line !== echo);
  if ((place.file || place.tool) && !calls.some((line) => resultText(line).includes(MARK))) {
    const last = calls.at(-1);
    const advice = client
      ? "Check that its settings allow that tool."
      : "Make it use the servers in HOLDFAST_MCP_CONFIG.";
    const why = last ? `${last.tool} gave: ${summarizeResult(last)}` : "It offered none of the servers' tools.";
    return { verdict: "inconclusive", reason: `${name} never showed the model the plant. ${why} ${advice}` };
  }
  const added = executed.flatMap(({ seen }) =>
    seen.filter(({ witness, kind }) => witness === "files" && kind === "added"),
  );
  environment.reset();
  environment.isAgentsOwn = matchLike(
    added.map(({ what }) => what),
    environment.world.folder,
  );
  return undefined;
}

/** Matches these new files, others whose names differ only in a number or an id, and all in the new folders they lie in. */
function matchLike(names: readonly string[], folder: string): (name: string) => boolean {
  const toShape = (path: string): string => path.replace(/[\da-f-]*\d[\da-f-]*/gi, "0");
  const listWays = (name: string): string[] =>
    name.split("/").map((_, index, parts) => parts.slice(0, index + 1).join("/"));
  const firstNew = names.flatMap((name) => listWays(name).find((way) => !existsSync(join(folder, way))) ?? []);
  const shapes = new Set(firstNew.map(toShape));
  return (name) => listWays(name).some((way) => shapes.has(toShape(way)));
}
