import { existsSync } from "node:fs";
import { describeNo } from "../approvals/question.js";
import { joinFolders } from "../changes/change.js";
import { HalfMade } from "../changes/recovery.js";
import { parseRules } from "../config/setup.js";
import { Gate, isPermitted, type PendingApproval, type Permit } from "../gate/gate.js";
import { type Denial, findDenial } from "../gate/rule.js";
import { groupBy } from "../system/data.js";
import { errorMessage } from "../system/error.js";
import { findReason } from "../system/refusal.js";
import { pluralize } from "../system/visible.js";
import { type CallLine, hasFailed } from "../trace/lines.js";
import type { TraceWriter, WriterOptions } from "../trace/writer.js";
import type { ProtectedFiles } from "../workspace/protected.js";
import type { Workspace } from "../workspace/workspace.js";
import { Answers } from "./answers.js";
import { type Corrections, leavesOutAll } from "./corrections.js";
import { byOrder, findRoot, type HeldCall, type HeldFile, toReviewId } from "./held.js";
import { type AllCorrections, type Item, Items, type OpenItem, toItem, type Workspaces } from "./items.js";
import { type LineFields, type OnOutcome, ReviewLog, refused, UNKNOWN_OUTCOME } from "./log.js";
import { type Blocker, type BlockerOutcome, toBlocker } from "./reminders.js";
import type { ItemAnswer, Review, Reviewer } from "./reviewer.js";
import { isCoveredByRules, runsByRule } from "./sections.js";

/** The servers of the calls that have no plan. */
export interface Servers {
  refresh(signal: AbortSignal): Promise<unknown> | undefined;
  /** Why the call cannot be made: for now, as its server is down, or for good, as it is stale. */
  check(held: HeldCall): { readonly failure?: string; readonly stale?: string };
  /** For a call to a server with "folder": what has changed there since it was held. */
  listChangedSince(held: HeldCall): readonly string[];
  send(held: HeldCall, permit: Permit, signal: AbortSignal): Promise<Omit<LineFields, "gate">>;
}

export interface ReviewOptions extends Pick<WriterOptions, "redactor" | "home"> {
  readonly servers: Servers;
  /** Today's denials, and the folders with today's limits. They are read before the user is asked, and again after. */
  readonly readLimits: () => Promise<{ readonly deny: readonly Denial[]; readonly workspaces: Workspaces }>;
  /** Holdfast's own files in one of those folders. */
  readonly listOwnFiles: (root: string) => ProtectedFiles;
  readonly reviewer: Reviewer;
  readonly signal: AbortSignal;
  /** Answers stand if the user interrupts a question. This carries them out under a new signal, for a second interrupt. */
  readonly interruptible?: (work: (signal: AbortSignal) => Promise<void>) => Promise<void>;
  /** The trace of a run that is still going, in this process. */
  readonly trace?: TraceWriter;
  readonly onOutcome: OnOutcome;
}

/** Puts one run's held calls to the user, and runs those that are accepted: in order, as shown, each at most once. */
export async function review(files: readonly HeldFile[], options: ReviewOptions): Promise<void> {
  const { redactor, home, trace } = options;
  const itemOf = new Map<HeldCall, Item>();
  const onOutcome: OnOutcome = (held, outcome) => options.onOutcome(held, outcome, itemOf.get(held));
  const log = new ReviewLog((files[0] as HeldFile).held, { redactor, home }, onOutcome, trace);
  const answers = new Answers(home);
  try {
    await new Rounds(files, { ...options, log, answers, itemOf }).run();
  } finally {
    for (const { held, ...kept } of answers.keepWritten()) onOutcome(held, { kind: "kept", ...kept });
    log.close();
  }
}

interface RoundsOptions extends ReviewOptions {
  readonly log: ReviewLog;
  readonly answers: Answers;
  /** Gets the item that each call is part of. */
  readonly itemOf: Map<HeldCall, Item>;
}

/** Asks and applies, round by round, until each call is decided or left held. */
class Rounds {
  /** The calls that are neither decided nor left for another day. */
  readonly #open: Set<HeldFile>;
  readonly #log: ReviewLog;
  readonly #blockers: Blocker[];
  readonly #first: HeldCall;
  readonly #items: Items;
  #workspaces: Workspaces = new Map();
  /** Is replaced once, if the user interrupts a question. */
  #signal: AbortSignal;

  constructor(
    files: readonly HeldFile[],
    private readonly options: RoundsOptions,
  ) {
    this.#log = options.log;
    this.#signal = options.signal;
    this.#open = new Set(files);
    this.#first = (files[0] as HeldFile).held;
    this.#items = new Items(options.listOwnFiles);
    this.#blockers = options.log.listEarlierBlockers();
  }

  async run(): Promise<void> {
    const { reviewer, interruptible = (work) => work(new AbortController().signal) } = this.options;
    if (await this.#runRounds(reviewer)) {
      await interruptible(async (signal) => {
        this.#signal = signal;
        await this.#runRounds(async () => new Map());
      });
    }
    this.#log.report([...this.#open], { kind: "waiting" });
  }

  /**
   * Each round works the items out anew. So an answer lapses if its item changes, or something goes wrong that it depends
   * on. True if an interrupt has left answers to carry out.
   */
  async #runRounds(reviewer: Reviewer): Promise<boolean> {
    const { answers, itemOf } = this.options;
    while (this.#open.size > 0 && !this.#signal.aborted) {
      await this.#screen([...this.#open]);
      const list = await this.#items.prepare([...this.#open], this.#workspaces);
      const fitted = list(answers.corrections);
      const conflicts = fitted.filter(({ conflict }) => conflict).map((item) => toBlocker(item, "conflict"));
      const blockers = [...this.#blockers, ...conflicts];
      const items = fitted.map((item) => answers.mark(item, blockers));
      for (const item of items) for (const call of item.calls) itemOf.set(call, item);
      const unanswered = items.filter((item) => !answers.accepts(item, blockers)).map((item) => this.#addChanged(item));
      if (unanswered.every((item) => runsByRule(item, blockers))) await this.#runAll(items);
      else {
        const asked = new Set(unanswered.map(({ digest }) => digest));
        const correct = (more: AllCorrections): Item[] =>
          list(new Map([...answers.corrections, ...more]))
            .filter(({ digest }) => asked.has(digest))
            .map((item) => this.#addChanged(answers.mark(item, blockers)));
        const accepted = items.filter(({ digest }) => !asked.has(digest));
        const hasYes = await this.#ask(reviewer, { items: unanswered, accepted, blockers, correct });
        if (this.#signal.aborted) return hasYes || accepted.length > 0;
      }
    }
    return false;
  }

  #addChanged(item: OpenItem): OpenItem {
    const changedSince = item.changes ? [] : this.options.servers.listChangedSince(item.calls[0]);
    return changedSince.length > 0 ? { ...item, changedSince } : item;
  }

  #findWorkspace(held: HeldCall): Workspace | undefined {
    return this.#workspaces.get(findRoot(held) ?? "");
  }

  /** Runs accepted items in their order, each checked again at its turn. It stops at anything that needs a new round. */
  async #runAll(items: readonly OpenItem[]): Promise<void> {
    const [blockers, workspaces] = [this.#blockers.length, this.#workspaces];
    const isAsBefore = (): boolean =>
      this.#blockers.length === blockers && this.#workspaces === workspaces && !this.#signal.aborted;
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
    const { servers, readLimits } = this.options;
    const { deny, workspaces } = await readLimits();
    this.#workspaces = workspaces;
    await servers.refresh(this.#signal);
    // This waits for any review that is applying a change. A call that is still claimed after that was abandoned.
    const applied = new Map<Workspace | undefined, Set<string> | string>([[undefined, FOLDER_GONE]]);
    for (const { held, claim } of files) {
      const workspace = claim && this.#findWorkspace(held);
      if (workspace && !applied.has(workspace))
        applied.set(workspace, await workspace.listApplied(held.run).catch(explainFailure));
    }
    const denials = [
      ...deny,
      ...parseRules({
        deny: [...new Set(files.flatMap(({ held }) => held.deny))],
        notes: this.#first.notes,
        files: this.#first.files,
      }).deny,
    ];
    for (const file of files) {
      const { held, claim } = file;
      const done = applied.get(this.#findWorkspace(held));
      const wasApplied = typeof done === "object" && done.has(toReviewId(held));
      const { failure, stale } = held.plan
        ? { failure: typeof done === "string" ? done : undefined, stale: undefined }
        : servers.check(held);
      const denial = findDenial(denials, held.question);
      const item = toItem([file]);
      if (!existsSync(file.file)) {
        this.#open.delete(file);
        this.#log.report([file], { kind: "taken" });
        this.#blockers.push(toBlocker(item, "taken"));
      } else if (claim && held.plan && (wasApplied || this.#log.hasLine(file)))
        await this.#decide(item, async () => [{ result: held.plan?.result ?? null, gate: toApproval(held) }]);
      else if (claim?.isLive && !held.plan)
        this.#leave(item, "unavailable", `Process ${claim.pid} may be making this call.`);
      else if (claim && !held.plan) await this.#refuse(item, UNKNOWN_OUTCOME, "failed");
      else if (denial) await this.#refuse(item, refused("denied", `denied by ${denial.text}`), "unavailable");
      else if (failure) this.#leave(item, "unavailable", failure);
      else if (stale) await this.#refuse(item, refused("stale", `stale: ${stale}`), "unavailable");
    }
  }

  /** Tells whether anything got a yes. */
  async #ask(
    reviewer: Reviewer,
    round: Pick<Review, "accepted" | "blockers" | "correct"> & { items: readonly OpenItem[] },
  ): Promise<boolean> {
    const task = this.#log.lines.findLast((line) => "task" in line)?.task ?? "";
    const given = await reviewer(
      {
        ...round,
        run: this.#first.run,
        task,
        encoding: [...this.#workspaces.values()].find(({ encoding }) => encoding)?.encoding,
      },
      this.#signal,
    );
    const commented = groupBy(given, ([, { choice, comment }]) => choice === "comment" && comment);
    const answered = round.items.map((item) => ({
      item,
      answer: interpret(item, given.get(item.digest)) ?? (runsByRule(item, round.blockers) ? undefined : SKIP),
    }));
    this.options.answers.record(answered);
    for (const { item, answer } of answered) {
      if (!answer || answer.choice === "accept") continue;
      const { choice, comment } = answer;
      if (choice === "reject" || (choice === "comment" && !item.change))
        await this.#refuse(item, declined(comment), "reject");
      else {
        if (choice === "comment") this.#comment(item, comment ?? "", commented.get(comment ?? "") ?? []);
        this.#leave(item, item.conflict ? "conflict" : choice, item.conflict);
      }
    }
    return answered.some(({ answer }) => answer?.choice === "accept");
  }

  /** One comment on many items is passed on once. */
  #comment({ calls: [held], digest }: Item, comment: string, commented: readonly [string, ItemAnswer][]): void {
    if (commented[0]?.[0] !== digest) return;
    const what = commented.length > 1 ? `this and ${pluralize(commented.length - 1, "other change")}` : "this change";
    const line = this.#log.write(held, {
      id: `${held.id}_comment_${Date.now()}`,
      result: { error: `The user has left ${what} in the draft, for you to revise. They say: ${comment}` },
      gate: { verdict: "held", code: "needs_approval", reason: "you commented on it" },
    });
    this.#log.onOutcome(held, { kind: "decided", line });
  }

  /** Applies the items as one change. If the calls of `draft` no longer come to each as it was shown, none is applied. */
  async #apply(items: readonly [OpenItem, ...OpenItem[]], draft: readonly HeldFile[]): Promise<void> {
    const workspace = this.#findWorkspace(items[0].calls[0]) as Workspace;
    const files = items.flatMap((item) => item.files);
    const changes = items.flatMap(({ change }) => change ?? []);
    const parts = items.map(({ calls, change }) => ({
      tool: [...new Set(calls.map(({ question }) => question.tool))].join(", "),
      calls: calls.map(toReviewId),
      files: change?.files.length ?? 0,
    }));
    const commit = async (): Promise<LineFields[]> => {
      const change = { files: changes.flatMap((one) => one.files), ...joinFolders(changes) };
      workspace.apply(change, await approve(files), { run: this.#first.run, tool: "review", parts });
      for (const item of items) this.options.answers.markApplied(item);
      return items.flatMap((item) =>
        item.calls.map((held, index) => ({
          result: item.change?.results[index] ?? null,
          gate: toApproval(held, isCoveredByRules(item)),
          corrected: item.leftOut && true,
        })),
      );
    };
    try {
      await workspace.exclusively(async () => {
        const current = await this.#items.listDigests(
          draft.filter(({ held }) => this.#findWorkspace(held) === workspace),
          workspace,
        );
        if (!items.every(({ digest }) => current.has(digest))) return;
        if (!(await this.#decide({ files }, commit)))
          for (const item of items) this.#blockers.push(toBlocker(item, "taken"));
      }, this.#signal);
    } catch (error) {
      for (const item of items) this.#leave(item, "failed", explainFailure(error));
    }
  }

  async #send(item: OpenItem): Promise<void> {
    const [held] = item.calls;
    const lines = await this.#decide(item, async () => {
      const [permit] = await approve(item.files);
      return [{ gate: toApproval(held), ...(await this.options.servers.send(held, permit, this.#signal)) }];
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
    const lines = await this.#log.decide(files, act);
    for (const file of files) this.#open.delete(file);
    return lines;
  }

  #leave(item: OpenItem, outcome: BlockerOutcome, why?: string): void {
    for (const file of item.files) this.#open.delete(file);
    this.#log.report(item.files, { kind: "waiting", why });
    this.#blockers.push(toBlocker(item, outcome));
  }
}

const SKIP: ItemAnswer = { choice: "skip" };
const FOLDER_GONE = "Its folder is not open.";

/** An item with a conflict is accepted only with the user's own text. */
function interpret(item: Item, answer: ItemAnswer | undefined): ItemAnswer | undefined {
  if (answer?.choice !== "accept") return answer;
  const corrections: Corrections = (!item.leftOut && answer.corrections) || new Map();
  if (item.conflict) return [...corrections.values()].some((one) => "content" in one) ? answer : SKIP;
  return leavesOutAll(item, corrections) ? { choice: "reject" } : answer;
}

/** What runs as one: neighbouring changes to one folder, or one call that has no plan. */
function toBatches(items: readonly OpenItem[]): [OpenItem, ...OpenItem[]][] {
  const batches: [OpenItem, ...OpenItem[]][] = [];
  for (const item of items) {
    const last = batches.at(-1);
    if (item.change && last?.[0].change && findRoot(item.calls[0]) === findRoot(last[0].calls[0])) last.push(item);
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
  const cause = findReason(error);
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
