// The note that a call makes or adds to: whether its name is free, and what it starts with.

import { posix } from "node:path";
import { exists } from "../../changes/tree.js";
import { Refusal } from "../../system/refusal.js";
import { quoted } from "../../system/visible.js";
import type { Folder } from "../files/folder.js";
import { hasPlaceholder, notDownloaded, parsePlaceholder } from "../files/icloud.js";
import { pathKey } from "../markdown/links.js";
import { findDailyNote } from "../obsidian/daily.js";
import { type FilledTemplate, fillDailyTemplate } from "../obsidian/templates.js";
import { type OpenNote, openNote } from "./plan.js";

/** The other kinds of file that a vault holds. A title such as Node.js is not among them. */
export const OTHER_FILE = /\.(?:base|canvas|pdf|docx|xlsx|pptx|csv|png|jpe?g|gif|webp|svg)$/i;

/** A file, downloaded or not, whose name differs only in case. The two would be one once synced to macOS or Windows. */
export function findCaseTwin(folder: Folder, name: string): string | undefined {
  const parent = name.slice(0, Math.max(name.lastIndexOf("/"), 0));
  if (!exists(folder.store, parent)) return undefined;
  const own = pathKey(posix.basename(name));
  const twin = folder.store
    .list(parent, own)
    .map((entry) => parsePlaceholder(entry.name) ?? entry.name)
    .find((entry) => pathKey(entry) === own);
  return twin && posix.join(parent, twin);
}

export function nameTaken(folder: Folder, name: string, advice: string): Refusal {
  return hasPlaceholder(folder.store, name) ? notDownloaded(name) : new Refusal(`${name} exists already. ${advice}`);
}

export function describeNewHeading({ name }: OpenNote): string {
  return `${name} had no such heading, so it was added.`;
}

export function describePlace({ name, bytes }: OpenNote, section: string | undefined): string {
  return `${bytes ? "" : "the new note "}${name}${section ? `, under ${quoted(section)}` : ""}`;
}

/** A note that is there, or a day's as its template starts it. */
export function openOrStartDay(
  folder: Folder,
  asked: string,
  now: Date,
): { note: OpenNote; template?: FilledTemplate } {
  const daily = findDailyNote(folder, asked, now);
  const place = folder.locate(daily?.name ?? asked);
  if (!daily || place.exists) return { note: openNote(folder, daily?.name ?? asked, now) };
  const template = fillDailyTemplate(folder, daily);
  return { note: { ...place, text: template?.text ?? "" }, template };
}
