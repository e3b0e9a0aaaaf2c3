import type { Notice } from "../../notes/files/history.js";
import { recordedRuns } from "../../notes/undo.js";
import { truncate, visible } from "../../system/visible.js";
import { formatDate } from "../../trace/format.js";
import { shortPath } from "../terminal/text.js";
import { print, printReport } from "../trace/output.js";
import { formatNotice } from "./settle.js";

export function showChangingRuns(json: boolean | undefined, notices: readonly Notice[]): void {
  const runs = [...recordedRuns()].map(({ run, time, folder }) => ({
    run,
    time: new Date(time).toISOString(),
    folder,
  }));
  const rows = runs.map(
    ({ run, time, folder }) => `${visible(truncate(run, 60))}  ${formatDate(time, "local")}  ${shortPath(folder)}`,
  );
  const warnings = notices.flatMap((notice) => ["", visible(formatNotice(notice))]);
  const reported = notices.map(({ run, folder, text, notes }) => ({ run, folder, text, notes }));
  if (json) printReport({ runs, notices: reported.length > 0 ? reported : undefined });
  else print([...(rows.length > 0 ? rows : ["No run has changed your notes."]), ...warnings]);
}
