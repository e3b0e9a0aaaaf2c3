// What the Kanban and Excalidraw plugins keep at the end of a note. They drop text that stands below it.

import { findFrontMatter } from "./front-matter.js";
import type { Range } from "./lines.js";
import { maskCode } from "./prose.js";

const KANBAN_SETTINGS = /^%% kanban:settings/m;
const DRAWING = /^(?:#[\r\n]+)?(?:%%[\r\n]+)?(?:# Excalidraw Data|##? Text Elements|##? Drawing)$/m;
/** The heading is in the language of the user's Obsidian. */
const ARCHIVE =
  /^(?:\*{3,}|-{3,}|_{3,})[ \t]*[\r\n]+#{1,6} (?:Archive|Archiv|Archivio|Arquivado|Архивировать|アーカイブ|보관됨|归档)[ \t]*$/m;

function hasKey(text: string, key: RegExp): boolean {
  return key.test(text.slice(0, findFrontMatter(text)?.end ?? 0));
}

export function isBoard(text: string): boolean {
  return hasKey(text, /^["']?kanban-plugin["']?:/m);
}

/** Where a board's settings or a drawing's data start. The text's length if it has neither. */
export function findPluginData(text: string): number {
  const pattern = hasKey(text, /^["']?excalidraw-plugin["']?:/m) ? DRAWING : KANBAN_SETTINGS;
  return locate(text, pattern);
}

/** Where the user's own text ends, in a range that starts at `start`. A board's archive is not part of the lane above it. */
export function findOwnEnd(text: string, { start, end }: Range): number {
  const limits = [findPluginData(text), isBoard(text) ? locate(text, ARCHIVE) : end];
  return Math.min(end, ...limits.filter((limit) => limit >= start));
}

function locate(text: string, pattern: RegExp): number {
  return (pattern.test(text) ? pattern.exec(maskCode(text))?.index : undefined) ?? text.length;
}
