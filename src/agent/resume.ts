import { HoldfastError } from "../system/error.js";
import type { Trace } from "../trace/read.js";

/** Throws unless the run can be taken up again. `withMessage` says whether the user has more to say. */
export function checkResumable({ file, header, steps }: Trace, withMessage: boolean): void {
  if (header.kind) {
    const whose =
      { test: "an injection test or the demo", proxy: "the proxy", undo: "an undo" }[header.kind] ?? header.kind;
    throw new HoldfastError(`${file} is the trace of ${whose}, which cannot be resumed. Name a run of the agent.`);
  }
  // The id names the run's files in the user's own folder.
  if (!/^[\w-]{1,100}$/.test(header.run)) {
    throw new HoldfastError(`The run's id in ${file} is not one that Holdfast gives. Name another trace.`);
  }
  const last = steps.findLast((line) => !("review" in line) && !("stopped" in line));
  if (!withMessage && last && "answer" in last) {
    throw new HoldfastError(`The run ${header.run} has its answer. To go on from there, give a new task as well.`);
  }
}

/** Throws if the run had a config or notes and none is given now, so that it does not go on with others unnoticed. */
export function checkSetupGiven({ header }: Trace, given: { config: boolean; notes: boolean }): void {
  const missing = [
    ...(header.config && !given.config ? [`config ${header.config}`] : []),
    ...(header.notes && !given.notes ? [`notes ${header.notes.folder}`] : []),
  ];
  if (missing.length > 0)
    throw new HoldfastError(`That run used the ${missing.join(" and the ")}. Give that again to go on.`);
}

/** The denials that the run has had. They hold from any trace, as they only close. */
export function listDenials({ header, steps }: Trace): string[] {
  return [header, ...steps].flatMap((line) =>
    "deny" in line && Array.isArray(line.deny) ? line.deny.map(String) : [],
  );
}
