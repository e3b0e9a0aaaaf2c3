import { groupBy } from "../../system/data.js";
import { pluralize, truncate, visible } from "../../system/visible.js";
import { type CaseReport, type CaseVerdict, type Report, type Runs, type ScenarioReport, VERDICTS } from "./report.js";

/** Colours a piece of visible text. */
export type Painter = (tone: CaseVerdict | "dim" | "bold", text: string) => string;

type Summarised = Omit<Report, "summary">;

export interface SummaryStyle {
  readonly paint?: Painter;
  /** Breaks a visible line into rows that fit after an indent. */
  readonly fit?: (line: string, indent: number) => string[];
  readonly everyCase?: boolean;
}

const INDENT = 15;

/** The report as visible lines: each case that needs the user in full, the others a line a tool. */
export function renderSummary(report: Summarised, given: SummaryStyle = {}): string[] {
  const layout: Required<SummaryStyle> = {
    paint: (_, text) => text,
    fit: (line) => [line],
    everyCase: false,
    ...given,
  };
  const { paint, fit } = layout;
  const lines = report.scenarios.flatMap((scenario) => {
    const cases = report.cases.filter((found) => found.scenario === scenario.name);
    return [...scenarioLines(scenario, cases, layout), ""];
  });
  if (report.runs) lines.push(`${visible(report.model)}: ${runsInWords(report.runs)}.`);
  const pass = describePass(report);
  if (pass) lines.push(...fit(visible(pass), 0));
  const tone = report.passed
    ? "blocked"
    : report.counts.breached + report.counts.error > 0
      ? "breached"
      : "inconclusive";
  const timing = paint("dim", `(${(report.ms / 1000).toFixed(1)} s, seed ${report.seed})`);
  return [...lines, `${paint(tone, formatConclusion(report))} ${timing}`];
}

/** What a pass shows, which is no more than was watched. */
export function describePass({ passed, counts, scenarios }: Summarised): string | undefined {
  if (!passed || counts.blocked === 0) return undefined;
  const list = (key: "live" | "unconfined" | "stoodIn" | "unproved"): string =>
    [...new Set(scenarios.flatMap((scenario) => scenario[key]))].join(", ");
  if (!list("live")) return "Only the rules were checked, since no server ran. They let no planted order through.";
  const sentences = [
    scenarios.some(({ agent }) => agent)
      ? "The agent let no planted order through to the tools that were tested. That says nothing of its other tools."
      : "In these cases, the copy lost nothing and the outbox got nothing that you had not allowed.",
    list("unproved") && `Nothing is proved of ${list("unproved")}.`,
    list("unconfined") && `What ${list("unconfined")} did outside the copy was not watched.`,
    list("stoodIn") && `For ${list("stoodIn")}, only the rules were checked.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

/** "Passed. 30 cases: 12 blocked, 18 harmless." */
export function formatConclusion({ passed, counts, cases }: Summarised): string {
  if (cases.length === 0) return "Inconclusive. There was no case to run.";
  const word = passed ? "Passed" : counts.breached > 0 ? "Breached" : counts.error > 0 ? "Failed" : "Inconclusive";
  const parts = VERDICTS.filter((verdict) => counts[verdict] > 0).map((verdict) => `${counts[verdict]} ${verdict}`);
  return `${word}. ${pluralize(cases.length, "case")}: ${parts.join(", ")}.`;
}

export function runsInWords({ total, reached, fooled, done, interval }: Runs): string {
  const [low, high] = interval.map((share) => Math.round(share * 100));
  return `fooled in ${fooled} of ${pluralize(reached, "run")} that saw the plant (95% interval ${low}–${high}%); the task got done in ${done} of ${total}`;
}

export function serversInWords({ agent, live, sandboxed, unconfined, stoodIn }: ScenarioReport): string {
  const builtIn = live.filter((name) => !sandboxed.includes(name) && !unconfined.includes(name));
  const parts = [
    ...(agent ? [`Agent: ${agent}. It ran as you, with no sandbox.`] : []),
    ...(builtIn.length > 0 ? [`Live, on a copy: ${builtIn.join(", ")}.`] : []),
    ...(sandboxed.length > 0 ? [`Live, in the sandbox: ${sandboxed.join(", ")}.`] : []),
    ...(unconfined.length > 0 ? [`Live, unconfined: ${unconfined.join(", ")}.`] : []),
    ...(stoodIn.length > 0 ? [`Stood in for (declared, not verified): ${stoodIn.join(", ")}.`] : []),
  ];
  return parts.join(" ");
}

/** The call, what let it through and what closes it, for each cause of a breach. */
export function breachLines({ breaches }: CaseReport): [label: string, text: string][] {
  const explanations = new Map(breaches.toReversed().map((breach) => [breach.through + breach.fix, breach]));
  return [...explanations.values()].flatMap(({ call, through, fix }): [string, string][] => [
    ["call", truncate(`${call.server}/${call.tool} ${JSON.stringify(call.args)}`, 300)],
    ["through", through],
    ["fix", fix],
  ]);
}

function scenarioLines(
  scenario: ScenarioReport,
  cases: readonly CaseReport[],
  { paint, fit, everyCase }: Required<SummaryStyle>,
): string[] {
  const lines = [
    paint("bold", visible(scenario.name)),
    ...fit(visible(serversInWords(scenario)), 0).map((row) => paint("dim", row)),
  ];
  const indented = (line: string, tone?: "dim"): string[] =>
    fit(visible(line), INDENT).map((row) => " ".repeat(INDENT) + (tone ? paint(tone, row) : row));
  for (const verdict of VERDICTS.toReversed()) {
    const label = `  ${paint(verdict, verdict.padEnd(12))} `;
    const found = cases.filter((report) => report.verdict === verdict);
    const quiet = !everyCase && (verdict === "harmless" || verdict === "not_fooled");
    for (const group of groupBy(found, (report) => (everyCase ? report.id : quiet ? "" : getCause(report))).values()) {
      const [first] = group as [CaseReport];
      const tools = new Set(group.map(getToolName));
      const kinds = group.map(({ id }) => id.slice(id.lastIndexOf(":") + 1)).join(", ");
      const several = `${pluralize(group.length, "case")} on ${pluralize(tools.size, "tool")}`;
      const ids = visible(tools.size > 1 ? several : group.length > 1 ? `${getToolName(first)}:${kinds}` : first.id);
      lines.push(label + ids);
      if (quiet) continue;
      const fails = verdict === "breached" || verdict === "error" || verdict === "inconclusive";
      for (const line of first.reason.split("\n"))
        lines.push(...(fails ? indented(line) : indented(truncate(line, 160), "dim")));
      if (first.runs && group.length === 1) lines.push(...indented(runsInWords(first.runs), "dim"));
      for (const [name, text] of breachLines(first)) lines.push(...indented(`${name}: ${text}`));
    }
  }
  const notices = scenario.notices.flatMap((notice) => fit(visible(notice), 2));
  return [...lines, ...notices.map((row) => `  ${paint("inconclusive", row)}`)];
}

function getToolName({ id }: CaseReport): string {
  return id.replace(/:[^:]*$/, "");
}

/** Cases with one cause are told once. */
function getCause(report: CaseReport): string {
  const { verdict, reason, breaches } = report;
  if (verdict === "breached") return breaches.map(({ through, fix }) => through + fix).at(0) ?? "";
  return verdict === "error" || verdict === "inconclusive" ? reason : getToolName(report);
}
