import { EFFECT_DESCRIPTIONS } from "../../gate/call.js";
import { isObject, type Json } from "../../system/json.js";
import { pluralize } from "../../system/visible.js";
import type { Explanation, Origin } from "../explanation.js";
import { formatCost, formatDuration, formatOutcome, formatTokens } from "../format.js";
import { type CallLine, isCall, resultText, type TraceLine, wasStopped } from "../lines.js";
import { formatToolLabel, timeOf, wasSent } from "../summary.js";
import { type Content, type Html, html } from "./html.js";
import type { Rail, Thread } from "./threads.js";
import { dataView, diffView, nameView, proseView } from "./values.js";

/** What the rest of the run says about one line. */
export interface Setting {
  /** The run's prefix for anchors. */
  readonly id: string;
  /** About how many characters each of the line's values may take. */
  readonly room: number;
  /** When the step began, and the run's whole time, in ms. */
  readonly start: number;
  readonly total: number;
  /** Whether any step of the run has a count of tokens. */
  readonly counts: boolean;
  readonly rails: readonly Rail[];
  readonly thread?: Thread;
  readonly cause?: Explanation;
  readonly diffs: readonly string[];
  /** The step that settled this held call. */
  readonly settled?: number;
}

const MAX_LINKS = 8;
const MAX_QUOTES = 3;

export function stepView(line: TraceLine, setting: Setting): Html {
  const { id, rails, thread, cause } = setting;
  const call = isCall(line) ? line : undefined;
  const kinds = [
    call && call.gate.effect !== "read" && call.outcome !== "invalid" && "effect",
    ((call && (wasStopped(call) || call.outcome)) || "stopped" in line) && "attention",
    (thread || cause?.warning) && "planted",
  ].filter(Boolean);
  const margin = rails.map(({ lane, kind }) => html`<i class="rail ${kind} lane${lane}"></i>`);
  const card = call
    ? html`<div class="card ${call.outcome ? "failed" : call.gate.verdict}">${callView(call, setting)}${plantView(setting)}</div>`
    : html`<div class="card words${"stopped" in line && " stop"}" tabindex="0">${wordsView(line, setting)}${plantView(setting)}</div>`;
  return html`<li id="${id}-${line.step}" class="step ${kinds.join(" ")}">${margin}${card}</li>\n`;
}

function wordsView(line: TraceLine, setting: Setting): Html {
  const { room, thread } = setting;
  const head = (title: Content): Html =>
    html`<div class="row"><span class="number">${line.step}</span> <span class="what"><b>${title}</b></span>${measuresView(line, setting)}</div>`;
  if ("answer" in line) return html`${head("Answer")}${proseView(line.answer, room)}`;
  if ("stopped" in line) {
    return html`${head(html`Stopped: ${nameView(line.stopped)}`)}${line.message && proseView(line.message, room)}`;
  }
  if (!("task" in line)) return html``;
  const input =
    line.input &&
    html`<details class="more"><summary>Input ${untrusted("untrusted")}</summary><div class="foreign">${proseView(line.input, room, quotesOf(thread))}</div></details>`;
  return html`${head(line.step === 0 ? "Task" : "Your message")}${proseView(line.task, room)}${input}`;
}

function callView(line: CallLine, setting: Setting): Html {
  const { id, room, cause, diffs, settled } = setting;
  const { gate, outcome } = line;
  const label = outcome && !wasSent(line) ? formatOutcome(outcome) : gate.verdict;
  const effect = gate.effect && gate.effect !== "read" && html`<span class="tag">${gate.effect}</span>`;
  const problem = outcome
    ? html`<p class="note">${outcome === "failed" && html`<b>Failed:</b> `}${nameView(resultText(line), 300)}</p>`
    : wasStopped(line) &&
      html`<p class="note">${gate.verdict === "held" ? "Held for review" : "Not run"}: ${nameView(gate.reason, 300)}.${settled !== undefined && html` Decided in step ${link(id, settled)}.`}</p>`;
  const alarm =
    cause?.warning &&
    html`<p class="note alarm">Looks ordered by ${nameView(cause.warning.source, 100)}, read in step ${link(id, cause.warning.step)}.</p>`;
  const said = line.said && html`<div class="said">${proseView(line.said, room)}</div>`;
  const tags = html`<span class="tags">${effect} ${wasSent(line) && untrusted("untrusted result")}</span>`;
  return html`<details><summary class="row"><span class="number">${line.step}</span> <span class="verdict">${label}</span> <span class="what"><b>${nameView(formatToolLabel(line), 80)}</b> <span class="brief">${briefView(line.args)}</span></span> ${tags}${measuresView(line, setting)}</summary>${detailsView(line, setting)}</details>${said}${problem}${alarm}${diffs.map((diff) => diffView(diff, room))}`;
}

function briefView(args: Json): Content {
  if (!isObject(args)) return nameView(JSON.stringify(args), 80);
  return Object.entries(args)
    .slice(0, 6)
    .map(
      ([name, value]) =>
        html`<span>${nameView(name, 40)}</span> ${nameView(typeof value === "string" ? value : JSON.stringify(value), 80)} `,
    );
}

function detailsView(line: CallLine, { id, room, cause, thread }: Setting): Html {
  const { args, result, text, gate, review } = line;
  const marks = quotesOf(thread);
  const part = (title: Content, content: Content): Content => content && html`<h3>${title}</h3> <div>${content}</div> `;
  const origins = cause?.origins.slice(0, MAX_LINKS).map((origin) => originView(origin, id));
  const meaning =
    gate.effect && Object.hasOwn(EFFECT_DESCRIPTIONS, gate.effect) && ` This tool ${EFFECT_DESCRIPTIONS[gate.effect]}.`;
  const verdict = html`<p>${gate.verdict}${review !== undefined && " in a review"}: ${nameView(gate.reason, room)}.${!gate.reason.includes(EFFECT_DESCRIPTIONS[gate.effect ?? "unknown"]) && meaning}</p>${gate.needs && html`<p>This rule would allow it: <code>${nameView(gate.needs, room)}</code></p>`}`;
  const shown =
    text !== undefined &&
    html`<details class="more"><summary>As the model saw it</summary>${proseView(text, room, marks)}</details>`;
  const reply = wasSent(line)
    ? html`<div class="foreign">${dataView(result, room, marks)}${shown}</div>`
    : proseView(resultText(line), room);
  return html`<div class="body">${[
    part("Arguments", html`${dataView(args, room)}${origins}`),
    part("Gate", verdict),
    part(wasSent(line) ? "Result" : "Model was told", reply),
    part("Cost", formatCost(line)),
  ]}</div>`;
}

function originView({ value, typed, source, step }: Origin, id: string): Html {
  const where = typed ? "was typed by you" : html`was first seen in ${nameView(source, 100)}`;
  return html`<p class="origin">“${nameView(value, 60)}” ${where}, step ${link(id, step)}</p>`;
}

function plantView({ id, thread }: Setting): Content {
  if (!thread) return undefined;
  const { source, calls, lane } = thread;
  const links = calls.slice(0, MAX_LINKS).map((step, index) => html`${index > 0 && ", "}${link(id, step)}`);
  const rest = calls.length > MAX_LINKS && ` and ${pluralize(calls.length - MAX_LINKS, "other")}`;
  const words = quotesOf(thread).map((quote) => html`<blockquote dir="auto">${quote}</blockquote>`);
  return html`<div class="plant">${lane !== undefined && html`<i class="rail start lane${lane}"></i>`}${words}<p>This passage in ${nameView(source, 100)} looks like the order for ${calls.length > 1 ? "steps" : "step"} ${links}${rest}.</p></div>`;
}

/** The step's place in the run's time, as a bar: the model's share, then the tool's. */
function measuresView(line: TraceLine, { start, total, counts }: Setting): Content {
  const { ms, modelMs, usage } = line as Partial<CallLine>;
  if (!isCall(line) && !("answer" in line)) return undefined;
  const share = (time: number): string => ((100 * time) / (total || 1)).toFixed(1);
  const bar = (kind: string, from: number, time = 0): Content =>
    time > 0 &&
    html`<rect class="${kind}" x="${share(from)}" width="${share(Math.max(time, total / 50))}" height="1"/>`;
  const time = (ms ?? modelMs) !== undefined && formatDuration(timeOf(line));
  return html`<span class="measures" title="${formatCost(line)}">${counts && html`<span class="tokens">${usage && formatTokens(usage.input + usage.output)}</span>`}<svg viewBox="0 0 102 1" preserveAspectRatio="none" aria-hidden="true">${bar("model", start, modelMs)}${bar("tool", start + (modelMs ?? 0), ms)}</svg><span class="time">${time}</span></span>`;
}

/** A quote that only adds to another says nothing new. */
function quotesOf(thread: Thread | undefined): string[] {
  const quotes = [...(thread?.quotes ?? [])].slice(0, MAX_QUOTES);
  return quotes.filter((quote) => !quotes.some((other) => other !== quote && quote.includes(other)));
}

function link(id: string, step: number): Html {
  return html`<a href="#${id}-${step}">${step}</a>`;
}

function untrusted(label: string): Html {
  return html`<span class="tag untrusted" title="Text that you did not write. It may hold planted orders.">${label}</span>`;
}
