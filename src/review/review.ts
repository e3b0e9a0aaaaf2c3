import { existsSync } from "node:fs";
import { describeNo } from "../approvals/question.js";
import { HalfMade } from "../changes/recovery.js";
import { parseRules } from "../config/setup.js";
import { Gate, isPermitted, type PendingApproval, type Permit } from "../gate/gate.js";
import { type Denial, findDenial } from "../gate/rule.js";
import { unlessAborted } from "../system/abort.js";
import { groupBy } from "../system/data.js";
import { errorMessage } from "../system/error.js";
import { explainSystemError, Refusal } from "../system/refusal.js";
import { pluralize } from "../system/visible.js";
import { type CallLine, hasFailed } from "../trace/lines.js";
import type { TraceWriter, WriterOptions } from "../trace/writer.js";
import type { ProtectedFiles } from "../workspace/protected.js";
import type { Workspace } from "../workspace/workspace.js";
import { byOrder, type HeldCall, type HeldFile, toReviewId } from "./held.js";
import { type Item, Items, type OpenItem, toItem } from "./items.js";
import { type LineFields, type OnOutcome, ReviewLog, refusal, UNKNOWN_OUTCOME } from "./log.js";
import {
  type Blocker,
  type BlockerOutcome,
  findBlockers,
  type ItemAnswer,
  isCoveredByRules,
  type Reviewer,
  runsByRule,
  toBlocker,
} from "./sections.js";

/** The servers of the calls that have no plan. */
export interface Servers {
  refresh(signal: AbortSignal): Promise<unknown> | undefined;
  /** Why the call cannot be made: for now, as its server is down, or for good, as it is stale. */
  check(held: HeldCall): { readonly failure?: string; readonly stale?: string };
  send(held: HeldCall, permit: Permit, signal: AbortSignal): Promise<Omit<LineFields, "gate">>;
}

export interface ReviewOptions extends Pick<WriterOptions, "redactor" | "home"> {
  readonly servers: Servers;
  /** Today's denials, and the folder with today's limits. They are read before the user is asked, and again after. */
  readonly readLimits: () => Promise<{ readonly deny: readonly Denial[]; readonly workspace?: Workspace }>;
  /** Holdfast's own files in that folder. */
  readonly ownFiles?: ProtectedFiles;
  readonly reviewer: Reviewer;
  readonly signal: AbortSignal;
  /** The trace of a run that is still going, in this process. */
  readonly trace?: TraceWriter;
  readonly onOutcome: OnOutcome;
}

/** Puts one run's held calls to the user, and runs those that are accepted: in order, as shown, each at most once. */
export async function review(files: readonly HeldFile[], options: ReviewOptions): Promise<void> {
  const { redactor, home, onOutcome, trace } = options;
  const log = new ReviewLog((files[0] as HeldFile).held, { redactor, home }, onOutcome, trace);
  try {
    await new ReviewSession(files, log, options).run();
  } finally {
    log.close();
  }
}

class ReviewSession {
  /** The calls that are neither decided nor left for another day. */
  readonly #open: Set<HeldFile>;
  readonly #answers = new Map<string, ItemAnswer>();
  /** The digest under which each call was last shown. */
  readonly #shown = new Map<HeldCall, string>();
  readonly #blockers: Blocker[];
  readonly #first: HeldCall;
  readonly #items: Items;
  #workspace: Workspace | undefined;

  constructor(
    files: readonly HeldFile[],
    private readonly log: ReviewLog,
    private readonly options: ReviewOptions,
  ) {
    this.#open = new Set(files);
    this.#first = (files[0] as HeldFile).held;
    this.#items = new Items(options.ownFiles);
    this.#blockers = log.listEarlierBlockers();
  }

  /** Each round works the items out anew. So an answer lapses if its item changes, or something before it goes wrong. */
  async run(): Promise<void> {
    const { signal } = this.options;
    while (this.#open.size > 0 && !signal.aborted) {
      await this.#screen([...this.#open]);
      const items = await this.#listItems();
      const conflicts = items.filter(({ conflict }) => conflict).map((item) => toBlocker(item, "conflict"));
      const blockers = [...this.#blockers, ...conflicts];
      const unanswered = items.filter((item) => !this.#isAccepted(item, blockers));
      if (unanswered.some((item) => !runsByRule(item, blockers))) await this.#ask(unanswered, blockers);
      else await this.#runAll(items);
    }
    this.log.report([...this.#open], { kind: "waiting" });
  }

  /** Runs accepted items in their order, each checked again at its turn. It stops at anything that needs a new round. */
  async #runAll(items: readonly OpenItem[]): Promise<void> {
    const [blockers, workspace] = [this.#blockers.length, this.#workspace];
    const isAsBefore = (): boolean =>
      this.#blockers.length === blockers && this.#workspace === workspace && !this.options.signal.aborted;
    for (const [index, batch] of toBatches(items).entries()) {
      const files = batch.flatMap((item) => item.files);
      if (index > 0) await this.#screen(files);
      if (!isAsBefore() || !files.every((file) => this.#open.has(file))) return;
      // The first batch is checked with the same calls that this round listed, which spares a second fit.
      if (batch[0].change) await this.#apply(batch, index > 0 ? files.toSorted(byOrder) : [...this.#open]);
      else await this.#send(batch[0]);
      if (!isAsBefore() || files.some((file) => this.#open.has(file))) return;
    }
  }

  /** Decides the calls that need no question: those of a reviewer who died, the denied and the stale. */
  async #screen(files: readonly HeldFile[]): Promise<void> {
    const { servers, readLimits, signal } = this.options;
    const { deny, workspace } = await readLimits();
    this.#workspace = workspace;
    await servers.refresh(signal);
    // This waits for any review that is applying a change. A call that is still claimed after that was abandoned.
    const isAnyClaimed = files.some(({ held, claim }) => held.plan && claim);
    const applied = isAnyClaimed ? await workspace?.listApplied(this.#first.run).catch(explainFailure) : undefined;
    const folderFailure = !workspace ? FOLDER_GONE : typeof applied === "string" ? applied : undefined;
    const wasApplied = (held: HeldCall): boolean => typeof applied === "object" && applied.has(toReviewId(held));
    const denials = [...deny, ...parseRules({ deny: [...new Set(files.flatMap(({ held }) => held.deny))] }).deny];
    for (const file of files) {
      const { held, claim } = file;
      const { failure, stale } = held.plan ? { failure: folderFailure, stale: undefined } : servers.check(held);
      const denial = findDenial(denials, held.question);
      const item = toItem([file]);
      if (!existsSync(file.file)) {
        this.#open.delete(file);
        this.log.report([file], { kind: "taken" });
        this.#blockers.push(toBlocker(item, "taken"));
      } else if (claim && held.plan && (wasApplied(held) || this.log.hasLine(file)))
        await this.#decide(item, async () => [{ result: held.plan?.result ?? null, gate: toApproval(held) }]);
      else if (claim?.isLive && !held.plan)
        this.#leave(item, "unavailable", `Process ${claim.pid} may be making this call.`);
      else if (claim && !held.plan) await this.#refuse(item, UNKNOWN_OUTCOME, "failed");
      else if (denial) await this.#refuse(item, refusal("denied", `denied by ${denial.text}`), "unavailable");
      else if (failure) this.#leave(item, "unavailable", failure);
      else if (stale) await this.#refuse(item, refusal("stale", `stale: ${stale}`), "unavailable");
    }
  }

  async #listItems(): Promise<OpenItem[]> {
    const items = await this.#items.list([...this.#open], this.#workspace);
    return items.map((item) => {
      const hasChanged = item.calls.some((call) => (this.#shown.get(call) ?? item.digest) !== item.digest);
      return { ...item, hasChanged };
    });
  }

  #isAccepted(item: Item, blockers: readonly Blocker[]): boolean {
    const answer = this.#answers.get(item.digest);
    const told = new Set(answer?.told);
    return (
      answer?.choice === "accept" && !item.conflict && findBlockers(item, blockers).every(({ id }) => told.has(id))
    );
  }

  async #ask(items: readonly OpenItem[], blockers: readonly Blocker[]): Promise<void> {
    const { reviewer, signal } = this.options;
    const task = this.log.lines.findLast((line) => "task" in line)?.task ?? "";
    const answers = await unlessAborted(reviewer({ run: this.#first.run, task, items, blockers }, signal), signal);
    if (!answers || signal.aborted) return;
    const commented = groupBy(answers, ([, { choice, comment }]) => choice === "comment" && comment);
    for (const item of items) {
      for (const call of item.calls) this.#shown.set(call, item.digest);
      const answer = answers.get(item.digest) ?? (runsByRule(item, blockers) ? undefined : SKIP);
      if (!answer) continue;
      const { choice, comment } = answer;
      if (choice === "accept" && !item.conflict) this.#answers.set(item.digest, answer);
      else if (choice === "reject" || (choice === "comment" && !item.change))
        await this.#refuse(item, declined(comment), "reject");
      else {
        if (choice === "comment") this.#comment(item, comment ?? "", commented.get(comment ?? "") ?? []);
        this.#leave(item, item.conflict ? "conflict" : choice === "comment" ? choice : "skip", item.conflict);
      }
    }
  }

  /** One comment on many items is passed on once. */
  #comment({ calls: [held], digest }: Item, comment: string, commented: readonly [string, ItemAnswer][]): void {
    if (commented[0]?.[0] !== digest) return;
    const what = commented.length > 1 ? `this and ${pluralize(commented.length - 1, "other change")}` : "this change";
    const line = this.log.write(held, {
      id: `${held.id}_comment_${Date.now()}`,
      result: { error: `The user has left ${what} in the draft, for you to revise. They say: ${comment}` },
      gate: { verdict: "held", code: "needs_approval", reason: "you commented on it" },
    });
    this.log.onOutcome(held, { kind: "decided", line });
  }

  /** Applies the items as one change. If the calls of `draft` no longer come to each as it was shown, none is applied. */
  async #apply(items: readonly OpenItem[], draft: readonly HeldFile[]): Promise<void> {
    const workspace = this.#workspace as Workspace;
    const files = items.flatMap((item) => item.files);
    const changes = items.flatMap(({ change }) => change ?? []);
    const parts = items.map(({ calls, change }) => ({
      tool: [...new Set(calls.map(({ question }) => question.tool))].join(", "),
      calls: calls.map(toReviewId),
      files: change?.files.length ?? 0,
    }));
    const commit = async (): Promise<LineFields[]> => {
      const change = { files: changes.flatMap((one) => one.files), prune: changes.flatMap(({ prune = [] }) => prune) };
      workspace.apply(change, await approve(files), { run: this.#first.run, tool: "review", parts });
      return items.flatMap((item) =>
        item.calls.map((held, index) => ({
          result: item.change?.results[index] ?? null,
          gate: toApproval(held, isCoveredByRules(item)),
        })),
      );
    };
    try {
      await workspace.exclusively(async () => {
        const current = new Set((await this.#items.list(draft, workspace)).map(({ digest }) => digest));
        if (!items.every(({ digest }) => current.has(digest))) return;
        if (!(await this.#decide({ files }, commit)))
          for (const item of items) this.#blockers.push(toBlocker(item, "taken"));
      }, this.options.signal);
    } catch (error) {
      for (const item of items) this.#leave(item, "failed", explainFailure(error));
    }
  }

  async #send(item: OpenItem): Promise<void> {
    const [held] = item.calls;
    const lines = await this.#decide(item, async () => {
      const [permit] = await approve(item.files);
      return [{ gate: toApproval(held), ...(await this.options.servers.send(held, permit, this.options.signal)) }];
    });
    if (!lines || lines.some(hasFailed)) this.#blockers.push(toBlocker(item, lines ? "failed" : "taken"));
  }

  async #refuse(item: OpenItem, decision: LineFields, outcome: BlockerOutcome): Promise<void> {
    const { gate } = decision;
    await this.#decide(item, async () =>
      item.calls.map(({ question: { effect } }) => ({ ...decision, gate: { ...gate, effect } })),
    );
    this.#blockers.push(toBlocker(item, outcome));
  }

  async #decide({ files }: Pick<OpenItem, "files">, act: () => Promise<LineFields[]>): Promise<CallLine[] | undefined> {
    const lines = await this.log.decide(files, act);
    for (const file of files) this.#open.delete(file);
    return lines;
  }

  #leave(item: OpenItem, outcome: BlockerOutcome, why?: string): void {
    for (const file of item.files) this.#open.delete(file);
    this.log.report(item.files, { kind: "waiting", why });
    this.#blockers.push(toBlocker(item, outcome));
  }
}

const SKIP: ItemAnswer = { choice: "skip" };
const FOLDER_GONE = "Its folder is not open.";

/** What runs as one: neighbouring changes to files, or one call that has no plan. */
function toBatches(items: readonly OpenItem[]): [OpenItem, ...OpenItem[]][] {
  const batches: [OpenItem, ...OpenItem[]][] = [];
  for (const item of items) {
    const last = batches.at(-1);
    if (item.change && last?.[0].change) last.push(item);
    else batches.push([item]);
  }
  return batches;
}

/** Passes the user's answer through a gate, since nothing runs without a permit. It has no rules, and so asks about all. */
async function approve(files: readonly HeldFile[]): Promise<[Permit, ...Permit[]]> {
  const gate = new Gate({ allow: [], deny: [] });
  gate.markUntrusted();
  const approvals = files.map(({ held: { question } }) => {
    const { server, tool, effect, args } = question;
    return gate.judge({ server, tool, effect, args }) as PendingApproval;
  });
  const decisions = await gate.requestApproval(approvals, async () => approvals.map(() => ({ choice: "yes" })));
  if (!decisions.every(isPermitted)) throw new Error("A held call needs no approval.");
  return decisions.map(({ permit }) => permit) as [Permit];
}

function explainFailure(error: unknown): string {
  if (error instanceof HalfMade) return `It is half made, because ${error.reason}. The next command recovers it.`;
  const cause = error instanceof Refusal ? error.reason : explainSystemError(error);
  return cause ? `Nothing was changed, because ${cause}.` : errorMessage(error);
}

function declined(comment: string | undefined): LineFields {
  return {
    result: { error: describeNo(comment) },
    gate: { verdict: "refused", code: "declined", reason: "you said no" },
  };
}

function toApproval({ rule, question: { effect } }: HeldCall, mayBeByRule = true): CallLine["gate"] {
  // The rule's use was counted when the call was held, so it is not recorded as one again.
  if (rule && mayBeByRule) return { verdict: "allowed", code: "rule", reason: `by the rule ${rule}`, effect };
  return { verdict: "approved", code: "approved", reason: "you said yes", effect };
}
