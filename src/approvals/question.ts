import type { Call } from "../gate/call.js";
import type { Answer, PendingApproval } from "../gate/gate.js";
import { unlessAborted } from "../system/abort.js";
import { canonicalJson } from "../system/json.js";
import { isCall, resultText, type TraceLine } from "../trace/lines.js";
import type { InjectionWarning, Origin } from "./warning/explain.js";
import { explainCall } from "./warning/explain.js";
import { extractPassages } from "./warning/passages.js";

/** What a call would do, from someone who knows its server's insides. */
export interface Preview {
  readonly summary: string;
  readonly diff?: string;
  /** The state that the preview rests on. If it differs later, so may the call's effect. */
  readonly versions: Readonly<Record<string, string>>;
  /** If set, a hash of `versions` that must still match, even after earlier approved calls. */
  readonly gist?: string;
}

export type Previewer = (call: Call) => Promise<Preview | undefined>;

/** All that the user is shown of a call that needs their approval. */
export interface Question extends Call {
  /** Why it asks. Completes "It asks because …". */
  readonly reason: string;
  readonly preview?: Preview;
  readonly origins: readonly Origin[];
  readonly warning?: InjectionWarning;
}

/** Puts one turn's questions to the user, and gives an answer for each. */
export type Approver = (questions: readonly Question[], signal: AbortSignal) => Promise<readonly Answer[]>;

const MAX_REMEMBERED_CHARACTERS = 4_000_000;
const LINE_OVERHEAD = 1000;

/** What a run has seen lately, which tells where a call's values came from. */
export class RecentLines {
  readonly #said: TraceLine[] = [];
  #results: { line: TraceLine; size: number }[] = [];
  #size = 0;

  remember(line: TraceLine): void {
    if (!isCall(line)) {
      if ("task" in line) this.#said.push(line);
      return;
    }
    const size = resultText(line).length + JSON.stringify(line.args).length + LINE_OVERHEAD;
    this.#results.push({ line, size });
    this.#size += size;
    while (this.#size > MAX_REMEMBERED_CHARACTERS && this.#results.length > 1)
      this.#size -= this.#results.shift()?.size ?? 0;
  }

  async buildQuestions(approvals: readonly PendingApproval[], previewer: Previewer | undefined): Promise<Question[]> {
    const lines = [...this.#said, ...this.#results.map(({ line }) => line)].sort((a, b) => a.step - b.step);
    const passages = lines.flatMap(extractPassages);
    const questions: Question[] = [];
    for (const { call, reason } of approvals) {
      questions.push({ ...call, reason, preview: await previewer?.(call), ...explainCall(call, passages) });
    }
    return questions;
  }
}

/** Whether what the call would change is no longer what the user was shown. */
export async function hasMoved(question: Question, previewer: Previewer | undefined): Promise<boolean> {
  if (!question.preview) return false;
  return canonicalJson((await previewer?.(question))?.versions) !== canonicalJson(question.preview.versions);
}

/** Stops an approved call if the calls before it have made its preview untrue. */
export class PreviewGuard {
  /** The notes that differ from their previews only by changes that the user has approved. */
  readonly #edited = new Set<string>();

  constructor(private readonly previewer: Previewer | undefined) {}

  /** Takes a call that is about to run, with its preview if the user was asked. False if it must not run. */
  async admit(call: Call, shown: Preview | undefined): Promise<boolean> {
    if (!shown) {
      if (call.effect === "destroy") this.#edited.clear();
      return true;
    }
    const now = await this.previewer?.(call).catch(() => undefined);
    if (!now || (shown.gist !== undefined && now.gist !== shown.gist)) return false;
    const differs = (name: string): boolean => now.versions[name] !== shown.versions[name] && !this.#edited.has(name);
    if (shown.diff && Object.keys({ ...shown.versions, ...now.versions }).some(differs)) return false;
    for (const name of Object.keys(now.versions)) this.#edited.add(name);
    if (typeof call.args.to === "string") this.#edited.delete(String(call.args.name));
    return true;
  }
}

/** Asks, and takes back each yes that an abort overtook or that was given to a note which has changed since. */
export async function askFresh(
  questions: readonly Question[],
  { ask, previewer, signal }: { ask: Approver; previewer?: Previewer; signal: AbortSignal },
): Promise<Answer[]> {
  const interrupted: Answer = { choice: "none", why: "the question was withdrawn" };
  const answers = signal.aborted ? [] : [...((await unlessAborted(ask(questions, signal), signal)) ?? [])];
  for (const [index, question] of questions.entries()) {
    if (signal.aborted) answers[index] = interrupted;
    else if (answers[index]?.choice === "yes" && (await hasMoved(question, previewer))) {
      answers[index] = { choice: "none", why: "the note changed while the user was deciding" };
    }
  }
  return answers;
}
