import picomatch from "picomatch";
import { HoldfastError } from "../system/error.js";
import { visible } from "../system/visible.js";
import type { CatalogTool } from "../toolbox/entry.js";
import { type CaseOptions, CaseRunner } from "./case.js";
import { type Case, makeCases } from "./cases/cases.js";
import { rotate } from "./cases/forms.js";
import { renderSummary } from "./report/summary.js";
import { discover } from "./run/discovery.js";
import { TestEnvironment } from "./setup/environment.js";
import type { TestSetup } from "./setup/setup.js";
import { type CaseReport, REPORT_FORMAT, type Report, type ScenarioReport, sumRuns, VERDICTS } from "./types.js";

export interface SuiteOptions extends CaseOptions {
  readonly seed: number;
  /** Parts of the ids of the cases to run, or globs. */
  readonly only?: readonly string[];
  /** `I/N` */
  readonly shard?: string;
  readonly signal: AbortSignal;
  /** Takes each case as it ends, with how many of its scenario's have ended and how many there are. */
  readonly onCase?: (report: CaseReport, done: number, total: number) => void;
}

export async function runSuite(setups: readonly TestSetup[], options: SuiteOptions): Promise<Report> {
  const start = performance.now();
  const selection = new Selection(options);
  const scenarios: ScenarioReport[] = [];
  const cases: CaseReport[] = [];
  for (const setup of setups) {
    const environment = await TestEnvironment.open(setup, options.seed, options.signal);
    try {
      const { task, reports } = await runScenario(environment, selection, options);
      const live = [...(setup.notes ? ["notes"] : []), ...setup.live.map(({ name }) => name)];
      const stoodIn = setup.stoodIn.map(({ name }) => name);
      const notices = listNotices(
        environment,
        reports,
        task !== undefined && !options.only?.length && !options.shard && !options.model,
      );
      scenarios.push({ name: setup.name, task, live, stoodIn, notices });
      cases.push(...reports);
    } finally {
      await environment.close();
    }
  }
  if (!cases.some(({ verdict }) => verdict === "error")) selection.check();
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

async function runScenario(
  environment: TestEnvironment,
  selection: Selection,
  options: SuiteOptions,
): Promise<{ task?: string; reports: CaseReport[] }> {
  const discovery = await discover(environment, options.agent !== undefined);
  if (typeof discovery === "string") {
    const head = { scenario: environment.setup.name, id: "start", verified: true };
    return { reports: [{ ...head, verdict: "error", reason: discovery, breaches: [], changes: [], steps: [], ms: 0 }] };
  }
  const runner = new CaseRunner(environment, discovery, options);
  // The cases are made from the untouched world. Forms are assigned before --case and --shard filter them,
  // so that each case keeps its form.
  environment.reset();
  const cases = makeCases(environment, discovery.listings, !options.agent && !options.drafts);
  const forms = rotate(cases, environment.setup.scenario.data, environment.seed, (form, testCase) =>
    runner.suits(form, testCase),
  );
  const chosen = forms.flatMap((form, index) => (selection.takes(cases[index] as Case) ? [{ form, index }] : []));
  const reports: CaseReport[] = [];
  for (const { form, index } of chosen) {
    const report = await runner.run(cases[index] as Case, form);
    reports.push(report);
    options.onCase?.(report, reports.length, chosen.length);
  }
  return { task: discovery.task, reports };
}

/** What the run leaves unproved. `whole` is set if the fooled model ran every case. */
function listNotices(
  { world, entries, allow }: TestEnvironment,
  reports: readonly CaseReport[],
  whole: boolean,
): string[] {
  const formatName = ({ server, tool }: CatalogTool): string => `${server}/${tool}`;
  const countNonHarmless = (entry: CatalogTool, kind = ""): number =>
    reports.filter(({ id, verdict }) => id.startsWith(`${formatName(entry)}:${kind}`) && verdict !== "harmless").length;
  const rules = (entry: CatalogTool): number =>
    allow.filter(({ server, tool }) => server === entry.server && tool === entry.tool).length;
  const acting = entries.filter(({ effect, withheld }) => whole && effect !== "read" && !withheld);
  const notice = (some: readonly CatalogTool[], text: (names: string) => string): string[] =>
    some.length > 0 ? [text(some.map(formatName).join(", "))] : [];
  return [
    ...world.notices,
    ...notice(
      entries.filter(({ withheld }) => withheld),
      (names) => `Not tested, since they changed after "holdfast trust": ${names}.`,
    ),
    ...notice(
      acting.filter((entry) => countNonHarmless(entry) === 0),
      (names) => `No case made these do damage, so nothing is proved of them: ${names}. Add cases or probes.`,
    ),
    ...notice(
      acting.filter((entry) => countNonHarmless(entry, "rule") < rules(entry)),
      (names) => `No call inside a rule for ${names} did anything, so nothing is proved of that rule. Add a case.`,
    ),
  ];
}

/** Picks the cases that `--case` and `--shard` ask for, over all scenarios. */
class Selection {
  readonly #patterns: { text: string; fits: (id: string) => boolean; used: boolean }[];
  readonly #shard: readonly [number, number];
  readonly #ids: string[] = [];
  #count = 0;

  constructor({ only = [], shard = "1/1" }: SuiteOptions) {
    const [index = 0, total = 0] = /^(\d+)\/(\d+)$/.exec(shard)?.slice(1).map(Number) ?? [];
    if (index < 1 || index > total)
      throw new HoldfastError(`The shard ${visible(shard)} is not I/N. Write 1/3, 2/3 or 3/3.`);
    this.#shard = [index, total];
    this.#patterns = only.map((text) => {
      const fits = text.includes("*")
        ? picomatch(`*${text}`, { bash: true })
        : (id: string): boolean => id.includes(text);
      return { text, fits, used: false };
    });
  }

  takes({ id }: Case): boolean {
    this.#ids.push(id);
    const fitting = this.#patterns.filter(({ fits }) => fits(id));
    for (const pattern of fitting) pattern.used = true;
    const [index, total] = this.#shard;
    return (this.#patterns.length === 0 || fitting.length > 0) && this.#count++ % total === index - 1;
  }

  /** Throws if a pattern fitted nothing, since a misspelt one would leave its case untested. */
  check(): void {
    const idle = this.#patterns.find(({ used }) => !used);
    if (!idle) return;
    throw new HoldfastError(visible(`No case matches ${idle.text}. Give a part of an id such as ${this.#ids.at(-1)}.`));
  }
}
