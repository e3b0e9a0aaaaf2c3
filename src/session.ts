import type { Previewer } from "./approvals/question.js";
import { NOTES } from "./config/config.js";
import type { Setup } from "./config/setup.js";
import { Gate } from "./gate/gate.js";
import { modelKeys } from "./models/keys.js";
import { digest } from "./system/json.js";
import type { NotesScope } from "./system/notes.js";
import { Catalog, type CatalogOptions } from "./toolbox/catalog.js";
import { Toolbox, type ToolboxOptions } from "./toolbox/toolbox.js";
import type { Header, TraceLine } from "./trace/lines.js";
import type { Trace } from "./trace/read.js";
import { TraceWriter, type WriterOptions } from "./trace/writer.js";

/** Running servers, and the runs that use them. Each run has its own gate, trace and toolbox. */
export interface Session {
  readonly catalog: Catalog;
  /** Tells what a call to the built-in notes server would do. */
  readonly previewer: Previewer | undefined;
  /** A gate with the session's rules, for calls that belong to no run. */
  createGate(): Gate;
  startRun(header: NewRun, options: RunOptions): Toolbox;
  /** Also gives the run's lines so far, with those of the calls that a crash left unrecorded. */
  resumeRun(trace: Trace, options: RunOptions): { toolbox: Toolbox; lines: TraceLine[] };
  /** Closes the runs' traces and stops the servers. */
  close(): Promise<void>;
}

type NewRun = Pick<Header, "task" | "input" | "model" | "kind" | "baseUrl" | "exposed">;

export interface RunOptions extends Pick<ToolboxOptions, "ask">, Pick<WriterOptions, "onLine"> {
  /** Where a new run's trace goes, if not to the user's traces folder. */
  readonly traceFile?: string;
}

/** Starts the servers. One that fails is in `catalog.failures`; a rule that fits no tool throws. */
export async function openSession(setup: Setup, options: Omit<CatalogOptions, "secrets"> = {}): Promise<Session> {
  const catalog = await Catalog.open(setup, { ...options, secrets: modelKeys() });
  const { configFile: config, notes, home } = setup;
  const previewer = notes && createPreviewer(notes);
  const traces: TraceWriter[] = [];
  const createGate = (): Gate => new Gate(catalog);
  const createToolbox = (trace: TraceWriter, { ask }: RunOptions): Toolbox => {
    traces.push(trace);
    return new Toolbox({ catalog, trace, gate: createGate(), ask, previewer });
  };
  const writing = ({ onLine }: RunOptions): WriterOptions => ({ redactor: catalog.redactor, home, onLine });

  return {
    catalog,
    previewer,
    createGate,
    startRun({ task, model, kind, baseUrl, exposed, input }, run) {
      const deny = setup.deny.length > 0 ? setup.deny.map(({ text }) => text) : undefined;
      const header = { task, model, kind, baseUrl, config, notes, deny, exposed, input };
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
      for (const trace of traces.splice(0)) trace.close();
      await catalog.close();
    },
  };
}

function createPreviewer(notes: NotesScope): Previewer {
  return async ({ server, tool, effect, args }) => {
    const preview = server === NOTES ? (await import("./notes/preview.js")).previewCall(notes, tool, args) : undefined;
    if (!preview || effect !== "destroy") return preview;
    // Edits of one note may follow each other. But a delete takes only the very note that was shown, and a call
    // that was shown as changing nothing changes nothing.
    return { ...preview, gist: preview.diff && tool !== "delete_note" ? undefined : digest(preview.versions) };
  };
}
