import { Refusal } from "../../system/refusal.js";
import { quoted } from "../../system/visible.js";
import { getValues, type Properties } from "./front-matter.js";
import { maskNonTags } from "./prose.js";

/** Obsidian's rule: anything but spaces and punctuation. The joiners stay, since emoji and Persian words need them. */
const LETTER = String.raw`[^\s\p{Cc}\u2000-\u200b\u200e-\u206f\u2e00-\u2e7f!-,.:-@[-^\x60{-~]`;
const INLINE = new RegExp(String.raw`#(?<=(?<!\S)[*~=]{0,3}#)(${LETTER}{1,200})`, "gu");
const WHOLE = new RegExp(`^${LETTER}{1,200}$`, "u");

/** The `#tags` in what `maskCode` gave, each with the offset after its `#`. Digits alone, as in `#12`, are no tag. */
export function locateInlineTags(prose: string): { tag: string; start: number }[] {
  // Most notes have none, and masking costs more than looking.
  if (!/#(?<=(?<!\S)[*~=]{0,3}#)[^\s#]/.test(prose)) return [];
  return [...maskNonTags(prose).matchAll(INLINE)]
    .map(({ 1: tag = "", index }) => ({ tag: tag.replace(/\/+$/, ""), start: index + 1 }))
    .filter(({ tag }) => /\D/.test(tag));
}

export function findInlineTags(prose: string): string[] {
  return locateInlineTags(prose).map(({ tag }) => tag);
}

/** The tags in front matter: a list, a string, or several in a string with commas or spaces between. */
export function findPropertyTags(properties: Properties): string[] {
  const split = (value: string, _index: number, all: string[]): string[] => splitTags(value, all.length > 1);
  return getValues(properties, "tags", "tag").flatMap(split).map(stripHash).filter(Boolean);
}

/** In a list's item, and beside commas, a space parts two tags only before a `#`. */
export function splitTags(value: string, isItem = false): string[] {
  return value.split(isItem || value.includes(",") ? /,|\s(?=#)/ : /\s/);
}

export function stripHash(tag: string): string {
  return tag.trim().replace(/^#/, "");
}

export function isTag(tag: string): boolean {
  return WHOLE.test(tag);
}

export function notATag(tag: string): Refusal {
  return new Refusal(`${quoted(tag)} is not a tag. Use letters, digits, -, _ and / only.`);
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
