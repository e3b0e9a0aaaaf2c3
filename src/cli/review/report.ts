import type { HeldCall } from "../../review/held.js";
import type { OnOutcome } from "../../review/log.js";
import { type Ended, listItemNames, listResults, type ReviewSummary } from "../../review/summary.js";
import { groupBy } from "../../system/data.js";
import { listed, pluralize, visible, visibleProse } from "../../system/visible.js";
import { hasFailed, wasStopped } from "../../trace/lines.js";
import { EXIT, pickWorst } from "../exit.js";
import { stepLines } from "../terminal/step.js";
import type { Terminal } from "../terminal/terminal.js";
import { shellWord } from "../terminal/text.js";

const MAX_NAMES = 10;

/** Tells the user what came of a review: a line for each call that needs one, and then the sum. */
export class ReviewReport {
  #ended = new Map<HeldCall, Ended>();
  readonly #kept: string[] = [];
  readonly #said = new Set<string>();

  /** `undoCommand` stands in for `holdfast undo RUN`. */
  constructor(
    private readonly terminal: Terminal,
    private readonly undoCommand?: string,
  ) {}

  readonly onOutcome: OnOutcome = (held, outcome, item) => {
    const { terminal } = this;
    const { tool } = held.question;
    if (outcome.kind === "kept") {
      this.#kept.push(`Your text for ${outcome.name} was not applied. It is kept in ${outcome.path}`);
      return;
    }
    if (outcome.kind === "decided") {
      const { line } = outcome;
      // The user has just seen these, and what they answered.
      const isExpected =
        held.plan && (!hasFailed(line) || line.gate.code === "declined" || line.gate.verdict === "held");
      if (!isExpected) terminal.show(stepLines(line, terminal));
    } else if (outcome.kind === "taken") this.#sayOnce(`Another review has already decided this ${tool}.`);
    else if (outcome.why && !held.plan) this.#sayOnce(`${tool} is still held. ${outcome.why}`);
    const earlier = this.#ended.get(held)?.outcome;
    if (outcome.kind !== "waiting" || !earlier || (earlier.kind === "waiting" && (outcome.why || !earlier.why)))
      this.#ended.set(held, { held, outcome, item });
  };

  /** Says how many calls ran, and what to do next. Gives that and the exit code, and starts a new count. */
  close(resumes: boolean): { summary: ReviewSummary; code: number } {
    const all = [...this.#ended.values()];
    this.#ended = new Map();
    this.#said.clear();
    const decided = all.flatMap(({ held, outcome }) =>
      outcome.kind === "decided" ? { held, line: outcome.line } : [],
    );
    const ran = decided.filter(({ line }) => !hasFailed(line));
    const commented = decided.filter(({ line }) => line.gate.verdict === "held");
    const waiting = all.flatMap((ended) =>
      ended.outcome.kind === "waiting" ? { ...ended, why: ended.outcome.why } : [],
    );
    const failed = decided.filter(({ line }) => line.outcome && line.gate.verdict !== "refused").length;
    const left = commented.length + waiting.length;
    for (const [why, same] of groupBy(waiting, ({ held, why }) => held.plan && why)) {
      const names = [
        ...new Set(
          [...groupBy(same, ({ item, held }) => item ?? held).values()].flatMap(([first]) =>
            first ? listItemNames(first) : [],
          ),
        ),
      ];
      if (why) this.#sayOnce(`The change to ${listed(names, MAX_NAMES)} is still held. ${why}`);
    }
    const listRuns = (some: typeof decided): string[] => [...new Set(some.map(({ held }) => shellWord(held.run)))];
    const applied = new Set(all.filter(({ outcome }) => outcome.kind === "decided").map(({ item }) => item));
    const leftOut = [...applied].flatMap((item) => item?.leftOut ?? []);
    const text = [
      `${ran.length} of ${pluralize(all.length, "call")} ran${failed > 0 ? `; ${failed} failed` : ""}${left > 0 ? `; ${left} still held` : ""}.`,
      ...(leftOut.length > 0 ? [visible(`Left out: ${listed(leftOut, MAX_NAMES)}.`)] : []),
      ...listRuns(ran.filter(({ held }) => held.plan)).map(
        (run) => `To take it back: ${this.undoCommand ?? `holdfast undo ${run}`}`,
      ),
      ...(resumes ? listRuns(commented).map((run) => `To pass your comment on: holdfast run --resume ${run}`) : []),
      ...this.#kept.splice(0).map(visible),
    ];
    this.terminal.show(text);
    return { summary: { lines: text, drafts: listResults(all) }, code: pickWorst(all.map(toExitCode)) };
  }

  #sayOnce(sentence: string): void {
    if (!this.#said.has(sentence)) this.terminal.show([visibleProse(sentence)]);
    this.#said.add(sentence);
  }
}

function toExitCode({ held, outcome }: Ended): number {
  if (outcome.kind === "taken") return EXIT.done;
  if (outcome.kind === "waiting") return outcome.why && !held.plan ? EXIT.failed : EXIT.attention;
  return wasStopped(outcome.line) ? EXIT.attention : hasFailed(outcome.line) ? EXIT.failed : EXIT.done;
}
