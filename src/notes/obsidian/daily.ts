import { posix } from "node:path";
import type { Moment } from "moment";
import { once } from "../../system/data.js";
import { attempt } from "../../system/error.js";
import { Refusal } from "../../system/refusal.js";
import { type Folder, getStem, isNoteName } from "../files/folder.js";
import { hasPlaceholder } from "../files/icloud.js";
import { walk } from "../files/walk.js";
import { addDays, formatDate, loadMoment, parseDay } from "../markdown/dates.js";
import { getSetting, readPluginSettings, readSettings, toSettings } from "./settings.js";

/** How one plugin names and starts the daily notes. */
export interface DailySettings {
  readonly folder: string;
  readonly format: string;
  readonly template: string;
  readonly isPeriodic: boolean;
}

/** A day's note. If there is none yet, it is the one that Obsidian would make. */
export interface DailyNote {
  readonly name: string;
  readonly date: Date;
  /** When it was asked for. */
  readonly now: Date;
  readonly locale: string;
  readonly settings: DailySettings;
}

const DAYS_AHEAD = new Map([
  ["yesterday", -1],
  ["today", 0],
  ["tomorrow", 1],
]);
const UNKNOWN = "today's note is unknown. Give the note's own name.";
/** The language of the dates is the one in which most of these past days have a note. */
const SAMPLED_DAYS = 45;
/** Names with a time in them must be parsed. Only this many of the newest are tried in every language. */
const PARSED_IN_ALL_LOCALES = 20;

/** A name as given, or for `today`, `yesterday` and `tomorrow` that of the local day's note. */
export function resolveDayName(folder: Folder, name: string, now: Date): string {
  return findDailyNote(folder, name, now)?.name ?? name;
}

export function isDayName(name: string): boolean {
  return DAYS_AHEAD.has(name.toLowerCase());
}

/** Undefined unless the name is that of a day. */
export function findDailyNote(folder: Folder, asked: string, now: Date): DailyNote | undefined {
  const ahead = DAYS_AHEAD.get(asked.toLowerCase());
  // Next to a note of that name, the word could mean either.
  if (ahead === undefined || (ahead !== 0 && folder.resolve(`${asked}.md`).exists)) return undefined;
  const date = addDays(now, ahead);
  const notes = readDailySettings(folder, UNKNOWN).map((settings) => locateDay(folder, settings, date));
  const note = notes.find(({ name }) => isThere(folder, name)) ?? notes[0];
  // Its name would tell of a folder that is excluded.
  if (note && folder.hides(note.name)) throw new Refusal("The daily notes are out of reach. Name another note.");
  return note && { ...note, now };
}

/** Those of Periodic Notes, if it makes the daily notes, and then those of the core plugin. */
export function readDailySettings(folder: Folder, consequence?: string): DailySettings[] {
  const periodic = readPluginSettings(folder, "periodic-notes", consequence) ?? {};
  const sets = [periodic.calendarSets ?? []].flat().map(toSettings);
  const day = toSettings((sets.find(({ id }) => id === periodic.activeCalendarSet) ?? sets[0])?.day ?? periodic.daily);
  const core = readSettings(folder, "daily-notes.json", consequence);
  return [...(day.enabled ? [day] : []), core].map((settings) => ({
    folder: getSetting(settings, "folder"),
    format: getSetting(settings, "format") || "YYYY-MM-DD",
    template: getSetting(settings, "template") || getSetting(settings, "templatePath"),
    isPeriodic: settings === day,
  }));
}

/** Tells the day of a daily note by its name, as YYYY-MM-DD. It need not lie in their folder, since old ones get filed away. */
export function makeDayReader(folder: Folder): (name: string) => string | undefined {
  const getReaders = once(() => readDailySettings(folder).map((settings) => makeFormatReader(folder, settings)));
  return (name) => {
    if (!/\p{Nd}/u.test(name)) return undefined;
    const stem = getStem(name);
    return (
      getReaders().reduce<string | undefined>((day, read) => day ?? read(name), undefined) ??
      (parseDay(stem) === undefined ? undefined : stem)
    );
  };
}

function makeFormatReader(folder: Folder, settings: DailySettings): (name: string) => string | undefined {
  const whole = settings.format.replace(/\.md$/i, "");
  const own = posix.basename(whole);
  // In `YYYY/MM/DD`, the folders are a part of the date.
  const format =
    /[YLlxX]/.test(listTokens(own)) && /[DLlxX]/.test(listTokens(own)) && /[MLlxX]|DDD/.test(listTokens(own))
      ? own
      : whole;
  const isLocalized = /MMM|dd|Do|[Llwe]/.test(listTokens(format));
  const moment = loadMoment(isLocalized);
  const getUsual = once(() => new Set([isLocalized ? locateDay(folder, settings, new Date()).locale : "en", "en"]));
  let misses = 0;
  return (name) => {
    const parse = (locale: string): Moment => {
      const depth = moment().locale(locale).format(format).split("/").length;
      return moment.parseZone(name.slice(0, -3).split("/").slice(-depth).join("/"), format, locale, true);
    };
    const fits = (locale: string): boolean => parse(locale).isValid();
    const others = isLocalized && misses < PARSED_IN_ALL_LOCALES ? moment.locales() : [];
    const locale = [...getUsual(), ...others].find(fits);
    if (locale === undefined) return void misses++;
    getUsual().add(locale);
    return formatParsed(parse(locale), format);
  };
}

/** A format without its literal text. */
function listTokens(format: string): string {
  return format.replace(/\[[^\]]*\]|\\./g, "");
}

/** The day that a name spells. A Unix time has no zone of its own, so its day is the local one. */
function formatParsed(parsed: Moment, format: string): string {
  return (/[xX]/.test(listTokens(format)) ? parsed.local() : parsed).locale("en").format("YYYY-MM-DD");
}

function locateDay(folder: Folder, settings: DailySettings, date: Date): Omit<DailyNote, "now"> {
  const { format } = settings;
  const spell = (locale: string, day = date): string =>
    [settings.folder, formatDate(day, format, locale).replace(/(?<!\.md)$/i, ".md")].filter(Boolean).join("/");
  const tokens = listTokens(format);
  // With these tokens, a day's name in one language can be another day's in English.
  if (!/[Llwe]/.test(tokens) && isThere(folder, spell("en")))
    return { name: spell("en"), date, locale: "en", settings };

  const moment = loadMoment(true);
  const locales = [...new Set(["en", ...moment.locales()])];
  const days = Array.from({ length: SAMPLED_DAYS }, (_, ago) => addDays(date, -ago));
  const known = new Map<string, boolean>();
  const has = (name: string): boolean => known.get(name) ?? known.set(name, isThere(folder, name)).get(name) === true;
  const counts = locales.map((locale) => days.filter((day) => has(spell(locale, day))).length);
  const usual = locales[counts.indexOf(Math.max(...counts))] ?? "en";

  const parse = (name: string, locale: string): Moment =>
    moment.parseZone(name.slice(settings.folder ? settings.folder.length + 1 : 0, -3), format, locale, true);
  const isOtherDay = (name: string): boolean => parse(name, usual).isValid() && !parse(name, usual).isSame(date, "day");
  const locale = [usual, ...locales].find((one) => has(spell(one)) && (one === usual || !isOtherDay(spell(one))));
  if (locale) return { name: spell(locale), date, locale, settings };

  const hasTime = /[HhkmsSaAxXZ]|LT|LLL|lll/.test(tokens);
  const names = settings.folder || hasTime ? listNewestFirst(folder, settings.folder) : [];
  const spellings = new Set(
    format.includes("/") || /L|l/.test(tokens) ? [] : locales.map((one) => posix.basename(spell(one))),
  );
  const isOfDay = (name: string, one: string): boolean =>
    formatParsed(parse(name, one), format) === formatDate(date, "YYYY-MM-DD");
  const filed = names.find((name, age) =>
    hasTime
      ? (age < PARSED_IN_ALL_LOCALES ? locales : ["en"]).some((one) => isOfDay(name, one))
      : spellings.has(posix.basename(name)),
  );
  return { name: filed ?? spell(usual), date, locale: usual, settings };
}

function isThere(folder: Folder, name: string): boolean {
  return attempt(() => folder.resolve(name).exists || hasPlaceholder(folder.store, name)) === true;
}

function listNewestFirst(folder: Folder, start: string): string[] {
  const found: { name: string; time: number }[] = [];
  const file = (name: string): void => {
    if (isNoteName(name) && /\p{Nd}/u.test(name)) found.push({ name, time: folder.store.stat(name)?.mtimeMs ?? 0 });
  };
  if (!start || folder.isDirect(`${start}/x`)) walk(folder, { file }, start);
  return found.sort((a, b) => b.time - a.time).map(({ name }) => name);
}
