import type { Call } from "../gate/call.js";
import type { Answer, Doubt } from "../gate/gate.js";
import { type Alarm, explain, type Origin, type Passage } from "../gate/origins.js";

/** What a call would do, from someone who knows its server's insides. */
export interface Preview {
  readonly summary: string;
  readonly diff?: string;
  /** The state that the preview rests on. If it differs later, so may the call's effect. */
  readonly versions: Readonly<Record<string, string>>;
  /** The part of that which not even the calls before this one may change. */
  readonly gist?: string;
}

export type Previewer = (call: Call) => Promise<Preview | undefined>;

/** All that the user is shown of a call that needs their word. */
export interface Question extends Call {
  /** Why it asks. Completes "It asks because …". */
  readonly reason: string;
  readonly preview?: Preview;
  readonly origins: readonly Origin[];
  readonly alarm?: Alarm;
}

/** Puts one turn's questions to the user, and gives an answer for each. */
export type Asker = (questions: readonly Question[], signal: AbortSignal) => Promise<readonly Answer[]>;

export function questionOf(
  { call, reason }: Doubt,
  passages: readonly Passage[],
  preview: Preview | undefined,
): Question {
  const { origins, alarm } = explain(call, passages);
  return { ...call, reason, preview, origins, alarm };
}
