import { setMaxListeners } from "node:events";
import { NOTES } from "../config/config.js";
import { milliseconds } from "../config/limits.js";
import { findSecrets } from "../config/secrets.js";
import type { Model } from "../models/model.js";
import { listDenials } from "../resume.js";
import type { RunOptions, Session } from "../session.js";
import { HoldfastError } from "../system/error.js";
import type { Toolbox } from "../toolbox/toolbox.js";
import { type AnswerLine, type Header, hasFailed, type Said, type StopLine, type Unnumbered } from "../trace/lines.js";
import type { Trace } from "../trace/read.js";
import { redactLine, type TraceWriter } from "../trace/writer.js";
import { History } from "./history.js";
import { limitReached, loop, type Run } from "./loop.js";
import { buildPrompt } from "./prompt.js";

export interface ConversationOptions
  extends RunOptions,
    Pick<Run, "onText" | "onNotice" | "onWaiting">,
    Pick<Header, "kind" | "baseUrl"> {
  readonly model: Model;
  /** An earlier run to go on with. */
  readonly resume?: Trace;
}

export type Ending = AnswerLine | StopLine;

/** One run: a model, its history and its trace, in a session that the caller opens and closes. */
export class Conversation {
  readonly #history = new History();
  readonly #failures: readonly string[];
  #toolbox: Toolbox | undefined;

  constructor(
    private readonly session: Session,
    private readonly options: ConversationOptions,
  ) {
    for (const secret of findSecrets("", options.baseUrl ?? "")) session.catalog.redactor.add(secret);
    this.#failures = session.catalog.failures;
    if (!options.resume) return;
    const { toolbox, lines } = session.resumeRun(options.resume, options);
    this.#toolbox = toolbox;
    this.#history.restore(lines);
  }

  /** Undefined until the first message is sent. */
  get trace(): TraceWriter | undefined {
    return this.#toolbox?.trace;
  }

  /** How many of the run's calls wait for review. */
  get held(): number {
    return this.#toolbox?.draft.size ?? 0;
  }

  /** Gives the model a message, or with none lets a resumed run go on. Runs until it answers or is stopped. */
  async send(said: Said | undefined, outer: AbortSignal = new AbortController().signal): Promise<Ending> {
    const { redactor } = this.session.catalog;
    this.#history.addReviews(this.#toolbox?.takeReviews() ?? []);
    const toolbox = said ? this.#addMessage(JSON.parse(redactor.json(said)) as Said) : this.#toolbox;
    if (!toolbox) throw new HoldfastError("There is nothing to do. Give a task.");
    if (this.#failures.length > 0 && !outer.aborted) {
      return this.#end(toolbox, { stopped: "server", message: this.#failures.join("\n") });
    }
    for (;;) {
      const ending = await this.#work(toolbox, outer);
      if (!("answer" in ending) || !(await this.review(outer)) || outer.aborted) return ending;
    }
  }

  /** Puts the draft to the user, if they are there. Tells whether the outcomes hold news that the model must act on. */
  async review(signal: AbortSignal): Promise<boolean> {
    await this.#toolbox?.review(signal);
    const lines = this.#toolbox?.takeReviews() ?? [];
    this.#history.addReviews(lines);
    return lines.some((line) => hasFailed(line) || line.server !== NOTES);
  }

  async #work(toolbox: Toolbox, outer: AbortSignal): Promise<Ending> {
    const { maxTime } = this.session.catalog.setup.limits;
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), milliseconds(maxTime));
    const signal = AbortSignal.any([deadline.signal, outer]);
    setMaxListeners(0, signal);
    try {
      const { model, onText, onNotice, onWaiting } = this.options;
      const ending = await loop({ model, toolbox, history: this.#history, signal, onText, onNotice, onWaiting });
      const late = signal.aborted && !outer.aborted && "stopped" in ending;
      return this.#end(toolbox, late ? limitReached("time", `The run took its ${maxTime} s`, "maxTime") : ending);
    } finally {
      clearTimeout(timer);
    }
  }

  /** Records the ending, with the denials that came with a resume, and gives it as the trace has it. */
  #end({ trace, catalog }: Toolbox, ending: Unnumbered<Ending>): Ending {
    const { resume } = this.options;
    const known = resume && listDenials(resume);
    const deny = catalog.deny.map(({ text }) => text).filter((text) => known && !known.includes(text));
    return redactLine(trace.write(deny.length > 0 ? { ...ending, deny } : ending), catalog.redactor)[0];
  }

  /** The first message starts the run, and is its trace's header. */
  #addMessage(said: Said): Toolbox {
    const { model, kind, baseUrl } = this.options;
    const step = this.#toolbox?.trace.write(said).step ?? 0;
    const exposed = buildPrompt(this.session.catalog).untrusted || undefined;
    this.#toolbox ??= this.session.startRun({ ...said, model: model.name, kind, baseUrl, exposed }, this.options);
    this.#toolbox.addUserMessage({ step, ...said });
    this.#history.addTask(said);
    return this.#toolbox;
  }
}
