import { setMaxListeners } from "node:events";
import { milliseconds } from "../config/limits.js";
import { findSecrets } from "../config/secrets.js";
import type { Model, ModelRequest } from "../models/model.js";
import { HoldfastError } from "../system/error.js";
import type { Catalog } from "../toolbox/catalog.js";
import { Toolbox, type ToolboxOptions } from "../toolbox/toolbox.js";
import type { AnswerLine, Header, Said, StopLine, Unnumbered } from "../trace/lines.js";
import type { Trace } from "../trace/read.js";
import { redactLine } from "../trace/redacted.js";
import { TraceWriter, type WriterOptions } from "../trace/writer.js";
import { limitReached } from "./budget.js";
import { History } from "./history.js";
import { loop } from "./loop.js";
import { buildPrompt } from "./prompt.js";
import { listDenials } from "./resume.js";

export interface ConversationOptions
  extends ToolboxOptions,
    Pick<WriterOptions, "onLine">,
    Pick<ModelRequest, "onText" | "onNotice">,
    Pick<Header, "kind" | "baseUrl"> {
  readonly model: Model;
  /** Where the trace goes, if not to the user's traces folder. */
  readonly traceFile?: string;
  /** An earlier run to go on with. */
  readonly resume?: Trace;
}

export type Ending = AnswerLine | StopLine;

/** One run: a model, its history and its trace, over the tools of a catalog that the caller opens and closes. */
export class Conversation {
  readonly #history = new History();
  readonly #failures: readonly string[];
  #toolbox: Toolbox | undefined;

  constructor(
    private readonly catalog: Catalog,
    private readonly options: ConversationOptions,
  ) {
    for (const secret of findSecrets("", options.baseUrl ?? "")) catalog.redactor.add(secret);
    this.#failures = catalog.failures;
    if (options.resume) this.#toolbox = this.#resume(options.resume);
  }

  /** There once the first message has been said. */
  get trace(): TraceWriter | undefined {
    return this.#toolbox?.trace;
  }

  /** Gives the model a message, or with none lets a resumed run go on. Runs until it answers or is stopped. */
  async send(said: Said | undefined, outer?: AbortSignal): Promise<Ending> {
    const toolbox = said ? this.#hear(JSON.parse(this.catalog.redactor.json(said)) as Said) : this.#toolbox;
    if (!toolbox) throw new HoldfastError("There is nothing to do. Give a task.");
    if (this.#failures.length > 0 && !outer?.aborted) {
      return this.#end(toolbox, { stopped: "server", message: this.#failures.join("\n") });
    }
    const { maxTime } = this.catalog.setup.limits;
    const stopper = new AbortController();
    const { signal } = stopper;
    const stop = (): void => stopper.abort();
    const timer = setTimeout(stop, milliseconds(maxTime));
    setMaxListeners(0, signal);
    if (outer?.aborted) stop();
    outer?.addEventListener("abort", stop);
    try {
      const { model, onText, onNotice } = this.options;
      const ending = await loop({ model, toolbox, history: this.#history, signal, onText, onNotice });
      const late = signal.aborted && !outer?.aborted && "stopped" in ending;
      const draft: Unnumbered<Ending> = late
        ? limitReached("time", `The run took its ${maxTime} s`, "maxTime")
        : ending;
      return this.#end(toolbox, draft);
    } finally {
      clearTimeout(timer);
      outer?.removeEventListener("abort", stop);
    }
  }

  close(): void {
    this.trace?.close();
  }

  /** Records the ending, with the denials that came with a resume, and gives it as the trace has it. */
  #end({ trace }: Toolbox, draft: Unnumbered<Ending>): Ending {
    const { resume } = this.options;
    const known = resume && listDenials(resume);
    const deny = this.catalog.deny.map(({ text }) => text).filter((text) => known && !known.includes(text));
    return redactLine(trace.write(deny.length > 0 ? { ...draft, deny } : draft), this.catalog.redactor)[0];
  }

  #hear(said: Said): Toolbox {
    const step = this.#toolbox?.trace.write(said).step ?? 0;
    this.#toolbox ??= this.#begin(said);
    this.#toolbox.addUserMessage({ step, ...said });
    this.#history.addTask(said);
    return this.#toolbox;
  }

  #begin({ task, input }: Said): Toolbox {
    const { model, kind, baseUrl, traceFile } = this.options;
    const { configFile: config, notes, deny } = this.catalog.setup;
    const exposed = buildPrompt(this.catalog).untrusted || undefined;
    const denied = deny.length > 0 ? deny.map(({ text }) => text) : undefined;
    const header = { task, model: model.name, kind, baseUrl, config, notes, deny: denied, exposed, input };
    return new Toolbox(this.catalog, TraceWriter.create(header, { ...this.#writing(), file: traceFile }), this.options);
  }

  #resume(trace: Trace): Toolbox {
    const { writer, recovered } = TraceWriter.resume(trace, this.#writing());
    const lines = [trace.header, ...trace.steps, ...recovered];
    const toolbox = new Toolbox(this.catalog, writer, this.options);
    toolbox.recall(lines);
    this.#history.restore(lines);
    return toolbox;
  }

  #writing(): WriterOptions {
    return { redactor: this.catalog.redactor, home: this.catalog.setup.home, onLine: this.options.onLine };
  }
}
