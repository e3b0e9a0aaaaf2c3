import { type CallChange, listChanges } from "../../notes/undo.js";
import { HoldfastError } from "../../system/error.js";
import { type Redactor, SECRET_MARK } from "../../system/redact.js";
import type { Trace } from "../../trace/read.js";
import { redactLine } from "../../trace/redacted.js";
import { secretsFor } from "./secrets.js";

/** A run with what it changed, and with no secret. */
export interface Shown extends Trace {
  readonly changes: readonly CallChange[];
  readonly notices: readonly string[];
}

export function shownOf(trace: Trace, config: string | undefined): Shown {
  const veil = veilFor(trace, config);
  const notices: string[] = [];
  let changes: CallChange[] = [];
  try {
    changes = listChanges(trace.header.run).map(veil.change);
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
    notices.push(`The run's changes cannot be shown. ${error.message}`);
  }
  if (veil.notice && changes.length > 0) notices.push(veil.notice);
  const [header] = redactLine(trace.header, veil.redactor);
  return { ...trace, header, steps: trace.steps.map((line) => redactLine(line, veil.redactor)[0]), changes, notices };
}

export interface Veil {
  readonly redactor: Redactor;
  change(change: CallChange): CallChange;
  /** Why the diffs are left out, if they are. */
  readonly notice?: string;
}

/**
 * The history has the notes' real bytes, so a diff is redacted as it is shown. If the run met a secret,
 * and some of its secrets cannot be looked up now, no diff is safe.
 */
export function veilFor(trace: Trace | undefined, config: string | undefined): Veil {
  const { redactor, unknown } = secretsFor(trace?.header, config);
  const lines = trace ? [trace.header, ...trace.steps] : [];
  // An undo's trace has none of the text that it moved, so it cannot tell.
  const met = (): boolean =>
    trace?.header.kind === "undo" || lines.some((line) => JSON.stringify(line).includes(SECRET_MARK));
  const blind = unknown.length > 0 && met();
  return {
    redactor,
    change: ({ call, tool, folder, notes, diff }) => ({
      call,
      tool,
      folder,
      notes: notes.map((name) => redactor.text(name)),
      diff: blind ? "" : redactor.text(diff),
    }),
    notice: blind
      ? `The diffs are left out: they may hold a secret, which cannot be hidden without ${unknown.join(", ")}.`
      : undefined,
  };
}

/** The changes by the id of their call. */
export function byCall(changes: readonly CallChange[]): Map<string, CallChange[]> {
  const calls = new Map<string, CallChange[]>();
  for (const change of changes) {
    if (change.call !== undefined) calls.set(change.call, [...(calls.get(change.call) ?? []), change]);
  }
  return calls;
}
