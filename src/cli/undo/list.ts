import { recordedRuns } from "../../notes/undo.js";
import { truncate, visible } from "../../system/visible.js";
import { formatDate } from "../../trace/format.js";
import { shortPath } from "../terminal/text.js";
import { print, printReport } from "../trace/output.js";

export function showChangingRuns(json: boolean | undefined): void {
  const runs = [...recordedRuns()].map(({ run, time, folder }) => ({
    run,
    time: new Date(time).toISOString(),
    folder,
  }));
  const rows = runs.map(
    ({ run, time, folder }) => `${visible(truncate(run, 60))}  ${formatDate(time, "local")}  ${shortPath(folder)}`,
  );
  if (json) printReport({ runs });
  else print(rows.length > 0 ? rows : ["No run has changed your notes."]);
}
