import type { Effect } from "../gate/call.js";
import type { ReasonCode, Verdict } from "../gate/gate.js";
import type { FilesScope } from "../system/files.js";
import type { Json } from "../system/json.js";
import type { NotesScope } from "../system/notes.js";
import type { Usage } from "../system/step.js";

export const TRACE_FORMAT = 1;

/** What the user typed, and apart from it any text that they only passed on. */
export interface TaskMessage {
  readonly task: string;
  readonly input?: string;
}

export interface Header extends TaskMessage {
  readonly step: 0;
  readonly format: number;
  readonly run: string;
  readonly model: string;
  /** When the run began, in ISO 8601. */
  readonly time?: string;
  /** The day that the model was told, as `2027-01-31`. */
  readonly date?: string;
  /** Absent for a run of the agent. */
  readonly kind?: "proxy" | "gate" | "test" | "undo";
  readonly config?: string;
  readonly notes?: NotesScope;
  readonly files?: FilesScope;
  readonly baseUrl?: string;
  /** The file of standing instructions. `found` is set if it was found in the notes folder, and not named. */
  readonly instructions?: { readonly file: string; readonly found?: true };
  /** The denials in force, as written. */
  readonly deny?: readonly string[];
  /** The servers that did not start. */
  readonly missing?: readonly string[];
  /** Set if untrusted text was in front of the model before any result: descriptions, or a host's history. */
  readonly exposed?: true;
  /** Set if the run began in draft mode, in which no addition runs unasked. */
  readonly ask?: "draft";
}

/** What a model's turn brought besides its calls. It stands on the turn's first line. */
export interface TurnMetadata {
  /** The text that came with the calls. */
  readonly said?: string;
  /** What the provider wants back, such as signed reasoning. */
  readonly state?: Json;
  readonly usage?: Usage;
  /** How long the model took. */
  readonly modelMs?: number;
  /** Set if the turn is not the model's: its calls read the notes that the user mentioned. */
  readonly mention?: true;
}

/** Why a call was refused before or after the gate judged it. */
type UnjudgedCode = "invalid" | "withheld" | "not_run" | "stale" | "discarded" | "would_fail";

export interface CallLine extends TurnMetadata {
  readonly step: number;
  /** Empty if the model named a tool that no server has. */
  readonly server: string;
  readonly tool: string;
  readonly args: Json;
  /** The structured result, else its text; `{error}` for any failure. */
  readonly result: Json;
  readonly gate: {
    readonly verdict: Verdict;
    /** Absent in the traces of the first release. */
    readonly code?: ReasonCode | UnjudgedCode;
    readonly reason: string;
    readonly effect?: Effect | "unknown";
    /** The rule that allowed the call. */
    readonly rule?: string;
    /** A rule that would have allowed it, if nobody could be asked and a narrow one exists. */
    readonly needs?: string;
    /** Why no rule covered it: Holdfast's own file, the active content or the file with hard links that it would write. */
    readonly ownFile?: string;
    readonly active?: readonly string[];
    readonly hardLink?: string;
    /** Set if no rule covered it because it is a function that declares no effect. */
    readonly undeclared?: true;
    /** Set if it ran in the sandbox first, so that `effect` is that of what it wrote. */
    readonly sandboxed?: true;
  };
  /** Unique in the run. The server got it in `_meta`. */
  readonly id?: string;
  /** Calls with one `turn` were asked for together. */
  readonly turn?: number;
  /** The tool's name on the wire, if not `tool`. */
  readonly name?: string;
  readonly ms?: number;
  /** Absent if the call succeeded, or was stopped by the gate. */
  readonly outcome?: "failed" | "unknown" | "not_run" | "invalid";
  /** What the model was shown, if not the result itself. */
  readonly text?: string;
  /** The SHA-256 of each image that went to the model with the result. */
  readonly images?: readonly string[];
  /** What differed afterwards in the folder of a server that has no sandbox, as a unified diff. The model is not shown it. */
  readonly diff?: string;
  /** Set if the call is held in the run's draft. Its result is the usual one, and later reads see its change. */
  readonly draft?: true;
  /** On a line that a review added: the id of the held call that it decides or, with the verdict `held`, comments on. */
  readonly review?: string;
  /** Set if the user corrected the change in that review. The result then says what stands. */
  readonly corrected?: true;
}

export interface Resumed {
  /** On the ending of a resumed run: the denials that came with the resume, and the servers that did not start then. */
  readonly deny?: readonly string[];
  readonly missing?: readonly string[];
}

export interface AnswerLine extends TurnMetadata, Resumed {
  readonly step: number;
  readonly answer: string;
}

/** A later message of the user's, in a chat or on a resume. */
export interface TaskLine extends TaskMessage {
  readonly step: number;
  /** Set if the day has changed since the last message. */
  readonly date?: string;
  /** Set if the user has switched to another model for this message and the later ones. */
  readonly model?: string;
  readonly baseUrl?: string;
}

/** Why a run ended without an answer. A proxy's or a gate's run ends as `closed`. */
export type Stop =
  "server" | "steps" | "tokens" | "time" | "repeats" | "context" | "model" | "trace" | "interrupted" | "closed";

/** At a limit, `said` is the model's account of what is left. */
export interface StopLine extends TurnMetadata, Resumed {
  readonly step: number;
  readonly stopped: Stop;
  /** What happened, and the option that raises the limit. */
  readonly message?: string;
}

export type Step = CallLine | AnswerLine | TaskLine | StopLine;
export type TraceLine = Header | Step;

/** A line before the trace gives it its number. */
export type Unnumbered<Line = Step> = Line extends unknown ? Omit<Line, "step"> : never;

export function isCall(line: TraceLine): line is CallLine {
  return "tool" in line;
}

export function hasFailed({ gate, outcome, draft }: Unnumbered<CallLine>): boolean {
  return outcome !== undefined || gate.verdict === "refused" || (gate.verdict === "held" && !draft);
}

/** Whether the gate stopped a call that would otherwise have run. */
export function wasStopped(line: CallLine): boolean {
  return line.outcome === undefined && hasFailed(line);
}

/** The result as the model was shown it. */
export function resultText(line: Unnumbered<CallLine>): string {
  const { result, text } = line;
  if (text !== undefined) return text;
  if (typeof result === "string") return result;
  const error = hasFailed(line) && (result as { error?: Json } | null)?.error;
  return typeof error === "string" ? error : JSON.stringify(result);
}

/** What the model is told of lines that a review added, and that differ only in their calls. */
export function describeReview(lines: readonly CallLine[]): string {
  const line = lines[0] as CallLine;
  const [calls, has, is, was] = lines.length > 1 ? ["calls", "have", "are", "were"] : ["call", "has", "is", "was"];
  const { verdict } = line.gate;
  const status = verdict === "held" ? `${is} still held` : `${was} ${line.corrected ? "corrected" : verdict}`;
  const ids = lines.map(({ review }) => review).join(", ");
  return `The held ${calls} ${ids} (${line.tool}) ${has} since been reviewed, and ${status}.\n${resultText(line)}`;
}
