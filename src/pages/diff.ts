// The rows of a diff as markup, for the review and for a trace.

import { type DiffRow, type FileDiff, foldRows, listDiffRows, parseDiff } from "../review/diff-rows.js";
import { truncate, visible } from "../system/visible.js";
import { type Content, type Html, html } from "./html.js";
import { ITEM_WEIGHT, renderName, renderOmission } from "./values.js";

/** A unified diff. It takes about `room` characters at most, and says what it leaves out. */
export function renderDiff(diff: string, room = 50_000): Html {
  let [left, omitted] = [room, 0];
  const fit = (row: DiffRow): DiffRow | [] => {
    omitted += Number(left <= 0);
    if (left <= 0) return [];
    const segments = row.segments.map(({ kind, text }) => ({ kind, text: truncate(text, Math.max(left, 80)) }));
    left -= segments.reduce((sum, { text }) => sum + text.length, ITEM_WEIGHT);
    return { ...row, segments };
  };
  const files = parseDiff(diff).map((file) => {
    const head = left > 0 && (file.from || file.to) && html`<div class="file">${renderFile(file)}</div>`;
    omitted += Number(left <= 0);
    left -= ITEM_WEIGHT + file.from.length + file.to.length;
    return [head, renderRows(listDiffRows(file.edits).flat().flatMap(fit))];
  });
  return html`<div class="diff">${files}</div>${omitted > 0 && renderOmission(omitted, "more line")}`;
}

export function renderFile({ from, to, mode }: Omit<FileDiff, "edits">, isUndone = false): Html {
  const more = [mode && `, now mode ${mode}`, isUndone && ", and since taken back"];
  if (from && to && from !== to)
    return html`<span dir="ltr">${renderName(from)} → ${renderName(to)}</span> <small>moved${more}</small>`;
  return html`${renderName(to || from)} <small>${!from ? "added" : !to ? "deleted" : "changed"}${more}</small>`;
}

/** For inside a `.diff`. Folded rows open on a click. */
export function renderRows(rows: readonly DiffRow[]): Content {
  return foldRows(rows).map((row) => {
    if (row.kind !== "fold") return renderRow(row);
    const inner = row.rows.map(renderRow);
    return row.summary ? html`<details><summary>${row.summary}</summary>${inner}</details>` : inner;
  });
}

function renderRow({ kind, segments }: DiffRow): Html {
  const words = segments.map(({ kind: own, text }) => {
    const shown = spellOut(own === "same" ? text : text.replaceAll("\n", "↵\n"));
    return own === "same" ? shown : own === "added" ? html`<ins>${shown}</ins>` : html`<del>${shown}</del>`;
  });
  // A note of ours may hold a name that runs the other way.
  return html`<div class="${kind}"><span dir="${kind === "note" ? "ltr" : "auto"}">${words}</span></div>`;
}

/** What is approved shows every character that could hide something. */
export function spellOut(text: string): string {
  return text.replace(/[^\n\t]+/g, visible);
}
