import type { Notice } from "../../notes/files/history.js";
import { type CallChange, type LeftAlone, recordedRuns } from "../../notes/undo.js";
import { pluralize, truncate, visible } from "../../system/visible.js";
import { formatDate } from "../../trace/format.js";
import { formatToolLabel } from "../../trace/summary.js";
import type { Layout } from "../terminal/style.js";
import { briefArguments, diffLines, shortPath, wrapSentence } from "../terminal/text.js";
import { print, printReport } from "../trace/output.js";
import { formatNotice } from "./settle.js";
import type { NotUndone, Target } from "./target.js";

const MAX_DIFF_ROWS = 40;

export function headingRows({ run, trace }: Target, layout: Layout): string[] {
  const about = trace
    ? [formatDate(trace.header.time, "local"), truncate(trace.header.task.replace(/\s+/g, " "), 200)]
    : ["it has no trace"];
  return [
    layout.paint.bold(`Run ${visible(truncate(run, 60))}`),
    ...wrapSentence(about.filter(Boolean).join("  "), 2, layout).map(layout.paint.dim),
  ];
}

/** What the undo would do, newest change first. */
export function changeRows(changes: readonly CallChange[], layout: Layout): string[] {
  const { paint, columns } = layout;
  return changes.flatMap(({ tool, folder, notes, diff }, index) => {
    const rows = diff ? diffLines(diff, paint, columns - 5) : [];
    const rest = rows.length - MAX_DIFF_ROWS;
    return [
      "",
      ...(folder === changes[index - 1]?.folder ? [] : [`In ${shortPath(folder)}:`]),
      ...wrapSentence(`Take back ${tool}: ${notes.join(", ")}`, 2, layout).map(paint.bold),
      ...rows.slice(0, MAX_DIFF_ROWS).map((row) => `    ${row}`),
      ...(rest > 0 ? [paint.yellow(`    … ${pluralize(rest, "more row")} not shown; --json has all`)] : []),
    ];
  });
}

export function leftAloneRows(notes: readonly LeftAlone[], layout: Layout): string[] {
  const rows = notes.flatMap(({ name, reason }) => wrapSentence(`${name}: ${reason}`, 2, layout));
  return rows.length > 0 ? ["", layout.paint.yellow("Left alone:"), ...rows] : [];
}

export function notUndoneRows(calls: readonly NotUndone[], layout: Layout): string[] {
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
  const runs = [...recordedRuns()].map(({ run, time, folder }) => ({
    run,
    time: new Date(time).toISOString(),
    folder,
  }));
  const rows = runs.map(
    ({ run, time, folder }) => `${visible(truncate(run, 60))}  ${formatDate(time, "local")}  ${shortPath(folder)}`,
  );
  const warnings = notices.flatMap((notice) => ["", visible(formatNotice(notice))]);
  const reported = notices.map(({ run, folder, text, notes }) => ({ run, folder, text, notes }));
  if (json) printReport({ runs, notices: reported.length > 0 ? reported : undefined });
  else print([...(rows.length > 0 ? rows : ["No run has changed your notes."]), ...warnings]);
}
