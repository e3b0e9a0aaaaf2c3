import { NOTES } from "../config/config.js";
import type { Instructions } from "../config/instructions.js";
import { milliseconds } from "../config/limits.js";
import { findSecrets } from "../config/secrets.js";
import type { Model } from "../models/model.js";
import { listStricter } from "../resume.js";
import type { Session, SessionRunOptions } from "../session.js";
import { withTimeLimit } from "../system/abort.js";
import { HoldfastError } from "../system/error.js";
import { wasRehearsed } from "../toolbox/held.js";
import type { Toolbox } from "../toolbox/toolbox.js";
import { loadImages } from "../trace/images.js";
import {
  type AnswerLine,
  type Header,
  hasFailed,
  type StopLine,
  type TaskMessage,
  type Unnumbered,
} from "../trace/lines.js";
import type { Trace } from "../trace/read.js";
import { redactLine } from "../trace/redact.js";
import type { TraceWriter } from "../trace/writer.js";
import { type Limit, toStop } from "./budget.js";
import { ContextWindow } from "./context-window.js";
import { History } from "./history.js";
import { askWhatIsLeft, INTERRUPTED, loop, type Run } from "./loop.js";
import { buildPrompt, formatDay, type Setting } from "./prompt.js";

export interface ConversationOptions
  extends SessionRunOptions,
    Pick<Run, "onText" | "onNotice" | "onWaiting" | "askToGoOn">,
    Pick<Header, "kind" | "baseUrl"> {
  readonly model: Model;
  /** An earlier run to go on with. */
  readonly resume?: Trace;
  readonly instructions?: Instructions;
  /** What a program adds to those. */
  readonly moreInstructions?: string;
}

type ModelChoice = Pick<ConversationOptions, "model" | "baseUrl">;

interface Message extends TaskMessage {
  /** The notes that the user mentioned. They are read for the model, like any call of its own. */
  readonly mentions?: readonly string[];
}

export type Ending = AnswerLine | StopLine;

/** How long the model may take to say what is left once the time is up. */
const GRACE_SECONDS = 60;

/** One run: a model, its history and its trace, in a session that the caller opens and closes. */
export class Conversation {
  /** Why servers had not started when the run began. */
  readonly failures: readonly string[];
  readonly #history: History;
  #setting: Setting;
  #window: ContextWindow;
  #toolbox: Toolbox | undefined;
  #choice: ModelChoice;
  /** The last day that the model was told. */
  #date: string | undefined;
  /** Whether the trace has yet to hear of the model. */
  #hasSwitched = false;

  constructor(
    private readonly session: Session,
    private readonly options: ConversationOptions,
  ) {
    const { catalog } = session;
    const { resume } = options;
    this.#history = new History((hashes) => loadImages(hashes, this.trace?.run ?? "", catalog.setup.home));
    this.#choice = options;
    this.#window = this.#openWindow();
    this.failures = catalog.failures;
    this.#setting = {
      date: resume?.header.date ?? formatDay(new Date(resume?.header.time ?? Date.now())),
      instructions: catalog.redactor.text(
        [options.instructions?.text, options.moreInstructions].filter(Boolean).join("\n\n"),
      ),
      missing: catalog.missing,
    };
    if (!resume) return;
    const { toolbox, lines } = session.resumeRun(resume, options);
    this.#toolbox = toolbox;
    this.#date = lines.filter((line) => "task" in line).findLast(({ date }) => date)?.date;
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

  /** False if the servers that did not start have left the model with no tool. */
  get canStart(): boolean {
    return this.failures.length === 0 || this.session.catalog.offered.length > 0;
  }

  /** What the user must know before the run goes on without some of its servers. */
  get notices(): string[] {
    const { missing } = this.#setting;
    if (missing.length === 0 || !this.canStart) return [];
    return [
      ...this.failures,
      `The run goes on without ${missing.join(", ")}. No rule covers a delete, an edit or a send in it.`,
    ];
  }

  /** Has another model take over, with the history so far. */
  switchModel(choice: ModelChoice): void {
    this.#choice = choice;
    this.#window = this.#openWindow();
    this.#hasSwitched = true;
  }

  /** Gives the model a message, or with none lets a resumed run go on. Runs until it answers or is stopped. */
  async send(message: Message | undefined, outer: AbortSignal = new AbortController().signal): Promise<Ending> {
    this.takeReviews();
    const toolbox = message ? this.#addMessage(message) : this.#toolbox;
    if (!toolbox) throw new HoldfastError("There is nothing to do. Give a task.");
    if (!this.canStart && !outer.aborted) {
      return this.#end(toolbox, { stopped: "server", message: this.failures.join("\n") });
    }
    if (this.failures.length > 0) toolbox.markServerMissing();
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
    return lines.some((line) => hasFailed(line) || !wasRehearsed(line, this.session.catalog.setup));
  }

  /** Ends the run, and leaves the session open. What it holds stays for a review. */
  close(): void {
    this.#toolbox?.close();
  }

  #openWindow(): ContextWindow {
    const { redactor, setup } = this.session.catalog;
    const { model, baseUrl = "" } = this.#choice;
    for (const secret of findSecrets("", baseUrl)) redactor.add(secret);
    return new ContextWindow(this.#history, model, setup.limits.contextTokens, this.options.onNotice);
  }

  async #readNotes(toolbox: Toolbox, names: readonly string[], signal: AbortSignal): Promise<void> {
    const reader = toolbox.catalog.entries.find(({ server, tool }) => server === NOTES && tool === "read_note");
    if (!reader) return;
    const outcomes = await toolbox.runTurn(
      names.map((name) => ({ name: reader.name, args: { name } })),
      { signal, metadata: { mention: true }, resultBytes: this.#window.resultBytes },
    );
    this.#history.addTurn(outcomes.map(({ line }) => line));
  }

  /** Runs the loop within its time. At a limit that the user does not lift, the model says what is left. */
  async #work(toolbox: Toolbox, outer: AbortSignal): Promise<Ending> {
    const { maxTime } = this.session.catalog.setup.limits;
    const { onText, onNotice, onWaiting, askToGoOn } = this.options;
    const state = { model: this.#choice.model, history: this.#history, window: this.#window, setting: this.#setting };
    const run = { ...state, toolbox, onText, onNotice, onWaiting, askToGoOn };
    const late: Limit = { limit: "time", what: `The run took its ${maxTime} s` };
    let ending: Awaited<ReturnType<typeof loop>>;
    do {
      ending = await withTimeLimit(milliseconds(maxTime), outer, (signal) => loop({ ...run, signal }));
      if (ending === INTERRUPTED && !outer.aborted) ending = late;
    } while (ending === late && (await askToGoOn?.(late.what, outer)));
    if (!("limit" in ending)) return this.#end(toolbox, ending);
    const limit = ending;
    const seconds = limit === late ? Math.min(maxTime, GRACE_SECONDS) : maxTime;
    const left = outer.aborted
      ? {}
      : await withTimeLimit(milliseconds(seconds), outer, (signal) => askWhatIsLeft({ ...run, signal }, limit));
    return this.#end(toolbox, outer.aborted ? INTERRUPTED : { ...toStop(limit), ...left });
  }

  /** Records the ending, with what a resume has made stricter, and gives it as the trace has it. */
  #end({ trace, catalog }: Toolbox, ending: Unnumbered<Ending>): Ending {
    const line = {
      ...ending,
      ...listStricter(this.options.resume, { deny: catalog.deny, missing: this.#setting.missing }),
    };
    return redactLine(trace.write(line), catalog.redactor)[0];
  }

  /** The first message starts the run, and is its trace's header. */
  #addMessage({ task, input }: TaskMessage): Toolbox {
    const { catalog } = this.session;
    const today = formatDay(new Date());
    // The prompt has the day on which a run began, which for a chat is that of its first message.
    if (!this.#toolbox) this.#setting = { ...this.#setting, date: today };
    const date = !this.#toolbox || today !== (this.#date ?? this.#setting.date) ? today : undefined;
    this.#date = today;
    const message = { ...(JSON.parse(catalog.redactor.json({ task, input })) as TaskMessage), ...(date && { date }) };
    const choice = { model: this.#choice.model.name, baseUrl: this.#choice.baseUrl };
    const step = this.#toolbox?.trace.write(this.#hasSwitched ? { ...message, ...choice } : message).step ?? 0;
    this.#hasSwitched = false;
    const { kind, instructions: used } = this.options;
    const instructions = used && { file: used.file, found: used.found };
    const exposed = buildPrompt(catalog, this.#setting).untrusted || undefined;
    const missing = this.failures.length > 0 ? this.#setting.missing : undefined;
    this.#toolbox ??= this.session.startRun(
      { ...message, ...choice, kind, instructions, exposed, missing },
      this.options,
    );
    this.#toolbox.addUserMessage({ step, ...message });
    this.#history.addTask(message);
    return this.#toolbox;
  }
}
