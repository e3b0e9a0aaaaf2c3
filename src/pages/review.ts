import type { Origin } from "../approvals/origins/explain.js";
import type { Question } from "../approvals/question.js";
import { EFFECT_DESCRIPTIONS } from "../gate/call.js";
import { formatTool } from "../gate/syntax.js";
import type { Item } from "../review/items.js";
import { MANY_FILES } from "../review/overview.js";
import { type Blocker, isHardToTakeBack, listDependencies, listReminders, type Reminder } from "../review/reminders.js";
import type { Review } from "../review/reviewer.js";
import { listSections, type Section } from "../review/sections.js";
import type { ReviewSummary } from "../review/summary.js";
import {
  describeAccepted,
  describeCall,
  findNoun,
  groupSameEdits,
  listLosses,
  listOrigins,
  listRemarks,
  NO_NET_CHANGE,
  nameItem,
  summarizeItems,
  TITLES,
} from "../review/wording.js";
import { pluralize, truncate, visible } from "../system/visible.js";
import { spellOut } from "./diff.js";
import { type Content, type Html, html } from "./html.js";
import { renderActive, renderFiles, renderLoss, renderNotice, renderOverview } from "./review-files.js";
import { REVIEW_SCRIPT } from "./review-script.js";
import { REVIEW_STYLE } from "./review-style.js";
import { renderPage } from "./shell.js";
import { renderName } from "./values.js";

const KEYS = html`<kbd>j</kbd> <kbd>k</kbd> next and previous · <kbd>a</kbd> accept · <kbd>r</kbd> reject · <kbd>c</kbd> comment · <kbd>e</kbd> edit · <kbd>/</kbd> search · <kbd>Ctrl</kbd> <kbd>Enter</kbd> finish · <kbd>t</kbd> theme`;
const SEARCH = html`<p class="search scripted"><input type="search" dir="auto" placeholder="Search names and changed lines" aria-label="Search names and changed lines"> <span class="note" role="status"></span></p>`;
const MAX_LOSSES = 5;
/** With more names than this, a list of them is folded. */
const MAX_NAMES = 20;

interface Context {
  readonly blockers: readonly Blocker[];
  /** For each item, what to say if the user rejects another. */
  readonly dependencies: ReturnType<typeof listDependencies>;
}

/**
 * One round of a review, as a form. `place` is such as "Draft 2 of 3". It works without its script, which adds the keys,
 * the search, the text fields and the buttons for many items.
 */
export function renderReviewPage(review: Review, round: string, place?: string): string {
  const { run, task, items, blockers } = review;
  const context = { blockers, dependencies: listDependencies(items) };
  const sections = listSections(review).map((section) => renderSection(section, context));
  const files = items.flatMap(({ changes = [], conflict }) => (conflict ? [] : changes));
  const title = truncate(task.replace(/\s+/g, " ").trim(), 300) || "Review the draft";
  const accepted = describeAccepted(review.accepted);
  const head = html`<h1 dir="auto">${title}</h1><p class="facts">${place && html`<b>${place}</b> `}<b>${summarizeItems(items)}</b> <span>Run ${renderName(run)}</span></p>`;
  const finish = html`<div class="finish"><p class="notice" role="alert" hidden></p><output>What you leave undecided stays held.</output><button class="primary">Finish review</button></div>`;
  const body = html`<form method="post" class="review" autocomplete="off"><input type="hidden" name="round" value="${round}">${head}${accepted && html`<p class="note">${visible(accepted)}</p>`}${files.length > 5 && SEARCH}${renderLosses(items)}${files.length > MANY_FILES && renderOverview(files)}${sections}${finish}</form>`;
  return renderPage({
    title: "Review · Holdfast",
    body,
    style: REVIEW_STYLE,
    form: { script: REVIEW_SCRIPT, keys: KEYS },
  });
}

export function renderReviewEnd({ lines, drafts }: ReviewSummary): string {
  const results = drafts.map(({ run, folder, results: own }, index) => {
    const heading = html`<h2>${drafts.length > 1 && `Draft ${index + 1} of ${drafts.length}: `}${renderName(folder ?? run, 300)}</h2>`;
    const groups = own.map(({ isApplied, why, names }) => {
      const list = html`<ul>${names.map((name) => html`<li><bdi>${visible(name)}</bdi></li>`)}</ul>`;
      const shown =
        names.length > MAX_NAMES
          ? html`<details><summary>${pluralize(names.length, "file")}</summary>${list}</details>`
          : list;
      return html`<div class="card"><p><b>${isApplied ? "Applied." : "Not applied."}</b> ${why && visible(why)}</p>${shown}</div>`;
    });
    return html`<section>${heading}${groups}</section>`;
  });
  return renderMessage(
    "Reviewed",
    html`<h1>The review is over</h1>${lines.map((line) => html`<p>${line}</p>`)}${results}<p class="note">You can close this page.</p>`,
  );
}

export const STALE = "This tab is out of date: the review has moved on, and nothing was taken from here.";

export function renderStaleTab(): string {
  return renderMessage("Out of date", html`<h1>Nothing was applied</h1><p>${STALE} Open the link again.</p>`);
}

function renderMessage(title: string, content: Html): string {
  const body = html`<div class="review">${content}</div>`;
  return renderPage({ title: `${title} · Holdfast`, body, style: REVIEW_STYLE, form: { script: "", keys: html`` } });
}

function renderLosses(items: readonly Item[]): Content {
  const losses = listLosses(items).map(renderLoss);
  const more =
    losses.length > MAX_LOSSES &&
    html`<details><summary>And ${losses.length - MAX_LOSSES} more</summary>${losses.slice(MAX_LOSSES)}</details>`;
  return losses.length > 0 && html`<section class="notice lost">${losses.slice(0, MAX_LOSSES)}${more}</section>`;
}

function renderSection({ kind, items, passage }: Section, context: Context): Html {
  const quotes = passage?.quotes.map((quote) => html`<blockquote dir="auto">${quote}</blockquote>`);
  const plant =
    passage &&
    html`<div class="plant">${quotes}<p>This passage in ${renderName(passage.source, 100)}, step ${passage.step}, names the tool of ${items.length > 1 ? `these ${items.length} items` : "this item"}.</p></div>`;
  const buttons = kind !== "by_rule" && items.length > 1 && ALL_BUTTONS;
  const cards = groupSameEdits(items).map((group) => {
    const each = group.map((item) => renderItem(item, kind, context));
    return group.length > 1 ? renderSameEdit(group, each, kind, context) : each;
  });
  return html`<section class="many ${kind}"><header><h2>${TITLES[kind]}</h2>${buttons}</header>${plant}${cards}</section>`;
}

const ALL_BUTTONS = html`<span class="choices scripted" title="Only what you have not decided yet"><button type="button" data-all="accept">Accept all</button><button type="button" data-all="reject">Reject all</button></span>`;

function renderSameEdit(
  items: readonly Item[],
  cards: readonly Html[],
  kind: Section["kind"],
  { blockers }: Context,
): Html {
  const reminders = new Set(items.flatMap((item) => listReminders(item, blockers).map(({ text }) => text)));
  const answer = kind !== "by_rule" && html`<div class="answer">${ALL_BUTTONS}<output class="note"></output></div>`;
  const files = items.flatMap(({ changes = [] }) => changes);
  return html`<div class="card many item" tabindex="0">${renderFiles(files)}${[...reminders].map(renderNotice)}${answer}<details class="each"><summary class="note">Each ${findNoun(files)}</summary>${cards}</details></div>`;
}

function renderItem(item: Item, kind: Section["kind"], context: Context): Html {
  const { digest, calls, changes, conflict, leftOut } = item;
  const { question, order } = calls[0];
  const asked = conflict && calls.map((call) => html`<p dir="auto">${describeCall(call)}</p>`);
  const content = !changes
    ? renderCall(question)
    : changes.length > 0 || conflict || leftOut
      ? [asked, renderFiles(changes, item), conflict ? renderNotice(conflict) : listOrigins(item).map(renderOrigin)]
      : html`<p class="note">${NO_NET_CHANGE}</p>`;
  const choice = (value: string, label: string, isHidden = false): Html =>
    html`<label class="${value}"${isHidden && html` hidden`}><input type="radio" name="${digest}" value="${value}"> ${label}</label>`;
  const mayAccept = !conflict || changes?.some(({ proposed }) => proposed);
  const answer =
    kind !== "by_rule" &&
    html`<div class="answer" role="radiogroup" aria-label="${nameItem(item)}">${mayAccept && choice("accept", conflict ? "Apply my text" : "Accept", !!conflict)}${choice("reject", conflict ? "Drop" : "Reject")}${choice("comment", "Comment")}<textarea name="comment-${digest}" rows="2" dir="auto" aria-label="Your comment for the model" placeholder="Tell the model what to change, or why not"></textarea></div>`;
  return html`<article class="card item" tabindex="0" data-order="${order}">${content}${renderCautions(item, context)}${answer}</article>`;
}

/** The script shows a hidden one once the user has refused the item that it `needs`, or any item before this one. */
function renderCautions(item: Item, { blockers, dependencies }: Context): Content {
  const renderReminder = ({ text, lines = [] }: Reminder): Html => renderLoss({ text, lines });
  return [
    listRemarks(item).map(renderNotice),
    item.ownFile && renderNotice(`It aims at Holdfast's own ${item.ownFile}.`),
    listReminders(item, blockers).map((reminder) => html`<div class="notice">${renderReminder(reminder)}</div>`),
    dependencies
      .get(item)
      ?.map(
        ({ digest, reminder }) =>
          html`<div class="notice" data-needs="${digest}" hidden>${renderReminder(reminder)}</div>`,
      ),
    isHardToTakeBack(item) &&
      html`<p class="notice" data-needs="" hidden>It comes after something that you have not accepted.</p>`,
  ];
}

/** Every argument whole, since this is what the server will get. */
function renderCall(question: Question): Html {
  const { effect, args, origins, warning, ownFile, preview, active } = question;
  const pairs = Object.entries(args).map(([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
    const seen = origins.filter(({ argument }) => argument === name).map(renderOrigin);
    return html`<dt>${renderName(name)}</dt><dd><div class="prose" dir="auto">${spellOut(text)}</div>${seen}</dd>`;
  });
  const summary = preview && html`<p dir="auto">${visible(preview.summary)}</p>`;
  const plant =
    ownFile && warning && html`<div class="plant"><blockquote dir="auto">${warning.line}</blockquote></div>`;
  return html`<h3><span class="verdict">${effect}</span> ${renderName(formatTool(question))}</h3><p class="note">This tool ${EFFECT_DESCRIPTIONS[effect]}.</p><dl class="data">${pairs}</dl>${summary}${renderActive(active)}${plant}`;
}

function renderOrigin({ value, typed, source, step, line }: Origin): Html {
  const context = line.trim() !== value && html`: <bdi>“${visible(line.trim())}”</bdi>`;
  return html`<p class="origin">“${renderName(value, 60)}” ${typed ? "was typed by you" : html`was seen in ${renderName(source, 100)}, step ${step}${context}`}</p>`;
}
