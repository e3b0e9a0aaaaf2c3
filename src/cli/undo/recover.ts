import { History } from "../../changes/history.js";
import type { Notice } from "../../changes/notices.js";
import { recoverAll } from "../../changes/recovery.js";
import { listed, truncate, visible } from "../../system/visible.js";
import { shortPath } from "../terminal/text.js";

/** What this process has said already: it recovers both before and after its command. */
const told = new Set<string>();

/** Recovers the changes that killed processes left, and says on stderr what became of them and what is left. */
export async function recoverFolders(): Promise<void> {
  const { recovered, notices } = await recoverAll();
  const lines = [
    ...recovered.map(
      ({ tool, run, folder, outcome }) =>
        `In ${shortPath(folder)}: ${tool} of the run ${truncate(run, 60)} was interrupted, and has been ${outcome}.`,
    ),
    ...notices.map((notice) => `${formatNotice(notice, 10)} "holdfast undo --list" lists them all.`),
  ];
  for (const line of lines.filter((other) => !told.has(other))) {
    told.add(line);
    console.error(`holdfast: ${visible(line)}`);
  }
}

export function formatNotice({ folder, text, notes, kept }: Notice, mostNotes = notes.length): string {
  const versions = kept ? ` Both versions are kept, in the folders before and after of ${kept}.` : "";
  return `In ${shortPath(folder)}: ${text}: ${listed(notes, mostNotes)}.${versions}`;
}

/** Shows every notice in full, after which it is not repeated. */
export async function dismissNotices(show: (notices: readonly Notice[]) => void): Promise<void> {
  const history = new History();
  const ids = [...history.notices.list().keys()];
  show((await recoverAll(history)).notices);
  for (const id of ids) history.notices.dismiss(id);
}
