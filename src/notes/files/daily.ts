import { attempt } from "../../system/error.js";
import { isObject } from "../../system/json.js";
import { decode } from "../../system/text-file.js";
import { formatDate } from "../markdown/dates.js";
import { quoted, Refusal } from "../refusal.js";
import type { FileState } from "./change.js";
import { type Folder, getStem, isNoteName } from "./folder.js";
import { hasPlaceholder, notDownloaded } from "./icloud.js";
import { exists } from "./store.js";

const SETTINGS = ".obsidian/daily-notes.json";

/** A name as given, or for `today` that of the local day's note, by Obsidian's settings if the folder has them. */
export function resolveDayName(folder: Folder, name: string, now: Date): string {
  if (!isToday(name)) return name;
  const settings = dailySettings(folder);
  const file = formatDate(now, settings.format || "YYYY-MM-DD");
  return [settings.folder, isNoteName(file) ? file : `${file}.md`].filter(Boolean).join("/");
}

export function isToday(name: string): boolean {
  return name.toLowerCase() === "today";
}

/** What a new daily note starts with: the template, with `{{date}}`, `{{time}}` and `{{title}}` filled in. */
export function dailyTemplate(folder: Folder, name: string, now: Date): { text: string; source?: FileState } {
  const { template, format } = dailySettings(folder);
  if (!template) return { text: "" };
  const { exists: isThere, target } = folder.locate(isNoteName(template) ? template : `${template}.md`);
  if (!isThere) throw new Refusal(`The daily note's template ${quoted(template)} is missing. Tell the user.`);
  const placeholder = /\{\{\s*(date|time|title|yesterday|tomorrow)\s*(?:([+-]\d{1,4})([dw])\s*)?(?::([^{}]+))?\}\}/gi;
  const fill = (_: string, word: string, count?: string, unit?: string, own?: string): string => {
    const kind = word.toLowerCase();
    if (kind === "title") return getStem(name);
    const days = { yesterday: -1, tomorrow: 1 }[kind] ?? Number(count ?? 0) * (unit?.toLowerCase() === "w" ? 7 : 1);
    const then = new Date(now);
    then.setDate(now.getDate() + days);
    const usual = { time: "HH:mm", date: "YYYY-MM-DD" }[kind] ?? (format || "YYYY-MM-DD");
    return formatDate(then, own?.trim() ?? usual);
  };
  const { bytes } = folder.store.read(target);
  return { text: decode(bytes, folder.encoding).replace(placeholder, fill), source: { name: target, bytes } };
}

function dailySettings(folder: Folder): { folder: string; format: string; template: string } {
  if (hasPlaceholder(folder.store, SETTINGS) && !exists(folder.store, SETTINGS)) throw notDownloaded(SETTINGS);
  const read = (): string => decode(folder.store.read(folder.store.realName(SETTINGS)).bytes).trim();
  const json: unknown = exists(folder.store, SETTINGS) ? attempt(() => JSON.parse(read() || "{}")) : {};
  if (json === undefined)
    throw new Refusal(`${SETTINGS} cannot be read as JSON, so today's note is unknown. Give the note's own name.`);
  const setting = (key: string): string => {
    const value = isObject(json) ? json[key] : undefined;
    return typeof value === "string" ? value.trim().replace(/^\/+|\/+$/g, "") : "";
  };
  return { folder: setting("folder"), format: setting("format"), template: setting("template") };
}
