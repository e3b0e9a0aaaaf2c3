import { explainCalls } from "../../approvals/origins/explain.js";
import { pluralize, visible, visibleProse } from "../../system/visible.js";
import { formatDuration } from "../../trace/format.js";
import { type CallLine, hasFailed, isCall, type TraceLine, wasStopped } from "../../trace/lines.js";
import type { RunFile } from "../../trace/runs.js";
import type { MarkdownStream } from "./markdown/stream.js";
import { Spinner } from "./spinner.js";
import { stepLines, stepLogLine } from "./step.js";
import { createPaint, type Layout } from "./style.js";
import { shellWord, shortPath, wrap } from "./text.js";

const MAX_RULES = 5;
/** Calls in a row that are alike are only counted after this many. */
const MAX_ALIKE_LINES = 3;
/** Longer lines of prose are hard to read. */
const MAX_ANSWER_COLUMNS = 120;
/** How much of the model's latest text is kept for the spinner. */
const LATEST_LENGTH = 2000;

interface ProgressOptions {
  /** Print the trace's lines on stdout, in place of the answer. */
  readonly json?: boolean;
  /** Takes secrets out of text that has not been through the trace. */
  readonly redact: (text: string) => string;
}

/** Shows a run as it goes: the answer on stdout, all else on stderr. */
export class Progress {
  /** Whether a call was refused, or an approved one failed. */
  needsAttention = false;

  readonly #paint = createPaint(process.stderr);
  readonly #spinner: Spinner | undefined;
  /** The lines of the present task. */
  #lines: TraceLine[] = [];
  #steps = 0;
  #tokens = 0;
  #failed = 0;
  /** The latest calls, as long as they are alike: drafted with one tool, or not run for one reason. */
  #alike = { kind: "", count: 0 };
  /** The end of the text that the model has streamed in this turn. */
  #latest = "";
  #start = performance.now();
  /** What the task has last shown. On a terminal, a blank line sets the model's text apart from the rest. */
  #lastStream: NodeJS.WriteStream | undefined;

  private constructor(
    private readonly options: ProgressOptions,
    private readonly markdown?: MarkdownStream,
  ) {
    const isAnimated = process.stderr.isTTY && process.env.TERM !== "dumb" && !options.json;
    this.#spinner = isAnimated ? new Spinner(process.stderr, () => this.#describeWork()) : undefined;
  }

  /** The Markdown parser is loaded only for a terminal. A pipe gets the answer as the model wrote it. */
  static async create(options: ProgressOptions): Promise<Progress> {
    if (options.json || !process.stdout.isTTY) return new Progress(options);
    const { MarkdownStream } = await import("./markdown/stream.js");
    const getLayout = (): Layout => ({
      paint: createPaint(process.stdout),
      columns: Math.min(process.stdout.columns || 80, MAX_ANSWER_COLUMNS) - 1,
    });
    return new Progress(options, new MarkdownStream(getLayout, options.redact));
  }

  readonly onWaiting = (isWaiting: boolean): void => {
    if (isWaiting) this.#spinner?.start();
    else this.#spinner?.stop();
  };

  /**
   * Whether text is the answer is known only when its turn ends. So it streams to a terminal, while a pipe gets the
   * answer alone, whole.
   */
  readonly onText = (text: string): void => {
    if (!this.markdown || !text) return;
    this.#endAlike();
    this.#latest = (this.#latest + text).slice(-LATEST_LENGTH);
    this.#print(process.stdout, this.markdown.add(text));
  };

  readonly onNotice = (notice: string): void => {
    this.pause();
    this.#say(visible(this.options.redact(notice)), this.#paint.yellow);
  };

  /** Like `onNotice`, for a text of several lines. */
  warn(text: string): void {
    this.#say(visibleProse(this.options.redact(text)), this.#paint.yellow);
  }

  readonly onLine = (line: TraceLine, json: string): void => {
    if (this.options.json) process.stdout.write(`${json}\n`);
    const answer = "answer" in line ? line.answer : "stopped" in line ? line.said : undefined;
    if (answer !== undefined && !this.options.json) this.#showAnswer(answer);
    this.#endText();
    this.#lines.push(line);
    if ("usage" in line && line.usage) this.#tokens += line.usage.input + line.usage.output;
    if (isCall(line) && isFailure(line)) this.#failed++;
    if (isCall(line) && line.review !== undefined) {
      // The review reports these itself.
      this.needsAttention ||= hasFailed(line) && line.gate.verdict !== "held";
      return;
    }
    if (isCall(line) || "answer" in line) this.#steps++;
    if (!isCall(line) || findKind(line) !== this.#alike.kind) this.#endAlike();
    if (isCall(line)) this.#showCall(line);
    else if ("stopped" in line) this.#say(`Stopped. ${visibleProse(line.message ?? line.stopped)}`, this.#paint.red);
  };

  /** Ends what is being written, so that something else can be shown. */
  pause(): void {
    this.#endText();
    this.#endAlike();
    this.#lastStream = undefined;
  }

  /** Shows an earlier answer again. */
  recall(answer: string): void {
    this.#showAnswer(answer);
    this.pause();
  }

  /** Starts the count for a task. */
  begin(): void {
    this.#lines = [];
    this.#steps = this.#tokens = this.#failed = 0;
    this.#lastStream = undefined;
    this.#start = performance.now();
  }

  /** Says what needs the user, and closes with the task's steps, tokens and trace. */
  close({ run, file }: RunFile, held: number, resumeWith?: string): void {
    this.#suggestRules();
    this.#showHeld(held, `holdfast review ${shellWord(run)}`);
    if (resumeWith) this.#note(`Go on with: holdfast run ${resumeWith}`);
    const parts = [this.#formatTotals(), `Trace: ${shortPath(file)}`];
    const isSplit = process.stderr.isTTY && parts.join(" ").length >= this.#columns;
    this.#print(process.stderr, (isSplit ? parts : [parts.join(" ")]).map(this.#paint.dim));
  }

  /** Like `close`, for a turn of a chat, which has commands of its own. */
  closeTurn(held: number): void {
    this.#suggestRules();
    this.#showHeld(held, "/review");
    this.#note(this.#paint.dim(this.#formatTotals()));
  }

  get #columns(): number {
    return process.stderr.isTTY ? process.stderr.columns || 80 : 240;
  }

  /** Names the rules that would have let the task's refused calls run. */
  #suggestRules(): void {
    const stopped = this.#lines.filter(isCall).filter(wasStopped);
    const needy = [...new Map(stopped.flatMap((line) => (line.gate.needs ? [[line.gate.needs, line] as const] : [])))];
    if (needy.length === 0) return;
    this.#say("Approval was needed, and nobody could be asked. If you meant it, run again with:", this.#paint.yellow);
    const quoted = new Set<string>();
    for (const [rule, line] of needy.slice(0, MAX_RULES)) {
      this.#note(`  --allow ${shellWord(rule)}`);
      const warning = explainCalls(this.#lines, line).get(line)?.warning;
      if (!warning) continue;
      const quote = quoted.has(warning.line) ? ", as above" : `: "${warning.line.trim()}"`;
      const text = `!! WARNING: that tool is named in ${warning.source}, step ${warning.step}${quote}`;
      quoted.add(warning.line);
      for (const row of wrap(visible(text), this.#columns - 5)) this.#note(this.#paint.red(`    ${row}`));
    }
    if (needy.length > MAX_RULES)
      this.#note(`  and ${needy.length - MAX_RULES} more, which the trace has under gate.needs`);
  }

  #showHeld(held: number, command: string): void {
    if (held > 0) this.#note(this.#paint.yellow(`${pluralize(held, "call")} held. Decide with: ${command}`));
  }

  #formatTotals(): string {
    const time = formatDuration(performance.now() - this.#start);
    const failed = this.#failed > 0 ? ` (${this.#failed} failed)` : "";
    return `${pluralize(this.#steps, "step")}${failed}, ${pluralize(this.#tokens, "token")}, ${time}.`;
  }

  #showCall(line: CallLine): void {
    this.needsAttention ||= line.gate.verdict === "refused" && (line.outcome ?? "not_run") === "not_run";
    this.needsAttention ||= line.gate.verdict === "approved" && hasFailed(line);
    const { isTTY } = process.stderr;
    const kind = findKind(line);
    if (kind) this.#alike = { kind, count: this.#alike.count + 1 };
    if (this.#alike.count > MAX_ALIKE_LINES) return;
    const paint = this.#paint;
    this.#print(
      process.stderr,
      isTTY ? stepLines(line, { paint, columns: this.#columns }) : [stepLogLine(line, paint)],
    );
  }

  #showAnswer(answer: string): void {
    this.#endAlike();
    if (!this.markdown) this.#print(process.stdout, [visibleProse(answer).replace(/\n$/, "")]);
    else if (!this.#latest) this.onText(answer);
  }

  #describeWork(): { verb: string; detail: string } {
    if (!this.#latest) return { verb: "Thinking", detail: this.#describeAlike() ?? "Ctrl-C stops" };
    // The last word may be half of a secret.
    const words = /^.*[ \n\u3000-\u9fff]/s.exec(this.options.redact(this.#latest))?.[0] ?? "";
    return { verb: "Writing", detail: words.trimEnd().split("\n").at(-1) ?? "" };
  }

  #describeAlike(): string | undefined {
    const unshown = this.#alike.count - MAX_ALIKE_LINES;
    return unshown > 0 ? `and ${unshown} more like it` : undefined;
  }

  #endText(): void {
    this.#print(process.stdout, this.markdown?.end() ?? []);
    this.#latest = "";
  }

  #endAlike(): void {
    const count = this.#describeAlike();
    if (count) this.#note(this.#paint.dim(`    ${count}`));
    this.#alike = { kind: "", count: 0 };
  }

  /** Visible sentences. Only on a terminal are they broken to its width. */
  #say(text: string, colour: (text: string) => string): void {
    const rows = process.stderr.isTTY ? text.split("\n").flatMap((line) => wrap(line, this.#columns - 1)) : [text];
    this.#print(process.stderr, rows.map(colour));
  }

  #note(line: string): void {
    this.#print(process.stderr, [line]);
  }

  #print(stream: NodeJS.WriteStream, rows: readonly string[]): void {
    if (rows.length === 0) return;
    this.#spinner?.erase();
    if (this.markdown && process.stderr.isTTY && stream !== (this.#lastStream ?? stream)) process.stderr.write("\n");
    this.#lastStream = stream;
    stream.write(`${rows.join("\n")}\n`);
  }
}

/** What the call has in common with others that need no line each. A log keeps one for every call that was made. */
function findKind({ gate, draft, tool }: CallLine): string {
  if (gate.code === "not_run") return gate.reason;
  return draft && process.stderr.isTTY ? tool : "";
}

/** Whether the call was tried, and did not work. */
function isFailure({ gate, outcome }: CallLine): boolean {
  return outcome === "failed" || outcome === "unknown" || (outcome !== undefined && gate.verdict !== "refused");
}
