import type { Passage } from "../approvals/origins/explain.js";
import { type Approver, buildQuestion } from "../approvals/question.js";
import { type Call, isChange } from "../gate/call.js";
import { type Answer, type Decision, type Gate, isPermitted, NOBODY_TO_ASK } from "../gate/gate.js";
import { unlessAborted } from "../system/abort.js";
import type { Prepared } from "./prepare.js";
import type { TurnPreviews } from "./previews.js";
import { wouldFail } from "./refusals.js";

/** Who answers a call that needs approval: the user now, a later review, or nobody. */
export type Asking = Approver | "later" | "never";

interface AskOptions {
  readonly gate: Gate;
  readonly ask: Asking;
  /** Whether changes go into the draft unasked. */
  readonly drafts: boolean;
  readonly previews: TurnPreviews;
  readonly passages: readonly Passage[];
  readonly signal: AbortSignal;
}

type Pending = Prepared & { state: { kind: "pending" } };

const WITHDRAWN: Answer = { choice: "none", why: "the question was withdrawn" };
const NOT_AS_SHOWN: Answer = {
  choice: "none",
  why: "the note changed while the user was deciding, or a call before it was refused",
};

/** Gives each of a turn's pending calls its decision. The user is asked about them together. */
export async function decideTurn(calls: readonly Prepared[], options: AskOptions): Promise<void> {
  const { gate, ask, drafts, previews } = options;
  const answerUnasked = ({ state }: Pending): Answer | undefined => {
    if (drafts && isChange(state.call.effect)) return { choice: "draft" };
    return ask === "later" ? { choice: "later" } : ask === "never" ? NOBODY_TO_ASK : undefined;
  };
  if (!drafts && typeof ask === "function") await rejectFailing(calls, previews);
  const pending = calls.filter((call): call is Pending => call.state.kind === "pending");
  const decisions = await gate.requestApproval(
    pending.map(({ state }) => state.approval),
    async () => {
      const asked = pending.filter((call) => !answerUnasked(call));
      const answers = asked.length > 0 ? await askUser(asked, calls, ask as Approver, options) : [];
      const all = pending.map((call) => answerUnasked(call) ?? (answers[asked.indexOf(call)] as Answer));
      return all.map((answer) => (drafts && answer.choice === "later" ? { choice: "draft" } : answer));
    },
  );
  for (const [index, prepared] of pending.entries()) {
    const { entry, call } = prepared.state;
    (prepared as Prepared).state = { kind: "decided", entry, call, decision: decisions[index] as Decision };
  }
}

/** Nobody is asked about a change to notes that would fail. The model gets the error. */
async function rejectFailing(calls: readonly Prepared[], previews: TurnPreviews): Promise<void> {
  await previews.show(listRunning(calls, () => true));
  for (const prepared of calls) {
    const { state } = prepared;
    const preview = state.kind === "pending" ? previews.get(state.call) : undefined;
    if (preview?.kind === "refused") prepared.state = { kind: "rejected", refusal: wouldFail(preview.error) };
  }
}

/** Takes back each yes that an abort overtook, or that was given to a change which is no longer as shown. */
async function askUser(
  asked: readonly Pending[],
  all: readonly Prepared[],
  ask: Approver,
  options: AskOptions,
): Promise<Answer[]> {
  const { previews, passages, signal } = options;
  const questions = asked.map(({ state: { call, approval } }) => {
    const shown = previews.get(call);
    return buildQuestion(call, approval.reason, passages, shown?.kind === "planned" ? shown.preview : undefined);
  });
  const answers = signal.aborted ? undefined : await unlessAborted(ask(questions, signal), signal);
  if (!answers || signal.aborted) return asked.map(() => WITHDRAWN);
  if (answers.length !== asked.length) throw new Error("A question was left without an answer.");
  const approved = asked.filter((_, index) => answers[index]?.choice === "yes").map(({ state }) => state.call);
  const changed = await previews.findChanged(
    listRunning(all, (call) => approved.includes(call)),
    approved,
  );
  return asked.map(({ state }, index) => (changed.has(state.call) ? NOT_AS_SHOWN : (answers[index] as Answer)));
}

/** The calls that are allowed, and those pending ones that `isApproved`. */
function listRunning(calls: readonly Prepared[], isApproved: (call: Call) => boolean): Call[] {
  return calls.flatMap(({ state }) => {
    if (state.kind === "rejected") return [];
    return (state.kind === "pending" ? isApproved(state.call) : isPermitted(state.decision)) ? state.call : [];
  });
}
