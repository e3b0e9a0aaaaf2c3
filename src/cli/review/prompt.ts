import type { Answer } from "../../gate/gate.js";
import type { Item } from "../../review/items.js";
import {
  type Blocker,
  findBlockers,
  type ItemAnswer,
  listSections,
  type Review,
  type Reviewer,
  type Section,
  toBlocker,
} from "../../review/sections.js";
import { summarizeItems } from "../../review/wording.js";
import { truncate } from "../../system/visible.js";
import { createPrompt, type PromptOptions, parseReply } from "../terminal/prompt.js";
import type { Terminal } from "../terminal/terminal.js";
import { wrapSentence } from "../terminal/text.js";
import { wrapQuoted } from "../trace/output.js";
import { sectionLines } from "./view.js";

/** Reviews on a terminal: one question for the ordinary changes, and one more for each section that needs care. */
export function createReviewer(terminal: Terminal, options: PromptOptions & { showsTask?: boolean }): Reviewer {
  return async (review, signal) => {
    const dialog = new Dialog(terminal, review, signal);
    if (options.showsTask && review.task) terminal.show(wrapQuoted(truncate(review.task, 300), 0, terminal));
    terminal.show([
      "",
      ...wrapSentence(`To review: ${summarizeItems(review.items)}.`, 0, terminal).map(terminal.paint.bold),
    ]);
    const sections = listSections(review);
    for (let section = sections.shift(); section && !dialog.isOver; section = sections.shift()) {
      if (section.kind === "by_rule")
        terminal.show(sectionLines(section, [], { paint: terminal.paint, columns: terminal.columns, whole: true }));
      else if (section.kind !== "call") await dialog.ask(section);
      else {
        const end = sections.findIndex(({ kind }) => kind !== "call");
        const calls = [section, ...sections.splice(0, end < 0 ? sections.length : end)].flatMap(({ items }) => items);
        await dialog.askCalls(calls, options);
      }
    }
    return dialog.answers;
  };
}

class Dialog {
  readonly answers = new Map<string, ItemAnswer>();
  /** Set once the user has closed the input or interrupted. */
  isOver = false;
  /** The review's, and the items that have since got anything but a yes. */
  readonly #blockers: Blocker[];

  constructor(
    private readonly terminal: Terminal,
    review: Review,
    private readonly signal: AbortSignal,
  ) {
    this.#blockers = [...review.blockers];
  }

  async ask(section: Section, whole = false, place = ""): Promise<void> {
    const { terminal } = this;
    const { kind, items } = section;
    const show = (all: boolean): string[] =>
      sectionLines(section, this.#blockers, { paint: terminal.paint, columns: terminal.columns, whole: all });
    const mayHideText = !whole && kind !== "conflict" && items.some(({ changes }) => changes);
    const keys = [
      kind !== "conflict" && "y yes",
      kind === "conflict" ? "n drop it" : "n no",
      items.length > 1 && "i one by one",
      mayHideText && "v view all",
      "c TEXT tell the model",
      "s skip",
    ].filter(Boolean);
    const help = wrapSentence(keys.join(" · "), 2, terminal).map(terminal.paint.dim);
    const prompt = terminal.paint.bold(`${place}${formatQuestion(section)} [${kind === "conflict" ? "" : "y/"}n/S] `);
    for (let lines = ["", ...show(whole), ...help]; ; ) {
      const reply = await terminal.ask(lines, prompt, this.signal);
      this.isOver = reply === undefined;
      const { key, words } = parseReply(reply ?? "");
      const is = (...names: string[]): boolean => !words && names.includes(key);
      if (is("", "s", "skip")) return this.#record(items, { choice: "skip" });
      if (is("y", "yes") && kind !== "conflict") return this.#record(items, { choice: "accept" });
      if (key === "n" || key === "no") return this.#record(items, { choice: "reject", comment: words });
      if ((key === "c" || key === "comment") && words)
        return this.#record(items, { choice: "comment", comment: words });
      if (is("i") && items.length > 1) return this.#askEach(section);
      lines = is("v", "view") ? ["", ...show(true), ...help] : help;
    }
  }

  /** Calls to other servers get the ordinary prompt. */
  async askCalls(items: readonly Item[], options: PromptOptions): Promise<void> {
    const told = new Map<number, string[]>();
    let recorded = 0;
    const catchUp = (answers: readonly Answer[]): void => {
      for (; recorded < answers.length; recorded++) {
        const answer = answers[recorded] as Answer;
        const choice = answer.choice === "yes" ? "accept" : answer.choice === "no" ? "reject" : "skip";
        this.#record([items[recorded] as Item], {
          choice,
          comment: "comment" in answer ? answer.comment : undefined,
          told: told.get(recorded) ?? [],
        });
      }
    };
    const listCautions = (earlier: readonly Answer[]): string[] => {
      catchUp(earlier);
      const found = findBlockers(items[earlier.length] as Item, this.#blockers);
      told.set(
        earlier.length,
        found.map(({ id }) => id),
      );
      return found.map(({ text }) => text);
    };
    const prompt = createPrompt(this.terminal, { ...options, reviewing: true, listCautions });
    catchUp(
      await prompt(
        items.map(({ calls }) => calls[0].question),
        this.signal,
      ),
    );
  }

  async #askEach(section: Section): Promise<void> {
    for (const [index, item] of section.items.entries()) {
      if (!this.isOver)
        await this.ask({ ...section, items: [item] }, true, `${index + 1} of ${section.items.length}: `);
    }
  }

  #record(items: readonly Item[], answer: ItemAnswer): void {
    for (const item of items) {
      this.answers.set(item.digest, { told: findBlockers(item, this.#blockers).map(({ id }) => id), ...answer });
    }
    const { choice } = answer;
    if (choice !== "accept")
      this.#blockers.push(...items.flatMap((item) => (item.conflict ? [] : toBlocker(item, choice))));
  }
}

function formatQuestion({ kind, items, passage }: Section): string {
  const changes = items.flatMap((item) => item.changes ?? []);
  if (kind === "conflict") return "It cannot be applied. Drop it (n), or keep it held (s)?";
  if (kind === "deletes" && changes.every((change) => change.kind === "delete")) {
    return changes.length > 1 ? `Delete these ${changes.length} notes?` : "Delete this note?";
  }
  const count = items.reduce((sum, item) => sum + (item.changes?.filter(({ follows }) => !follows).length || 1), 0);
  return `Apply ${count > 1 ? `these ${count} changes` : "this"}${passage ? " anyway" : ""}?`;
}
