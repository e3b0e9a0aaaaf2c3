import { HoldfastError } from "../../system/error.js";
import { readTrace } from "../../trace/read.js";
import { findTrace } from "../../trace/runs.js";
import { EXIT } from "../exit.js";
import type { TraceFlags } from "./flags.js";
import { showRun } from "./overview.js";
import { redactRun } from "./redact.js";
import { showStep } from "./step.js";

export async function main(reference: string | undefined, flags: TraceFlags): Promise<number> {
  const { list, prune, check, html, step, json } = flags;
  if (!check && (flags.allow || flags.deny)) throw new HoldfastError("--allow and --deny are for --check. Add it.");
  if (reference !== undefined && (list || prune !== undefined)) {
    throw new HoldfastError(`${list ? "--list" : "--prune"} is about all runs. Leave out the run.`);
  }
  if (prune !== undefined) return (await import("./runs.js")).pruneRuns(prune, json);
  if (list) (await import("./runs.js")).showList(flags);
  else {
    const trace = readTrace(findTrace(reference));
    if (check) return (await import("./check.js")).checkRun(trace, flags);
    const run = redactRun(trace, flags.config);
    if (html !== undefined) (await import("./page-file.js")).writePage(run, html);
    else if (step !== undefined) showStep(run, step, json);
    else showRun(run, json);
  }
  return EXIT.done;
}
