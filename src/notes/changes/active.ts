import { decode } from "../../system/text-file.js";
import { findActiveInAll, type TextChange } from "../active/active.js";
import { type FileChange, type FileState, isTrashed } from "../files/change.js";
import { mayHoldLinks } from "../files/folder.js";

/** A file's change, and for a new note the template that it starts from. */
export type PlannedFile = FileChange & Pick<TextChange, "template">;

/** For each of the files, what an editor would newly fetch or run. A note that is restored is the note that it was. */
export function findActiveInFiles(files: readonly PlannedFile[], encoding: string | undefined): string[][] {
  const changes = files.map(({ before, after, link, template }): TextChange => {
    // Any other file is only ever moved.
    const read = ({ name, bytes }: FileState): string => (mayHoldLinks(name) && !link ? decode(bytes, encoding) : "");
    const shown = after && !isTrashed(after.name) ? after : undefined;
    return {
      path: (shown ?? before)?.name ?? "",
      from: before?.name,
      before: before && read(before),
      after: shown && read(shown),
      template,
    };
  });
  return findActiveInAll(changes);
}

/** All that one call's files would newly fetch or run, each thing once. */
export function listActiveInCall(files: readonly PlannedFile[], encoding: string | undefined): string[] {
  return [...new Set(findActiveInFiles(files, encoding).flat())];
}
