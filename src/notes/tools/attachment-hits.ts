// What a search says of the attachments, beside its first page of notes.

import { pluralize, truncate, visible } from "../../system/visible.js";
import type { FoundAttachments } from "../attachments/searching.js";
import { countJsonBytes, findLargest, type PageSize, shorten } from "../serving/page-size.js";
import type { Result } from "./definitions.js";

const MAX_TEXTLESS = 3;
/** The bytes of a result's total, cursor and keys. */
const FRAME_BYTES = 90;

interface AttachmentShare {
  readonly fields: Pick<Result<"search_notes">, "attachments" | "pending">;
  readonly skipped: readonly string[];
  readonly advice?: string;
  readonly notice?: string;
  /** The size that is left for the notes. */
  readonly room: PageSize;
}

/** The attachments take up to half of the page, and leave room for its first note and for the quarter that advice may take. */
export function showAttachments(
  found: FoundAttachments | undefined,
  size: PageSize,
  getFirstNote: () => unknown,
): AttachmentShare {
  if (!found) return { fields: {}, skipped: [], room: size };
  const { total, pending } = found;
  const most = Math.min(
    size.length / 2,
    size.bytes / 2,
    size.bytes * 0.75 - FRAME_BYTES - countJsonBytes(getFirstNote()),
  );
  const hits = found.hits.map((hit) => shorten(hit, ["snippet", "other_pages"], most - 2));
  const attachments = hits.slice(
    0,
    findLargest(0, hits.length, (count) => countJsonBytes(hits.slice(0, count)) <= most),
  );
  const fields = { ...(attachments.length > 0 && { attachments }), ...(pending > 0 && { pending }) };
  const textless = [...found.textless].map(([name, reason]) => `${visible(truncate(name, 200))}: ${reason}`).sort();
  const unnamed = textless.splice(MAX_TEXTLESS).length;
  return {
    fields,
    skipped: unnamed > 0 ? [...textless, `and ${pluralize(unnamed, "more attachment")} with no text`] : textless,
    ...(total > attachments.length && {
      advice: `Of ${pluralize(total, "matching attachment")}, ${attachments.length} fit here. For others, raise limit or narrow the search.`,
    }),
    ...(pending > 0 && {
      notice: `Not searched yet: the text of ${pluralize(pending, "attachment")}, still being read. Search again in a moment.`,
    }),
    room: { ...size, length: size.length - JSON.stringify(attachments).length },
  };
}
