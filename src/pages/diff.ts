import { truncate } from "../system/visible.js";
import { type Html, html } from "./html.js";
import { ITEM_WEIGHT, renderName, renderOmission } from "./values.js";

/** A file's names before and after. One is empty if it was added or deleted. */
export interface DiffFile {
  readonly kind: "file";
  readonly from: string;
  readonly to: string;
}

type DiffRow = DiffFile | { readonly kind: "added" | "removed" | "same" | "hunk"; readonly text: string };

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

export function listDiffFiles(diff: string): DiffFile[] {
  return parseDiff(diff).filter((row) => row.kind === "file");
}

export function renderFile({ from, to }: DiffFile): Html {
  if (from && to && from !== to) return html`${renderName(from)} → ${renderName(to)} <small>moved</small>`;
  return html`${renderName(to || from)} <small>${!from ? "added" : !to ? "deleted" : "changed"}</small>`;
}

function parseDiff(diff: string): DiffRow[] {
  const lines = diff.replace(/\n$/, "").split("\n");
  const toName = (line = ""): string => line.slice(4).replace(/^[ab]\/|^\/dev\/null$/, "");
  const rows: DiffRow[] = [];
  // Inside a hunk, "--- a" is a removed line and not a file's name.
  let due = 0;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? "";
    const hunk = /^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
    if (hunk) {
      due = Number(hunk[1] ?? 1) + Number(hunk[3] ?? 1);
      if (Number(hunk[2]) > 1) rows.push({ kind: "hunk", text: `from line ${hunk[2]}` });
    } else if (due <= 0 && line.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ")) {
      rows.push({ kind: "file", from: toName(line), to: toName(lines[++at]) });
    } else {
      const sign = line.charAt(0);
      const kind = sign === "+" ? "added" : sign === "-" ? "removed" : sign === " " ? "same" : "hunk";
      due -= kind === "same" ? 2 : kind === "hunk" ? 0 : 1;
      rows.push({ kind, text: kind === "hunk" ? line : line.slice(1) });
    }
  }
  return rows;
}
