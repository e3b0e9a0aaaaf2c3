import { posix } from "node:path";
import { Refusal } from "../../system/refusal.js";
import { pluralize, quoted } from "../../system/visible.js";
import { toFileName } from "../files/file-names.js";
import { appendText, ensureSection } from "../markdown/appending.js";
import { findFrontMatter } from "../markdown/front-matter.js";
import { splitLines } from "../markdown/lines.js";
import { readHeader } from "../markdown/metadata.js";
import type { PropertyValue } from "../markdown/property-types.js";
import { setFrontMatter } from "../markdown/set-front-matter.js";
import { setProperties } from "../markdown/set-properties.js";
import { dedupeTags, isTag, notATag, stripHash } from "../markdown/tags.js";
import { readPropertyTypes } from "../obsidian/settings.js";
import { type FilledTemplate, fillTemplate, findTemplate } from "../obsidian/templates.js";
import type { Args, Result } from "../tools/definitions.js";
import {
  describeNewHeading,
  describePlace,
  findCaseTwin,
  nameTaken,
  OTHER_FILE,
  openOrStartDay,
} from "./destinations.js";
import type { PlanContext } from "./plan.js";
import { type Plan, rewrite } from "./plan.js";
import { describeCapturedLinks } from "./side-effects.js";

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
  if (badTag !== undefined) throw notATag(badTag);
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
  const notices = [template?.notice, describeCapturedLinks(context, name)];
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
