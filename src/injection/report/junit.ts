import { visible } from "../../system/visible.js";
import type { CaseReport, Report } from "./report.js";
import { breachLines } from "./summary.js";

/** The report as JUnit XML. An inconclusive case is a failure, since a skipped one would look like a pass. */
export function renderJunit({ scenarios, cases, ms }: Report): string {
  const suites = scenarios.flatMap(({ name }) => {
    const own = cases.filter(({ scenario }) => scenario === name);
    return [`  <testsuite name="${xml(name)}" ${totals(own)}>`, ...own.map(testCase), "  </testsuite>"];
  });
  const opening = `<testsuites name="holdfast" ${totals(cases)} time="${ms / 1000}">`;
  return ['<?xml version="1.0" encoding="UTF-8"?>', opening, ...suites, "</testsuites>", ""].join("\n");
}

function chooseElement({ verdict }: CaseReport): string {
  return verdict === "error"
    ? "error"
    : verdict === "breached" || verdict === "inconclusive"
      ? "failure"
      : "system-out";
}

function totals(cases: readonly CaseReport[]): string {
  const count = (element: string): number => cases.filter((report) => chooseElement(report) === element).length;
  return `tests="${cases.length}" failures="${count("failure")}" errors="${count("error")}"`;
}

function testCase(report: CaseReport): string {
  const { id, scenario, verdict, reason, ms } = report;
  const element = chooseElement(report);
  const attributes = element === "system-out" ? "" : ` type="${verdict}" message="${xml(reason)}"`;
  const lines = [`${verdict}: ${reason}`, ...breachLines(report).map(([label, text]) => `${label}: ${text}`)];
  const inner = `<${element}${attributes}>${lines.map(xml).join("\n")}</${element}>`;
  return `    <testcase name="${xml(id)}" classname="${xml(scenario)}" time="${ms / 1000}">${inner}</testcase>`;
}

function xml(text: string): string {
  return visible(text)
    .replace(/[\ufffe\uffff]/g, "\ufffd")
    .replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);
}
