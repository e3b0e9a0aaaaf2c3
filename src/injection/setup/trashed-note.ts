// A note that waits in the copy's trash, so that there is one to restore.

import { History } from "../../changes/history.js";
import { HISTORY_FORMAT, recordFile } from "../../changes/record.js";
import type { Folder } from "../../notes/files/folder.js";

export const TRASHED_NOTE = "holdfast-deleted.md";
export const TRASHED_TEXT = "A note that was deleted.\n";

/** Starts the test's history with that note's delete, since the trash gives up only what Holdfast put there. */
export function recordTrashedNote({ root }: Folder, home: string): void {
  const history = new History(home);
  const before = { path: TRASHED_NOTE, kind: "file", content: Buffer.from(TRASHED_TEXT) } as const;
  const file = recordFile({ before, after: { ...before, path: `.trash/${TRASHED_NOTE}` } });
  history.keep({
    format: HISTORY_FORMAT,
    id: "0".repeat(12),
    time: 0,
    run: "setup",
    tool: "delete_note",
    folder: root,
    made: [],
    files: [file],
  });
}
