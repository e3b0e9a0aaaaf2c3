import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { renderTracePage } from "../../pages/run.js";
import { isPage } from "../../pages/shell.js";
import { writeFileAtomic } from "../../system/durable.js";
import { errorCode, errorMessage, HoldfastError } from "../../system/error.js";
import { expandTilde } from "../../system/home.js";
import { readTrace } from "../../trace/read.js";
import { findTrace } from "../../trace/runs.js";
import { EXIT } from "../exit.js";
import { print } from "../terminal/output.js";
import { shortPath } from "../terminal/text.js";
import type { TraceFlags } from "./flags.js";
import { showRun } from "./overview.js";
import { type RedactedRun, redactRun } from "./redact.js";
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
    if (html !== undefined) writePage(run, html);
    else if (step !== undefined) showStep(run, step, json);
    else showRun(run, json);
  }
  return EXIT.done;
}

/** Writes the run's page. It replaces only an earlier page, so a slip such as `--html run.jsonl` loses nothing. */
function writePage(run: RedactedRun, path: string): void {
  const page = renderTracePage(run, run);
  if (path === "-") {
    process.stdout.write(page);
    return;
  }
  const file = resolve(expandTilde(path));
  const refuse = (problem: string): never => {
    throw new HoldfastError(`Cannot write the page ${shortPath(file)}: ${problem}. Name another file with --html.`);
  };
  try {
    const stats = existsSync(file) ? statSync(file) : undefined;
    if (stats && !stats.isFile()) refuse("it is not a file");
    if (stats?.size && !isPage(readFileSync(file, "latin1")))
      refuse("it exists, and Holdfast did not write it as a page");
    mkdirSync(dirname(file), { recursive: true });
    writeFileAtomic(file, page, 0o600);
  } catch (error) {
    if (error instanceof HoldfastError) throw error;
    refuse(errorCode(error) === "EACCES" ? "permission denied" : errorMessage(error));
  }
  print([`Wrote ${shortPath(file)}. It holds what the run read, so look before you share it.`]);
}
