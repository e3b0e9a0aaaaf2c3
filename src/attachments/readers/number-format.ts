/** Shows a cell's number. Dates come in ISO order, since the order of a workbook's own depends on who opens it. */
export type NumberFormat = (value: string, isFrom1904: boolean) => string;

const DAY_SECONDS = 86_400;
const YEAR_10000 = Date.UTC(10_000, 0, 1);
/** Excel takes no longer code. */
const MAX_CODE = 255;

/** The formats that a workbook uses by number alone (ECMA-376, 18.8.30), reduced to what matters here. */
const BUILT_IN: [first: number, last: number, code: string][] = [
  [9, 10, "0%"],
  [14, 17, "ymd"],
  [18, 21, "h"],
  [22, 22, "ymd h"],
  [27, 31, "ymd"],
  [32, 35, "h"],
  [36, 36, "ymd"],
  [45, 45, "h"],
  [46, 46, "[h]"],
  [47, 47, "h"],
  [50, 58, "ymd"],
  [71, 74, "ymd"],
  [75, 76, "h"],
  [77, 77, "ymd h"],
  [81, 81, "ymd"],
];

/** From a format's code, or the number of a built-in one. It keeps what changes the meaning, and does not round. */
export function parseNumberFormat(format: string | number): NumberFormat {
  const code =
    typeof format === "string"
      ? format.slice(0, MAX_CODE)
      : (BUILT_IN.find(([first, last]) => format >= first && format <= last)?.[2] ?? "");
  // Without literal text, padding, colours, conditions and locales.
  const [bare = ""] = code.replace(/"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|general|[ap]m?\/[ap]m?/gi, "").split(";");
  if (bare.includes("[")) return (value) => showDuration(Number(value));
  // Letters among digits are a unit that lacks its quotes, as in `0.0 m`.
  if (/[ymdhs]/i.test(bare) && !/[0#?]/.test(bare.replace(/s\.0+/i, ""))) {
    const hasTime = /[hs]/i.test(bare);
    const hasDate = /[yd]|mmm/i.test(bare) || !hasTime;
    return (value, isFrom1904) => showDate(Number(value), isFrom1904, hasDate, hasTime) ?? showNumber(value);
  }
  if (bare.includes("%")) return (value) => `${showNumber(String(Number(value) * 100))}%`;
  // Postcodes and the like keep their leading zeros.
  if (/^0+$/.test(bare)) return (value) => showNumber(value).replace(/^\d+$/, (all) => all.padStart(bare.length, "0"));
  return showNumber;
}

/** With Excel's 15 digits, so that 0.1 + 0.2 is 0.3. A whole number keeps all of its own. */
function showNumber(value: string): string {
  return /^-?\d+$/.test(value) ? value : String(Number(Number(value).toPrecision(15)));
}

function showDate(days: number, isFrom1904: boolean, hasDate: boolean, hasTime: boolean): string | undefined {
  // Excel counts a 29 February 1900.
  const epoch = isFrom1904 ? Date.UTC(1904, 0, 1) : Date.UTC(1899, 11, days < 60 ? 31 : 30);
  const time = epoch + Math.round(days * DAY_SECONDS) * 1000;
  if (days < 0 || time >= YEAR_10000) return undefined;
  const iso = new Date(time).toISOString();
  const clock = iso.slice(11, 19).replace(/:00$/, "");
  if (!hasDate) return clock;
  // Day 0 is no date: it is what a formula makes of an empty cell.
  if (days < 1 && !isFrom1904) return hasTime ? clock : undefined;
  return hasTime ? `${iso.slice(0, 10)} ${clock}` : iso.slice(0, 10);
}

function showDuration(days: number): string {
  const seconds = Math.round(Math.abs(days) * DAY_SECONDS);
  const rest = [Math.floor(seconds / 60) % 60, seconds % 60].map((part) => String(part).padStart(2, "0"));
  return `${days < 0 ? "-" : ""}${Math.floor(seconds / 3600)}:${rest.join(":")}`;
}
