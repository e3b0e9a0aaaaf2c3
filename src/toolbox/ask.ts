import type { Passage } from "../approvals/origins/explain.js";
import { type Approver, buildQuestion, type Preview } from "../approvals/question.js";
import type { Call } from "../gate/call.js";
import { type Answer, type Decision, type Gate, NOBODY_TO_ASK } from "../gate/gate.js";
import type { Draft } from "../review/draft.js";
import { unlessAborted } from "../system/abort.js";
import { pluralize } from "../system/visible.js";
import type { Catalog } from "./catalog.js";
import type { CatalogTool } from "./entry.js";
import type { Prepared } from "./prepare.js";
import { wouldFail } from "./refusals.js";

interface AskOptions {
  readonly catalog: Catalog;
  readonly gate: Gate;
  readonly draft: Draft;
  /** Whoever can be asked now. */
  readonly approver?: Approver;
  readonly unholdable?: boolean;
  readonly passages: readonly Passage[];
  readonly signal: AbortSignal;
}

type Pending = Prepared & { state: { kind: "pending" } };

const LATER: Answer = { choice: "later" };
const WITHDRAWN: Answer = { choice: "none", why: "the question was withdrawn" };
const NOT_AS_SHOWN: Answer = { choice: "none", why: "a file changed while the user was deciding" };

/** Gives each of a turn's pending calls its decision. The user is asked about them together. */
export async function decideTurn(calls: readonly Prepared[], options: AskOptions): Promise<void> {
  const { catalog, gate, draft, approver, unholdable } = options;
  const answerUnasked = ({ state, rehearsal }: Pending): Answer | undefined => {
    if (draft.ask === "never") return NOBODY_TO_ASK;
    if (draft.takesUnasked(state.call, rehearsal) && !unholdable) return LATER;
    return approver ? undefined : unholdable ? NOBODY_TO_ASK : LATER;
  };
  // Nobody is asked about a change that would fail. The model gets the error.
  for (const prepared of draft.ask === "never" ? [] : calls) {
    const { state, rehearsal } = prepared;
    if (state.kind === "pending" && typeof rehearsal?.plan === "string" && !draft.takesUnasked(state.call))
      prepared.state = { kind: "rejected", refusal: wouldFail(rehearsal.plan, catalog) };
  }
  const pending = calls.filter((call): call is Pending => call.state.kind === "pending");
  const decisions = await gate.requestApproval(
    pending.map(({ state }) => state.approval),
    async () => {
      const unasked = pending.map(answerUnasked);
      const asked = pending.filter((_, index) => !unasked[index]);
      const answers = approver && asked.length > 0 ? await askUser(asked, calls, approver, options) : [];
      if (answers.some(({ choice }) => choice === "draft")) draft.askAtEnd();
      return unasked.map((answer) => answer ?? (answers.shift() as Answer));
    },
  );
  for (const [index, prepared] of pending.entries()) {
    const { entry, call } = prepared.state;
    (prepared as Prepared).state = { kind: "decided", entry, call, decision: decisions[index] as Decision };
  }
}

/** Takes back each yes that an abort overtook, or that was given to a change whose files have changed meanwhile. */
async function askUser(
  asked: readonly Pending[],
  all: readonly Prepared[],
  approver: Approver,
  { catalog, gate, draft, passages, signal }: AskOptions,
): Promise<Answer[]> {
  const previews = await Promise.all(
    asked.map(({ rehearsal, state }) => (rehearsal ? draft.preview(rehearsal) : previewCall(state, catalog))),
  );
  const questions = asked.map(({ state: { call, approval } }, index) => ({
    ...buildQuestion(call, approval.reason + describeWaiting(draft.countOthers(call)), passages, previews[index]),
    ...(gate.suspendsRules(call) && { suspendsRules: true }),
  }));
  const answers = signal.aborted ? undefined : await unlessAborted(approver(questions, signal), signal);
  if (!answers || signal.aborted) return asked.map(() => WITHDRAWN);
  if (answers.length !== asked.length) throw new Error("A question was left without an answer.");
  const rehearsals = all.flatMap(({ rehearsal }) => rehearsal ?? []);
  const outdated = rehearsals.length > 0 ? await draft.findOutdated(rehearsals) : undefined;
  return answers.map((answer, index) => {
    const rehearsal = asked[index]?.rehearsal;
    return answer.choice === "yes" && rehearsal && outdated?.has(rehearsal) ? NOT_AS_SHOWN : answer;
  });
}

/** What the server itself says of a call that cannot be rehearsed, if it can say anything. */
export async function previewCall(
  { entry, call }: { entry: CatalogTool; call: Call },
  { redactor }: Catalog,
): Promise<Preview | undefined> {
  const words = await entry.connection.spec.preview?.(call.tool, call.args);
  return words ? { summary: redactor.text(words) } : undefined;
}

/** The model takes what is drafted for done, and the user must not. */
function describeWaiting(count: number): string {
  if (count === 0) return "";
  return `, while ${pluralize(count, "earlier call")} of the draft ${count > 1 ? "have" : "has"} not happened`;
}
