// What an item with a conflict shows, and what the user starts from if they edit its text in by hand.

import { contentOf, isTrashed } from "../changes/change.js";
import { type Hunk, listHunks } from "../changes/diff.js";
import { readSplices } from "../changes/stored.js";
import { findEntry } from "../changes/tree.js";
import { groupBy } from "../system/data.js";
import { decode, decodeAs } from "../system/text-file.js";
import type { PlannedFile, StoredPlan } from "../workspace/planner.js";
import type { Workspace } from "../workspace/workspace.js";
import { encodeLike } from "./corrections.js";
import type { FileView } from "./describe.js";

/** Text that was drafted for a file, and no longer fits it. */
export interface ConflictedFile {
  readonly view: FileView;
  /** The file as it is, with the drafted lines at its end, for the user to put in their place. */
  readonly file: PlannedFile;
}

/** The text that the calls of a conflict had drafted, file by file. A plan of format 1 has none. */
export function listConflictedFiles(plans: readonly StoredPlan[], workspace: Workspace): ConflictedFile[] {
  const stored = plans
    .flatMap(({ basis, files }) => (basis === undefined ? [] : files))
    .filter(({ after, splices, follows, link }) => after && splices.length > 0 && !follows && !link);
  const byPath = [...groupBy(stored, ({ after }) => after?.path ?? "")];
  return byPath
    .filter(([, files]) => !files.some(({ binary }) => binary))
    .map(([path, files]) => {
      const { formats } = workspace;
      const found = formats.isOffLimits(path) || isTrashed(path) ? "other" : findEntry(workspace.disk, path);
      const before = typeof found === "object" && found.kind === "file" ? found : undefined;
      const hunks = files.flatMap((file) =>
        readSplices(file).flatMap(({ removed, inserted }): Hunk[] => {
          const [old, now] = [removed, inserted].map((bytes) => {
            const content = Buffer.from(
              file.encoding ? decodeAs(bytes, file.encoding) : decode(bytes, workspace.encoding),
            );
            return { path, kind: "file", content } as const;
          });
          return listHunks({ before: old, after: now }, undefined);
        }),
      );
      const current = decode(contentOf(before), workspace.encoding).replace(/[^\n]$/, "$&\n");
      const drafted = hunks.map(({ added }) => added.join("").replace(/[^\n]$/, "$&\n")).join("");
      const content = encodeLike(current + drafted, contentOf(before), workspace.encoding);
      const view: FileView = {
        kind: files[0]?.before ? "edit" : "add",
        name: path,
        noun: formats.isNote(path) ? "note" : "file",
        hunks,
        listEdits: () => hunks,
        listHeadings: () => [],
        readExcerpt: () => undefined,
        proposed: before || found === "absent" ? content : undefined,
        movedOut: [],
        movedIn: [],
        lost: [],
        breaks: [],
        creates: before ? undefined : formats.toLinkName(path),
        listLinks: () => [],
      };
      return { view, file: { before, after: { path, kind: "file", content } } };
    });
}
