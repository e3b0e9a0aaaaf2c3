// read_attachment.

import { findKind } from "../../attachments/kinds.js";
import { Refusal, refuse } from "../../system/refusal.js";
import { decode } from "../../system/text-file.js";
import { listed, quoted } from "../../system/visible.js";
import { isNoteName } from "../files/folder.js";
import { notDownloaded } from "../files/icloud.js";
import { suggestNearest } from "../files/nearest.js";
import { linkKey } from "../markdown/links.js";
import type { Inventory } from "../search/inventory.js";
import type { PageSize } from "../serving/page-size.js";
import type { Args, Result } from "../tools/definitions.js";
import { describeViews } from "./bases/views.js";
import { isImageName, isReadable, resolveLink } from "./names.js";
import { showDocument, showImage } from "./showing.js";
import type { Texts } from "./texts.js";

const MAX_NAME_LENGTH = 2000;

export async function readAttachment(
  inventory: Inventory,
  texts: Texts,
  args: Args<"read_attachment">,
  size: PageSize,
): Promise<Result<"read_attachment">> {
  const { name, page } = findAttachment(inventory, args.name.slice(0, MAX_NAME_LENGTH));
  const { store } = inventory.folder;
  const others = inventory.resolver.listNamesakes(linkKey(name)).filter((other) => other !== name);
  const isAmbiguous = others.length > 0 && !args.name.includes("/");
  const head = { name, ...(isAmbiguous && { advice: `${listed(others.toSorted(), 5)} has that name too.` }) };
  if (isImageName(name)) return { ...head, ...showImage(name, store.read(name).bytes) };
  const part = { page: args.page ?? page, cursor: args.cursor };
  if (findKind(name) !== "base") return showDocument(name, await texts.read(name), part, size, head);
  const definition = decode(store.read(name).bytes);
  const pages = [describeViews(inventory, definition), `Its definition:\n${definition}`];
  return showDocument(name, { kind: "text", pages }, part, size, head);
}

/** A file that is out of reach gets the answer of one that is not there. */
function findAttachment(inventory: Inventory, asked: string): { name: string; page?: number } {
  const { name, path, page } = resolveLink(inventory, asked);
  if (!name) {
    const hint = suggestNearest(path, [...inventory.attachments].filter(isReadable));
    throw new Refusal(`There is no attachment ${quoted(path)}.${hint || " list_notes with attachments lists them."}`);
  }
  if (isNoteName(name)) throw refuse(`${quoted(name)} is a note.`, "Call read_note.");
  if (inventory.placeholders.has(name)) throw notDownloaded(name);
  if (isReadable(name)) return { name, page };
  throw refuse(
    `${quoted(name)} is not of a kind that can be read: a PDF, DOCX, PPTX, XLSX or OpenDocument file, a canvas, a base or an image.`,
    "Tell the user.",
  );
}
