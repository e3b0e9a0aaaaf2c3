import { setMaxListeners } from "node:events";
import { withOptionNames } from "../config/library-options.js";
import type { Limits } from "../config/limits.js";
import { resolveSetup, type SetupOptions } from "../config/setup.js";
import { toValue } from "../functions/result.js";
import { checkSetupGiven, listDenials, listStricter } from "../resume.js";
import { listHeldCalls } from "../review/held.js";
import type { OnOutcome } from "../review/log.js";
import { listScopeNotices, openSession, type Session } from "../session.js";
import { unlessAborted } from "../system/abort.js";
import { errorMessage, HoldfastError } from "../system/error.js";
import type { Json } from "../system/json.js";
import { checkOptions } from "../system/options.js";
import { Queue } from "../system/queue.js";
import { truncate } from "../system/visible.js";
import type { Toolbox } from "../toolbox/toolbox.js";
import { type CallLine, hasFailed, resultText, type TraceLine } from "../trace/lines.js";
import { readTrace, type Trace } from "../trace/read.js";
import { traceFile } from "../trace/runs.js";
import { type CallContext, type GatedTool, toGatedTool } from "./gated-tool.js";
import { readSharedOptions, SHARED_KEYS, type SharedOptions } from "./options.js";
import { type Decide, toAsking, toReviewer } from "./questions.js";
import { warn } from "./warn.js";

const LIMITS = ["maxResult", "startTimeout", "callTimeout"] as const;

export interface GateOptions<Schemas = Record<string, unknown>>
  extends SharedOptions<Schemas>,
    Partial<Pick<Limits, (typeof LIMITS)[number]>> {
  /** What the user typed, and nothing else. A URL in it may be fetched once with no question. */
  readonly task?: string;
  /** The id of a run to go on with, or to review. */
  readonly resume?: string;
}

export interface ReviewResult {
  /** A line of the trace for each call that was decided. */
  readonly steps: readonly CallLine[];
  /** How many calls still wait. */
  readonly held: number;
  /** Why calls could not be applied or made, if any could not. */
  readonly notices: readonly string[];
}

/** One run, for a loop that is not Holdfast's. */
export interface OpenGate {
  readonly run: string;
  /** The trace's file. */
  readonly trace: string;
  /** The functions, and the tools of the notes, the files and the servers, by name. */
  readonly tools: Record<string, GatedTool>;
  /** How many calls wait for review. */
  readonly held: number;
  /** Why servers did not start. */
  readonly failures: readonly string[];
  /** Puts each item of the draft to `decide`, and then carries out those that it accepted, in their order. */
  review(decide: Decide): Promise<ReviewResult>;
  /** Interrupts the calls under way, and stops the servers. What is held stays, for a gate that resumes the run. */
  close(): Promise<void>;
}

/** Puts the gate, the draft and the trace before some tools. Only misuse, a bad config and an abort throw. */
export function openGate<Schemas>(options: GateOptions<Schemas>): Promise<OpenGate> {
  return withOptionNames(() => startGatedRun(options));
}

async function startGatedRun<Schemas>(options: GateOptions<Schemas>): Promise<OpenGate> {
  checkOptions("openGate", options, [...SHARED_KEYS, ...LIMITS]);
  const { task = "", signal, onStep } = options;
  if (typeof task !== "string") throw new HoldfastError("task must be text: what the user typed.");
  if (options.resume !== undefined && options.trace)
    throw new HoldfastError("A resumed run goes on in its own trace. Leave out trace.");
  // A call that has run must not be reported as failed, or the model may make it again.
  const tell = async (line: TraceLine): Promise<void> => onStep?.(line);
  const onLine = (line: TraceLine): void =>
    void tell(line).catch((error) => warn([`onStep failed: ${errorMessage(error)}`]));
  const asking = { ...toAsking(options.ask), traceFile: options.trace, onLine: onStep && onLine };
  const given = readSharedOptions(options);
  const resume = options.resume === undefined ? undefined : readRun(options.resume, given);
  const setup = resolveSetup({ ...given, deny: [...(given.deny ?? []), ...(resume ? listDenials(resume) : [])] });
  warn(await listScopeNotices(setup));
  const session = await openSession(setup, { signal });
  try {
    signal?.throwIfAborted();
    const { catalog } = session;
    const missing = catalog.missing.length > 0 ? catalog.missing : undefined;
    const message = JSON.parse(catalog.redactor.json({ task })) as { task: string };
    // Nobody can tell what that loop's model has read.
    const toolbox = resume
      ? session.resumeRun(resume, asking).toolbox
      : session.startRun({ ...message, model: "", kind: "gate", exposed: true, missing }, asking);
    if (task) toolbox.addUserMessage(resume ? toolbox.trace.write(message) : { step: 0, ...message });
    if (missing) toolbox.markServerMissing();
    warn(catalog.failures);
    return new GatedRun(session, toolbox, resume, signal);
  } catch (error) {
    await session.close();
    throw error;
  }
}

/** In a program that serves many users, `last` or the start of an id could be another user's run. */
function readRun(run: string, given: SetupOptions): Trace {
  const file = typeof run === "string" ? traceFile(run, given.home) : undefined;
  const trace = file === undefined ? undefined : readTrace(file);
  if (trace?.header.run !== run || (trace.header.kind ?? "gate") !== "gate") {
    const name = truncate(String(run), 100);
    throw new HoldfastError(
      `There is no run of a gate or an agent with the id ${name}. Give resume the whole of gate.run.`,
    );
  }
  checkSetupGiven(trace.header, given, given.config);
  return trace;
}

class GatedRun implements OpenGate {
  readonly run: string;
  readonly trace: string;
  readonly tools: Record<string, GatedTool>;
  readonly failures: readonly string[];
  readonly #session: Session;
  readonly #toolbox: Toolbox;
  readonly #resumed: Trace | undefined;
  readonly #closing = new AbortController();
  readonly #signal: AbortSignal;
  readonly #underWay = new Set<Promise<unknown>>();
  readonly #reviews = new Queue();
  #closed: Promise<void> | undefined;

  constructor(session: Session, toolbox: Toolbox, resumed: Trace | undefined, outer: AbortSignal | undefined) {
    [this.#session, this.#toolbox, this.#resumed] = [session, toolbox, resumed];
    [this.run, this.trace] = [toolbox.trace.run, toolbox.trace.file];
    this.failures = session.catalog.failures;
    this.#signal = outer ? AbortSignal.any([this.#closing.signal, outer]) : this.#closing.signal;
    setMaxListeners(0, this.#signal);
    this.tools = Object.fromEntries(
      session.catalog.offered.map((entry) => [entry.name, toGatedTool(entry, this.#call)]),
    );
  }

  get held(): number {
    if (!this.#closed) this.#toolbox.draft.catchUp();
    return this.#toolbox.draft.size;
  }

  readonly review = async (decide: Decide): Promise<ReviewResult> => {
    if (typeof decide !== "function")
      throw new HoldfastError("review needs a function that asks the user about an item.");
    if (this.#closed) throw new HoldfastError(`This gate is closed. Open another, with resume: "${this.run}".`);
    return this.#track(this.#reviews.add(() => this.#review(decide)));
  };

  readonly close = (): Promise<void> => {
    this.#closed ??= this.#close();
    return this.#closed;
  };

  readonly #call = async (name: string, args: unknown, { id, signal: own }: CallContext): Promise<Json> => {
    if (this.#closed) return { error: "Not run: the gate is closed." };
    const signal = own ? AbortSignal.any([this.#signal, own]) : this.#signal;
    try {
      const [outcome] = await this.#track(
        this.#toolbox.runTurn([{ name, args: (args ?? {}) as Json, id }], { signal }),
      );
      // Catches up with reviews in other processes. Their lines are dropped, since that loop keeps its own history.
      this.#toolbox.takeReviews();
      const { line, response } = outcome as NonNullable<typeof outcome>;
      return toValue(line.result, response?.kind === "result" ? response.result : undefined);
    } catch (error) {
      return { error: this.#session.catalog.redactor.text(errorMessage(error)) };
    }
  };

  async #review(decide: Decide): Promise<ReviewResult> {
    const files = listHeldCalls(this.run, this.#session.catalog.setup.home);
    const [steps, notices] = [[] as CallLine[], new Set<string>()];
    const onOutcome: OnOutcome = (_, outcome) => {
      if (outcome.kind === "waiting" && outcome.why) notices.add(outcome.why);
      if (outcome.kind !== "decided") return;
      const { line } = outcome;
      steps.push(line);
      if (hasFailed(line) && line.gate.code !== "declined") notices.add(`${line.tool}: ${resultText(line)}`);
    };
    // A question that nobody answers must not keep the gate from closing.
    const reviewer = toReviewer((item, context) => unlessAborted(Promise.resolve(decide(item, context)), this.#signal));
    const interruptible = async (): Promise<void> => {};
    const options = { reviewer, onOutcome, interruptible, trace: this.#toolbox.trace, signal: this.#signal };
    try {
      if (files.length > 0) await this.#session.review(files, options);
    } finally {
      this.#toolbox.takeReviews(true);
    }
    return { steps, held: this.#toolbox.draft.size, notices: [...notices] };
  }

  async #close(): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled(this.#underWay);
    const stricter = listStricter(this.#resumed, this.#session.catalog);
    // A run of the agent that was only reviewed keeps its own ending.
    if (!this.#resumed || this.#resumed.header.kind || stricter.deny || stricter.missing)
      this.#toolbox.trace.write({ stopped: "closed", ...stricter });
    await this.#session.close();
  }

  #track<Result>(work: Promise<Result>): Promise<Result> {
    this.#underWay.add(work);
    return work.finally(() => this.#underWay.delete(work));
  }
}
