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

const TOKENS = /\[([^[\]]*)\]|YYYY|YY|gggg|gg|GGGG|GG|[MDQwW]o|M{1,4}|D{1,4}|d{1,4}|ww?|WW?|HH?|hh?|mm?|ss?|[QEeAaXx]/g;

/** Formats a local time by Moment's tokens, as Obsidian's settings and templates do, with English names. */
export function formatDate(now: Date, format: string): string {
  const day = localDay(now);
  const { year, month, date, weekday } = splitDay(day);
  // A week belongs to the year of its Saturday, or by ISO 8601 to that of its Thursday.
  const [week, isoWeek] = [weekOf(day + 6 - weekday), weekOf(day + 4 - (weekday || 7))];
  const hour = now.getHours();
  const dayOfYear = day - makeDay(year, 0, 0);
  const numbers: Record<string, number> = {
    ...{ Y: year, g: week.year, G: isoWeek.year, Q: Math.floor(month / 3) + 1, M: month + 1, D: date },
    ...{ w: week.number, W: isoWeek.number, d: weekday, e: weekday, E: weekday || 7 },
    ...{ H: hour, h: hour % 12 || 12, m: now.getMinutes(), s: now.getSeconds() },
    ...{ X: Math.floor(now.getTime() / 1000), x: now.getTime() },
  };
  return format.replace(TOKENS, (token, literal: string | undefined) => {
    if (literal !== undefined) return literal;
    const size = token.length === 4 ? undefined : token.length;
    if (token.startsWith("MMM")) return MONTHS[month]?.slice(0, size) ?? "";
    if (token.startsWith("dd")) return WEEKDAYS[weekday]?.slice(0, size) ?? "";
    if (token.startsWith("DDD")) return String(dayOfYear).padStart(size ? 1 : 3, "0");
    if (token === "A") return hour < 12 ? "AM" : "PM";
    if (token === "a") return hour < 12 ? "am" : "pm";
    const value = numbers[token.charAt(0)] ?? 0;
    if (token.endsWith("o")) return ordinal(value);
    return token.length === 2 ? String(value % 100).padStart(2, "0") : String(value);
  });
}

function weekOf(anchor: Day): { year: number; number: number } {
  const { year } = splitDay(anchor);
  return { year, number: Math.ceil((anchor - makeDay(year, 0, 0)) / 7) };
}

function ordinal(value: number): string {
  return value + ((Math.floor(value / 10) % 10 !== 1 && ["th", "st", "nd", "rd"][value % 10]) || "th");
}
