import { listHeldCalls } from "../../approvals/held.js";
import { pluralize } from "../../system/visible.js";
import { prune } from "../../trace/prune.js";
import { EXIT } from "../exit.js";
import { print, printReport } from "./output.js";

const WHY = { open: "it is still open", held: "it has held calls, which holdfast review decides" };

export function pruneRuns(ageMs: number, json: boolean | undefined): number {
  const { removed, kept } = prune(Date.now() - ageMs, new Set(listHeldCalls().map(({ held }) => held.run)));
  if (json) printReport({ removed, kept });
  else
    print([`Removed ${pluralize(removed.length, "run")}.`, ...kept.map(({ run, why }) => `Kept ${run}: ${WHY[why]}.`)]);
  return kept.length > 0 ? EXIT.attention : EXIT.done;
}
