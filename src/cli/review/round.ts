// How far the user has got in one round of a review on the terminal. Each step can be taken back.

import { type Correction, findCorrected, leavesOutAll } from "../../review/corrections.js";
import type { Item } from "../../review/items.js";
import { type Blocker, listReminders, toBlocker } from "../../review/reminders.js";
import type { ItemAnswer, Review } from "../../review/reviewer.js";
import { listSections, type Section } from "../../review/sections.js";
import { type FileCorrection, type ItemFile, listItemFiles } from "./files.js";

interface State {
  readonly corrections: ReadonlyMap<string, ReadonlyMap<number, Correction>>;
  /** Of the items with those corrections. */
  readonly sections: readonly Section[];
  /** The digests of the items that are asked about one by one. */
  readonly singles: ReadonlySet<string>;
}

export class Round {
  /** The review's, and the items that have since got anything but a yes. */
  readonly blockers: Blocker[];
  readonly #answers = new Map<string, ItemAnswer>();
  readonly #proposed: ReadonlyMap<string, Item>;
  readonly #steps: { state: State; answered: readonly string[]; blockers: number }[] = [];
  /** What the user last wrote for each file, also if they have gone back since. */
  readonly #written = new Map<ItemFile["view"], Buffer>();
  #state: State;

  constructor(private readonly review: Review) {
    this.blockers = [...review.blockers];
    this.#proposed = new Map(review.items.map((item) => [item.digest, item]));
    this.#state = { corrections: new Map(), sections: listSections(review), singles: new Set() };
  }

  get canGoBack(): boolean {
    return this.#steps.length > 0;
  }

  /** The sections with their items that have no answer yet. */
  listOpen(): Section[] {
    return this.#state.sections.flatMap((section) => {
      const items = section.items.filter(({ digest }) => !this.#answers.has(digest));
      return items.length > 0 ? { ...section, items } : [];
    });
  }

  /** The item's place among those that are asked about one by one, as "2 of 5: ". */
  findPlace({ digest }: Item): string | undefined {
    const { singles } = this.#state;
    return singles.has(digest) ? `${[...singles].indexOf(digest) + 1} of ${singles.size}: ` : undefined;
  }

  /** The files of these items as they were proposed. One that came with corrections takes no more. */
  listProposed(items: readonly Item[]): ItemFile[] {
    const proposed = items.flatMap(({ digest }) => this.#proposed.get(digest) ?? []);
    return listItemFiles(proposed.filter(({ leftOut }) => !leftOut));
  }

  /** The text to start from when the user edits this file. */
  findWritten({ item, view }: ItemFile): Buffer | undefined {
    const now = this.#state.sections.flatMap(({ items }) => items).find(({ digest }) => digest === item.digest);
    const picked = now?.leftOut && findCorrected(now, view);
    return picked?.proposed ?? this.#written.get(view);
  }

  answer(answers: readonly (readonly [Item, ItemAnswer])[], state = this.#state): void {
    this.#steps.push({
      state: this.#state,
      answered: answers.map(([{ digest }]) => digest),
      blockers: this.blockers.length,
    });
    this.#state = state;
    for (const [item, answer] of answers) {
      const told = answer.told ?? listReminders(item, this.blockers).map(({ id }) => id);
      this.#answers.set(item.digest, { ...answer, told, shown: item });
    }
    for (const [item, { choice }] of answers)
      if (choice !== "accept" && !item.conflict) this.blockers.push(toBlocker(item, choice));
  }

  askOneByOne(items: readonly Item[]): void {
    this.answer([], { ...this.#state, singles: new Set(items.map(({ digest }) => digest)) });
  }

  /** An item that has no file left is rejected. */
  correct(changes: readonly FileCorrection[]): void {
    const own = new Map<string, Map<number, Correction>>();
    for (const [{ item, index, view }, correction] of changes) {
      const some = own.get(item.digest) ?? new Map(this.#state.corrections.get(item.digest));
      own.set(item.digest, some);
      if (correction) some.set(index, correction);
      else some.delete(index);
      if (correction && "content" in correction) this.#written.set(view, correction.content);
    }
    const rejected = [...own].flatMap(([digest, some]) => {
      const item = this.#proposed.get(digest) as Item;
      return leavesOutAll(item, some) ? [[item, { choice: "reject" }] as const] : [];
    });
    const corrections = new Map([...this.#state.corrections, ...own].filter(([, some]) => some.size > 0));
    const sections = listSections({ items: this.review.correct(corrections), blockers: this.review.blockers });
    this.answer(rejected, { ...this.#state, corrections, sections });
  }

  goBack(): void {
    const step = this.#steps.pop();
    if (!step) return;
    this.#state = step.state;
    this.blockers.length = step.blockers;
    for (const digest of step.answered) this.#answers.delete(digest);
  }

  /** An item that was corrected and got no answer is skipped, so that its text is kept. */
  listAnswers(): Map<string, ItemAnswer> {
    const answers = new Map(this.#answers);
    for (const [digest, corrections] of this.#state.corrections)
      answers.set(digest, { choice: "skip", ...answers.get(digest), corrections });
    return answers;
  }
}
