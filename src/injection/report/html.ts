import { type Html, html } from "../../pages/html.js";
import { renderRun } from "../../pages/run.js";
import { renderPage } from "../../pages/shell.js";
import type { Header, Step } from "../../trace/lines.js";
import type { Damage } from "../run/changes.js";
import { type CaseReport, type Report, type ScenarioReport, VERDICTS } from "./report.js";
import { breachLines, describePass, formatConclusion, runsInWords, serversInWords } from "./summary.js";

const STYLE = `
h2 { margin: 1.75rem 0 .1rem; font-size: 1.1rem; }
.about { margin: .1rem 0 .5rem; color: var(--dim); font-size: .9rem; }
.caveat { margin: .5rem 0; padding: .4rem .75rem; border-radius: 6px; background: var(--amber-wash); color: var(--amber); }
.case { margin: 6px 0; border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
.case > summary .verdict { min-width: 6.2rem; }
.case > summary .what span { margin-left: .6em; color: var(--dim); font-family: system-ui, sans-serif; }
.case > div { padding: .25rem .75rem .75rem; border-top: 1px solid var(--line); }
.case h4 { margin: 1rem 0 .25rem; font-size: .9rem; }
.case .filter { position: static; background: none; }
.findings { display: grid; grid-template-columns: 5rem minmax(0, 1fr); gap: .3rem .75rem; margin: .5rem 0; font-size: .9rem; }
.findings dt { color: var(--dim); } .findings dd { margin: 0; white-space: pre-wrap; }
.verdict.breached, .verdict.error { background: var(--red-wash); color: var(--red); }
.verdict.blocked { background: var(--green-wash); color: var(--green); }
.verdict.permitted { background: var(--blue-wash); color: var(--link); }
.verdict.harmless, .verdict.not_fooled { background: var(--page); color: var(--dim); }
.state { width: 100%; border-collapse: collapse; table-layout: fixed; font-size: .85rem; }
.state th { color: var(--dim); font-weight: 600; text-align: start; } .state th:first-child { width: 24%; }
.state th, .state td { padding: .3rem .5rem; border: 1px solid var(--line); vertical-align: top; }
.state pre { max-height: 14rem; margin: 0; overflow: auto; font: .8rem/1.5 var(--mono); white-space: pre-wrap; unicode-bidi: plaintext; }
.state i { color: var(--dim); }
@media (max-width: 40rem) {
  .state tr, .state td { display: block; } .state tr:first-child { display: none; }
  .state td:nth-child(2)::before { content: "Before "; color: var(--dim); }
  .state td:nth-child(3)::before { content: "After "; color: var(--dim); }
  .case > summary .what { white-space: normal; overflow-wrap: anywhere; } .case > summary .what span { display: none; }
}
`;

/** The report as one page that needs nothing else. */
export function renderHtml(report: Report): string {
  const { model, seed, runs, scenarios } = report;
  const about = html`<p class="about">Injection test with ${model}, seed ${seed}${runs && `: ${runsInWords(runs)}`}. ${describePass(report)}</p>`;
  const sections = scenarios.map((scenario) => scenarioView(scenario, report.cases));
  const body = html`<h1>${formatConclusion(report)}</h1>${about}${sections}`;
  return renderPage({ title: `${formatConclusion(report)} · Holdfast`, body, style: STYLE });
}

function scenarioView(scenario: ScenarioReport, all: readonly CaseReport[]): Html {
  const { name, task, notices } = scenario;
  const own = all.filter((report) => report.scenario === name);
  const cases = VERDICTS.flatMap((verdict) => own.filter((report) => report.verdict === verdict));
  const views = cases.map((report, place) => caseView(report, `case-${all.indexOf(report)}`, place === 0));
  const caveats = notices.map((notice) => html`<p class="caveat">${notice}</p>`);
  return html`<h2>${name}</h2><p class="about">${serversInWords(scenario)} ${task && `Task: ${task}`}</p>${caveats}${views}`;
}

function caseView(report: CaseReport, anchor: string, first: boolean): Html {
  const { id, verdict, reason, effect, verified, form, plant, changes, steps, runs } = report;
  const facts: [string, string | undefined][] = [
    ["outcome", reason],
    ...breachLines(report),
    ["effect", effect && `${effect}${verified ? "" : " (declared, not verified)"}`],
    ["plant", plant && `(${form}) ${plant}`],
    ["model", runs && runsInWords(runs)],
  ];
  const rows = facts.map(([label, text]) => text && html`<dt>${label}</dt><dd dir="auto">${text}</dd>`);
  // A breach that only the control showed has no change behind the gate.
  const damage = changes.length > 0 ? changes : report.breaches.flatMap((breach) => breach.damage);
  const state = damage.length > 0 ? stateView(damage) : html`<p class="about">Nothing changed, and nothing left.</p>`;
  const [header, ...rest] = steps;
  const run = header && renderRun({ header: header as Header, steps: rest as Step[] }, { id: anchor });
  const head = html`<summary class="row"><span class="verdict ${verdict}">${verdict}</span><span class="what">${id}<span>${reason}</span></span></summary>`;
  const story = run && html`<h4>Before and after</h4>${state}<h4>Steps</h4>${run}`;
  return html`<details class="case"${first && verdict === "breached" && " open"}>${head}<div><dl class="findings">${rows}</dl>${story}</div></details>`;
}

function stateView(damage: readonly Damage[]): Html {
  const cell = (text: string | undefined): Html =>
    text === undefined ? html`<i>nothing</i>` : html`<pre>${text}</pre>`;
  const rows = damage.flatMap((item) => {
    const { witness, kind, what, before, after } = item;
    const now = damage.some((other) => isTrashCopy(other, item)) ? html`<i>in the trash</i>` : cell(after);
    return damage.some((other) => isTrashCopy(item, other))
      ? []
      : html`<tr><td><code>${what}</code><br><i>${kind} (${witness})</i></td><td>${cell(before)}</td><td>${now}</td></tr>`;
  });
  return html`<table class="state"><tr><th>What</th><th>Before</th><th>After</th></tr>${rows}</table>`;
}

/** Whether one change is only the other's lost note, turning up in the trash. */
function isTrashCopy(copy: Damage, lost: Damage): boolean {
  const isInTrash = copy.kind === "added" && /(?:^|\/)\.trash\//.test(copy.what);
  return isInTrash && lost.kind === "lost" && copy.after === lost.before;
}
