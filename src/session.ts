import { type HeldFile, listHeldCalls } from "./approvals/held.js";
import { readConfig } from "./config/config.js";
import { resolveNotes } from "./config/notes.js";
import { parseRules, type Setup } from "./config/setup.js";
import { Gate, type Policy } from "./gate/gate.js";
import { modelKeys } from "./models/keys.js";
import { Catalog, type CatalogOptions } from "./toolbox/catalog.js";
import type { ReviewOptions } from "./toolbox/review.js";
import { Toolbox, type ToolboxOptions } from "./toolbox/toolbox.js";
import type { Header, TraceLine } from "./trace/lines.js";
import type { Trace } from "./trace/read.js";
import { TraceWriter, type WriterOptions } from "./trace/writer.js";

/** Running servers, and the runs that use them. Each run has its own gate, trace and toolbox. */
export interface Session {
  readonly catalog: Catalog;
  /** A gate with the session's rules, for calls that belong to no run. */
  createGate(): Gate;
  /** Puts one run's held calls to the user. `deny` stands in for the set-up's denials; the config's always count. */
  review(
    files: readonly HeldFile[],
    options: Pick<ReviewOptions, "reviewer" | "signal" | "onOutcome" | "trace"> & Partial<Pick<Setup, "deny">>,
  ): Promise<void>;
  startRun(header: NewRun, options: RunOptions): Toolbox;
  /** Also gives the run's lines so far, with those of the calls that a crash left unrecorded. */
  resumeRun(trace: Trace, options: RunOptions): { toolbox: Toolbox; lines: TraceLine[] };
  /** Closes the runs' traces and stops the servers. */
  close(): Promise<void>;
}

type NewRun = Pick<Header, "task" | "input" | "model" | "kind" | "baseUrl" | "instructions" | "exposed">;

export interface RunOptions extends Pick<ToolboxOptions, "ask" | "drafts">, Pick<WriterOptions, "onLine"> {
  /** Reviews the draft while the run goes on. Without one it waits for `holdfast review`. */
  readonly reviewing?: Pick<ReviewOptions, "reviewer" | "onOutcome"> & { readonly onEnd?: () => void };
  /** Where a new run's trace goes, if not to the user's traces folder. */
  readonly traceFile?: string;
}

/** Starts the servers. One that fails is in `catalog.failures`; a rule that fits no tool throws. */
export async function openSession(setup: Setup, options: Omit<CatalogOptions, "secrets"> = {}): Promise<Session> {
  const catalog = await Catalog.open(setup, { ...options, secrets: modelKeys() });
  const { configFile: config, notes, home } = setup;
  const toolboxes: Toolbox[] = [];
  const createGate = (policy: Policy = catalog): Gate => new Gate(policy);
  const review: Session["review"] = async (files, { deny = setup.deny, ...reviewing }) => {
    const readLimits = (): ReturnType<ReviewOptions["readLimits"]> => readCurrentLimits({ ...setup, deny });
    await (await import("./toolbox/review.js")).review(files, { ...reviewing, catalog, createGate, readLimits });
  };
  const createToolbox = (trace: TraceWriter, { ask, drafts, reviewing }: RunOptions): Toolbox => {
    const reviewRun: ToolboxOptions["review"] = async (signal) => {
      const files = listHeldCalls(trace.run, home);
      if (reviewing && files.length > 0) await review(files, { ...reviewing, trace, signal }).finally(reviewing.onEnd);
    };
    const toolbox = new Toolbox({ catalog, trace, gate: createGate(), ask, drafts, review: reviewing && reviewRun });
    toolboxes.push(toolbox);
    return toolbox;
  };
  const writing = ({ onLine }: RunOptions): WriterOptions => ({ redactor: catalog.redactor, home, onLine });

  return {
    catalog,
    review,
    createGate,
    startRun({ task, model, kind, baseUrl, instructions, exposed, input }, run) {
      const deny = setup.deny.length > 0 ? setup.deny.map(({ text }) => text) : undefined;
      const ask = run.drafts ? ("draft" as const) : undefined;
      const header = { task, model, kind, baseUrl, config, notes, instructions, deny, exposed, ask, input };
      const toolbox = createToolbox(TraceWriter.create(header, { ...writing(run), file: run.traceFile }), run);
      if (exposed) toolbox.markUntrusted();
      return toolbox;
    },
    resumeRun(trace, run) {
      const { writer, recovered } = TraceWriter.resume(trace, writing(run));
      const lines = [trace.header, ...trace.steps, ...recovered];
      const toolbox = createToolbox(writer, run);
      toolbox.restore(lines);
      return { toolbox, lines };
    },
    async close() {
      for (const toolbox of toolboxes.splice(0)) toolbox.close();
      await catalog.close();
    },
  };
}

/** The set-up's denials and notes, narrowed by what its config says now. */
function readCurrentLimits({ configFile, deny, notes }: Setup): ReturnType<ReviewOptions["readLimits"]> {
  const config = configFile === undefined ? undefined : readConfig(configFile);
  return { deny: [...deny, ...parseRules({ config }).deny], notes: notes && resolveNotes({ config, notes }) };
}

/** A notice for each `exclude` pattern that fits no file. */
export async function listUnusedExclusions(notes: Setup["notes"]): Promise<string[]> {
  return notes?.exclude?.length ? (await import("./notes/excluded.js")).describeUnusedExclusions(notes) : [];
}
