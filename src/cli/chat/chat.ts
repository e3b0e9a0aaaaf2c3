import { Conversation } from "../../agent/conversation.js";
import { listHeldCalls } from "../../review/held.js";
import type { Catalog } from "../../toolbox/catalog.js";
import type { TaskMessage } from "../../trace/lines.js";
import type { Trace } from "../../trace/read.js";
import { askOnTerminal, type CommandSettings, type StartedRun } from "../run/agent.js";
import { loadModel } from "../setup.js";
import type { Terminal } from "../terminal/terminal.js";
import { showLastExchange } from "./earlier-runs.js";
import { findMentions } from "./mentions.js";

/** A chat's runs, one after another on the same servers. The last of them is the conversation that the user is in. */
export class Chat {
  readonly catalog: Catalog;
  /** The settings, with the model that the user has switched to. */
  settings: CommandSettings;
  conversation: Conversation;
  /** The ids of the runs that the chat has left for another. */
  readonly #left = new Set<string>();
  /** The notes that an undo has changed since the model's last turn. */
  #undone: string[] = [];

  constructor(
    private readonly run: StartedRun,
    settings: CommandSettings,
    readonly terminal: Terminal,
  ) {
    this.catalog = run.session.catalog;
    this.conversation = run.conversation;
    this.settings = settings;
  }

  /** The chat's runs that hold calls for review, oldest first. */
  get waitingRuns(): string[] {
    const runs = [...new Set([...this.#left, this.conversation.trace?.run ?? []].flat())];
    return runs.filter((run) => listHeldCalls(run).length > 0);
  }

  async send({ task, input }: TaskMessage, signal: AbortSignal): Promise<void> {
    const undone = this.#undone.splice(0);
    // A note's name is not the user's own text, so this goes with the untrusted input.
    const notice = undone.length > 0 && `[The user has undone earlier changes to: ${undone.join(", ")}]`;
    const material = [notice, input].filter(Boolean).join("\n\n") || undefined;
    await this.#takeTurn({ task, input: material, mentions: findMentions(task) }, signal);
  }

  /** Reviews what the chat's runs hold. The model goes on if it must act on the outcomes. */
  async review(signal: AbortSignal): Promise<void> {
    const { session, progress } = this.run;
    const { config, setup } = this.settings;
    const live = this.conversation.trace;
    for (const run of this.waitingRuns) {
      const trace = run === live?.run ? live : undefined;
      const options = { config, notes: setup.notes, files: setup.files, undoCommand: trace && "/undo" };
      const { reviewing } = askOnTerminal(this.terminal, options, progress);
      if (!signal.aborted)
        await session.review(listHeldCalls(run), { ...reviewing, trace, signal }).finally(reviewing.onEnd);
    }
    if (this.conversation.takeReviews() && !signal.aborted) await this.#takeTurn(undefined, signal);
  }

  /** Takes back the latest turn that changed notes, and has not been taken back. False if there is none. */
  async undo(): Promise<boolean> {
    const { trace } = this.conversation;
    const notes = trace && (await (await import("./undo.js")).undoLastTurn(trace.file));
    this.#undone.push(...(notes ?? []));
    return notes !== undefined;
  }

  /** Starts a new run, with an empty history and a new gate. */
  clear(): void {
    this.#switchTo(undefined);
  }

  /** Goes on with an earlier run, on the chat's servers and with its model. */
  resume(trace: Trace): void {
    this.#switchTo(trace);
    const { model, baseUrl } = this.settings;
    this.conversation.switchModel({ model, baseUrl });
    showLastExchange(trace, this.terminal, this.run.progress);
  }

  async switchModel(spec: string): Promise<void> {
    const { model, baseUrl } = this.run.options;
    // The address that the chat began with belongs to its provider. Another one's key must not go there.
    const isSameProvider = spec.split(":")[0] === model.name.split(":")[0];
    const choice = await loadModel(
      { model: spec, baseUrl: isSameProvider ? baseUrl : undefined },
      this.settings.config,
    );
    this.settings = { ...this.settings, ...choice };
    this.conversation.switchModel(choice);
  }

  #switchTo(resume: Trace | undefined): void {
    const { session, options, progress } = this.run;
    const { model, baseUrl } = this.settings;
    // If that run cannot be taken up, the present one stays.
    const next = new Conversation(session, { ...options, model, baseUrl, resume });
    if (this.conversation.trace) this.#left.add(this.conversation.trace.run);
    this.conversation.close();
    this.conversation = next;
    this.#undone = [];
    for (const notice of next.notices) progress.warn(notice);
  }

  async #takeTurn(message: Parameters<Conversation["send"]>[0], signal: AbortSignal): Promise<void> {
    const { progress } = this.run;
    progress.begin();
    await this.conversation.send(message, signal);
    progress.closeTurn(this.conversation.held);
  }
}
