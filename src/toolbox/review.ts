import { callDigest, type HeldCall, type HeldFile } from "../approvals/held.js";
import {
  type Blocker,
  findBlockers,
  type Item,
  type ItemAnswer,
  isCoveredByRules,
  type Reviewer,
  runsByRule,
  toBlocker,
} from "../approvals/review.js";
import { type Gate, isPermitted, type PendingApproval, type Permit, type Policy } from "../gate/gate.js";
import { type Denial, findDenial } from "../gate/rule.js";
import { parseDenial } from "../gate/syntax.js";
import type { HeldNoteCall, NotesItem } from "../notes/draft/items.js";
import { unlessAborted } from "../system/abort.js";
import { digest, type Json } from "../system/json.js";
import { findProtected, type NotesScope, type ProtectedFiles } from "../system/notes.js";
import { pluralize } from "../system/visible.js";
import { type CallLine, hasFailed } from "../trace/lines.js";
import type { TraceWriter } from "../trace/writer.js";
import type { Catalog } from "./catalog.js";
import { isNotesCall, loadNotes } from "./draft.js";
import { type CatalogTool, fingerprint } from "./entry.js";
import { OwnFiles } from "./own-files.js";
import { stopped } from "./refusals.js";
import { type OnOutcome, ReviewLog, refusal, type Settlement, toReviewId, UNKNOWN_OUTCOME } from "./review-log.js";
import { send } from "./send.js";
export interface ReviewOptions {
  /** The servers that the calls were held for. */
  readonly catalog: Catalog;
  /** Makes a gate with no rules, so that it lets through only what is approved now. */
  readonly createGate: (policy: Policy) => Gate;
  /** Today's denials and notes scope. It is read before the user is asked, and again after. */
  readonly readLimits: () => { readonly deny: readonly Denial[]; readonly notes?: NotesScope };
  readonly reviewer: Reviewer;
  readonly signal: AbortSignal;
  /** The trace of a run that is still going, in this process. */
  readonly trace?: TraceWriter;
  readonly onOutcome: OnOutcome;
}

/** An item, with what it takes to run it. */
interface OpenItem extends Item {
  readonly files: readonly HeldFile[];
  readonly notes?: NotesItem;
}

/** Puts one run's held calls to the user, and runs those that are accepted: in order, as shown, each at most once. */
export async function review(files: readonly HeldFile[], options: ReviewOptions): Promise<void> {
  const { catalog, onOutcome, trace } = options;
  const writing = { redactor: catalog.redactor, home: catalog.setup.home };
  const log = new ReviewLog((files[0] as HeldFile).held, writing, onOutcome, trace);
  try {
    await new ReviewSession(files, log, options).run();
  } finally {
    log.close();
  }
}

class ReviewSession {
  /** The calls that are neither settled nor left for another day. */
  readonly #open: Set<HeldFile>;
  readonly #answers = new Map<string, ItemAnswer>();
  /** The digest under which each call was last shown. */
  readonly #shown = new Map<HeldCall, string>();
  readonly #blockers: Blocker[];
  readonly #first: HeldCall;
  #scope: NotesScope | undefined;

  constructor(
    files: readonly HeldFile[],
    private readonly log: ReviewLog,
    private readonly options: ReviewOptions,
  ) {
    this.#open = new Set(files);
    this.#first = (files[0] as HeldFile).held;
    this.#blockers = log.listEarlierBlockers();
  }

  /** Each round works the items out anew. So an answer lapses if its item changes, or something before it goes wrong. */
  async run(): Promise<void> {
    const { signal } = this.options;
    while (this.#open.size > 0 && !signal.aborted) {
      await this.#screen();
      const items = await this.#listItems();
      const conflicts = items.filter(({ conflict }) => conflict).map((item) => toBlocker(item, "conflict"));
      const blockers = [...this.#blockers, ...conflicts];
      const unanswered = items.filter((item) => !this.#isAccepted(item, blockers));
      if (unanswered.some((item) => !runsByRule(item, blockers))) await this.#ask(unanswered, blockers);
      else if (items[0]?.notes) await this.#applyNotes(items);
      else if (items[0]) await this.#send(items[0]);
    }
    this.#leave([...this.#open]);
  }

  /** Settles the calls that need no question: those of a reviewer who died, the denied and the stale. */
  async #screen(): Promise<void> {
    const { catalog, readLimits, signal } = this.options;
    const { deny, notes } = readLimits();
    this.#scope = notes;
    await catalog.refresh(signal);
    for (const file of [...this.#open]) {
      const { held } = file;
      const { failure } = catalog.connections.find(({ spec }) => spec.name === held.question.server) ?? {};
      const denial = findDenial([...deny, ...held.deny.map((text) => parseDenial(text))], held.question);
      const settlement =
        (file.abandoned ? await this.#findLostOutcome(file) : undefined) ??
        (denial ? refusal("denied", `denied by ${denial.text}`) : failure ? undefined : this.#findStaleness(held));
      if (!settlement && (!failure || isNotesCall(held))) continue;
      const item = toItem([file]);
      if (settlement) await this.#settle(item, async () => [settlement]);
      else this.#leave([file], failure);
      if (!settlement || hasFailed({ ...held.question, ...settlement })) {
        this.#blockers.push(toBlocker(item, settlement?.outcome ? "failed" : "unavailable"));
      }
    }
  }

  /** The notes' history tells whether a change was made. Of another server's call, nothing does. */
  async #findLostOutcome(file: HeldFile): Promise<Settlement | undefined> {
    const { held } = file;
    if (!isNotesCall(held) || !this.#scope) return UNKNOWN_OUTCOME;
    const { listAppliedCalls } = await loadNotes();
    const applied = await listAppliedCalls(this.#scope, held.run, this.options.catalog.setup.home);
    return applied.has(toReviewId(held)) || this.log.hasLine(file)
      ? { result: "Done.", gate: toApproval(held) }
      : undefined;
  }

  #findStaleness(held: HeldCall): Settlement | undefined {
    // The built-in server's tools change with Holdfast, and keep their meaning.
    if (isNotesCall(held)) return undefined;
    const entry = this.#findEntry(held);
    if (!entry) return refusal("stale", "stale: the tool is gone");
    const isSame = !entry.withheld && fingerprint(entry) === held.fingerprint;
    return isSame ? undefined : refusal("stale", "stale: the tool or its server has changed");
  }

  #findEntry({ question }: HeldCall): CatalogTool | undefined {
    return this.options.catalog.entries.find(
      ({ server, tool }) => server === question.server && tool === question.tool,
    );
  }

  async #listItems(): Promise<OpenItem[]> {
    const scope = this.#scope;
    const ownFiles = scope && new OwnFiles(this.options.catalog.setup, this.#first.trace).listIn(scope.folder);
    const items = await listItems([...this.#open], scope, { ownFiles, home: this.options.catalog.setup.home });
    return items.map((item) => {
      const hasChanged = item.calls.some((call) => (this.#shown.get(call) ?? item.digest) !== item.digest);
      return { ...item, hasChanged };
    });
  }

  #isAccepted(item: Item, blockers: readonly Blocker[]): boolean {
    const { choice, told = [] } = this.#answers.get(item.digest) ?? {};
    return choice === "accept" && !item.conflict && findBlockers(item, blockers).every(({ id }) => told.includes(id));
  }

  async #ask(items: readonly OpenItem[], blockers: readonly Blocker[]): Promise<void> {
    const { reviewer, signal } = this.options;
    const task = this.log.lines.findLast((line) => "task" in line)?.task ?? "";
    const answers = await unlessAborted(reviewer({ run: this.#first.run, task, items, blockers }, signal), signal);
    if (!answers || signal.aborted) return;
    for (const item of items) {
      for (const call of item.calls) this.#shown.set(call, item.digest);
      const answer = answers.get(item.digest) ?? (runsByRule(item, blockers) ? undefined : SKIP);
      if (!answer) continue;
      const { choice, comment } = answer;
      if (choice === "accept" && !item.conflict) this.#answers.set(item.digest, answer);
      else if (choice === "reject" || (choice === "comment" && !item.notes)) await this.#reject(item, comment);
      else {
        if (choice === "comment") this.#comment(item, comment ?? "", answers);
        this.#leave(item.files, item.conflict);
        this.#blockers.push(toBlocker(item, item.conflict ? "conflict" : choice === "comment" ? choice : "skip"));
      }
    }
  }

  async #reject(item: OpenItem, comment: string | undefined): Promise<void> {
    const decision = {
      verdict: "refused",
      code: "declined",
      reason: "you said no",
      answer: { choice: "no", comment },
    } as const;
    await this.#settle(item, async () => item.calls.map(({ question }) => stopped(question, decision)));
    this.#blockers.push(toBlocker(item, "reject"));
  }

  /** One comment on many items is passed on once. */
  #comment({ calls: [held], digest }: Item, comment: string, answers: ReadonlyMap<string, ItemAnswer>): void {
    const commented = [...answers].filter(([, answer]) => answer.choice === "comment" && answer.comment === comment);
    if (commented[0]?.[0] !== digest) return;
    const what = commented.length > 1 ? `this and ${pluralize(commented.length - 1, "other change")}` : "this change";
    const line = this.log.write(held, {
      id: `${held.id}_comment_${Date.now()}`,
      result: { error: `The user has left ${what} in the draft, for you to revise. They say: ${comment}` },
      gate: { verdict: "held", code: "needs_approval", reason: "you commented on it" },
    });
    this.log.onOutcome(held, { kind: "settled", line });
  }

  /** Applies the items up to the first call to another server, as one change. */
  async #applyNotes(all: readonly OpenItem[]): Promise<void> {
    const { catalog, signal } = this.options;
    const end = all.findIndex(({ notes }) => !notes);
    const items = end < 0 ? all : all.slice(0, end);
    const files = items.flatMap((item) => item.files);
    const { applyItems } = await loadNotes();
    const calls = [...this.#open].filter(({ held }) => isNotesCall(held)).map(toNoteCall);
    let error: string | undefined;
    const outcome = await this.#settle({ files }, async () => {
      for (const permit of await this.#approve(files)) permit.spend();
      const target = { scope: this.#scope as NotesScope, run: this.log.writer.run, home: catalog.setup.home };
      const applied = await applyItems(
        items.map(({ notes }) => notes as NotesItem),
        { ...target, calls, signal },
      );
      if (applied.kind === "failed") error = applied.error;
      if (applied.kind !== "applied") return undefined;
      const results = items.flatMap(({ notes }) => notes?.results ?? []);
      const gates = items.flatMap((item) => item.calls.map((held) => toApproval(held, isCoveredByRules(item))));
      return gates.map((gate, index) => ({ result: results[index] as Json, gate }));
    });
    if (error) this.#leave(files, error);
    if (error || outcome === "taken")
      this.#blockers.push(...items.map((item) => toBlocker(item, error ? "failed" : "taken")));
  }

  async #send(item: OpenItem): Promise<void> {
    const { catalog, signal } = this.options;
    const [held] = item.calls;
    const outcome = await this.#settle(item, async () => {
      const [permit] = await this.#approve(item.files);
      const ids = { run: this.log.writer.run, id: toReviewId(held) };
      const entry = this.#findEntry(held) as CatalogTool;
      const { response: _, ...sent } = await send(entry, permit as Permit, { catalog, ...ids, signal });
      return [{ gate: toApproval(held), ...sent }];
    });
    if (outcome === "taken") this.#blockers.push(toBlocker(item, outcome));
    else if (outcome !== "held" && outcome.some(hasFailed)) this.#blockers.push(toBlocker(item, "failed"));
  }

  /** Passes the user's answer through a gate, since nothing runs without a permit. */
  async #approve(files: readonly HeldFile[]): Promise<Permit[]> {
    const gate = this.options.createGate({ allow: [], deny: [] });
    gate.markUntrusted();
    const approvals = files.map(({ held: { question } }) => {
      const { server, tool, effect, args, ownFile } = question;
      return gate.judge({ server, tool, effect, args, ownFile }) as PendingApproval;
    });
    const decisions = await gate.requestApproval(approvals, async () => approvals.map(() => ({ choice: "yes" })));
    if (!decisions.every(isPermitted)) throw new Error("A held call needs no approval.");
    return decisions.map(({ permit }) => permit);
  }

  async #settle(
    { files }: Pick<OpenItem, "files">,
    act: Parameters<ReviewLog["settle"]>[1],
  ): ReturnType<ReviewLog["settle"]> {
    const outcome = await this.log.settle(files, act);
    for (const file of files) {
      if (outcome !== "held") this.#open.delete(file);
      // A claim that is put back has its first name again.
      else Object.assign(file, { file: file.file.replace(/\w+$/, "json"), abandoned: false });
    }
    return outcome;
  }

  #leave(files: readonly HeldFile[], why?: string): void {
    for (const file of files) this.#open.delete(file);
    this.log.report(files, { kind: "waiting", why });
  }
}

const SKIP: ItemAnswer = { choice: "skip" };

/** One run's held calls as items, on the notes as they are now. It changes nothing. */
export async function listItems(
  files: readonly HeldFile[],
  scope: NotesScope | undefined,
  { ownFiles, home }: { ownFiles?: ProtectedFiles; home?: string } = {},
): Promise<OpenItem[]> {
  const inNotes = new Map(
    files.filter(({ held }) => scope && isNotesCall(held)).map((file) => [toReviewId(file.held), file]),
  );
  const planned =
    inNotes.size > 0
      ? (await loadNotes()).planItems(scope as NotesScope, [...inNotes.values()].map(toNoteCall), home)
      : [];
  const items = [
    ...planned.map((notes) => {
      const { digest, changes, conflict } = notes;
      const item = toItem(notes.calls.map(({ id }) => inNotes.get(id) as HeldFile));
      const names = notes.files.flatMap(({ before, after }) => [before?.name ?? [], after?.name ?? []].flat());
      const ownFile = findProtected(names, Object.assign({}, ownFiles, ...item.calls.map((call) => call.ownFiles)));
      return { ...item, digest, changes, conflict, ownFile, notes };
    }),
    ...files.filter(({ held }) => !inNotes.has(toReviewId(held))).map((file) => toItem([file])),
  ];
  return items.sort((a, b) => a.calls[0].order - b.calls[0].order);
}

function toItem(files: readonly HeldFile[]): OpenItem {
  const calls = files.map(({ held }) => held) as [HeldCall];
  const [{ id, question }] = calls;
  return { files, calls, digest: digest([id, callDigest(question)]), ownFile: question.ownFile };
}

function toNoteCall({ held }: HeldFile): HeldNoteCall {
  const { tool, args, preview } = held.question;
  return { id: toReviewId(held), tool, args, time: held.time, preview };
}

function toApproval({ rule, question: { effect } }: HeldCall, mayBeByRule = true): CallLine["gate"] {
  // The rule's use was counted when the call was held, so it is not recorded as one again.
  if (rule && mayBeByRule) return { verdict: "allowed", code: "rule", reason: `by the rule ${rule}`, effect };
  return { verdict: "approved", code: "approved", reason: "you said yes", effect };
}
