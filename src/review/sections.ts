// What a review asks, and in what order, whether on a terminal or on a page.

import type { InjectionWarning } from "../approvals/origins/explain.js";
import { groupBy } from "../system/data.js";
import type { Item } from "./items.js";
import { type Blocker, isLoss, listReminders } from "./reminders.js";
import type { Review } from "./reviewer.js";

/** Whether the item runs with no answer: rules cover all of its calls, and nothing before it is amiss. */
export function runsByRule(item: Item, blockers: readonly Blocker[]): boolean {
  return !item.conflict && !item.isAskedAgain && isCoveredByRules(item) && listReminders(item, blockers).length === 0;
}

/** Whether each of its calls has a rule, and what they do together is nothing that always asks. */
export function isCoveredByRules(item: Item): boolean {
  const alwaysAsks = item.ownFile || addsActiveContent(item) || hasHardLink(item);
  return !alwaysAsks && !item.leftOut && item.calls.every(({ rule }) => rule);
}

function addsActiveContent({ changes = [] }: Item): boolean {
  return changes.some(({ active }) => active);
}

function hasHardLink({ changes = [] }: Item): boolean {
  return changes.some(({ hardLink }) => hardLink);
}

/** Items that take one answer together. */
export interface Section {
  /** Only `changes` are covered by the review's first `y`. Those `by_rule` need no answer, and those asked `again` had one. */
  readonly kind:
    | "changes"
    | "deletes"
    | "warning"
    | "active"
    | "own_file"
    | "hard_link"
    | "call"
    | "conflict"
    | "again"
    | "by_rule";
  readonly items: readonly Item[];
  /** With a warning: the passage that names the tools of these items. */
  readonly passage?: { readonly source: string; readonly step: number; readonly quotes: readonly string[] };
}

/** The review's questions: first the ordinary changes, then the rest in the order of their first items. */
export function listSections({ items, blockers }: Pick<Review, "items" | "blockers">): Section[] {
  const groups = groupBy(items, (item) => {
    const kind = classify(item, blockers);
    if (kind === "warning") return `${kind} ${listWarnings(item)[0]?.step}`;
    return ["changes", "deletes", "by_rule", "again"].includes(kind) ? kind : `${kind} ${item.digest}`;
  });
  const sections = [...groups.values()].map((group): Section => {
    const kind = classify(group[0] as Item, blockers);
    const [first, ...others] =
      kind === "warning" || kind === "active" || kind === "hard_link" ? group.flatMap(listWarnings) : [];
    if (!first) return { kind, items: group };
    const lines = [...new Set([first, ...others].map(({ line }) => line.trim()))];
    const quotes = lines.filter((line) => !lines.some((other) => other !== line && other.includes(line)));
    return { kind, items: group, passage: { source: first.source, step: first.step, quotes } };
  });
  const rank = ({ kind }: Section): number => (kind === "by_rule" ? 0 : kind === "changes" ? 1 : 2);
  return sections.sort((a, b) => rank(a) - rank(b));
}

function classify(item: Item, blockers: readonly Blocker[]): Section["kind"] {
  const { changes, conflict } = item;
  if (conflict) return "conflict";
  if (runsByRule(item, blockers)) return "by_rule";
  if (item.isAskedAgain) return "again";
  if (item.ownFile) return "own_file";
  if (addsActiveContent(item) || (!changes && item.calls[0].question.active)) return "active";
  if (hasHardLink(item)) return "hard_link";
  if (listWarnings(item).length > 0) return "warning";
  if (!changes) return "call";
  return changes.some(isLoss) ? "deletes" : "changes";
}

function listWarnings({ calls }: Item): InjectionWarning[] {
  return calls.flatMap(({ question, rule }) => (rule ? [] : (question.warning ?? [])));
}
