// A note that waits in the copy's trash, so that there is one to restore.

import type { Folder } from "../../notes/files/folder.js";
import { History } from "../../notes/files/history.js";
import { recordFile } from "../../notes/files/record.js";
import { removeTree } from "./tree.js";

export const TRASHED_NOTE = "holdfast-deleted.md";
export const TRASHED_TEXT = "A note that was deleted.\n";

/** Starts the test's history anew with that note's delete, since the trash gives up only what Holdfast put there. */
export function recordTrashedNote({ root }: Folder, home: string): void {
  const history = new History(home);
  const bytes = Buffer.from(TRASHED_TEXT);
  const file = recordFile({ before: { name: TRASHED_NOTE, bytes }, after: { name: `.trash/${TRASHED_NOTE}`, bytes } });
  removeTree(history.path);
  history.keep({
    id: "0".repeat(12),
    time: 0,
    run: "setup",
    tool: "delete_note",
    folder: root,
    made: [],
    files: [file],
  });
}
