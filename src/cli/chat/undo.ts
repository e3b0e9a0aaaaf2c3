import { planUndo } from "../../changes/undo.js";
import { type CallLine, isCall } from "../../trace/lines.js";
import { readTrace, type Trace } from "../../trace/read.js";
import { listCallIds } from "../undo/target.js";
import { undo } from "../undo/undo.js";

/** Offers to take back the latest turn with a change to notes that can be. Gives the notes that this changed. */
export async function undoLastTurn(file: string): Promise<string[] | undefined> {
  const trace = readTrace(file);
  const { run } = trace.header;
  const turns = splitTurns(trace);
  const findLatest = (key: "changes" | "leftAlone"): number =>
    turns.findLastIndex(
      (lines) =>
        lines.some(({ gate }) => gate.effect !== "read") && planUndo(run, { only: listCallIds(lines) })[key].length > 0,
    );
  const possible = findLatest("changes");
  // If none can be taken back, the user is at least told why.
  const index = possible >= 0 ? possible : findLatest("leftAlone");
  const lines = turns[index];
  return lines && (await undo({ run, trace, part: { name: `turn ${index + 1}`, lines } }, {})).notes;
}

/** The calls that followed each message. A review's line counts with the call that it decides. */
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
