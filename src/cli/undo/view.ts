import { History } from "../../changes/history.js";
import type { Notice } from "../../changes/notices.js";
import type { CallChange, LeftAlone } from "../../changes/undo.js";
import { attempt } from "../../system/error.js";
import { listed, pluralize, truncate, visible } from "../../system/visible.js";
import { formatDate } from "../../trace/format.js";
import { readTrace } from "../../trace/read.js";
import { traceFile } from "../../trace/runs.js";
import { formatToolLabel } from "../../trace/summary.js";
import { fileDiffLines } from "../terminal/diff.js";
import { print, printReport, stdoutLayout } from "../terminal/output.js";
import type { Layout } from "../terminal/style.js";
import { briefArguments, clip, paintDiff, shortPath, wrapSentence } from "../terminal/text.js";
import { formatNotice } from "./recover.js";
import type { NotUndone, Target } from "./target.js";

const MAX_DIFF_ROWS = 40;

export function headingLines({ run, trace, part, passed = [] }: Target, layout: Layout): string[] {
  // In a chat, a part belongs to the last message before it.
  const start = part?.lines[0]?.step ?? 0;
  const said = trace?.steps.filter((line) => "task" in line).findLast(({ step }) => step < start) ?? trace?.header;
  const about = said ? [formatDate(trace?.header.time, "local"), formatTask(said.task)] : ["it has no trace"];
  const skipped = `Nothing of ${listed(
    passed.map((other) => truncate(other, 60)),
    3,
  )} can be taken back; "holdfast undo RUN" says why. The latest run before that:`;
  return [
    ...(passed.length > 0 ? wrapSentence(skipped, 0, layout).map(layout.paint.yellow) : []),
    layout.paint.bold(`Run ${visible(truncate(run, 60))}${part ? `, ${part.name}` : ""}`),
    ...wrapSentence(about.filter(Boolean).join("  "), 2, layout).map(layout.paint.dim),
  ];
}

function formatTask(task: string): string {
  return truncate(task.replace(/\s+/g, " ").trim(), 200);
}

/** What the undo would do, newest change first. */
export function changeLines(changes: readonly CallChange[], layout: Layout): string[] {
  const { paint, columns } = layout;
  return changes.flatMap(({ tool, folder, notes, diff }, index) => {
    // A pipe gets the unified diff.
    const rows =
      process.stdout.isTTY || !diff
        ? fileDiffLines(diff, layout, "brings back")
        : paintDiff(diff, paint, columns - 5).map((row) => `    ${row}`);
    const rest = rows.length - MAX_DIFF_ROWS;
    return [
      "",
      ...(folder === changes[index - 1]?.folder ? [] : [`In ${shortPath(folder)}:`]),
      ...wrapSentence(`Take back ${tool}: ${notes.join(", ")}`, 2, layout).map(paint.bold),
      ...rows.slice(0, MAX_DIFF_ROWS),
      ...(rest > 0 ? [paint.yellow(`    … ${pluralize(rest, "more row")} not shown; --json has all`)] : []),
    ];
  });
}

export function leftAloneLines(notes: readonly LeftAlone[], layout: Layout): string[] {
  const rows = notes.flatMap(({ name, reason }) => wrapSentence(`${name}: ${reason}`, 2, layout));
  return rows.length > 0 ? ["", layout.paint.yellow("Left alone:"), ...rows] : [];
}

export function notUndoneLines(calls: readonly NotUndone[], layout: Layout): string[] {
  const rows = calls.flatMap(({ line, reason }) =>
    wrapSentence(
      `step ${line.step}, ${truncate(formatToolLabel(line), 60)} ${briefArguments(line.args, 60)}: ${reason}`,
      2,
      layout,
    ),
  );
  return rows.length > 0 ? ["", layout.paint.yellow("Not undone:"), ...rows] : [];
}

export function showChangingRuns(json: boolean | undefined, notices: readonly Notice[]): void {
  const runs = [...new History().latest()].map(({ run, time, folder }) => ({
    run,
    time: new Date(time).toISOString(),
    folder,
    task: readTask(run),
  }));
  const { paint, columns } = stdoutLayout();
  const rows = runs.flatMap(({ run, time, folder, task }) => {
    const row = `${visible(truncate(run, 60))}  ${formatDate(time, "local")}  ${shortPath(folder)}`;
    if (!task) return row;
    const about = visible(formatTask(task));
    return process.stdout.isTTY ? [paint.dim(row), `  ${clip(about, columns - 3)}`] : `${row}  ${about}`;
  });
  const warnings = notices.flatMap((notice) => ["", visible(formatNotice(notice))]);
  const reported = notices.map(({ run, folder, text, notes, kept }) => ({ run, folder, text, notes, kept }));
  if (json) printReport({ runs, notices: reported.length > 0 ? reported : undefined });
  else print([...(rows.length > 0 ? rows : ["No run has changed your files."]), ...warnings]);
}

/** Undefined if the run has no trace that can be read, or no task. */
function readTask(run: string): string | undefined {
  const file = traceFile(run);
  return (file && attempt(() => readTrace(file).header.task)) || undefined;
}
