import { getValues, type Properties } from "./front-matter.js";

const LETTER = String.raw`[\p{L}\p{M}\p{N}\p{Extended_Pictographic}\p{Emoji_Modifier}\u200c\u200d_/-]`;
const INLINE = new RegExp(String.raw`#(?<!\S#)(${LETTER}{1,200})`, "gu");
const WHOLE = new RegExp(`^${LETTER}{1,200}$`, "u");

/** The `#tags` in prose. Digits alone, as in `#12`, are no tag. */
export function findInlineTags(prose: string): string[] {
  if (!prose.includes("#")) return [];
  const tags = [...prose.matchAll(INLINE)].map(([, tag = ""]) => tag.replace(/\/+$/, ""));
  return tags.filter((tag) => /\D/.test(tag));
}

/** The tags in front matter: a list, a string, or several in a string with commas or spaces between. */
export function findPropertyTags(properties: Properties): string[] {
  const split = (value: string, _index: number, all: string[]): string[] =>
    value.split(all.length > 1 || value.includes(",") ? /,|\s(?=#)/ : /\s/);
  return getValues(properties, "tags", "tag").flatMap(split).map(stripHash).filter(Boolean);
}

export function stripHash(tag: string): string {
  return tag.trim().replace(/^#/, "");
}

export function isTag(tag: string): boolean {
  return WHOLE.test(tag);
}

/** Tags are the same whatever their case and Unicode form. */
export function tagKey(tag: string): string {
  return tag.normalize().toLowerCase();
}

/** Each tag once, as first spelt. */
export function dedupeTags(tags: readonly string[]): string[] {
  const spellings = new Map<string, string>();
  for (const tag of tags) if (!spellings.has(tagKey(tag))) spellings.set(tagKey(tag), tag);
  return [...spellings.values()];
}

/** A test for a tag, or one nested under it: `proj/a` for `proj`. */
export function makeTagFilter(wanted: string): (tags: readonly string[]) => boolean {
  const prefix = `${tagKey(stripHash(wanted)).replace(/\/$/, "")}/`;
  return (tags) => tags.some((tag) => `${tagKey(tag)}/`.startsWith(prefix));
}
