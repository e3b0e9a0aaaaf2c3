import { ACTIVE_CONTENT, labelActive } from "../approvals/active.js";
import type { Origin } from "../approvals/origins/explain.js";
import type { Question } from "../approvals/question.js";
import { EFFECT_DESCRIPTIONS } from "../gate/call.js";
import { formatTool } from "../gate/syntax.js";
import type { FileView } from "../review/describe.js";
import type { Item } from "../review/items.js";
import { type Blocker, findBlockers, listSections, type Review, type Section } from "../review/sections.js";
import { diffWords } from "../review/word-diff.js";
import {
  groupSameEdits,
  HARD_LINK,
  HAS_CHANGED,
  listOrigins,
  listRows,
  NO_NET_CHANGE,
  nameItem,
  type Row,
  summarizeItems,
  VERBS,
} from "../review/wording.js";
import { truncate, visible } from "../system/visible.js";
import { type Content, type Html, html } from "./html.js";
import { REVIEW_SCRIPT, REVIEW_STYLE } from "./review-assets.js";
import { renderPage } from "./shell.js";
import { renderName } from "./values.js";

const TITLES: Record<Section["kind"], string> = {
  changes: "Changes",
  deletes: "Deletes",
  warning: "Text that was read names this tool",
  active: "Adds something that would be fetched or run",
  own_file: "Aims at Holdfast's own files",
  hard_link: "Changes a file that has other names",
  call: "A call to another server",
  conflict: "Cannot be applied",
  by_rule: "Runs by your rules, once the rest is accepted",
};
const KEYS = html`<kbd>j</kbd> <kbd>k</kbd> next and previous · <kbd>a</kbd> accept · <kbd>r</kbd> reject · <kbd>c</kbd> comment · <kbd>Ctrl</kbd> <kbd>Enter</kbd> finish · <kbd>t</kbd> theme`;

/** One round of a review, as a form. It works without its script, which adds the keys and the buttons for many items. */
export function renderReviewPage(review: Review, round: string): string {
  const { run, task, items, blockers } = review;
  const sections = listSections(review).map((section) => renderSection(section, blockers));
  const title = truncate(task.replace(/\s+/g, " ").trim(), 300) || "Review the draft";
  const body = html`<form method="post" class="review"><input type="hidden" name="round" value="${round}"><h1 dir="auto">${title}</h1><p class="facts"><b>${summarizeItems(items)}</b> <span>Run ${renderName(run)}</span></p>${sections}<div class="finish"><output>What you leave undecided stays held.</output><button class="primary">Finish review</button></div></form>`;
  return renderPage({
    title: "Review · Holdfast",
    body,
    style: REVIEW_STYLE,
    form: { script: REVIEW_SCRIPT, keys: KEYS },
  });
}

export function renderReviewEnd(lines: readonly string[]): string {
  const body = html`<div class="review"><h1>The review is over</h1>${lines.map((line) => html`<p>${line}</p>`)}<p class="note">You can close this page.</p></div>`;
  return renderPage({
    title: "Reviewed · Holdfast",
    body,
    style: REVIEW_STYLE,
    form: { script: REVIEW_SCRIPT, keys: html`` },
  });
}

function renderSection({ kind, items, passage }: Section, blockers: readonly Blocker[]): Html {
  const quotes = passage?.quotes.map((quote) => html`<blockquote dir="auto">${quote}</blockquote>`);
  const plant =
    passage &&
    html`<div class="plant">${quotes}<p>This passage in ${renderName(passage.source, 100)}, step ${passage.step}, names the tool of ${items.length > 1 ? `these ${items.length} items` : "this item"}.</p></div>`;
  const buttons = kind !== "by_rule" && items.length > 1 && renderAllButtons();
  const cards = groupSameEdits(items).map((group) => {
    const each = group.map((item) => renderItem(item, kind, blockers));
    return group.length > 1 ? renderSameEdit(group, each, blockers) : each;
  });
  return html`<section class="many ${kind}"><header><h2>${TITLES[kind]}</h2>${buttons}</header>${plant}${cards}</section>`;
}

function renderAllButtons(): Html {
  return html`<span class="choices scripted"><button type="button" data-all="accept">Accept all</button><button type="button" data-all="reject">Reject all</button></span>`;
}

function renderSameEdit(items: readonly Item[], cards: readonly Html[], blockers: readonly Blocker[]): Html {
  return html`<div class="card many item" tabindex="0">${listRows(items.flatMap(({ changes = [] }) => changes)).map(renderRow)}${renderCautions(items, blockers)}<div class="answer">${renderAllButtons()}<output class="note"></output></div><details><summary class="note">Each note</summary>${cards}</details></div>`;
}

function renderItem(item: Item, kind: Section["kind"], blockers: readonly Blocker[]): Html {
  const { digest, calls, changes, conflict } = item;
  const { question } = calls[0];
  const content = conflict
    ? html`${calls.map((call) => html`<p dir="auto">${call.question.preview?.summary ?? formatTool(call.question)}</p>`)}<p class="notice" dir="auto">${conflict}</p>`
    : !changes
      ? renderCall(question)
      : changes.length > 0
        ? [...listRows(changes).map(renderRow), ...listOrigins(item).map(renderOrigin)]
        : html`<p class="note">${NO_NET_CHANGE}</p>`;
  const choice = (value: string, label: string): Html =>
    html`<label class="${value}"><input type="radio" name="${digest}" value="${value}"> ${label}</label>`;
  const answer =
    kind !== "by_rule" &&
    html`<div class="answer" role="radiogroup" aria-label="${nameItem(item)}">${!conflict && choice("accept", "Accept")}${choice("reject", conflict ? "Drop" : "Reject")}${choice("comment", "Comment")}<textarea name="comment-${digest}" rows="2" dir="auto" aria-label="Your comment for the model" placeholder="Tell the model what to change, or why not"></textarea></div>`;
  return html`<article class="card item" tabindex="0">${content}${renderCautions([item], blockers)}${answer}</article>`;
}

function renderCautions(items: readonly Item[], blockers: readonly Blocker[]): Content {
  const texts = items.flatMap((item) => [
    ...(item.hasChanged ? [HAS_CHANGED] : []),
    ...(item.ownFile ? [`It aims at Holdfast's own ${item.ownFile}.`] : []),
    ...findBlockers(item, blockers).map(({ text }) => text),
  ]);
  return [...new Set(texts)].map((text) => html`<p class="notice" dir="auto">${visible(text)}</p>`);
}

/** Every argument whole, since this is what the server will get. */
function renderCall(question: Question): Html {
  const { effect, args, origins, warning, ownFile } = question;
  const pairs = Object.entries(args).map(([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
    const seen = origins.filter(({ argument }) => argument === name).map(renderOrigin);
    return html`<dt>${renderName(name)}</dt><dd><div class="prose" dir="auto">${spellOut(text)}</div>${seen}</dd>`;
  });
  const plant =
    ownFile && warning && html`<div class="plant"><blockquote dir="auto">${warning.line}</blockquote></div>`;
  return html`<h3><span class="verdict">${effect}</span> ${renderName(formatTool(question))}</h3><p class="note">This tool ${EFFECT_DESCRIPTIONS[effect]}.</p><dl class="data">${pairs}</dl>${plant}`;
}

function renderOrigin({ value, typed, source, step, line }: Origin): Html {
  const context = line.trim() !== value && html`: <bdi>“${visible(line.trim())}”</bdi>`;
  return html`<p class="origin">“${renderName(value, 60)}” ${typed ? "was typed by you" : html`was seen in ${renderName(source, 100)}, step ${step}${context}`}</p>`;
}

function renderRow({ kind, label, shown, names, folded }: Row): Html {
  const each = folded.map(
    (file) => html`${names && html`<p class="note" dir="auto">${visible(file.name)}</p>`}${renderHunks(file)}`,
  );
  const more =
    each.length > 0 &&
    html`<details><summary class="note">${names ? "Each change" : "Its text"}</summary>${each}</details>`;
  const active =
    shown?.active &&
    html`<p class="notice">${ACTIVE_CONTENT}${labelActive(shown.active).map((found) => html`<br><code dir="ltr">${visible(found)}</code>`)}</p>`;
  const hardLink = shown?.hardLink && html`<p class="notice">${HARD_LINK}</p>`;
  return html`<div class="change"><h3><span class="verdict ${kind}">${VERBS[kind]}</span> <bdi>${visible(label)}</bdi></h3>${shown && renderHunks(shown)}${names && html`<p class="note" dir="auto">${visible(names)}</p>`}${more}${active}${hardLink}</div>`;
}

function renderHunks({ hunks }: FileView): Content {
  const rows = hunks.flatMap(diffWords).map((segments) => {
    const [only] = segments;
    if (only && only.kind !== "same" && segments.length === 1) {
      return only.text
        .split("\n")
        .map((line) => html`<div class="${only.kind}"><span dir="auto">${spellOut(line)}</span></div>`);
    }
    const words = segments.map(({ kind, text }) => {
      const shown = spellOut(kind === "same" ? text : text.replaceAll("\n", "↵\n"));
      return kind === "same" ? shown : kind === "added" ? html`<ins>${shown}</ins>` : html`<del>${shown}</del>`;
    });
    return html`<div class="same mixed"><span dir="auto">${words}</span></div>`;
  });
  return rows.length > 0 && html`<div class="diff">${rows}</div>`;
}

/** What is approved shows every character, also the joiners that prose may keep. */
function spellOut(text: string): string {
  return text.replace(/[^\n\t]+/g, visible);
}
