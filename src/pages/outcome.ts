// The top of a trace's page: what a reader wants to know before any step.

import { type FileDiff, parseDiff } from "../review/diff-rows.js";
import { groupBy } from "../system/data.js";
import { pluralize } from "../system/visible.js";
import { isCall } from "../trace/lines.js";
import type { RecordedRun } from "../trace/summary.js";
import { renderFile } from "./diff.js";
import { type Content, type Html, html } from "./html.js";
import { renderMarkdown } from "./markdown.js";
import { renderLink, renderName, renderProse } from "./values.js";

/** What one call changed. Its diff must hold no secret, and is empty if that cannot be made sure. */
export interface CallDiff {
  readonly call?: string;
  readonly notes?: readonly string[];
  readonly diff: string;
  /** The notes whose change has since been taken back. */
  readonly undone?: readonly string[];
}

const ANSWER_ROOM = 20_000;
const MAX_NOTES = 50;
const MAX_LINKS = 5;

/** How the run ended, and the notes that it changed. `id` is the run's prefix for anchors. */
export function renderOutcome(run: RecordedRun, changes: readonly CallDiff[], held: number, id: string): Html {
  const waiting =
    held > 0 &&
    html`<p class="notice">${pluralize(held, "call")} held. Decide with <code>holdfast review ${renderName(run.header.run, 60)}</code></p>`;
  return html`<div class="outcome">${renderEnding(run)}<div>${renderChanges(run, changes, id)}${waiting}</div></div>`;
}

function renderEnding({ steps }: RecordedRun): Content {
  const ending = steps.findLast((line) => "answer" in line || ("stopped" in line && line.stopped !== "closed"));
  if (!ending) return undefined;
  const message = steps.filter((line) => "task" in line).findLast(({ step }) => step < ending.step);
  const about = message && html`<p class="note">To your last message: ${renderName(message.task)}</p>`;
  const [title, text] =
    "answer" in ending
      ? ["Answer", ending.answer]
      : [
          "Stopped",
          "stopped" in ending && [ending.message ?? ending.stopped, ending.said].filter(Boolean).join("\n\n"),
        ];
  return html`<div><h2>${title}</h2>${about}${"answer" in ending && ending.answer.length <= ANSWER_ROOM ? renderMarkdown(ending.answer) : renderProse(text || "", ANSWER_ROOM)}</div>`;
}

function renderChanges({ header, steps }: RecordedRun, changes: readonly CallDiff[], id: string): Html {
  const stepOf = new Map(steps.filter(isCall).map((line) => [line.id, line.step]));
  const files = changes.flatMap((change) => {
    const undone = new Set(change.undone);
    const step = change.call === undefined ? undefined : stepOf.get(change.call);
    return listFiles(change).map((file) => ({ file, step, isUndone: undone.has(file.to || file.from) }));
  });
  const notes = [...groupBy(files, ({ file }) => `${file.from}\n${file.to}`).values()];
  const rows = notes.slice(0, MAX_NOTES).map((same) => {
    const links = same
      .flatMap(({ step }) => step ?? [])
      .slice(0, MAX_LINKS)
      .map((step, index) => html`${index > 0 ? ", " : "in step "}${renderLink(id, step)}`);
    return html`<li>${
      same[0] &&
      renderFile(
        same[0].file,
        same.every(({ isUndone }) => isUndone),
      )
    } <small>${links}</small></li>`;
  });
  const rest = notes.length > MAX_NOTES && html`<li><small>and ${notes.length - MAX_NOTES} more, below</small></li>`;
  // Diffs come from the reader's own history, which knows nothing of a test's copy or of someone else's run.
  const none =
    header.kind === "test" ? "None of yours: the run worked on a copy." : "None that your undo history knows of.";
  const undone = files.filter(({ isUndone }) => isUndone).length;
  const notice =
    undone > 0 && html`<p class="notice">${undone < files.length ? "Some" : "All"} of this has since been undone.</p>`;
  return html`<h2>Changed files</h2>${notice}${rows.length > 0 ? html`<ul>${rows}${rest}</ul>` : html`<p class="note">${none}</p>`}`;
}

function listFiles({ diff, notes = [] }: CallDiff): Omit<FileDiff, "edits">[] {
  return diff ? parseDiff(diff) : notes.map((name) => ({ from: name, to: name }));
}
