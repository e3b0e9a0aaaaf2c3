// Fills in those of Templater's commands that only give a date or the note's name. They are parsed, and never run.

import { posix } from "node:path";
import type { Moment, unitOfTime } from "moment";
import { getStem } from "../files/folder.js";
import { loadMoment } from "../markdown/dates.js";

/** The note that a template is filled in for. */
export interface TemplateTarget {
  readonly name: string;
  /** The note's own day, and when it is made. They differ for yesterday's and tomorrow's daily note. */
  readonly date: Date;
  readonly now: Date;
  readonly locale: string;
}

type Argument = string | number | boolean;
/** A name, such as `tp.date.now`, with its arguments if it is called. */
type Step = { readonly name: string; readonly args?: readonly Argument[] };

const DAY = "YYYY-MM-DD";
const MAX_COMMAND = 1000;
const ARGUMENT = /"[^"\\\n]*"|'[^'\\\n]*'|`[^`\\$]*`|[-+]?\d+(?:\.\d+)?|true|false|tp\.file\.title/g;
const LIST = String.raw`(?:(?:${ARGUMENT.source})\s*(?:,\s*|(?=\))))*`;
const STEP = new RegExp(String.raw`(?:^|\s*\.)(\w+(?:\.\w+)*)(?:\s*\(\s*(${LIST})\))?`, "gy");
/** The commands whose value comes of the note's name. */
export const USES_NAME = /tp\.file\.(?:title|folder|path)/;

/** Any other command stays as it is. `standIn` takes the place of each value that comes of the note's name. */
export function fillCommands(text: string, target: TemplateTarget, standIn?: string): string {
  let [result, passed] = ["", 0];
  for (const { 0: whole, 1: inner = "", index } of text.matchAll(/<%(.*?)(?:%>|$)/gs)) {
    if (inner.length > MAX_COMMAND || !whole.endsWith("%>")) continue;
    const [, before, code = "", after] = /^([-_]?)(.*?)([-_]?)$/s.exec(inner) ?? [];
    const value = evaluate(code.trim(), target);
    if (value === undefined) continue;
    // A dash takes one line break with it, and an underscore all white space.
    const lead = text.slice(passed, index);
    result += before === "_" ? lead.trimEnd() : before ? lead.replace(/(?:\r\n?|\n)$/, "") : lead;
    result += standIn !== undefined && USES_NAME.test(code) ? standIn : value;
    const space = after === "_" ? /\s*/y : /(?:\r\n?|\n)?/y;
    passed = index + whole.length;
    space.lastIndex = passed;
    if (after) passed += space.exec(text)?.[0].length ?? 0;
  }
  return result + text.slice(passed);
}

function evaluate(code: string, target: TemplateTarget): string | undefined {
  const [first, ...methods] = parseSteps(code, getStem(target.name)) ?? [];
  if (first?.name === "moment" && first.args) return formatChain(toMoment(target, ...first.args), methods);
  if (!first || methods.length > 0) return undefined;
  if (!first.args) return first.name === "tp.file.title" ? getStem(target.name) : undefined;
  const [own, amount, ...reference] = first.args;
  const format = (date: Moment, usual = DAY): string | undefined => formatMoment(date, own ?? usual);
  const folder = target.name.includes("/") ? posix.dirname(target.name) : "";
  switch (first.name) {
    case "tp.date.now":
    case "tp.date.today": {
      const { duration } = loadMoment(target.locale !== "en");
      const offset = typeof amount === "number" ? duration(amount, "days") : duration(String(amount));
      return format(toMoment(target, ...reference).add(offset));
    }
    case "tp.date.tomorrow":
      return format(toMoment(target).add(1, "days"));
    case "tp.date.yesterday":
      return format(toMoment(target).add(-1, "days"));
    case "tp.date.weekday":
      return typeof amount === "number" ? format(toMoment(target, ...reference).weekday(amount)) : undefined;
    case "tp.file.creation_date":
    case "tp.file.last_modified_date":
      return format(toMoment({ ...target, date: target.now }), `${DAY} HH:mm`);
    case "tp.file.folder":
      return own ? folder || "/" : posix.basename(folder);
    // The absolute path would tell where the vault lies.
    case "tp.file.path":
      return own ? target.name : undefined;
    case "tp.file.cursor":
      return "";
    default:
      return undefined;
  }
}

/** Undefined unless the code is a chain of names and calls, whose arguments are literals or the title. */
function parseSteps(code: string, title: string): Step[] | undefined {
  const steps = [...code.matchAll(STEP)];
  if (steps.map(([step]) => step).join("") !== code.replace(/;$/, "")) return undefined;
  const toArgument = ([written]: RegExpExecArray): Argument => {
    if (written === "tp.file.title") return title;
    if (written === "true" || written === "false") return written === "true";
    return /^["'`]/.test(written) ? written.slice(1, -1) : Number(written);
  };
  return steps.map(([, name = "", list]) => ({
    name,
    args: list === undefined ? undefined : [...list.matchAll(ARGUMENT)].map(toArgument),
  }));
}

/** The note's own time or, with a `reference`, the date that it spells. */
export function toMoment({ date, locale }: TemplateTarget, reference?: Argument, format?: Argument): Moment {
  const moment = loadMoment(locale !== "en");
  if (reference === undefined) return moment(date).locale(locale);
  return moment(String(reference), typeof format === "string" ? format : moment.ISO_8601, locale);
}

/** As in `moment(tp.file.title).add(1, "d").format("dddd")`. */
function formatChain(date: Moment, methods: readonly Step[]): string | undefined {
  for (const { name, args: [first, unit] = [] } of methods.slice(0, -1)) {
    if (name === "add" || name === "subtract") date[name](Number(first), unit as unitOfTime.DurationConstructor);
    else if (name === "startOf" || name === "endOf") date[name](first as unitOfTime.StartOf);
    else return undefined;
  }
  const last = methods.at(-1);
  return last?.name === "format" && last.args ? formatMoment(date, last.args[0] ?? "") : undefined;
}

function formatMoment(date: Moment, format: Argument): string | undefined {
  return date.isValid() && typeof format === "string" ? date.format(format) : undefined;
}
