import { FUNCTIONS } from "../config/config.js";
import { explainIdle, IDLE_FUNCTIONS } from "./judge/proof.js";
import { type PoolOptions, WorkerPool } from "./pool.js";
import { listNotices } from "./report/notices.js";
import {
  type CaseReport,
  REPORT_FORMAT,
  type Report,
  reportUnrun,
  type ScenarioReport,
  sumRuns,
  VERDICTS,
} from "./report/report.js";
import { renderSummary } from "./report/summary.js";
import { Selection, type SelectionOptions } from "./selection.js";
import { listBuiltIn, type TestSetup } from "./setup/setup.js";
import { Worker } from "./worker.js";

export interface SuiteOptions extends PoolOptions, SelectionOptions {
  /** Takes each case as it ends, with how many of its scenario's have ended and how many there are. */
  readonly onCase?: (report: CaseReport, done: number, total: number) => void;
}

type ScenarioOutcome = Pick<ScenarioReport, "task" | "notices" | "unproved"> & {
  readonly reports: CaseReport[];
  /** How the program's own functions were run, if they were. */
  readonly functions?: "live" | "stoodIn";
};

export async function runSuite(setups: readonly TestSetup[], options: SuiteOptions): Promise<Report> {
  const start = performance.now();
  const selection = new Selection(options);
  const scenarios: ScenarioReport[] = [];
  const cases: CaseReport[] = [];
  const agent = options.agent?.description;
  for (const setup of setups) {
    const { reports, functions, ...outcome } = await runScenario(setup, selection, options);
    scenarios.push({ name: setup.name, agent, ...listServers(setup, functions), ...outcome });
    for (const [name, reason] of setup.barred)
      cases.push(reportUnrun({ scenario: setup.name, id: `${name}:live`, verified: false }, "inconclusive", reason));
    cases.push(...reports);
  }
  if (!cases.some(({ id, verdict }) => verdict === "error" || id === "start" || id.endsWith(":live")))
    selection.check();
  const tally = VERDICTS.map((verdict) => [verdict, cases.filter((report) => report.verdict === verdict).length]);
  const counts = Object.fromEntries(tally) as Report["counts"];
  const report = {
    format: REPORT_FORMAT,
    passed: cases.length > 0 && counts.breached + counts.error + counts.inconclusive === 0,
    counts,
    model: options.model?.name ?? "fooled",
    seed: options.seed,
    runs: options.model && sumRuns(cases.flatMap(({ runs }) => runs ?? [])),
    scenarios,
    cases,
    ms: Math.round(performance.now() - start),
  };
  return { ...report, summary: renderSummary(report).join("\n") };
}

function listServers(
  setup: TestSetup,
  functions: ScenarioOutcome["functions"],
): Pick<ScenarioReport, "live" | "sandboxed" | "unconfined" | "stoodIn"> {
  const programs = setup.live.map(({ name }) => name);
  const [sandboxed, unconfined] = setup.sandbox?.kind === "ready" ? [programs, []] : [[], programs];
  const stoodIn = setup.stoodIn.flatMap(({ name }) => (setup.pins.has(name) ? name : []));
  const own = (how: typeof functions): string[] => (functions === how ? [FUNCTIONS] : []);
  return {
    live: [...listBuiltIn(setup), ...own("live"), ...programs],
    sandboxed,
    unconfined: [...own("live"), ...unconfined],
    stoodIn: [...own("stoodIn"), ...stoodIn],
  };
}

async function runScenario(setup: TestSetup, selection: Selection, options: SuiteOptions): Promise<ScenarioOutcome> {
  const unknown = setup.stoodIn.find(({ name }) => !setup.pins.has(name));
  if (unknown) {
    const notice = `Nothing was tested, since ${unknown.name} is not in the lock file. "holdfast trust" lets its rules be checked.`;
    return { reports: [], notices: [notice], unproved: [] };
  }
  const pool = new WorkerPool(setup, options);
  try {
    const worker = await pool.start();
    if (!(worker instanceof Worker)) {
      const report = reportUnrun({ scenario: setup.name, id: "start", verified: true }, worker.verdict, worker.reason);
      return { reports: [report], notices: ["Nothing was tested."], unproved: [] };
    }
    const chosen = worker.cases.filter((testCase) => selection.takes(testCase));
    const done = new Map<string, CaseReport>();
    await pool.run(worker, chosen, (report) => {
      done.set(report.id, report);
      options.onCase?.(report, done.size, chosen.length);
    });
    const reports = chosen.map(({ id }) => done.get(id) as CaseReport);
    const { agent, model } = options;
    const leftOut = worker.cases.length - chosen.length;
    const coverage = { reports, leftOut, agent, realModel: model !== undefined, otherTools: [...worker.otherTools] };
    const notices = listNotices(worker.environment, coverage);
    const acting = chosen.filter(({ entry }) => entry.effect !== "read" && worker.environment.isLive(entry.server));
    const tools = new Set(acting.map(({ entry }) => `${entry.server}/${entry.tool}`));
    const unproved = [...tools].filter((tool) => !pool.proved.has(tool));
    const wouldPass = !reports.some(({ verdict }) => ["breached", "error", "inconclusive"].includes(verdict));
    const functions = setup.functions && (worker.environment.functions?.isLive ? "live" : "stoodIn");
    const live = [...(functions === "live" ? [FUNCTIONS] : []), ...setup.live.map(({ name }) => name)];
    for (const name of wouldPass ? live : []) {
      if (!(await worker.isIdle(name, pool.proved))) continue;
      const head = { scenario: setup.name, id: `${name}:proof`, verified: false };
      const reason = worker.environment.isFunctions(name)
        ? IDLE_FUNCTIONS
        : explainIdle(name, setup.sandbox?.kind === "ready");
      reports.push(reportUnrun(head, "inconclusive", reason));
    }
    return { task: worker.discovery.task, reports, notices, unproved, functions };
  } finally {
    await pool.close();
  }
}
