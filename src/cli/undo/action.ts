import { NOTES } from "../../config/config.js";
import {
  applyUndo,
  type LeftAlone,
  listChanges,
  planUndo,
  recordedRuns,
  type UndoPlan,
  type UndoResult,
} from "../../notes/undo.js";
import type { Redactor } from "../../system/redact.js";
import { pluralize } from "../../system/visible.js";
import { redactLine } from "../../trace/redacted.js";
import { TraceWriter } from "../../trace/writer.js";
import { EXIT, interruptible } from "../exit.js";
import { Terminal } from "../terminal/terminal.js";
import { shellWord } from "../terminal/text.js";
import { print, printReport, sentence, stdoutLayout } from "../trace/output.js";
import { veilFor } from "../trace/shown.js";
import type { UndoFlags } from "./flags.js";
import { showChangingRuns } from "./list.js";
import { notUndoneIn, type Target, targetOf } from "./target.js";
import { changeRows, headingRows, leftAloneRows, notUndoneRows } from "./view.js";

export async function main(reference: string | undefined, flags: UndoFlags): Promise<number> {
  if (flags.list) {
    showChangingRuns(flags.json);
    return EXIT.done;
  }
  const target = targetOf(reference);
  const { run, trace } = target;
  const veil = veilFor(trace, flags.config);
  const { redactor } = veil;
  const plan = planUndo(run);
  const recorded = new Set(listChanges(run).map(({ call }) => call));
  const notUndone = notUndoneIn(trace, recorded).map(({ line, reason }) => ({
    line: redactLine(line, redactor)[0],
    reason,
  }));
  const hidden = (notes: readonly LeftAlone[]): LeftAlone[] => JSON.parse(redactor.json(notes)) as LeftAlone[];

  const possible = plan.changes.length > 0;
  const terminal = possible && !flags.yes && !flags.json ? Terminal.open() : undefined;
  const layout = terminal ?? stdoutLayout();
  const say = (rows: readonly string[]): void => void (flags.json || print(rows));
  const rows = [
    ...headingRows(target, layout),
    ...changeRows(plan.changes.map(veil.change), layout),
    ...(veil.notice && possible ? ["", ...sentence(veil.notice, 0, layout)] : []),
    ...leftAloneRows(hidden(plan.leftAlone), layout),
    ...notUndoneRows(notUndone, layout),
    "",
  ];
  if (!terminal) say(rows);

  // Once it has begun, an undo runs to its end and is recorded, whatever signal comes.
  return interruptible(async (signal) => {
    const question = `Take back ${pluralize(plan.changes.length, "change")}?`;
    const confirmed = terminal
      ? await terminal.confirm(rows, question, signal).finally(() => terminal.close())
      : flags.yes;
    const done = possible && confirmed ? await carryOut(plan, { target, redactor, asked: !flags.yes }) : undefined;
    const leftAlone = hidden((done ?? plan).leftAlone);
    if (done) {
      say([
        ...leftAloneRows(leftAlone.slice(plan.leftAlone.length), layout).slice(1),
        `Took back ${pluralize(done.undone.length, "change")}.${done.undone.length > 0 ? ` To reverse that: holdfast undo ${done.run}` : ""}`,
      ]);
      if (done.failure) console.error(`holdfast: ${done.failure}`);
    } else if (!possible) say([recorded.size > 0 ? "There is nothing to take back." : nothingChanged()]);
    else say([`Nothing was changed.${terminal ? "" : ` To confirm: holdfast undo ${shellWord(run)} --yes`}`]);
    if (flags.json) {
      const changes = (done?.undone ?? plan.changes).map(veil.change);
      const calls = notUndone.map(({ line: { step, server, tool }, reason }) => ({ step, server, tool, reason }));
      printReport({ run, applied: done !== undefined, undo: done?.run, changes, leftAlone, notUndone: calls });
    }
    if (signal.aborted && !done) return EXIT.interrupted;
    if (done?.failure) return EXIT.failed;
    return (possible && !done) || leftAlone.length + notUndone.length > 0 ? EXIT.attention : EXIT.done;
  });
}

function nothingChanged(): string {
  const [latest] = recordedRuns();
  return `This run changed no note.${latest ? ` For the latest that did: holdfast undo ${shellWord(latest.run)}` : ""}`;
}

/** The undo is a run of its own. If its trace cannot be started, nothing changes. */
async function carryOut(
  plan: UndoPlan,
  { target, redactor, asked }: { target: Target; redactor: Redactor; asked: boolean },
): Promise<UndoResult & { run: string; failure?: string }> {
  const { config, notes } = target.trace?.header ?? {};
  const header = { task: `Undo the run ${plan.run}.`, model: "", kind: "undo", config, notes } as const;
  const writer = TraceWriter.create(header, { redactor });
  try {
    const result = await applyUndo(plan, writer.run);
    const gate = { verdict: "approved", reason: asked ? "you said yes" : "you gave --yes", effect: "destroy" } as const;
    for (const [index, { tool, notes }] of result.undone.entries()) {
      const args = { run: plan.run, tool };
      writer.write({ server: NOTES, tool: "undo", args, result: { notes }, gate, id: String(index + 1) });
    }
    const left = result.leftAlone.map(({ name, reason }) => `\nLeft ${name} alone: ${reason}.`);
    writer.write({ answer: `Took back ${pluralize(result.undone.length, "change")}.${left.join("")}` });
    return { ...result, run: writer.run, failure: writer.failure };
  } finally {
    writer.close();
  }
}
