import { createRequire } from "node:module";
import type Moment from "moment";
import { once } from "../../system/data.js";
import { vendoredFile } from "../../system/package.js";

/** A calendar day, as the count of days since 1970. It has no time zone, so arithmetic on it is exact. */
export type Day = number;

const DAY_MS = 86_400_000;
export const MONTHS = "January February March April May June July August September October November December".split(
  " ",
);
export const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");

/** `month` counts from 0, and both it and `date` may overflow. */
export function makeDay(year: number, month: number, date: number): Day {
  return Date.UTC(year, month, date) / DAY_MS;
}

export function localDay(now: Date): Day {
  return makeDay(now.getFullYear(), now.getMonth(), now.getDate());
}

export function splitDay(day: Day): { year: number; month: number; date: number; weekday: number } {
  const at = new Date(day * DAY_MS);
  return { year: at.getUTCFullYear(), month: at.getUTCMonth(), date: at.getUTCDate(), weekday: at.getUTCDay() };
}

export function formatDay(day: Day): string {
  return new Date(day * DAY_MS).toISOString().slice(0, -14);
}

export function parseDay(text: string): Day | undefined {
  const day = /^\d{4}-\d\d-\d\d$/.test(text) ? Date.parse(text) / DAY_MS : Number.NaN;
  return !Number.isNaN(day) && formatDay(day) === text ? day : undefined;
}

/** A date, or a date and a time, as ISO 8601 writes it. With no zone it is local. Gives milliseconds since 1970. */
export function parseTime(text: string): number | undefined {
  const [, date = "", time = "00:00"] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:?\d\d)?))?$/.exec(text) ?? [];
  const parsed = parseDay(date) === undefined ? Number.NaN : Date.parse(`${date}T${time}`);
  return Number.isNaN(parsed) ? undefined : parsed;
}

export function addDays(now: Date, days: number): Date {
  const then = new Date(now);
  then.setDate(now.getDate() + days);
  return then;
}

/** Moment is what Obsidian formats dates with. Its other languages load only if needed. */
export function loadMoment(allLocales: boolean): typeof Moment {
  return allLocales ? inAllLocales() : inEnglish();
}

const load = (name: string): typeof Moment => createRequire(import.meta.url)(vendoredFile(name));
const inEnglish = once(() => load("moment.cjs"));
const inAllLocales = once(() => load("moment-with-locales.cjs"));

/** Formats a local time as Obsidian's settings and templates do. */
export function formatDate(now: Date, format: string, locale = "en"): string {
  return loadMoment(locale !== "en")(now)
    .locale(locale)
    .format(format);
}
