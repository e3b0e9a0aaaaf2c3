import { HoldfastError } from "../../system/error.js";
import { readTrace } from "../../trace/read.js";
import { findTrace } from "../../trace/runs.js";
import { EXIT } from "../exit.js";
import type { TraceFlags } from "./flags.js";
import { showList } from "./list.js";
import { showStep } from "./one-step.js";
import { showRun } from "./overview.js";
import { shownOf } from "./shown.js";

export async function main(reference: string | undefined, flags: TraceFlags): Promise<number> {
  const { list, prune, check, html, step, json } = flags;
  if (!check && (flags.allow || flags.deny)) throw new HoldfastError("--allow and --deny are for --check. Add it.");
  if (reference !== undefined && (list || prune !== undefined)) {
    throw new HoldfastError(`${list ? "--list" : "--prune"} is about all runs. Leave out the run.`);
  }
  if (prune !== undefined) return (await import("./prune.js")).pruneRuns(prune, json);
  if (list) showList(flags);
  else {
    const trace = readTrace(findTrace(reference));
    if (check) return (await import("./check.js")).check(trace, flags);
    const shown = shownOf(trace, flags.config);
    if (html !== undefined) (await import("./page-file.js")).writePage(shown, html);
    else if (step !== undefined) showStep(shown, step, json);
    else showRun(shown, json);
  }
  return EXIT.done;
}
