import type { Approver } from "./approvals/question.js";
import { OwnFiles } from "./cautions/own-files.js";
import { readConfig } from "./config/config.js";
import { resolveFiles, resolveNotes } from "./config/scopes.js";
import { parseRules, type Setup } from "./config/setup.js";
import { listUnusedFileExclusions } from "./files/excluded.js";
import { Gate } from "./gate/gate.js";
import { modelKeys } from "./models/keys.js";
import { type AskMode, Draft, type DraftOptions } from "./review/draft.js";
import type { HeldFile } from "./review/held.js";
import type { Workspaces } from "./review/items.js";
import type { ReviewOptions } from "./review/review.js";
import { visible } from "./system/visible.js";
import { Catalog, type CatalogOptions } from "./toolbox/catalog.js";
import { serveHeldCalls } from "./toolbox/held.js";
import { Toolbox } from "./toolbox/toolbox.js";
import type { Header, TraceLine } from "./trace/lines.js";
import type { Trace } from "./trace/read.js";
import { TraceWriter, type WriterOptions } from "./trace/writer.js";
import type { ProtectedFiles } from "./workspace/protected.js";
import { findRoots, openFolderServers, openHeldWorkspaces, openWorkspace } from "./workspaces.js";

/** Running servers, and the runs that use them. Each run has its own gate, trace and toolbox. */
export interface Session {
  readonly catalog: Catalog;
  /** A gate with the session's rules, for calls that belong to no run. */
  createGate(): Gate;
  /** Puts one run's held calls to the user. `deny` stands in for the set-up's denials; the config's always count. */
  review(
    files: readonly HeldFile[],
    options: Pick<ReviewOptions, "reviewer" | "signal" | "onOutcome" | "trace" | "interruptible"> &
      Partial<Pick<Setup, "deny">>,
  ): Promise<void>;
  startRun(header: NewRun, options: SessionRunOptions): Toolbox;
  /** Also gives the run's lines so far, with those of the calls that a crash left unrecorded. */
  resumeRun(trace: Trace, options: SessionRunOptions): { toolbox: Toolbox; lines: TraceLine[] };
  /** Closes the runs' traces and stops the servers. */
  close(): Promise<void>;
}

type NewRun = Pick<
  Header,
  "task" | "input" | "model" | "kind" | "baseUrl" | "instructions" | "exposed" | "date" | "missing"
>;

export interface SessionRunOptions extends Pick<WriterOptions, "onLine"> {
  readonly ask: AskMode;
  /** Whoever can be asked while the run goes on. */
  readonly approver?: Approver;
  /** Reviews the draft while the run goes on. Without one it waits for `holdfast review`. */
  readonly reviewing?: Pick<ReviewOptions, "reviewer" | "onOutcome" | "interruptible"> & {
    readonly onEnd?: () => void;
  };
  /** Where a new run's trace goes, if not to the user's traces folder. */
  readonly traceFile?: string;
}

export interface SessionOptions extends Omit<CatalogOptions, "secrets" | "folders"> {
  /** Takes what the user must know of the servers' folders. By default that goes to stderr. */
  readonly onNotice?: (notice: string) => void;
}

/** Starts the servers. One that fails is in `catalog.failures`; a rule that fits no tool throws. */
export async function openSession(setup: Setup, options: SessionOptions = {}): Promise<Session> {
  const { onNotice = (notice) => console.error(`holdfast: ${visible(notice)}`) } = options;
  const folders = await openFolderServers(setup, onNotice);
  const catalog = await Catalog.open(setup, { ...options, folders, secrets: modelKeys() });
  const { configFile: config, notes, files: filesScope, home } = setup;
  const workspaces = { roots: findRoots(setup, folders), open: (root: string) => openWorkspace(setup, root) };
  const toolboxes: Toolbox[] = [];
  const createGate = (): Gate => new Gate(catalog);
  const review: Session["review"] = async (files, { deny = setup.deny, ...reviewing }) => {
    const limits = watchLimits({ ...setup, deny }, files);
    const listOwnFiles = (root: string): ProtectedFiles => new OwnFiles(setup, files[0]?.held.trace ?? "").listIn(root);
    const wiring = {
      servers: serveHeldCalls(catalog),
      redactor: catalog.redactor,
      home,
      listOwnFiles,
      readLimits: limits.read,
    };
    await (await import("./review/review.js")).review(files, { ...reviewing, ...wiring }).finally(limits.close);
  };
  const createToolbox = (trace: TraceWriter, { ask, approver, reviewing }: SessionRunOptions): Toolbox => {
    const reviewRun: DraftOptions["review"] =
      reviewing && ((files, signal) => review(files, { ...reviewing, trace, signal }).finally(reviewing.onEnd));
    const draft = new Draft({ setup, trace, ask, workspaces, review: reviewRun });
    const toolbox = new Toolbox({ catalog, trace, gate: createGate(), draft, approver });
    toolboxes.push(toolbox);
    return toolbox;
  };
  const writing = ({ onLine }: SessionRunOptions): WriterOptions => ({ redactor: catalog.redactor, home, onLine });

  return {
    catalog,
    review,
    createGate,
    startRun({ task, model, kind, baseUrl, instructions, exposed, input, date, missing }, run) {
      const deny = setup.deny.length > 0 ? setup.deny.map(({ text }) => text) : undefined;
      const ask = run.ask === "draft" ? run.ask : undefined;
      const header = {
        task,
        model,
        date,
        kind,
        baseUrl,
        config,
        notes,
        files: filesScope,
        instructions,
        deny,
        missing,
        exposed,
        ask,
        input,
      };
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

/** Gives a review the set-up's denials and folders, narrowed by what its config says each time. */
function watchLimits(setup: Setup, held: readonly HeldFile[]): { read: ReviewOptions["readLimits"]; close(): void } {
  const opened = new Map<string, Workspaces>();
  const hasPlans = held.some((file) => file.held.plan);
  return {
    async read() {
      const config = setup.configFile === undefined ? undefined : readConfig(setup.configFile);
      const notes = hasPlans && setup.notes ? resolveNotes({ config, notes: setup.notes }) : undefined;
      const files = hasPlans && setup.files ? resolveFiles({ config, files: setup.files }) : undefined;
      const key = JSON.stringify([notes, files]);
      const workspaces = opened.get(key) ?? (await openHeldWorkspaces({ notes, files, home: setup.home }, held));
      opened.set(key, workspaces);
      return {
        deny: [...setup.deny, ...parseRules({ config, notes: setup.notes, files: setup.files }).deny],
        workspaces,
      };
    },
    close() {
      for (const workspaces of opened.values()) for (const workspace of workspaces.values()) workspace.close();
    },
  };
}

/** What the user should know of the `exclude` of the notes and of the files. */
export async function listScopeNotices({ notes, files }: Pick<Setup, "notes" | "files">): Promise<string[]> {
  return [...(await listExclusionNotices(notes)), ...(await listUnusedFileExclusions(files))];
}

/** A notice for each `exclude` pattern that fits no file, and for an excluded note that cannot be read. */
async function listExclusionNotices(notes: Setup["notes"]): Promise<string[]> {
  if (!notes?.exclude?.length) return [];
  const { describeUnreadExclusions, describeUnusedExclusions } = await import("./notes/excluded.js");
  return [...describeUnusedExclusions(notes), ...describeUnreadExclusions(notes)];
}
