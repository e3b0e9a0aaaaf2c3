import type { CallToolResult } from "@modelcontextprotocol/client";
import { callDigest, dropHeld, type HeldCall, hold, listHeldCalls, listHeldFiles } from "../approvals/held.js";
import type { Question } from "../approvals/question.js";
import { NOTES } from "../config/config.js";
import type { Setup } from "../config/setup.js";
import type { Call } from "../gate/call.js";
import type { NotesDraft, Preview } from "../notes/draft/draft.js";
import { nextTime } from "../system/durable.js";
import type { NotesScope, ProtectedFiles } from "../system/notes.js";
import type { TraceWriter } from "../trace/writer.js";
import { type CatalogTool, fingerprint } from "./entry.js";
/** A call that is to wait for review, as the toolbox has it. */
export interface Holding {
  readonly entry: CatalogTool;
  readonly id: string;
  /** Gives its question, with what it does to the notes if it is theirs. */
  readonly ask: (preview?: Preview) => Question;
  /** Set in draft mode. */
  readonly draft?: true;
  readonly rule?: string;
  readonly ownFiles?: ProtectedFiles;
}

export type HoldResult =
  | { readonly kind: "held"; readonly result?: CallToolResult }
  /** The call would fail, so there is nothing to review. */
  | { readonly kind: "refused"; readonly error: string };

export function loadNotes(): Promise<typeof import("../notes/draft/index.js")> {
  return import("../notes/draft/index.js");
}

/** Whether the held call is for the built-in notes server. */
export function isNotesCall({ notes, question }: HeldCall): boolean {
  return notes !== undefined && question.server === NOTES;
}

/** What one run holds for review, and the notes as they would be after it. The held calls on disk are the only record. */
export class Draft {
  #held: readonly HeldCall[] = [];
  /** The held files as last seen. */
  #files: readonly string[] = [];
  #notes: NotesDraft | undefined;
  #order = 0;
  /** Whether the calls, or those that a reviewer has taken, include one that was held in draft mode. */
  #blocks = false;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly setup: Setup,
    private readonly trace: TraceWriter,
  ) {}

  /** How many calls wait for review. */
  get size(): number {
    return this.#files.length;
  }

  /** Whether later changes must wait, and reads of the notes see the draft. */
  get isOpen(): boolean {
    return this.#blocks;
  }

  get holdsOtherServers(): boolean {
    return this.#held.some((held) => held.draft && !isNotesCall(held));
  }

  /** Catches up with a review, in this process or another. True if one has been at work. */
  refresh(): boolean {
    const { run } = this.trace;
    const files = listHeldFiles(run, this.setup.home);
    if (files.join() === this.#files.join()) return false;
    this.#files = files;
    this.#held = listHeldCalls(run, this.setup.home).flatMap(({ held, abandoned }) => (abandoned ? [] : held));
    this.#blocks = this.#held.some(({ draft }) => draft) || (this.#blocks && files.length > this.#held.length);
    this.#order = Math.max(this.#order, this.#held.at(-1)?.order ?? 0);
    this.forgetNotes();
    return true;
  }

  /** Has the held calls made again before their next use, since the folder under them has changed. */
  forgetNotes(): void {
    const notes = this.#notes;
    this.#notes = undefined;
    void this.#queue.then(() => notes?.close());
  }

  /** Stores a call. Outside a draft of notes, a call that is already held is not held twice. */
  hold(call: Call, holding: Holding): Promise<HoldResult> {
    return this.#inTurn(async () => {
      const isNotes = this.#isNotes(call);
      const isRepeat = this.#held.some(({ question }) => callDigest(question) === callDigest(call));
      if (isRepeat && !(isNotes && holding.draft)) return { kind: "held" };
      const time = nextTime();
      if (!isNotes) {
        this.#store(holding, holding.ask(), time);
        return { kind: "held" };
      }
      const notes = await this.#openNotes();
      await notes.refresh();
      const made = { tool: call.tool, args: call.args, time };
      const planned = holding.draft ? notes.plan(made) : notes.planUnseen(made);
      if (planned.kind === "refused") return planned;
      this.#store(holding, holding.ask(planned.preview), time);
      notes.add(planned);
      return { kind: "held", result: holding.draft && (await loadNotes()).toDraftResult(planned.plan) };
    });
  }

  /** Whether a read with this tool must see the draft. */
  covers(call: Call): boolean {
    return this.#blocks && this.#isNotes(call) && this.#held.some(isNotesCall);
  }

  read({ tool, args }: Call): Promise<CallToolResult> {
    return this.#inTurn(async () => (await this.#openNotes()).read(tool, args));
  }

  /** Drops the held copies of a call that is now being made, so that a review does not make it again. */
  drop(call: Call): void {
    if (!this.#held.some(({ question }) => callDigest(question) === callDigest(call))) return;
    dropHeld(this.trace.run, call, this.setup.home);
    this.refresh();
  }

  #isNotes({ server }: Call): boolean {
    return server === NOTES && this.setup.notes !== undefined;
  }

  #store({ entry, id, draft, rule, ownFiles }: Holding, question: Question, time: number): void {
    const { configFile: config, notes, deny, home } = this.setup;
    const { run, file: trace } = this.trace;
    const bound = { config, notes, deny: deny.map(({ text }) => text), fingerprint: fingerprint(entry) };
    const [held, file] = hold(
      { run, id, order: ++this.#order, trace, ...bound, question, time, draft, rule, ownFiles },
      home,
    );
    this.#held = [...this.#held, held];
    this.#files = [...this.#files, file].sort();
    this.#blocks ||= draft === true;
  }

  /** A held call that no longer fits the folder is left out here. The review names its conflict. */
  async #openNotes(): Promise<NotesDraft> {
    const { replayCalls } = await loadNotes();
    const calls = this.#held.filter(isNotesCall).map(({ id, time, question }) => ({ ...question, id, time }));
    this.#notes ??= replayCalls(this.setup.notes as NotesScope, calls, this.setup.home);
    return this.#notes;
  }

  /** Behind the proxy calls come side by side. Each must see what the last one did. */
  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }
}
