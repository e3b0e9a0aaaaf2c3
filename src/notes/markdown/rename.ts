// Each rename changes only the bytes of the name, and reads its result back.

import { isMap, isScalar, isSeq, type Pair, type ParsedNode, stringify } from "yaml";
import { groupBy } from "../../system/data.js";
import { attempt } from "../../system/error.js";
import { Refusal } from "../../system/refusal.js";
import { findFrontMatter, parseYaml } from "./front-matter.js";
import { applySplices, type Range, type Splice } from "./lines.js";
import type { Link } from "./links.js";
import { decodeLinkText, encodeLinkPath, pathKey } from "./links.js";
import { readHeader } from "./metadata.js";
import { maskCode } from "./prose.js";
import type { Section } from "./sections.js";
import { renameFields } from "./set-fields.js";
import { locateInlineTags, tagKey } from "./tags.js";

/** A tag, and those nested under it, in the body and in the `tags` property. */
export function renameTag(name: string, text: string, from: string, to: string): string {
  const depth = from.split("/").length;
  const rename = (tag: string): string => {
    const parts = tag.split("/");
    return tagKey(parts.slice(0, depth).join("/")) === tagKey(from) ? [to, ...parts.slice(depth)].join("/") : tag;
  };
  const inline = locateInlineTags(maskCode(text)).map(({ tag, start }) => ({
    start,
    end: start + tag.length,
    text: rename(tag),
  }));
  const values = listPairs(text)
    .filter(({ key }) => /^tags?$/i.test(key))
    .flatMap(({ pair: { value }, offset }) =>
      (isSeq<ParsedNode>(value) ? value.items : [value]).flatMap((node): Splice[] => {
        if (!isScalar(node)) return [];
        const [start, end] = [offset + node.range[0], offset + node.range[1]];
        return [{ start, end, text: text.slice(start, end).replace(/[^\s,"'#]+/g, rename) }];
      }),
    );
  const result = applySplices(text, [...inline, ...values]);
  if (readHeader(name, result).tags.join() !== readHeader(name, text).tags.map(rename).join()) throw unchangeable(name);
  return result;
}

/** A top-level property and the inline fields, whatever the case of their name. */
export function renameProperty(name: string, old: string, from: string, to: string): string {
  const text = renameFields(name, old, from, to);
  if (!readHeader(name, text).properties.some(([key]) => pathKey(key) === pathKey(from))) return text;
  const pairs = listPairs(text);
  const [found, twin] = pairs.filter(({ key }) => pathKey(key) === pathKey(from));
  if (!found || twin) throw unchangeable(name);
  const [start, end] = found.pair.key.range;
  const written = /[,[\]{}]/.test(to) ? JSON.stringify(to) : stringify(to, { lineWidth: 0 }).trimEnd();
  const result = applySplices(text, [{ start: found.offset + start, end: found.offset + end, text: written }]);
  if (listPairs(result)[pairs.indexOf(found)]?.key !== to) throw unchangeable(name);
  return result;
}

/** The section that a link's fragment leads to: `Title`, `Parent#Title`, or the title as a slug. */
export function resolveFragment(sections: readonly Section[], fragment: string): Section | undefined {
  return resolveSteps(sections, fragment.split("#")).at(-1);
}

/** The splices that make a link's fragment name a heading by its new title. */
export function followHeading(
  link: Link,
  sections: readonly Section[],
  renamed: Section,
  to: string,
): Splice[] | undefined {
  if (!link.fragment) return [];
  const parts = link.fragment.written.split("#");
  const steps = parts.map((part) => decodeLinkText(part, link));
  const index = resolveSteps(sections, steps).indexOf(renamed);
  const old = parts[index];
  if (old === undefined) return [];
  const isSlug = steps[index] === toSlug(renamed.title) && (steps[index] !== renamed.title || link.style !== "wiki");
  const title = isSlug ? toSlug(to) : toLinkText(to);
  const text = title && encodeLinkPath(link, title, old);
  const start = link.fragment.start + parts.slice(0, index).reduce((sum, part) => sum + part.length + 1, 0);
  return text ? [{ start, end: start + old.length, text }] : undefined;
}

/** Obsidian writes a space for each sign of a heading that a link cannot hold. */
export function toLinkText(title: string): string {
  return title
    .replace(/[#|^[\]`\\]|%%/g, " ")
    .replace(/\s+/g, " ")
    .trim();
}

/** A note's sections by their exact titles, and by their `headingKey`. Every link to the note looks in them. */
const indexes = new WeakMap<readonly Section[], Map<string, Section[]>[]>();
const TITLE_KEYS = [(title: string): string => pathKey(title.trim()), headingKey];

/** The section of each step, each under the one before. It stops at the first that leads nowhere. */
function resolveSteps(sections: readonly Section[], steps: readonly string[]): (Section | undefined)[] {
  const index = indexes.get(sections) ?? TITLE_KEYS.map((key) => groupBy(sections, ({ title }) => key(title)));
  indexes.set(sections, index);
  let within: Range = { start: -1, end: Number.POSITIVE_INFINITY };
  const isWithin = ({ start }: Section): boolean => start > within.start && start < within.end;
  return steps.map((step) => {
    const [found] = step.startsWith("^")
      ? []
      : TITLE_KEYS.flatMap((key, at) => index[at]?.get(key(step))?.find(isWithin) ?? []);
    within = found ?? { start: 0, end: 0 };
    return found;
  });
}

/** Links leave out or replace a heading's punctuation, each editor in its own way. */
export function headingKey(title: string): string {
  return pathKey(title).replace(/[^\p{L}\p{M}\p{N}]/gu, "") || title.trim();
}

/** As GitHub and Foam name a heading. */
function toSlug(title: string): string {
  return title
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}_ -]/gu, "")
    .replaceAll(" ", "-");
}

/** The top-level properties, with the offset of their YAML. None if it is broken. */
export function listPairs(text: string): { key: string; pair: Pair<ParsedNode, ParsedNode | null>; offset: number }[] {
  const block = findFrontMatter(text);
  const contents = block && attempt(() => parseYaml(text.slice(block.start, block.end)).contents);
  if (!block || !isMap<ParsedNode, ParsedNode | null>(contents)) return [];
  return contents.items.flatMap((pair) =>
    isScalar(pair.key) ? { key: String(pair.key.value), pair, offset: block.start } : [],
  );
}

function unchangeable(name: string): Refusal {
  return new Refusal(
    `The front matter of ${name} is broken, or too intricate to rename in. Change it with edit_note, and try again.`,
  );
}
