import { type Day, MONTHS, makeDay, splitDay, WEEKDAYS } from "./dates.js";

const COUNTS: Record<string, number> = { first: 1, second: 2, third: 3, fourth: 4, fifth: 5 };

/** The next day after `from` by a repeat rule of the Tasks plugin; undefined for a rule that we don't know. */
export function findNextDay(rule: string, from: Day): Day | undefined {
  const words = rule.toLowerCase().trim().replace(/\s+/g, " ");
  const [, count = "1", unit, on] =
    /^every (?:([1-9]\d{0,3}|other) )?(day|week|month|year)s?(?: on (.+))?$/.exec(words) ?? [];
  const step = count === "other" ? 2 : Number(count);
  if (unit === "day" && !on) return from + step;
  if (unit === "week") return on ? nextWeekday(on, from, step) : from + 7 * step;
  if (unit === "month") return on ? nextInMonths(on, from, (ahead) => ahead % step === 0) : addMonths(from, step);
  if (unit === "year" && !on) return addMonths(from, 12 * step);
  if (unit === "year" && on) {
    const [, month = "", date = ""] = /^(\w+) (?:on )?(.+)$/.exec(on) ?? [];
    const [wanted] = findIndexes(MONTHS, month) ?? [];
    const first = splitDay(from).month;
    const isDue = (ahead: number): boolean => (first + ahead) % (12 * step) === wanted;
    return wanted === undefined ? undefined : nextInMonths(date, from, isDue);
  }
  const [, names = "", dates] = /^every (.+?)(?: on (.+))?$/.exec(words) ?? [];
  if (!dates && names === "weekday") return nextWeekday("mon, tue, wed, thu, fri", from, 1);
  const months = findIndexes(MONTHS, names);
  if (!months) return dates ? undefined : nextWeekday(names, from, 1);
  const { month, date } = splitDay(from);
  return nextInMonths(dates ?? `${date}th`, from, (ahead) => months.includes((month + ahead) % 12));
}

/** From the 31st, a shorter month gives its last day. */
function addMonths(from: Day, count: number): Day {
  const { year, month, date } = splitDay(from);
  return Math.min(makeDay(year, month + count, date), makeDay(year, month + count + 1, 0));
}

function nextWeekday(names: string, from: Day, step: number): Day | undefined {
  const sinceMonday = (weekday: number): number => (weekday + 6) % 7;
  const monday = from - sinceMonday(splitDay(from).weekday);
  const days = findIndexes(WEEKDAYS, names)?.map((weekday) => monday + sinceMonday(weekday));
  return days && Math.min(...days.map((day) => (day > from ? day : day + 7 * step)));
}

/** `dates` is such as `the 1st and 15th`, `the last` or `the 2nd last friday`. */
function nextInMonths(dates: string, from: Day, isDue: (monthsAhead: number) => boolean): Day | undefined {
  const pickers = splitList(dates).map(picker);
  if (pickers.includes(undefined)) return undefined;
  const { year, month } = splitDay(from);
  for (let ahead = 0; ahead <= 1200; ahead++) {
    if (!isDue(ahead)) continue;
    const first = makeDay(year, month + ahead, 1);
    const days = Array.from({ length: makeDay(year, month + ahead + 1, 1) - first }, (_, index) => first + index);
    const later = pickers.flatMap((pick) => pick?.(days) ?? []).filter((day) => day > from);
    if (later.length > 0) return Math.min(...later);
  }
  return undefined;
}

function picker(item: string): ((days: Day[]) => Day | undefined) | undefined {
  const pattern = /^(?:the )?(?:(?:([1-9]\d?)(?:st|nd|rd|th)|(first|second|third|fourth|fifth)) )?(last )?(\w+ )?$/;
  const [, digits, word, last, name] = pattern.exec(`${item} `) ?? [];
  const count = digits ? Number(digits) : word ? COUNTS[word] : last && 1;
  const weekdays = name && name !== "day " ? findIndexes(WEEKDAYS, name) : [0, 1, 2, 3, 4, 5, 6];
  if (!count || !weekdays) return undefined;
  return (days) => days.filter((day) => weekdays.includes(splitDay(day).weekday)).at(last ? -count : count - 1);
}

function splitList(list: string): string[] {
  return list.trim().split(/, and |, ?| and /);
}

function findIndexes(names: readonly string[], list: string): number[] | undefined {
  const indexOf = (item: string): number => names.findIndex((name) => name.toLowerCase().startsWith(item));
  const indexes = splitList(list).map((item) => (item.length < 3 ? -1 : indexOf(item)));
  return indexes.includes(-1) ? undefined : indexes;
}
