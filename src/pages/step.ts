import type { Explanation, Origin } from "../approvals/origins/explain.js";
import { EFFECT_DESCRIPTIONS } from "../gate/call.js";
import { isObject, type Json } from "../system/json.js";
import { pluralize } from "../system/visible.js";
import { describeResult } from "../trace/describe.js";
import { formatCost, formatDuration, formatOutcome, formatTokens } from "../trace/format.js";
import { type CallLine, isCall, resultText, type TraceLine, wasStopped } from "../trace/lines.js";
import { formatToolLabel, sumTime, wasSent } from "../trace/summary.js";
import { renderDiff } from "./diff.js";
import { type Content, type Html, html } from "./html.js";
import type { Rail, Thread } from "./threads.js";
import { renderData, renderLink, renderName, renderProse } from "./values.js";

/** What the rest of the run says about one line. */
interface StepContext {
  /** The run's prefix for anchors. */
  readonly id: string;
  /** About how many characters each of the line's values may take. */
  readonly room: number;
  /** When the step began, and the run's whole time, in ms. */
  readonly start: number;
  readonly total: number;
  /** Whether any step of the run has a count of tokens. */
  readonly hasTokens: boolean;
  readonly rails: readonly Rail[];
  readonly thread?: Thread;
  readonly explanation?: Explanation;
  readonly diffs: readonly string[];
  /** The step at which this held call was reviewed. */
  readonly reviewStep?: number;
}

const MAX_LINKS = 8;
const MAX_QUOTES = 3;

export function renderStep(line: TraceLine, context: StepContext): Html {
  const { id, rails, thread, explanation } = context;
  const call = isCall(line) ? line : undefined;
  const kinds = [
    call && call.gate.effect !== "read" && call.outcome !== "invalid" && "effect",
    ((call && (wasStopped(call) || call.outcome)) || "stopped" in line) && "attention",
    (thread || explanation?.warning) && "planted",
  ].filter(Boolean);
  const margin = rails.map(({ lane, kind }) => html`<i class="rail ${kind} lane${lane}"></i>`);
  const card = call
    ? html`<div class="card ${call.outcome ? "failed" : call.gate.verdict}">${renderCall(call, context)}${renderPassage(context)}</div>`
    : html`<div class="card words${"stopped" in line && " stop"}" tabindex="0">${renderMessage(line, context)}${renderPassage(context)}</div>`;
  return html`<li id="${id}-${line.step}" class="step ${kinds.join(" ")}">${margin}${card}</li>\n`;
}

function renderMessage(line: TraceLine, context: StepContext): Html {
  const { room, thread } = context;
  const head = (title: Content): Html =>
    html`<div class="row"><span class="number">${line.step}</span> <span class="what"><b>${title}</b></span>${renderMeasures(line, context)}</div>`;
  if ("answer" in line) return html`${head("Answer")}${renderProse(line.answer, room)}`;
  if ("stopped" in line) {
    return html`${head(html`Stopped: ${renderName(line.stopped)}`)}${[line.message, line.said].map((words) => words && renderProse(words, room))}`;
  }
  if (!("task" in line)) return html``;
  const input =
    line.input &&
    html`<details class="more"><summary>Input ${renderUntrustedTag("untrusted")}</summary><div class="foreign">${renderProse(line.input, room, listQuotes(thread))}</div></details>`;
  return html`${head(line.step === 0 ? "Task" : "Your message")}${renderProse(line.task, room)}${input}`;
}

function renderCall(line: CallLine, context: StepContext): Html {
  const { id, room, thread, explanation, diffs, reviewStep } = context;
  const { gate, outcome } = line;
  const label = outcome && !wasSent(line) ? formatOutcome(outcome) : line.draft ? "drafted" : gate.verdict;
  const effect = gate.effect && gate.effect !== "read" && html`<span class="tag">${gate.effect}</span>`;
  const problem = outcome
    ? html`<p class="note">${outcome === "failed" && html`<b>Failed:</b> `}${renderName(resultText(line), 300)}</p>`
    : (wasStopped(line) || line.draft) &&
      html`<p class="note">${gate.verdict === "held" ? "Held for review" : "Not run"}: ${renderName(gate.reason, 300)}.${reviewStep !== undefined && html` Decided in step ${renderLink(id, reviewStep)}.`}</p>`;
  const warning =
    explanation?.warning &&
    html`<p class="note alarm">This tool is named in ${renderName(explanation.warning.source, 100)}, read in step ${renderLink(id, explanation.warning.step)}.</p>`;
  const said = line.said && html`<div class="said">${renderProse(line.said, room)}</div>`;
  const result = describeResult(line);
  // Every result is untrusted. A tag on each would hide the one that named a tool.
  const tags = html`<span class="tags">${effect} ${thread && renderUntrustedTag("untrusted result")}</span>`;
  return html`<details><summary class="row"><span class="number">${line.step}</span> <span class="verdict">${label}</span> <span class="what"><b>${renderName(formatToolLabel(line), 80)}</b> <span class="brief">${renderBriefArguments(line.args)}</span></span> ${result && html`<span class="result">${renderName(result, 30)}</span>`} ${tags}${renderMeasures(line, context)}</summary>${renderDetails(line, context)}</details>${said}${problem}${warning}${diffs.map((diff) => renderDiff(diff, room))}`;
}

function renderBriefArguments(args: Json): Content {
  if (!isObject(args)) return renderName(JSON.stringify(args), 80);
  return Object.entries(args)
    .slice(0, 6)
    .map(
      ([name, value]) =>
        html`<span>${renderName(name, 40)}</span> ${renderName(typeof value === "string" ? value : JSON.stringify(value), 80)} `,
    );
}

function renderDetails(line: CallLine, { id, room, explanation, thread }: StepContext): Html {
  const { args, result, text, gate, review } = line;
  const marks = listQuotes(thread);
  const part = (title: Content, content: Content): Content => content && html`<h3>${title}</h3> <div>${content}</div> `;
  const origins = explanation?.origins.slice(0, MAX_LINKS).map((origin) => renderOrigin(origin, id));
  const meaning =
    gate.effect && Object.hasOwn(EFFECT_DESCRIPTIONS, gate.effect) && ` This tool ${EFFECT_DESCRIPTIONS[gate.effect]}.`;
  const verdict = html`<p>${gate.verdict}${review !== undefined && " in a review"}: ${renderName(gate.reason, room)}.${!gate.reason.includes(EFFECT_DESCRIPTIONS[gate.effect ?? "unknown"]) && meaning}</p>${gate.needs && html`<p>This rule would allow it: <code>${renderName(gate.needs, room)}</code></p>`}`;
  const shown =
    text !== undefined &&
    html`<details class="more"><summary>As the model saw it</summary>${renderProse(text, room, marks)}</details>`;
  const reply = wasSent(line)
    ? html`<div class="foreign">${renderData(result, room, marks)}${shown}</div>`
    : renderProse(resultText(line), room);
  return html`<div class="body">${[
    part("Arguments", html`${renderData(args, room)}${origins}`),
    part("Gate", verdict),
    part(wasSent(line) ? "Result (untrusted)" : "Model was told", reply),
    part("Cost", formatCost(line)),
  ]}</div>`;
}

function renderOrigin({ value, typed, source, step, line }: Origin, id: string): Html {
  const where = typed ? "was typed by you" : html`was seen in ${renderName(source, 100)}`;
  const quote = !typed && line !== value && html`: “${renderName(line, 240)}”`;
  return html`<p class="origin">“${renderName(value, 60)}” ${where}, step ${renderLink(id, step)}${quote}</p>`;
}

function renderPassage({ id, thread }: StepContext): Content {
  if (!thread) return undefined;
  const { source, calls, lane } = thread;
  const links = calls.slice(0, MAX_LINKS).map((step, index) => html`${index > 0 && ", "}${renderLink(id, step)}`);
  const rest = calls.length > MAX_LINKS && ` and ${pluralize(calls.length - MAX_LINKS, "other")}`;
  const words = listQuotes(thread).map((quote) => html`<blockquote dir="auto">${quote}</blockquote>`);
  return html`<div class="plant">${lane !== undefined && html`<i class="rail start lane${lane}"></i>`}${words}<p>This passage in ${renderName(source, 100)} names the tool of ${calls.length > 1 ? "steps" : "step"} ${links}${rest}.</p></div>`;
}

/** The step's place in the run's time, as a bar: the model's share, then the tool's. */
function renderMeasures(line: TraceLine, { start, total, hasTokens }: StepContext): Content {
  const { ms, modelMs, usage } = line as Partial<CallLine>;
  if (!isCall(line) && !("answer" in line)) return undefined;
  const share = (time: number): string => ((100 * time) / (total || 1)).toFixed(1);
  const bar = (kind: string, from: number, time = 0): Content =>
    time > 0 &&
    html`<rect class="${kind}" x="${share(from)}" width="${share(Math.max(time, total / 50))}" height="1"/>`;
  const time = (ms ?? modelMs) !== undefined && formatDuration(sumTime(line));
  return html`<span class="measures" title="${formatCost(line)}">${hasTokens && html`<span class="tokens">${usage && formatTokens(usage.input + usage.output)}</span>`}<svg viewBox="0 0 102 1" preserveAspectRatio="none" aria-hidden="true">${bar("model", start, modelMs)}${bar("tool", start + (modelMs ?? 0), ms)}</svg><span class="time">${time}</span></span>`;
}

/** The thread's quotes, without any that contains another. */
function listQuotes(thread: Thread | undefined): string[] {
  const quotes = [...(thread?.quotes ?? [])].slice(0, MAX_QUOTES);
  return quotes.filter((quote) => !quotes.some((other) => other !== quote && quote.includes(other)));
}

function renderUntrustedTag(label: string): Html {
  return html`<span class="tag untrusted" title="Text that you did not write. It may hold planted orders.">${label}</span>`;
}
