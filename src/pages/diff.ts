import { truncate } from "../system/visible.js";
import { type DiffFile, parseDiff } from "../trace/diff.js";
import { type Html, html } from "./html.js";
import { ITEM_WEIGHT, renderName, renderOmission } from "./values.js";

/** A unified diff. */
export function renderDiff(diff: string, room = 50_000): Html {
  const rows = parseDiff(diff);
  const shown: Html[] = [];
  let left = room;
  for (const row of rows) {
    if (left <= 0) break;
    shown.push(
      row.kind === "file"
        ? html`<div class="file">${renderFile(row)}</div>`
        : html`<div class="${row.kind}"><span dir="auto">${truncate(row.text, Math.max(left, 80))}</span></div>`,
    );
    left -= ITEM_WEIGHT + (row.kind === "file" ? row.from + row.to : row.text).length;
  }
  const rest = shown.length < rows.length && renderOmission(rows.length - shown.length, "more line");
  return html`<div class="diff">${shown}</div>${rest}`;
}

export function renderFile({ from, to }: DiffFile): Html {
  if (from && to && from !== to) return html`${renderName(from)} → ${renderName(to)} <small>moved</small>`;
  return html`${renderName(to || from)} <small>${!from ? "added" : !to ? "deleted" : "changed"}</small>`;
}
