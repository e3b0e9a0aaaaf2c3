import {
  closeSync,
  fstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  readSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { dirname, resolve } from "node:path";
import { attempt, errorMessage, HoldfastError } from "../system/error.js";
import { expandTilde, makePrivateFolder, userFolder } from "../system/home.js";
import { escapeJson } from "../system/json.js";
import type { Redactor } from "../system/redact.js";
import { InFlight, leftInFlight } from "./in-flight.js";
import {
  type CallLine,
  type Header,
  isCall,
  type Step,
  TRACE_FORMAT,
  type TraceLine,
  type Unnumbered,
} from "./lines.js";
import { readTrace, type Trace } from "./read.js";
import { redactLine } from "./redact.js";
import { newRunId, runFile, traceFile } from "./runs.js";

export interface WriterOptions {
  readonly redactor: Redactor;
  readonly home?: string;
  /** Takes each line as it is written, and its JSON. Neither holds a secret. */
  readonly onLine?: (line: TraceLine, json: string) => void;
}

/** Appends to a run's trace. After a failed write it only numbers the lines, and `failure` says why. */
export class TraceWriter {
  failure: string | undefined;
  readonly #descriptor: number;
  #inFlight: InFlight | undefined;
  #isClosed = false;
  readonly #begun = new Set<string | undefined>();
  readonly #isFile: boolean;
  readonly #end = Buffer.alloc(2);
  #size = 0;
  #step = 0;
  #foreignWrites = 0;

  private constructor(
    readonly run: string,
    readonly file: string,
    private readonly options: WriterOptions,
  ) {
    this.#descriptor = openSync(file, "a+", 0o600);
    this.#isFile = fstatSync(this.#descriptor).isFile();
  }

  /** Starts a new run's trace: in `file` if given, else in the user's traces folder. `run` is for a run that lost its own. */
  static create(
    header: Omit<Header, "step" | "format" | "run">,
    options: WriterOptions & { file?: string; run?: string },
  ): TraceWriter {
    const { run = newRunId() } = options;
    const file = options.file ? resolve(expandTilde(options.file)) : runFile(run, "jsonl", options.home);
    return opening(file, () => {
      makePrivateFolder(userFolder("traces", options.home));
      if (options.file) moveEarlierTrace(file, options.home);
      const writer = new TraceWriter(run, file, options);
      writer.#append({ step: 0, format: TRACE_FORMAT, run, ...header, time: new Date().toISOString() });
      if (writer.failure) throw new HoldfastError(`${writer.failure} Name another file with --trace.`);
      if (options.file) writeFileSync(runFile(run, "path", options.home), file, { mode: 0o600 });
      writer.#inFlight = new InFlight(runFile(run, "open", options.home));
      return writer;
    });
  }

  /** Takes over a run that has ended. `recovered` records the effects that a crash left without a line. */
  static resume(trace: Trace, options: WriterOptions): { writer: TraceWriter; recovered: CallLine[] } {
    const open = runFile(trace.header.run, "open", options.home);
    const recorded = new Set(trace.steps.filter(isCall).map(({ id }) => id));
    const lost = leftInFlight(open).filter(({ id }) => !recorded.has(id));
    const writer = TraceWriter.join(trace.header.run, trace.file, options);
    const recovered = lost.map((unnumbered) => writer.write(unnumbered));
    if (writer.failure) throw new HoldfastError(writer.failure);
    makePrivateFolder(dirname(open));
    writer.#inFlight = new InFlight(open);
    return { writer, recovered };
  }

  /** Adds to the trace of a run that another process may have open. The caller keeps track of its own effects. */
  static join(run: string, file: string, options: WriterOptions): TraceWriter {
    return opening(file, () => new TraceWriter(run, file, options));
  }

  write<Line extends Unnumbered>(unnumbered: Line): Line & { step: number } {
    this.#attempt(() => this.#catchUp());
    const line = { step: ++this.#step, ...unnumbered };
    this.#append(line as Step);
    if ("id" in unnumbered && this.#begun.delete(unnumbered.id)) this.#attempt(() => this.#inFlight?.clear());
    return line;
  }

  /**
   * Stores the line that is to stand if the process dies during a call that is not a read. False if it must not run.
   * That of a held call need not outlast a power cut: nothing runs, and the held call's own file is its record.
   */
  begin(unnumbered: Unnumbered<CallLine>): boolean {
    const sync = unnumbered.gate.verdict !== "held";
    this.#attempt(() => this.#inFlight?.add(redactLine(unnumbered, this.options.redactor)[1], sync));
    this.#begun.add(unnumbered.id);
    return this.failure === undefined;
  }

  /** Changes whenever another writer has added to the file. */
  get foreignWrites(): number {
    this.#attempt(() => this.#catchUp());
    return this.#foreignWrites;
  }

  close(): void {
    // A second close could hit a file that has since got the same descriptor.
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#inFlight?.close();
    closeSync(this.#descriptor);
    this.failure ??= "The trace is closed.";
  }

  #append(line: TraceLine): void {
    const { redactor, onLine } = this.options;
    const [clean, plain] = redactLine(line, redactor);
    const json = escapeJson(plain);
    this.#attempt(() => {
      const bytes = Buffer.from(`${json}\n`);
      const written = writeSync(this.#descriptor, bytes);
      this.#size += written;
      if (written < bytes.length) throw new Error("the disk is full");
    });
    onLine?.(clean, json);
  }

  /** Finds the last step again if the file is not as this writer left it: on a resume, or after a review. */
  #catchUp(): void {
    // Of two bytes from the last one written, an unchanged file gives one. That costs less than a stat.
    if (!this.#isFile || (this.#size > 0 && readSync(this.#descriptor, this.#end, 0, 2, this.#size - 1) === 1)) return;
    const stats = fstatSync(this.#descriptor);
    if (stats.size === 0) throw new Error("it was emptied");
    this.#foreignWrites++;
    this.#step = Math.max(this.#step, readTrace(this.file).steps.at(-1)?.step ?? 0);
    readSync(this.#descriptor, this.#end, 0, 1, stats.size - 1);
    this.#size = stats.size + (this.#end[0] === 0x0a ? 0 : writeSync(this.#descriptor, "\n"));
  }

  #attempt(action: () => void): void {
    try {
      if (!this.failure) action();
    } catch (error) {
      this.failure = `Cannot write the trace ${this.file}: ${errorMessage(error)}.`;
    }
  }
}

function opening<Result>(file: string, open: () => Result): Result {
  try {
    return open();
  } catch (error) {
    if (error instanceof HoldfastError) throw error;
    throw new HoldfastError(`Cannot write the trace ${file}: ${errorMessage(error)}. Check its folder and its mode.`);
  }
}

/** Moves an earlier run's trace from the file into the traces folder, and refuses to replace anything else. */
function moveEarlierTrace(file: string, home: string | undefined): void {
  mkdirSync(dirname(file), { recursive: true });
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size === 0) return;
  const earlier = attempt(() => readTrace(file).header.run);
  if (earlier === undefined)
    throw new HoldfastError(`${file} exists and is not a trace. Name another file with --trace.`);
  const kept = runFile(earlier, "jsonl", home);
  leftInFlight(runFile(earlier, "open", home));
  if (kept === file) throw new HoldfastError(`${file} is the trace of another run. Name another file with --trace.`);
  const known = traceFile(earlier, home);
  if (!known || known === file) {
    writeFileSync(runFile(earlier, "moved", home), "", { mode: 0o600 });
    writeFileSync(kept, readFileSync(file), { mode: 0o600 });
    rmSync(runFile(earlier, "path", home), { force: true });
  } else if (!readFileSync(known).equals(readFileSync(file))) {
    throw new HoldfastError(`${file} is a trace, and ${known} is another of that run. Name another file with --trace.`);
  }
  truncateSync(file);
}
