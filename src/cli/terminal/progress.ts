import { explainCalls } from "../../approvals/warning/explain-run.js";
import { pluralize, truncate, visible, visibleProse } from "../../system/visible.js";
import { formatDuration, formatOutcome } from "../../trace/format.js";
import { type CallLine, hasFailed, isCall, resultText, type TraceLine, wasStopped } from "../../trace/lines.js";
import { createPaint, type Paint } from "./style.js";
import { briefArguments, shellWord, shortPath, wrap } from "./text.js";

const MAX_RULES = 5;
/** On a terminal, the calls of one tool that are drafted in a row are only counted after this many. */
const MAX_DRAFTED_LINES = 3;

/** One call on one line: its number, verdict, tool, arguments and time, and what went wrong. */
export function stepLine(line: CallLine, paint: Paint, columns: number): string {
  const { step, server, tool, args, gate, outcome, ms } = line;
  const colour = { allowed: paint.green, approved: paint.green, held: paint.yellow, refused: paint.red }[gate.verdict];
  const name = visible(truncate(server ? `${server}/${tool}` : tool, 60));
  const time = ms === undefined ? "" : `  ${formatDuration(ms)}`;
  const problem = outcome
    ? `${gate.code === "would_fail" ? "" : `${formatOutcome(outcome)}: `}${resultText(line).replace(/^Not run[.:] /, "")}`
    : wasStopped(line)
      ? gate.reason
      : "";
  const room = columns - 16 - name.length - time.length;
  const brief = briefArguments(args, Math.max(problem ? Math.floor(room / 2) : room, 12));
  const note = problem && `  ${truncate(visible(truncate(problem, 400)), Math.max(room - brief.length - 2, 16))}`;
  return `${paint.dim(String(step).padStart(3))} ${colour((line.draft ? "drafted" : gate.code === "would_fail" ? "failed" : gate.verdict).padEnd(8))} ${name} ${paint.dim(brief + time)}${paint.yellow(note)}`.trimEnd();
}

/** Shows a run as it goes: the answer on stdout, all else on stderr. */
export class Progress {
  /** Whether a call was refused, or a reviewed one failed. */
  needsAttention = false;
  readonly #paint = createPaint(process.stderr);
  readonly #columns = process.stderr.isTTY ? process.stderr.columns || 80 : 240;
  /** The lines of the present task. */
  #lines: TraceLine[] = [];
  #steps = 0;
  #tokens = 0;
  #drafted = { tool: "", count: 0 };
  #streamed = "";
  #unshown = "";
  #start = performance.now();

  /** `redact` takes secrets out of streamed text. With `json`, stdout gets the trace lines. */
  constructor(private readonly options: { json?: boolean; redact: (text: string) => string }) {}

  /**
   * Whether text is the answer is known only when its turn ends. So it streams to a terminal, while a pipe gets the
   * answer alone, whole.
   */
  readonly onText = (text: string): void => {
    if (this.options.json || !process.stdout.isTTY) return;
    // The last word may be half of a secret or of an escape.
    const [, ready = "", rest = ""] = /^(.*[ \n\u3000-\u9fff])?(.*)$/s.exec(this.#unshown + text) ?? [];
    this.#unshown = rest;
    this.#stream(ready);
  };

  readonly onNotice = (notice: string): void => {
    this.pause();
    this.#note(this.#paint.yellow(visible(this.options.redact(notice))));
  };

  readonly onLine = (line: TraceLine, json: string): void => {
    if (this.options.json) process.stdout.write(`${json}\n`);
    const streamed = this.#endText();
    this.#lines.push(line);
    if ("usage" in line && line.usage) this.#tokens += line.usage.input + line.usage.output;
    if (isCall(line) && line.review !== undefined) {
      // The review reports these itself.
      this.needsAttention ||= hasFailed(line) && line.gate.verdict !== "held";
      return;
    }
    if (isCall(line) || "answer" in line) this.#steps++;
    if (!isCall(line) || !line.draft || line.tool !== this.#drafted.tool) this.#endDrafted();
    if (isCall(line)) {
      this.needsAttention ||= line.gate.verdict === "refused" && (line.outcome ?? "not_run") === "not_run";
      if (line.draft && process.stderr.isTTY) this.#drafted = { tool: line.tool, count: this.#drafted.count + 1 };
      if (this.#drafted.count <= MAX_DRAFTED_LINES) this.#note(stepLine(line, this.#paint, this.#columns));
      else
        process.stderr.write(`\r${this.#paint.dim(`    and ${this.#drafted.count - MAX_DRAFTED_LINES} more like it`)}`);
    } else if ("answer" in line && !streamed && !this.options.json) {
      process.stdout.write(`${visibleProse(line.answer).replace(/\n$/, "")}\n`);
    } else if ("stopped" in line) {
      this.#note(this.#paint.red(`Stopped. ${visibleProse(line.message ?? line.stopped)}`));
    }
  };

  /** Ends the line that is being written, so that something else can be shown. */
  pause(): void {
    this.#endText();
    this.#endDrafted();
  }

  /** Ends streamed text on a whole line. Tells whether there was any. */
  #endText(): boolean {
    this.#stream(this.#unshown);
    const streamed = this.#streamed;
    if (streamed && !streamed.endsWith("\n")) process.stdout.write("\n");
    this.#streamed = this.#unshown = "";
    return streamed !== "";
  }

  /** Starts the count for a task. */
  begin(): void {
    this.#lines = [];
    this.#steps = this.#tokens = 0;
    this.#start = performance.now();
  }

  /** Says what needs the user, and closes with the task's steps, tokens and trace. */
  close({ run, file }: { run: string; file: string }, held: number, resumeWith?: string): void {
    const stopped = this.#lines.filter(isCall).filter(wasStopped);
    const needy = [...new Map(stopped.flatMap((line) => (line.gate.needs ? [[line.gate.needs, line] as const] : [])))];
    if (needy.length > 0)
      this.#note(
        this.#paint.yellow("Approval was needed, and nobody could be asked. If you meant it, run again with:"),
      );
    const quoted = new Set<string>();
    for (const [rule, line] of needy.slice(0, MAX_RULES)) {
      this.#note(`  --allow ${shellWord(rule)}`);
      const warning = explainCalls(this.#lines, line).get(line)?.warning;
      const text =
        warning &&
        `!! WARNING: that call looks ordered by ${warning.source}, step ${warning.step}${quoted.has(warning.line) ? ", as above" : `: "${warning.line.trim()}"`}`;
      if (warning) quoted.add(warning.line);
      for (const row of text ? wrap(visible(text), this.#columns - 5) : []) this.#note(this.#paint.red(`    ${row}`));
    }
    if (needy.length > MAX_RULES)
      this.#note(`  and ${needy.length - MAX_RULES} more, which the trace has under gate.needs`);
    if (held > 0)
      this.#note(this.#paint.yellow(`${pluralize(held, "call")} held. Decide with: holdfast review ${shellWord(run)}`));
    if (resumeWith) this.#note(`Go on with: holdfast run ${resumeWith}`);
    const parts = [
      pluralize(this.#steps, "step"),
      pluralize(this.#tokens, "token"),
      formatDuration(performance.now() - this.#start),
    ];
    this.#note(this.#paint.dim(`${parts.join(", ")}. Trace: ${shortPath(file)}`));
  }

  /** Ends the line that counts drafted calls. */
  #endDrafted(): void {
    if (this.#drafted.count > MAX_DRAFTED_LINES) process.stderr.write("\n");
    this.#drafted = { tool: "", count: 0 };
  }

  #stream(text: string): void {
    if (!text) return;
    this.#endDrafted();
    process.stdout.write(visibleProse(this.options.redact(text)));
    this.#streamed = text;
  }

  #note(line: string): void {
    process.stderr.write(`${line}\n`);
  }
}
