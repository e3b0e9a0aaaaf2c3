import { listHeldCalls } from "../../review/held.js";
import { HoldfastError } from "../../system/error.js";
import { pluralize, truncate, visible } from "../../system/visible.js";
import { countCalls, formatDate } from "../../trace/format.js";
import { prune } from "../../trace/prune.js";
import { readTrace } from "../../trace/read.js";
import { listRuns, type RunFile } from "../../trace/runs.js";
import { type Summary, summarizeRun } from "../../trace/summary.js";
import { EXIT } from "../exit.js";
import { print, printReport, stdoutLayout } from "../terminal/output.js";

interface ListedRun extends RunFile {
  readonly time?: string;
  readonly kind?: string;
  readonly model?: string;
  readonly task?: string;
  readonly summary?: Summary;
  /** Why the trace cannot be read. */
  readonly error?: string;
}

const LATEST = 20;

export function showList({ all, json }: { all?: boolean; json?: boolean }): void {
  const files = listRuns();
  const runs = (all ? files : files.slice(0, LATEST)).map(describeRun);
  if (json) {
    printReport({ runs, total: files.length });
    return;
  }
  const { paint, columns } = stdoutLayout();
  const cells = runs.map(({ run, time, summary }) => {
    const problems = summary ? countCalls(summary).filter(([kind]) => kind === "refused" || kind === "held") : [];
    const ending = summary?.ending ?? "unreadable";
    const state = [
      ...problems.map(([kind, count]) => `${count} ${kind}`),
      ...(/^(?:answered|closed)$/.test(ending) ? [] : [ending]),
    ];
    const date = columns >= 100 ? formatDate(time, "local") : "";
    return [run, date, summary ? pluralize(summary.steps, "step") : "", state.join(", ")].map((cell) =>
      visible(truncate(cell, 40)),
    );
  });
  const widths = [0, 1, 2, 3].map((at) => cells.reduce((most, row) => Math.max(most, row[at]?.length ?? 0), 0));
  const room = Math.max(columns - widths.reduce((sum, width) => sum + (width && width + 2), 1), 20);
  const colours = [String, paint.dim, paint.dim, paint.yellow];
  const rows = runs.map(({ task, kind, error }, index) => {
    const start = colours.map((colour, at) =>
      widths[at] ? `${colour((cells[index]?.[at] ?? "").padEnd(widths[at]))}  ` : "",
    );
    const about = error ?? (task || `(${kind ?? "no task"})`);
    return start.join("") + truncate(visible(truncate(about, 1000).replace(/\s+/g, " ")), room);
  });
  const rest = files.length - runs.length;
  if (runs.length === 0) print(['There are no runs yet. Start one with "holdfast run TASK".']);
  else
    print([
      ...rows,
      ...(rest > 0 ? [paint.dim(`${pluralize(rest, "older run")} not shown; --all lists every one.`)] : []),
    ]);
}

function describeRun({ run, file }: RunFile): ListedRun {
  try {
    const trace = readTrace(file);
    const { time, kind, model, task } = trace.header;
    return { run, file, time, kind, model, task, summary: summarizeRun(trace) };
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
    return { run, file, error: error.message };
  }
}

const WHY_KEPT = { open: "it is still open", held: "it has held calls, which holdfast review decides" };

export function pruneRuns(ageMs: number, json: boolean | undefined): number {
  const { removed, kept } = prune(Date.now() - ageMs, new Set(listHeldCalls().map(({ held }) => held.run)));
  if (json) printReport({ removed, kept });
  else
    print([
      `Removed ${pluralize(removed.length, "run")}.`,
      ...kept.map(({ run, why }) => `Kept ${run}: ${WHY_KEPT[why]}.`),
    ]);
  return kept.length > 0 ? EXIT.attention : EXIT.done;
}
