import { setMaxListeners } from "node:events";
import { NOTES } from "../config/config.js";
import type { Instructions } from "../config/instructions.js";
import { milliseconds } from "../config/limits.js";
import { findSecrets } from "../config/secrets.js";
import { namesBuiltIn } from "../config/setup.js";
import type { Model } from "../models/model.js";
import { listDenials } from "../resume.js";
import type { RunOptions, Session } from "../session.js";
import { HoldfastError } from "../system/error.js";
import type { Toolbox } from "../toolbox/toolbox.js";
import {
  type AnswerLine,
  type Header,
  hasFailed,
  type StopLine,
  type TaskMessage,
  type Unnumbered,
} from "../trace/lines.js";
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
  readonly instructions?: Instructions;
}

type ModelChoice = Pick<ConversationOptions, "model" | "baseUrl">;

interface Message extends TaskMessage {
  /** The notes that the user mentioned. They are read for the model, like any call of its own. */
  readonly mentions?: readonly string[];
}

export type Ending = AnswerLine | StopLine;

/** One run: a model, its history and its trace, in a session that the caller opens and closes. */
export class Conversation {
  readonly #history = new History();
  readonly #failures: readonly string[];
  #toolbox: Toolbox | undefined;
  #choice: ModelChoice;
  /** Whether the trace has yet to hear of the model. */
  #hasSwitched = false;

  constructor(
    private readonly session: Session,
    private readonly options: ConversationOptions,
  ) {
    this.#choice = options;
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

  /** Has another model take over, with the history so far. */
  switchModel(choice: ModelChoice): void {
    for (const secret of findSecrets("", choice.baseUrl ?? "")) this.session.catalog.redactor.add(secret);
    this.#choice = choice;
    this.#hasSwitched = true;
  }

  /** Gives the model a message, or with none lets a resumed run go on. Runs until it answers or is stopped. */
  async send(message: Message | undefined, outer: AbortSignal = new AbortController().signal): Promise<Ending> {
    this.takeReviews();
    const toolbox = message ? this.#addMessage(message) : this.#toolbox;
    if (!toolbox) throw new HoldfastError("There is nothing to do. Give a task.");
    if (this.#failures.length > 0 && !outer.aborted) {
      return this.#end(toolbox, { stopped: "server", message: this.#failures.join("\n") });
    }
    if (message?.mentions?.length) await this.#readNotes(toolbox, message.mentions, outer);
    for (;;) {
      const ending = await this.#work(toolbox, outer);
      if (!("answer" in ending)) return ending;
      await toolbox.draft.review(outer);
      if (!this.takeReviews() || outer.aborted) return ending;
    }
  }

  /** Adds what reviews have decided to the history. Tells whether that holds news which the model must act on. */
  takeReviews(): boolean {
    const lines = this.#toolbox?.takeReviews(true) ?? [];
    this.#history.addReviews(lines);
    const setup = this.#toolbox?.catalog.setup ?? {};
    return lines.some((line) => hasFailed(line) || !(line.gate.sandboxed || namesBuiltIn(setup, line.server)));
  }

  /** Ends the run, and leaves the session open. What it holds stays for a review. */
  close(): void {
    this.#toolbox?.close();
  }

  async #readNotes(toolbox: Toolbox, names: readonly string[], signal: AbortSignal): Promise<void> {
    const reader = toolbox.catalog.entries.find(({ server, tool }) => server === NOTES && tool === "read_note");
    if (!reader) return;
    const outcomes = await toolbox.runTurn(
      names.map((name) => ({ name: reader.name, args: { name } })),
      { signal },
    );
    this.#history.addTurn(outcomes.map(({ line }) => line));
  }

  async #work(toolbox: Toolbox, outer: AbortSignal): Promise<Ending> {
    const { maxTime } = this.session.catalog.setup.limits;
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), milliseconds(maxTime));
    const signal = AbortSignal.any([deadline.signal, outer]);
    setMaxListeners(0, signal);
    try {
      const { onText, onNotice, onWaiting } = this.options;
      const instructions = toolbox.catalog.redactor.text(this.options.instructions?.text ?? "");
      const run = { model: this.#choice.model, toolbox, history: this.#history, instructions, signal };
      const ending = await loop({ ...run, onText, onNotice, onWaiting });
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
  #addMessage({ task, input }: TaskMessage): Toolbox {
    const { catalog } = this.session;
    const said = JSON.parse(catalog.redactor.json({ task, input })) as TaskMessage;
    const choice = { model: this.#choice.model.name, baseUrl: this.#choice.baseUrl };
    const step = this.#toolbox?.trace.write(this.#hasSwitched ? { ...said, ...choice } : said).step ?? 0;
    this.#hasSwitched = false;
    const { kind, instructions: used } = this.options;
    const instructions = used && { file: used.file, found: used.found };
    const exposed = buildPrompt(catalog).untrusted || undefined;
    this.#toolbox ??= this.session.startRun({ ...said, ...choice, kind, instructions, exposed }, this.options);
    this.#toolbox.addUserMessage({ step, ...said });
    this.#history.addTask(said);
    return this.#toolbox;
  }
}
