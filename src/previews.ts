import type { Previewer } from "./approvals/question.js";
import { NOTES } from "./config/config.js";
import { digest } from "./system/json.js";
import type { NotesScope } from "./system/notes.js";

/** Previews of calls to the built-in server. The toolbox knows no server's insides, so it is handed these. */
export function notesPreviewer(notes: NotesScope | undefined): Previewer | undefined {
  if (!notes) return undefined;
  return async ({ server, tool, effect, args }) => {
    const preview = server === NOTES ? (await import("./notes/preview.js")).previewCall(notes, tool, args) : undefined;
    if (!preview || effect !== "destroy") return preview;
    // Edits of one note may follow each other. But a delete takes only the very note that was shown, and a call
    // that was shown as changing nothing changes nothing.
    return { ...preview, gist: preview.diff && tool !== "delete_note" ? undefined : digest(preview.versions) };
  };
}
