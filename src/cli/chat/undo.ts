import { planUndo } from "../../notes/undo.js";
import { type CallLine, isCall } from "../../trace/lines.js";
import { readTrace, type Trace } from "../../trace/read.js";
import { listCallIds } from "../undo/target.js";
import { undo } from "../undo/undo.js";

/** Offers to take back the latest turn whose changes to notes still stand. Gives the notes that this changed. */
export async function undoLastTurn(file: string): Promise<string[] | undefined> {
  const trace = readTrace(file);
  const { run } = trace.header;
  const stands = (lines: readonly CallLine[]): boolean => {
    const { changes, leftAlone } = planUndo(run, undefined, listCallIds(lines));
    return changes.length + leftAlone.length > 0;
  };
  const turns = splitTurns(trace);
  const index = turns.findLastIndex((lines) => lines.some(({ gate }) => gate.effect !== "read") && stands(lines));
  const lines = turns[index];
  return lines && (await undo({ run, trace, part: { name: `turn ${index + 1}`, lines } }, {})).notes;
}

/** The calls that followed each message. A review's line counts with the call that it settles. */
function splitTurns({ steps }: Trace): CallLine[][] {
  const turns: CallLine[][] = [[]];
  const turnOfCall = new Map<string, CallLine[] | undefined>();
  for (const line of steps) {
    if ("task" in line) turns.push([]);
    if (!isCall(line)) continue;
    const turn = turnOfCall.get(line.review ?? "") ?? turns.at(-1);
    turn?.push(line);
    if (line.id) turnOfCall.set(line.id, turn);
  }
  return turns;
}
