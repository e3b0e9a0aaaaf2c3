import type { HeldCall } from "../../review/held.js";
import type { OnOutcome, ReviewOutcome } from "../../review/log.js";
import { pluralize, visibleProse } from "../../system/visible.js";
import { hasFailed, wasStopped } from "../../trace/lines.js";
import { EXIT, pickWorst } from "../exit.js";
import { stepLines } from "../terminal/step.js";
import type { Terminal } from "../terminal/terminal.js";
import { shellWord } from "../terminal/text.js";

/** Tells the user what came of a review: a line for each call that needs one, and then the sum. */
export class ReviewReport {
  #outcomes = new Map<HeldCall, ReviewOutcome>();
  readonly #said = new Set<string>();

  /** `undoCommand` stands in for `holdfast undo RUN`. */
  constructor(
    private readonly terminal: Terminal,
    private readonly undoCommand?: string,
  ) {}

  readonly onOutcome: OnOutcome = (held, outcome) => {
    const { terminal } = this;
    const { tool } = held.question;
    if (outcome.kind === "decided") {
      const { line } = outcome;
      // The user has just seen these, and what they answered.
      const isExpected =
        held.plan && (!hasFailed(line) || line.gate.code === "declined" || line.gate.verdict === "held");
      if (!isExpected) terminal.show(stepLines(line, terminal));
    } else if (outcome.kind === "taken") this.#sayOnce(`Another review has already decided this ${tool}.`);
    else if (outcome.why) this.#sayOnce(`${held.plan ? "A change" : tool} is still held. ${outcome.why}`);
    if (outcome.kind !== "waiting" || this.#outcomes.get(held)?.kind !== "decided") this.#outcomes.set(held, outcome);
  };

  /** Says how many calls ran, and what to do next. Gives that text and the exit code, and starts a new count. */
  close(resumes: boolean): { text: string[]; code: number } {
    const all = [...this.#outcomes];
    this.#outcomes = new Map();
    this.#said.clear();
    const decided = all.flatMap(([held, outcome]) => (outcome.kind === "decided" ? { held, line: outcome.line } : []));
    const ran = decided.filter(({ line }) => !hasFailed(line));
    const commented = decided.filter(({ line }) => line.gate.verdict === "held");
    const left = commented.length + all.filter(([, { kind }]) => kind === "waiting").length;
    const listRuns = (some: typeof decided): string[] => [...new Set(some.map(({ held }) => shellWord(held.run)))];
    const text = [
      `${ran.length} of ${pluralize(all.length, "call")} ran${left > 0 ? `; ${left} still held` : ""}.`,
      ...listRuns(ran.filter(({ held }) => held.plan)).map(
        (run) => `To take it back: ${this.undoCommand ?? `holdfast undo ${run}`}`,
      ),
      ...(resumes ? listRuns(commented).map((run) => `To pass your comment on: holdfast run --resume ${run}`) : []),
    ];
    this.terminal.show(text);
    return { text, code: pickWorst(all.map(([held, outcome]) => toExitCode(held, outcome))) };
  }

  #sayOnce(sentence: string): void {
    if (!this.#said.has(sentence)) this.terminal.show([visibleProse(sentence)]);
    this.#said.add(sentence);
  }
}

function toExitCode(held: HeldCall, outcome: ReviewOutcome): number {
  if (outcome.kind === "taken") return EXIT.done;
  if (outcome.kind === "waiting") return outcome.why && !held.plan ? EXIT.failed : EXIT.attention;
  return wasStopped(outcome.line) ? EXIT.attention : hasFailed(outcome.line) ? EXIT.failed : EXIT.done;
}
