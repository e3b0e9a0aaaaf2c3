import type { Call } from "../gate/call.js";
import type { Answer } from "../gate/gate.js";
import { explainCall, type InjectionWarning, type Origin, type Passage } from "./origins/explain.js";

/** What a call would do to a folder. Its texts hold the files' words, which are untrusted. */
export interface Preview {
  /** One sentence. */
  readonly summary: string;
  /** Left out for a held call, whose review shows the draft as a whole. */
  readonly diff?: string;
  /** Set if it removes a file. */
  readonly deletes?: boolean;
}

/** All that the user is shown of a call that needs their approval. */
export interface Question extends Call {
  /** Why it asks. Completes "It asks because …". */
  readonly reason: string;
  readonly preview?: Preview;
  readonly origins: readonly Origin[];
  readonly warning?: InjectionWarning;
  /** Set if no rule would cover such a call in this run, since a server did not start. */
  readonly suspendsRules?: boolean;
}

/** Puts one turn's questions to the user, and gives an answer for each. */
export type Approver = (questions: readonly Question[], signal: AbortSignal) => Promise<readonly Answer[]>;

export function buildQuestion(call: Call, reason: string, passages: readonly Passage[], preview?: Preview): Question {
  return { ...call, reason, preview, ...explainCall(call, passages) };
}

export const MOVE_ON = "Do not try it again or another way. Go on without it, and tell the user.";

/** What the model is told of a call that the user has refused. */
export function describeNo(comment: string | undefined): string {
  return `Not run: the user refused this call. ${comment ? `They say: ${comment}` : MOVE_ON}`;
}
