import { History } from "../../changes/history.js";
import { recoverAll } from "../../changes/recovery.js";
import { applyUndo, type LeftAlone, listChanges, planUndo, type UndoPlan } from "../../changes/undo.js";
import { NOTES } from "../../config/config.js";
import { describeAssumed } from "../../notes/files/encoding.js";
import { expandTilde } from "../../system/home.js";
import type { Redactor } from "../../system/redact.js";
import { pluralize } from "../../system/visible.js";
import { redactLine } from "../../trace/redact.js";
import { TraceWriter } from "../../trace/writer.js";
import { EXIT, interruptible } from "../exit.js";
import { print, printReport, stdoutLayout } from "../terminal/output.js";
import { Terminal } from "../terminal/terminal.js";
import { shellWord, wrapSentence } from "../terminal/text.js";
import { createRunRedactor } from "../trace/redact.js";
import type { UndoFlags } from "./flags.js";
import { listCallIds, listNotUndone, type Target } from "./target.js";
import { changeLines, headingLines, leftAloneLines, notUndoneLines } from "./view.js";

const OBSERVED =
  "A server with no sandbox made this, and it is all that differed after each call. Some of it may be your own edits.";

/** Shows what would be taken back, asks, and does it. Gives the exit code, and the notes that it changed. */
export async function undo(target: Target, flags: UndoFlags): Promise<{ code: number; notes: string[] }> {
  const { run, trace } = target;
  const redaction = createRunRedactor(trace, flags.config);
  const { redactor } = redaction;
  const plan = await planAfterRecovery(target, flags);
  const assumed = describeAssumed(
    plan.steps.flatMap(({ record, files }) =>
      record.encoding ? [] : files.flatMap(({ change }) => change?.after ?? []),
    ),
  );
  const recorded = new Set(listChanges(run).flatMap(({ call = "", calls = [call] }) => calls));
  const notUndone = listNotUndone(target, recorded).map(({ line, reason }) => ({
    line: redactLine(line, redactor)[0],
    reason,
  }));
  const hidden = (notes: readonly LeftAlone[]): LeftAlone[] => JSON.parse(redactor.json(notes)) as LeftAlone[];

  const possible = plan.changes.length > 0;
  const terminal = possible && !flags.yes && !flags.json ? Terminal.open() : undefined;
  const layout = terminal ?? stdoutLayout();
  const say = (rows: readonly string[]): void => void (flags.json || print(rows));
  const rows = [
    ...headingLines(target, layout),
    ...changeLines(plan.changes.map(redaction.change), layout),
    ...(redaction.notice && possible ? ["", ...wrapSentence(redaction.notice, 0, layout)] : []),
    ...(plan.changes.some(({ observed }) => observed) ? ["", ...wrapSentence(OBSERVED, 0, layout)] : []),
    ...(assumed ? ["", ...wrapSentence(redactor.text(assumed), 0, layout)] : []),
    ...leftAloneLines(hidden(plan.leftAlone), layout),
    ...notUndoneLines(notUndone, layout),
    "",
  ];
  if (!terminal) say(rows);
  const command = `holdfast undo ${shellWord(run)}${flags.step === undefined ? "" : ` --step ${flags.step}`}${flags.notes ? ` --notes ${shellWord(flags.notes)}` : ""}`;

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
        ...leftAloneLines(leftAlone.slice(plan.leftAlone.length), layout).slice(1),
        `Took back ${pluralize(done.undone.length, "change")}.${done.undone.length > 0 ? ` To reverse that: holdfast undo ${done.run}` : ""}`,
        ...(leftAlone.length > 0 ? [`To try the rest again: ${command}`] : []),
      ]);
      if (done.failure) console.error(`holdfast: ${done.failure}`);
    } else if (!possible) say([describeNothing(target, recorded, leftAlone.length > 0)]);
    else say([`Nothing was changed.${terminal ? "" : ` To confirm: ${command} --yes`}`]);
    if (flags.json) {
      const changes = (done?.undone ?? plan.changes).map(redaction.change);
      const notice = assumed && redactor.text(assumed);
      const calls = notUndone.map(({ line: { step, server, tool }, reason }) => ({ step, server, tool, reason }));
      printReport({ run, applied: done !== undefined, undo: done?.run, changes, leftAlone, notUndone: calls, notice });
    }
    const notes = [...new Set(done?.undone.flatMap((change) => change.notes))];
    if (signal.aborted && !done) return { code: EXIT.interrupted, notes };
    if (done?.failure) return { code: EXIT.failed, notes };
    const isIncomplete = (possible && !done) || leftAlone.length + notUndone.length > 0;
    return { code: isIncomplete ? EXIT.attention : EXIT.done, notes };
  });
}

/** The notes of an interrupted change that could not be recovered are beyond an undo too. */
async function planAfterRecovery({ run, part }: Target, { notes: movedTo }: UndoFlags): Promise<UndoPlan> {
  const unfinished = (await recoverAll()).notices.filter((notice) => notice.run === run);
  const plan = planUndo(run, { only: part && listCallIds(part.lines), movedTo: movedTo && expandTilde(movedTo) });
  const reason = "a change to it was interrupted, so check it";
  const left = unfinished.flatMap(({ folder, notes }) => notes.map((name) => ({ folder, name, reason })));
  return { ...plan, leftAlone: [...plan.leftAlone, ...left] };
}

function describeNothing({ part }: Target, recorded: ReadonlySet<string>, isAnyLeft: boolean): string {
  if (isAnyLeft) return "Nothing could be taken back.";
  if (part) {
    const hadChanges = [...listCallIds(part.lines)].some((id) => recorded.has(id));
    return hadChanges ? "That has been taken back already." : "That changed no file.";
  }
  if (recorded.size > 0) return "There is nothing to take back.";
  const [latest] = new History().latest();
  return `This run changed no file, or its history has been pruned.${latest ? ` For the latest that did: holdfast undo ${shellWord(latest.run)}` : ""}`;
}

/** The undo is a run of its own. If its trace cannot be started, nothing changes. */
async function carryOut(
  plan: UndoPlan,
  { target, redactor, asked }: { target: Target; redactor: Redactor; asked: boolean },
): Promise<Awaited<ReturnType<typeof applyUndo>> & { run: string; failure?: string }> {
  const { config, notes, files } = target.trace?.header ?? {};
  const header = {
    task: `Undo ${target.part ? `${target.part.name} of ` : ""}the run ${plan.run}.`,
    model: "",
    kind: "undo",
    config,
    notes,
    files,
  } as const;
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
