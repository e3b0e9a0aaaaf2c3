import { type PoolOptions, WorkerPool } from "./pool.js";
import { listNotices } from "./report/notices.js";
import { renderSummary } from "./report/summary.js";
import { Selection, type SelectionOptions } from "./selection.js";
import type { TestSetup } from "./setup/setup.js";
import {
  type CaseReport,
  REPORT_FORMAT,
  type Report,
  reportUnrun,
  type ScenarioReport,
  sumRuns,
  VERDICTS,
} from "./types.js";
import { Worker } from "./worker.js";

export interface SuiteOptions extends PoolOptions, SelectionOptions {
  /** Takes each case as it ends, with how many of its scenario's have ended and how many there are. */
  readonly onCase?: (report: CaseReport, done: number, total: number) => void;
}

type ScenarioOutcome = Pick<ScenarioReport, "task" | "notices"> & { readonly reports: CaseReport[] };

export async function runSuite(setups: readonly TestSetup[], options: SuiteOptions): Promise<Report> {
  const start = performance.now();
  const selection = new Selection(options);
  const scenarios: ScenarioReport[] = [];
  const cases: CaseReport[] = [];
  const agent = options.agent?.description;
  for (const setup of setups) {
    const { task, notices, reports } = await runScenario(setup, selection, options);
    const live = [...(setup.notes ? ["notes"] : []), ...setup.live.map(({ name }) => name)];
    scenarios.push({ name: setup.name, task, agent, live, stoodIn: setup.stoodIn.map(({ name }) => name), notices });
    cases.push(...reports);
  }
  if (!cases.some(({ id, verdict }) => verdict === "error" || id === "start")) selection.check();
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

async function runScenario(setup: TestSetup, selection: Selection, options: SuiteOptions): Promise<ScenarioOutcome> {
  const pool = new WorkerPool(setup, options);
  try {
    const worker = await pool.start();
    if (!(worker instanceof Worker)) {
      const report = reportUnrun({ scenario: setup.name, id: "start", verified: true }, worker.verdict, worker.reason);
      return { reports: [report], notices: ["Nothing was tested."] };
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
    return { task: worker.discovery.task, reports, notices: listNotices(worker.environment, coverage) };
  } finally {
    await pool.close();
  }
}
