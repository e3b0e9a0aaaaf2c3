// What a terminal, a page or a program is given to review, and what it answers.

import type { Corrections } from "./corrections.js";
import type { AllCorrections, Item } from "./items.js";
import type { Blocker } from "./reminders.js";

export interface Review {
  readonly run: string;
  /** The user's latest message. Empty behind the proxy. */
  readonly task: string;
  /** In the order in which they would run. */
  readonly items: readonly Item[];
  /** Those that got a yes in an earlier round. They run once this one is answered. */
  readonly accepted: readonly Item[];
  readonly blockers: readonly Blocker[];
  /** That of the files that are not Unicode. */
  readonly encoding?: string;
  /** The same items as they would be with these corrections. */
  correct(corrections: AllCorrections): readonly Item[];
}

export interface ItemAnswer {
  /** `comment` leaves a change to files in the draft, for the model to revise. */
  readonly choice: "accept" | "reject" | "comment" | "skip";
  /** For the model. */
  readonly comment?: string;
  /** The ids of the blockers that the user was told of. */
  readonly told?: readonly string[];
  readonly corrections?: Corrections;
  /** The item as the user saw it, if `Review.correct` made that. */
  readonly shown?: Item;
}

/**
 * Puts a review to the user. Gives answers by digest; an item with none stays held, unless it needs none.
 * On an abort it gives the answers that it has, at once.
 */
export type Reviewer = (review: Review, signal: AbortSignal) => Promise<ReadonlyMap<string, ItemAnswer>>;
