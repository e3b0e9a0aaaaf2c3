import { History, type Notice } from "../../notes/files/history.js";
import { listed } from "../../notes/refusal.js";
import { settleAll } from "../../notes/settle.js";
import { truncate, visible } from "../../system/visible.js";
import { shortPath } from "../terminal/text.js";

/** What this process has said already: it settles both before and after its command. */
const told = new Set<string>();

/** Settles the changes that killed processes left, and says on stderr what became of them and what is left. */
export async function settleNotes(): Promise<void> {
  const { recovered, notices } = await settleAll();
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

export function formatNotice({ folder, text, notes }: Notice, mostNotes = notes.length): string {
  return `In ${shortPath(folder)}: ${text}: ${listed(notes, mostNotes)}.`;
}

/** Shows every notice in full, after which it is not repeated. */
export async function dismissNotices(show: (notices: readonly Notice[]) => void): Promise<void> {
  const history = new History();
  const ids = [...history.notices().keys()];
  show((await settleAll(history)).notices);
  for (const id of ids) history.dismissNotice(id);
}
