import { NOTES } from "../../config/config.js";
import { settleAll } from "../../notes/settle.js";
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
import { redactLine, TraceWriter } from "../../trace/writer.js";
import { EXIT, interruptible } from "../exit.js";
import { Terminal } from "../terminal/terminal.js";
import { shellWord, wrapSentence } from "../terminal/text.js";
import { print, printReport, stdoutLayout } from "../trace/output.js";
import { createRunRedactor } from "../trace/redact.js";
import type { UndoFlags } from "./flags.js";
import { dismissNotices } from "./settle.js";
import { findTarget, listNotUndone, type Target } from "./target.js";
import { changeRows, headingRows, leftAloneRows, notUndoneRows, showChangingRuns } from "./view.js";

export { settleNotes } from "./settle.js";

export async function main(reference: string | undefined, flags: UndoFlags): Promise<number> {
  if (flags.list) {
    await dismissNotices((notices) => showChangingRuns(flags.json, notices));
    return EXIT.done;
  }
  const target = findTarget(reference);
  const { run, trace } = target;
  const redaction = createRunRedactor(trace, flags.config);
  const { redactor } = redaction;
  const plan = await planWithUnsettled(run);
  const recorded = new Set(listChanges(run).flatMap(({ call = "", calls = [call] }) => calls));
  const notUndone = listNotUndone(trace, recorded).map(({ line, reason }) => ({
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
    ...changeRows(plan.changes.map(redaction.change), layout),
    ...(redaction.notice && possible ? ["", ...wrapSentence(redaction.notice, 0, layout)] : []),
    ...(plan.notice ? ["", ...wrapSentence(redactor.text(plan.notice), 0, layout)] : []),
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
    } else if (!possible) say([describeNothing(recorded.size > 0, leftAlone.length > 0)]);
    else say([`Nothing was changed.${terminal ? "" : ` To confirm: holdfast undo ${shellWord(run)} --yes`}`]);
    if (flags.json) {
      const changes = (done?.undone ?? plan.changes).map(redaction.change);
      const notice = plan.notice && redactor.text(plan.notice);
      const calls = notUndone.map(({ line: { step, server, tool }, reason }) => ({ step, server, tool, reason }));
      printReport({ run, applied: done !== undefined, undo: done?.run, changes, leftAlone, notUndone: calls, notice });
    }
    if (signal.aborted && !done) return EXIT.interrupted;
    if (done?.failure) return EXIT.failed;
    return (possible && !done) || leftAlone.length + notUndone.length > 0 ? EXIT.attention : EXIT.done;
  });
}

/** The notes of an interrupted change that could not be settled are beyond an undo too. */
async function planWithUnsettled(run: string): Promise<UndoPlan> {
  const unsettled = (await settleAll()).notices.filter((notice) => notice.run === run);
  const plan = planUndo(run);
  const reason = "a change to it was interrupted, and could not be settled";
  const left = unsettled.flatMap(({ folder, notes }) => notes.map((name) => ({ folder, name, reason })));
  return { ...plan, leftAlone: [...plan.leftAlone, ...left] };
}

function describeNothing(hasHistory: boolean, isAnyLeft: boolean): string {
  if (isAnyLeft) return "Nothing could be taken back.";
  if (hasHistory) return "There is nothing to take back.";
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
