// The files of a review on its page: their diffs, the means to correct each, and an overview of many.

import { ACTIVE_CONTENT, labelActive } from "../approvals/active.js";
import { canPickHunks } from "../review/corrections.js";
import type { FileView } from "../review/describe.js";
import { type Edit, listDiffRows } from "../review/diff-rows.js";
import type { Item } from "../review/items.js";
import { makeOverview } from "../review/overview.js";
import { type FileGroup, groupFiles, HARD_LINK, type Loss, VERBS } from "../review/wording.js";
import { pluralize, visible } from "../system/visible.js";
import { renderRows, spellOut } from "./diff.js";
import { type Content, type Html, html } from "./html.js";

const MAX_NAMES = 40;
const OVERVIEW = { kinds: 8, standouts: 12, edits: 3, rows: 8 };

/** The files of one item, each of which can be corrected. Without the item, a summary of files that have cards of their own. */
export function renderFiles(files: readonly FileView[], item?: Item): Html[] {
  const places = new Map(files.map((file, index) => [file, index]));
  const canCorrect = item && !item.leftOut;
  const toControls = (file: FileView): Controls | undefined =>
    canCorrect ? { item, index: places.get(file) ?? 0, isOnly: files.length === 1 } : undefined;
  return groupFiles(files).map((group) => {
    const { files: own, edits, names } = group;
    const [first] = own as [FileView];
    if (!names) return renderFile(first, renderHeading(group), toControls(first), !edits);
    const each =
      item && own.map((file) => renderFile(file, html`<h4><bdi>${visible(file.name)}</bdi></h4>`, toControls(file)));
    const listed =
      names.length <= MAX_NAMES &&
      html`<p class="note">${names.map((name, index) => html`${index > 0 && ", "}<bdi>${visible(name)}</bdi>`)}</p>`;
    const details =
      each &&
      html`<details class="each"><summary class="note">Each of the ${pluralize(own.length, "file")}</summary>${each}</details>`;
    return html`<div class="change">${renderHeading(group)}${edits && renderEdits(edits)}${listed}${details}</div>`;
  });
}

interface Controls {
  readonly item: Item;
  /** The file's place in the item. */
  readonly index: number;
  readonly isOnly: boolean;
}

function renderFile(file: FileView, heading: Html, controls: Controls | undefined, isFolded = false): Html {
  const { kind, hunks, active, hardLink, breaks, proposed } = file;
  const { item, index = 0, isOnly } = controls ?? {};
  const leave = (value: string): Content =>
    item &&
    !item.conflict &&
    html`<label class="leave"><input type="checkbox" name="leave-${item.digest}" value="${value}"> Leave out</label>`;
  const rewrite =
    item &&
    proposed &&
    html`<button type="button" class="scripted" data-text="${item.digest}-${index}">${item.conflict ? "Edit it in" : "Edit"}</button>`;
  const mayPick = canPickHunks(file);
  const diff =
    hunks.length > 0 && renderEdits(file.listEdits(), mayPick ? (hunk) => leave(`${index}.${hunk}`) : undefined);
  const excerpt = (isFolded || kind === "move") && file.readExcerpt();
  return html`<div class="change file"><header>${heading}${!isOnly && leave(String(index))}${rewrite}</header>${[
    excerpt && html`<p class="note">“<bdi>${visible(excerpt)}</bdi>”</p>`,
    isFolded && diff ? html`<details><summary class="note">Its text</summary>${diff}</details>` : diff,
    renderActive(active),
    [...breaks, ...(hardLink ? [HARD_LINK] : [])].map(renderNotice),
  ]}</div>`;
}

/** Each name keeps its own direction, and the arrow between them that of the page. */
function renderHeading({ kind, from, label, remark }: Pick<FileGroup, "kind" | "from" | "label" | "remark">): Html {
  const source = from !== undefined && html`<bdi>${visible(from)}</bdi> → `;
  return html`<h3 dir="ltr"><span class="verdict ${kind}">${VERBS[kind]}</span> ${source}<bdi>${visible(label)}</bdi>${remark && html` <small>(<bdi>${visible(remark)}</bdi>)</small>`}</h3>`;
}

function renderEdits(edits: readonly Edit[], renderControl?: (hunk: number) => Content): Html {
  const each = listDiffRows(edits).map((rows, hunk) =>
    renderControl ? html`<section class="pick">${renderRows(rows)}${renderControl(hunk)}</section>` : renderRows(rows),
  );
  return html`<div class="diff">${each}</div>`;
}

export function renderNotice(text: string): Html {
  return html`<p class="notice">${visible(text)}</p>`;
}

/** Names all that an editor would newly fetch or run. */
export function renderActive(active: readonly string[] | undefined): Content {
  const addresses = active && labelActive(active).map((found) => html`<br><code dir="ltr">${visible(found)}</code>`);
  return addresses && html`<p class="notice">${ACTIVE_CONTENT}${addresses}</p>`;
}

export function renderLoss({ text, lines }: Loss): Html {
  const quotes = lines.map((line) => html`<blockquote dir="auto">${spellOut(line)}</blockquote>`);
  return html`<p>${visible(text)}</p>${quotes}`;
}

export function renderOverview(files: readonly FileView[]): Html {
  const { kinds, standouts } = makeOverview(files);
  const sample = (edits: readonly Edit[]): Content => {
    const rows = listDiffRows(edits.slice(0, OVERVIEW.edits))
      .flat()
      .filter(({ kind }) => kind !== "same");
    const isCut = rows.length > OVERVIEW.rows || edits.length > OVERVIEW.edits;
    return (
      rows.length > 0 &&
      html`<div class="diff">${renderRows(rows.slice(0, OVERVIEW.rows))}${isCut && html`<div class="note"><span>…</span></div>`}</div>`
    );
  };
  const show = (name: string): Html => html`<button type="button" class="scripted" data-find="${name}">Show</button>`;
  const common = kinds
    .slice(0, OVERVIEW.kinds)
    .map(
      ({ kind, label, edits, example }) =>
        html`<div class="change">${renderHeading({ kind, label, remark: example && `such as ${example}` })}${sample(edits)}</div>`,
    );
  const odd = standouts.map(
    ({ file, why }) =>
      html`<div class="change"><header>${renderHeading({ ...file, label: file.name, remark: why })}${show(file.name)}</header>${sample(file.listEdits())}${file.breaks.map(renderNotice)}</div>`,
  );
  const more =
    odd.length > OVERVIEW.standouts &&
    html`<details><summary class="note">And ${odd.length - OVERVIEW.standouts} more</summary>${odd.slice(OVERVIEW.standouts)}</details>`;
  const unlike =
    odd.length > 0 &&
    html`<h2>${pluralize(odd.length, "file")} unlike the rest</h2><div class="card">${odd.slice(0, OVERVIEW.standouts)}${more}</div>`;
  return html`<section class="overview">${common.length > 0 && html`<h2>What kinds there are</h2><div class="card">${common}</div>`}${unlike}</section>`;
}
