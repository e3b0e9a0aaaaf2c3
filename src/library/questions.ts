// The questions that a program puts to its user: about one call, or about each item of a review.

import { ACTIVE_CONTENT, labelActive } from "../approvals/active.js";
import type { Approver, Question } from "../approvals/question.js";
import type { Effect } from "../gate/call.js";
import type { Item } from "../review/items.js";
import { listReminders, type Reminder, toBlocker } from "../review/reminders.js";
import type { ItemAnswer, Reviewer } from "../review/reviewer.js";
import { runsByRule } from "../review/sections.js";
import { listRemarks, summarizeItems } from "../review/wording.js";
import type { SessionRunOptions } from "../session.js";
import { errorMessage, HoldfastError } from "../system/error.js";
import { digest, type JsonObject } from "../system/json.js";
import { Queue } from "../system/queue.js";
import { warn } from "./warn.js";

/** A call that needs the user's approval. */
export interface ApprovalRequest {
  readonly server: string;
  readonly tool: string;
  readonly effect: Effect | "unknown";
  /** Exactly what the server would get. Untrusted text: show it as text. */
  readonly args: JsonObject;
  /** Why the gate asks. */
  readonly reason: string;
  /** What the call would do, in a sentence. For a function, what its `preview` gave. */
  readonly preview?: string;
  /** For a change to a note or a file, what would change, as a unified diff. */
  readonly diff?: string;
  /** Set if text that was read names the tool, or the call aims at Holdfast's own files or adds active content. */
  readonly warning?: string;
}

/** `signal` aborts if the question is withdrawn. */
export type Ask = (request: ApprovalRequest, context: { readonly signal: AbortSignal }) => boolean | Promise<boolean>;

/** What is accepted or rejected as one: a call, or all the calls that change the same files. The first stands for them. */
export interface ReviewItem extends ApprovalRequest {
  /** The same in a later review, and in another process, for as long as the item and what it depends on are the same. */
  readonly id: string;
  readonly calls: readonly Pick<ApprovalRequest, "server" | "tool" | "args">[];
  /** Every file that changes. */
  readonly files: readonly {
    readonly kind: "add" | "edit" | "move" | "delete" | "restore";
    readonly name: string;
    readonly from?: string;
  }[];
  /** Why it cannot be applied, if it cannot. It can still be rejected. */
  readonly conflict?: string;
}

/** `true` accepts the item, `false` rejects it, and anything else leaves it held. */
export type Decide = (item: ReviewItem, context: { readonly signal: AbortSignal }) => unknown;

export function toAsking(ask: unknown = "never"): Pick<SessionRunOptions, "ask" | "approver"> {
  if (ask === "never" || ask === "later" || ask === "draft") return { ask };
  if (typeof ask !== "function")
    throw new HoldfastError('ask must be "never", "later", "draft" or a function that asks the user.');
  // Calls may come side by side, and a person answers one question at a time.
  const queue = new Queue();
  const approver: Approver = (questions, signal) =>
    queue.add(async () => {
      const approvals: unknown[] = [];
      for (const question of questions)
        approvals.push(!signal.aborted && (await askUser(ask as Ask, question, signal)));
      return approvals.map((approval) => ({ choice: approval === true ? "yes" : "no" }));
    });
  return { ask: "now", approver };
}

/** The gate takes an error for a no, and the program must still hear of it. */
async function askUser(ask: Ask, question: Question, signal: AbortSignal): Promise<boolean> {
  try {
    return await ask(toRequest(question), { signal });
  } catch (error) {
    warn([`ask failed, so the call was refused: ${errorMessage(error)}`]);
    throw error;
  }
}

export function toReviewer(decide: Decide): Reviewer {
  return async ({ items, blockers: earlier }, signal) => {
    const answers = new Map<string, ItemAnswer>();
    const blockers = [...earlier];
    for (const item of items) {
      if (signal.aborted || runsByRule(item, blockers)) continue;
      const reminders = listReminders(item, blockers);
      const answer = await decide(toReviewItem(item, reminders), { signal });
      const choice = answer === true ? "accept" : answer === false ? "reject" : "skip";
      answers.set(item.digest, { choice, told: reminders.map(({ id }) => id) });
      if (choice === "reject") blockers.push(toBlocker(item, choice));
    }
    return answers;
  };
}

function toRequest(question: Question): ApprovalRequest {
  const { server, tool, effect, args, reason, preview } = question;
  const warning = listCautions(question).join("\n") || undefined;
  return { server, tool, effect, args, reason, preview: preview?.summary, diff: preview?.diff, warning };
}

function listCautions({ ownFile, active, hardLink, warning }: Partial<Question>): string[] {
  return [
    ownFile && `This call aims at Holdfast's own ${ownFile}.`,
    active?.length && `${ACTIVE_CONTENT} ${labelActive(active).join(" ")}`,
    hardLink && `${hardLink} has other names (hard links), which change with it.`,
    warning && `This tool is named in ${warning.source}: ${warning.line}`,
  ].filter((line): line is string => typeof line === "string");
}

function toReviewItem(item: Item, reminders: readonly Reminder[]): ReviewItem {
  const { changes, calls, conflict, ownFile } = item;
  const first = toRequest(calls[0].question);
  // What files come to is judged by their bytes now, and not by what each call was when it was made.
  const warnings = [
    ...calls.flatMap(({ question }) => listCautions(changes ? { warning: question.warning } : question)),
    ...listCautions({ ownFile }),
    ...(changes ?? []).flatMap(({ name, active, hardLink, breaks }) => [
      ...listCautions({ active, hardLink: hardLink ? name : undefined }),
      ...breaks,
    ]),
    ...listRemarks(item),
    ...reminders.map(({ text }) => text),
  ];
  return {
    ...first,
    id: digest([calls[0].run, item.digest, reminders.map(({ id }) => id)]).slice(0, 32),
    preview: changes ? summarizeItems([item]) : first.preview,
    diff: item.formatDiff?.(),
    warning: [...new Set(warnings)].join("\n") || undefined,
    calls: calls.map(({ question: { server, tool, args } }) => ({ server, tool, args })),
    files: changes?.map(({ kind, name, from }) => ({ kind, name, from })) ?? [],
    conflict,
  };
}
