import { rmSync } from "node:fs";
import { History } from "../../changes/history.js";
import { listHeldCalls } from "../../review/held.js";
import { userFolder } from "../../system/home.js";
import { pluralize } from "../../system/visible.js";
import { EXIT } from "../exit.js";
import { print, printReport } from "../terminal/output.js";

/** A run that has claimed calls stays, since only its history tells which of them a killed review has applied. */
export function pruneHistory(ageMs: number, json: boolean | undefined): number {
  const claimed = new Set(listHeldCalls().flatMap(({ held, claim }) => (claim ? held.run : [])));
  const removed = new History().prune(Date.now() - ageMs, claimed);
  // The search index can hold the words of a deleted note. It is built again when it is needed.
  if (removed.length > 0) rmSync(userFolder("cache"), { recursive: true, force: true });
  if (json) printReport({ removed });
  else
    print([
      `Forgot the changes of ${pluralize(removed.length, "run")}. Traces hold text too: "holdfast trace --prune" removes those.`,
    ]);
  return EXIT.done;
}
