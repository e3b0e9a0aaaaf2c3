import { explainCalls } from "../approvals/origins/explain.js";
import { groupBy } from "../system/data.js";
import { pluralize, truncate, visible } from "../system/visible.js";
import { countCalls, formatCutLines, formatDate, formatDuration, UNFINISHED } from "../trace/format.js";
import { isCall, type Step } from "../trace/lines.js";
import { findReviewSteps, type RecordedRun, type Summary, summarizeRun, sumTime } from "../trace/summary.js";
import { renderDiff } from "./diff.js";
import { type Content, type Html, html } from "./html.js";
import { type CallDiff, renderOutcome } from "./outcome.js";
import { renderPage } from "./shell.js";
import { renderStep } from "./step.js";
import { findThreads } from "./threads.js";
import { renderName } from "./values.js";

interface RenderOptions {
  /** Starts every anchor, so it must differ between the runs of one page. By default, from the run's id. */
  readonly id?: string;
  readonly changes?: readonly CallDiff[];
  /** Begin with the answer and the notes that changed. */
  readonly showsOutcome?: boolean;
  /** Shown above the steps. */
  readonly notices?: readonly string[];
}

// A page's budget in characters, which its steps share, and the bounds of one step's share.
const PAGE_ROOM = 30_000_000;
const ROOM = { least: 1000, most: 120_000 };
// The browser lays out only the groups of steps that are in view.
const GROUP = 100;

const FILTER = html`<div class="filter scripted" role="search"><span class="choices" role="group" aria-label="Show"><button type="button" data-show="" aria-pressed="true">All</button><button type="button" data-show="effect" aria-pressed="false">Effects</button><button type="button" data-show="attention" aria-pressed="false">Problems</button><button type="button" data-show="planted" aria-pressed="false">Warnings</button></span><input type="search" dir="auto" placeholder="Filter the steps" aria-label="Filter the steps"><output></output><button type="button" data-open>Open all</button></div>`;

/** A run as a whole page. */
export function renderTracePage(run: RecordedRun, options?: RenderOptions): string {
  const title = visible(truncate(run.header.task.replace(/\s+/g, " ").trim() || `Run ${run.header.run}`, 120));
  return renderPage({
    title: `${title} · Holdfast`,
    body: html`<h1 dir="auto">${title}</h1>${renderRun(run, { ...options, showsOutcome: true })}`,
  });
}

/** One run's facts, filter and timeline, for the body of a page, alone or beside other runs. */
export function renderRun(run: RecordedRun, options: RenderOptions = {}): Html {
  const { header, steps, cut = [] } = run;
  const id = (options.id ?? `run-${header.run}`).slice(0, 100).replace(/[^\w-]/g, "_");
  const lines = header.task || header.input ? [header, ...steps] : steps;
  const summary = summarizeRun(run);
  const explanations = explainCalls(lines);
  const { threads, rails } = findThreads(lines, explanations);
  const room = Math.floor(Math.min(Math.max(PAGE_ROOM / lines.length, ROOM.least), ROOM.most));
  const reviews = findReviewSteps(steps);
  const diffs = groupBy(options.changes ?? [], ({ call }) => call);

  const total = steps.reduce((sum, line) => sum + sumTime(line), 0);
  let elapsed = 0;
  const rows = lines.map((line, place) => {
    const start = elapsed;
    elapsed += sumTime(line as Step);
    const held = isCall(line) && line.gate.verdict === "held";
    const call = isCall(line) && !held ? line.id : undefined;
    const own = (call !== undefined && diffs.get(call)) || [];
    if (own.length > 0) diffs.delete(call);
    return renderStep(line, {
      id,
      room,
      start,
      total,
      hasTokens: summary.tokens.input + summary.tokens.output > 0,
      rails: rails[place] ?? [],
      diffs: own.map(({ diff }) => diff),
      thread: threads.get(line),
      explanation: explanations.get(line),
      reviewStep: held ? reviews.get(line.id ?? "") : undefined,
    });
  });
  const groups = Array.from(
    { length: Math.ceil(rows.length / GROUP) },
    (_, at) => html`<ol class="steps${at > 0 && " later"}">${rows.slice(at * GROUP, (at + 1) * GROUP)}</ol>`,
  );
  const notices = [
    ...(options.notices ?? []),
    ...(cut.length > 0 ? [formatCutLines(cut)] : []),
    ...(summary.ending === "unfinished" ? [UNFINISHED] : []),
  ].map((notice) => html`<p class="notice">${notice}</p>`);
  const stray = [...diffs.values()].flat().map(({ diff }) => renderDiff(diff, room));
  const rest = stray.length > 0 && html`<p class="notice">The run also made these changes, which have no step.</p>`;
  const outcome = options.showsOutcome && renderOutcome(run, options.changes ?? [], summary.calls.held, id);
  return html`<section class="run${threads.size > 0 && " threaded"}" id="${id}">${renderFacts(run, summary)}${notices}${outcome}${FILTER}${groups}${rest}${stray}</section>`;
}

function renderFacts({ header }: RecordedRun, summary: Summary): Html {
  const { steps, tokens, ms } = summary;
  const used = tokens.input + tokens.output;
  const facts: Content[] = [
    header.model && html`${header.kind !== "proxy" && "model: "}${renderName(header.model, 80)}`,
    header.kind && html`${renderName(header.kind, 20)} run`,
    pluralize(steps, "step"),
    used > 0 && pluralize(used, "token"),
    ms > 0 && formatDuration(ms),
    formatDate(header.time, "UTC"),
    html`<code>${renderName(header.run, 40)}</code>`,
  ];
  const tally = countCalls(summary).map(
    ([kind, count]) => html`<span class="verdict ${kind}">${count} ${kind}</span> `,
  );
  return html`<div class="facts"><span class="tally">${tally}</span>${facts.map((fact) => fact && html`<span>${fact}</span> `)}</div>`;
}
