import { posix } from "node:path";
import { exists } from "../../changes/tree.js";
import { quoted, Refusal } from "../../system/refusal.js";
import { pluralize } from "../../system/visible.js";
import { toFileName } from "../files/file-names.js";
import type { Folder } from "../files/folder.js";
import { hasPlaceholder, notDownloaded, parsePlaceholder } from "../files/icloud.js";
import { appendText, ensureSection } from "../markdown/appending.js";
import { findFrontMatter } from "../markdown/front-matter.js";
import { splitLines } from "../markdown/lines.js";
import { pathKey } from "../markdown/links.js";
import { readHeader } from "../markdown/metadata.js";
import { setFrontMatter } from "../markdown/set-front-matter.js";
import { type PropertyValue, setProperties } from "../markdown/set-properties.js";
import { dedupeTags, isTag, stripHash } from "../markdown/tags.js";
import { findDailyNote } from "../obsidian/daily.js";
import { readPropertyTypes } from "../obsidian/settings.js";
import { type FilledTemplate, fillDailyTemplate, fillTemplate, findTemplate } from "../obsidian/templates.js";
import type { Args, Result } from "../tools/definitions.js";
import type { PlanContext } from "./plan.js";
import { type OpenNote, openNote, type Plan, rewrite } from "./plan.js";
import { findCapturedLinks } from "./side-effects.js";

/** The other kinds of file that a vault holds. A title such as Node.js is not among them. */
export const OTHER_FILE = /\.(?:base|canvas|pdf|docx|xlsx|pptx|csv|png|jpe?g|gif|webp|svg)$/i;

export function planAdd(context: PlanContext, args: Args<"add_note">): Plan<Result<"add_note">> {
  const { folder, now } = context;
  const title = args.title.trim();
  if (!title) throw new Refusal("The title is empty. Give the note a title.");
  if (OTHER_FILE.test(title))
    throw new Refusal(
      `${quoted(title)} would not be a ${posix.extname(title)} file: add_note makes only Markdown notes. Tell the user, or for a note leave out that ending or add .md.`,
    );
  const place = folder.locate(folder.prefix(args.folder) + toFileName(title));
  const { name } = place;
  const taken = place.exists ? name : findCaseTwin(folder, name);
  if (taken) throw nameTaken(folder, taken, "Call append_note to add to it, or choose another title.");
  const tags = (args.tags ?? []).map(stripHash);
  const badTag = tags.find((tag) => !isTag(tag));
  if (badTag !== undefined) throw new Refusal(`${quoted(badTag)} is not a tag. Use letters, digits, -, _ and / only.`);
  const template = args.template
    ? fillTemplate(folder, findTemplate(folder, args.template), { name, date: now })
    : undefined;
  const body = setProperties(
    joinTemplate(template?.text, (args.body ?? "").replace(/^\ufeff+/, "")),
    args.properties ?? {},
    { types: readPropertyTypes(folder, args.properties), leavesTasks: true },
  );
  const head = readHeader(name, body);
  const keyLike = (wanted: string): string | undefined =>
    head.properties.find(([key]) => key.toLowerCase() === wanted)?.[0];
  const properties: Record<string, PropertyValue> = {};
  const isTitleKept = head.title === title.replace(/\.md$/i, "") || (keyLike("title") && name.endsWith(`${title}.md`));
  if (!isTitleKept) properties[keyLike("title") ?? "title"] = title;
  if (tags.length > 0) properties[keyLike("tags") ?? "tags"] = dedupeTags([...head.tags, ...tags]);
  const plan = rewrite(
    folder,
    { name, target: name, text: "" },
    setFrontMatter(body, properties),
    `Adds the note ${name}.`,
  );
  const notices = [template?.notice, findCapturedLinks(context, name)];
  return { ...fromTemplate(plan, template), result: { id: name, title }, notices };
}

function fromTemplate<Result>(plan: Plan<Result>, template: FilledTemplate | undefined): Plan<Result> {
  if (!template) return plan;
  const files = plan.files.map((file) => ({ ...file, template: template.fixed }));
  return { ...plan, files, consulted: [template.source], notices: [template.notice] };
}

function joinTemplate(template: string | undefined, body: string): string {
  if (!template || !body) return template || body;
  if (findFrontMatter(body))
    throw new Refusal("With a template, the body cannot have front matter. Give those values in properties.");
  return appendText(template, body);
}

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

export function planAppend({ folder, now }: PlanContext, args: Args<"append_note">): Plan<Result<"append_note">> {
  if (!args.text) throw new Refusal("The text is empty. Give the text to add.");
  const { note, template } = openOrStartDay(folder, args.name, now);
  const text = args.section ? ensureSection(note.text, args.section) : note.text;
  const lines = pluralize([...splitLines(args.text)].length, "line");
  const where = describePlace(note, args.section);
  const plan = rewrite(folder, note, appendText(text, args.text, args.section), `Adds ${lines} to ${where}.`);
  return {
    ...fromTemplate(plan, template),
    notices: [template?.notice, text === note.text ? undefined : describeNewHeading(note)],
  };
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
