import type { unitOfTime } from "moment";
import { Refusal } from "../../system/refusal.js";
import { decode } from "../../system/text-file.js";
import { listed, quoted } from "../../system/visible.js";
import type { Folder, NoteFile } from "../files/folder.js";
import { getStem, isNoteName, makeFolderFilter } from "../files/folder.js";
import { suggestNearest } from "../files/nearest.js";
import { noteNames } from "../files/walk.js";
import { WEEKDAYS } from "../markdown/dates.js";
import { pathKey } from "../markdown/links.js";
import type { DailyNote } from "./daily.js";
import { getSetting, readLayout, readSettings, toSettings } from "./settings.js";
import { fillWithQuotes } from "./template-yaml.js";
import { fillCommands, toMoment } from "./templater.js";

/** What a new note starts with. */
export interface FilledTemplate {
  readonly text: string;
  /**
   * All of the text that the call cannot have chosen: its title is not filled in. Undefined unless the note is one of
   * the user's templates, since any other may have been planted.
   */
  readonly fixed?: string;
  readonly source: NoteFile;
  readonly notice?: string;
}

const PLACEHOLDER = new RegExp(
  String.raw`\{\{\s*(date|time|title|yesterday|tomorrow|(?:${WEEKDAYS.join("|")})(?=\s*:))\s*(?:([+-]\d{1,5})([yqmwdhs])\s*)?(?::([^{}]+))?\}\}`,
  "gi",
);
const NOT_RUN =
  "The template has Templater code (<% … %>) that gives more than a date or a name. It was copied as it is and not run.";

/** The notes in the vault's template folders or, if it names none, in a top folder called Templates. */
export function listTemplates(folder: Folder, names: readonly string[]): string[] {
  const tests = readLayout(folder).templateFolders.map((name) => makeFolderFilter(`${name}/`));
  const isTemplate = (name: string): boolean =>
    tests.length > 0 ? tests.some((test) => test(name)) : /^_?templates\//i.test(name);
  return names.filter(isTemplate).sort();
}

/** The template that `Templates/Movie Template.md`, `Movie Template` or `Movie` names. Any note's full name will do. */
export function findTemplate(folder: Folder, asked: string): string {
  const path = isNoteName(asked) ? asked : `${asked}.md`;
  const place = folder.locate(path);
  if (place.exists && (path === asked || asked.includes("/"))) return place.name;
  const templates = listTemplates(folder, noteNames(folder));
  const [exact, loose] = [
    (stem: string) => pathKey(stem),
    (stem: string) => pathKey(stem).replace(/[\s_-]*template[\s_-]*/, ""),
  ].map((key) => templates.filter((name) => key(getStem(name)) === key(getStem(asked))));
  const found = exact?.length ? exact : (loose ?? []);
  if (found.length > 1) throw new Refusal(`${quoted(asked)} could be ${listed(found)}. Give one of those names.`);
  if (found[0] || place.exists) return found[0] ?? place.name;
  const advice = suggestNearest(asked, templates) || " describe_notes lists the templates.";
  throw new Refusal(`There is no template ${quoted(asked)}.${advice}`);
}

/** The daily note's template, filled in for its day. Undefined if the vault has none. */
export function fillDailyTemplate(folder: Folder, daily: DailyNote): FilledTemplate | undefined {
  const { template } = daily.settings;
  if (!template) return undefined;
  const name = isNoteName(template) ? template : `${template}.md`;
  if (folder.hides(name)) throw new Refusal("The daily note's template is out of reach. Tell the user.");
  const place = folder.locate(name);
  if (!place.exists) throw new Refusal(`The daily note's template ${quoted(template)} is missing. Tell the user.`);
  return fillTemplate(folder, place.name, daily);
}

/** Fills in `{{date}}`, `{{title}}`, `<% tp.date.now() %>` and their like, in the vault's formats. Code is never run. */
export function fillTemplate(
  folder: Folder,
  template: string,
  { name, date, now = date, locale = "en", settings: daily }: Pick<DailyNote, "name" | "date"> & Partial<DailyNote>,
): FilledTemplate {
  const note = { name, date, now, locale };
  const settings = toSettings(readSettings(folder, "templates.json"));
  const dateFormat = (daily?.isPeriodic ? daily.format : getSetting(settings, "dateFormat")) || "YYYY-MM-DD";
  const formats: Record<string, string> = { date: dateFormat, time: getSetting(settings, "timeFormat") || "HH:mm" };
  const fillDate = (kind: string, count = "0", unit = "d", own?: string): string => {
    const then = toMoment(note).add({ yesterday: -1, tomorrow: 1 }[kind] ?? 0, "days");
    const weekday = WEEKDAYS.findIndex((day) => day.toLowerCase() === kind);
    if (weekday >= 0) then.weekday((weekday + 7 - then.localeData().firstDayOfWeek()) % 7);
    return then.add(Number(count), toUnit(unit)).format(own?.trim() ?? formats[kind] ?? daily?.format ?? dateFormat);
  };
  const { target } = folder.find(template);
  const { bytes } = folder.store.read(target);
  const written = decode(bytes, folder.encoding);
  const fill = (part: string, standIn?: string): string => {
    const filled = part.replace(PLACEHOLDER, (_, word: string, count?: string, unit?: string, own?: string) =>
      /^title$/i.test(word) ? (standIn ?? getStem(name)) : fillDate(word.toLowerCase(), count, unit, own),
    );
    return fillCommands(filled, note, standIn);
  };
  const text = fillWithQuotes(written, fill);
  const fixed = daily ? text : listTemplates(folder, [template]).length > 0 ? fill(written, "{{title}}") : undefined;
  return { text, fixed, source: { name: target, bytes }, notice: text.includes("<%") ? NOT_RUN : undefined };
}

/** As in moment, `M` is a month and `m` a minute. The other letters mean the same in either case. */
function toUnit(letter: string): unitOfTime.DurationConstructor {
  return (letter === "M" ? letter : letter.toLowerCase().replace("q", "Q")) as unitOfTime.DurationConstructor;
}
