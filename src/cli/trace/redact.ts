import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { type CallChange, listChanges } from "../../changes/undo.js";
import { readConfig } from "../../config/config.js";
import { KEY_VARIABLES, modelKeys } from "../../models/keys.js";
import { HoldfastError } from "../../system/error.js";
import { CONFIG_NAME, userConfigFile } from "../../system/home.js";
import { Redactor, SECRET_MARK } from "../../system/redact.js";
import type { Header } from "../../trace/lines.js";
import type { Trace } from "../../trace/read.js";
import { redactLine } from "../../trace/redact.js";
import { resolveWithoutStarting } from "./unstarted.js";

interface Secrets {
  readonly redactor: Redactor;
  /** Where the run got secrets that cannot be looked up now: a variable, a file. */
  readonly unknown: readonly string[];
}

/** The secrets of every config that the run may have used. Nothing is started, so the user need not agree to them. */
function findRunSecrets(header: Header | undefined, named: string | undefined): Secrets {
  const redactor = new Redactor(modelKeys());
  const unknown = new Set<string>();
  const namedConfig = named === undefined ? undefined : readConfig(named);
  for (const file of new Set([namedConfig?.file, header?.config, resolve(CONFIG_NAME), userConfigFile()])) {
    const unset = file === (namedConfig?.file ?? header?.config) ? unknown : new Set<string>();
    if (file === undefined) continue;
    try {
      if (!existsSync(file) || !statSync(file).isFile()) unset.add(file);
      else
        for (const server of readConfig(file).servers)
          for (const secret of resolveWithoutStarting(server, unset).secrets) redactor.add(secret);
    } catch {
      unset.add(file);
    }
  }
  const provider = (["anthropic", "openai", "google"] as const).find((name) => header?.model.startsWith(`${name}:`));
  const keys: readonly string[] = provider ? KEY_VARIABLES[provider] : [];
  if (keys[0] && !keys.some((name) => process.env[name])) unknown.add(keys[0]);
  return { redactor, unknown: [...unknown] };
}

/** A run and its changes to notes, with every secret removed. */
export interface RedactedRun extends Trace {
  readonly changes: readonly CallChange[];
  readonly notices: readonly string[];
}

export function redactRun(trace: Trace, config: string | undefined): RedactedRun {
  const redaction = createRunRedactor(trace, config);
  const notices: string[] = [];
  let changes: CallChange[] = [];
  try {
    changes = listChanges(trace.header.run).map(redaction.change);
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
    notices.push(`The run's changes cannot be shown. ${error.message}`);
  }
  if (redaction.notice && changes.length > 0) notices.push(redaction.notice);
  const [header] = redactLine(trace.header, redaction.redactor);
  return {
    ...trace,
    header,
    steps: trace.steps.map((line) => redactLine(line, redaction.redactor)[0]),
    changes,
    notices,
  };
}

interface RunRedactor {
  readonly redactor: Redactor;
  change(change: CallChange): CallChange;
  /** Why the diffs are left out, if they are. */
  readonly notice?: string;
}

/**
 * The history has the notes' real bytes, so a diff is redacted as it is shown. If the run met a secret,
 * and some of its secrets cannot be looked up now, no diff is safe.
 */
export function createRunRedactor(trace: Trace | undefined, config: string | undefined): RunRedactor {
  const { redactor, unknown } = findRunSecrets(trace?.header, config);
  const lines = trace ? [trace.header, ...trace.steps] : [];
  // An undo's trace has none of the text that it moved, so it cannot tell.
  const metSecret = (): boolean =>
    trace?.header.kind === "undo" || lines.some((line) => JSON.stringify(line).includes(SECRET_MARK));
  const hidesDiffs = unknown.length > 0 && metSecret();
  return {
    redactor,
    change: ({ call, tool, folder, notes, diff, undone, observed }) => ({
      call,
      tool,
      folder,
      notes: notes.map((name) => redactor.text(name)),
      diff: hidesDiffs ? "" : redactor.text(diff),
      undone: undone?.map((name) => redactor.text(name)),
      observed,
    }),
    notice: hidesDiffs
      ? `The diffs are left out: they may hold a secret, which cannot be hidden without ${unknown.join(", ")}.`
      : undefined,
  };
}
