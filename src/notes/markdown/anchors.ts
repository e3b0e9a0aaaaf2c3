// A note's anchors, which are its headings and blocks, and the fragments by which links name them.

import { groupBy, once } from "../../system/data.js";
import { listBlocks } from "./blocks.js";
import type { Range, Splice } from "./lines.js";
import {
  decodeLinkText,
  encodeLinkPath,
  headingKey,
  type Link,
  linkedTitleKey,
  pathKey,
  readFragment,
} from "./links.js";
import { listSections, type Section } from "./sections.js";

/** A test for the links that lead to a note with this text: whether it has the anchor that one names, if any. */
export function makeAnchorTest(text: string): (link: Link) => boolean {
  const sections = once(() => listSections(text));
  const titles = once(() => new Set(sections().map(({ title }) => linkedTitleKey(title))));
  const slugs = once(() => new Set(sections().map(({ title }) => headingKey(title))));
  const blocks = once(() => new Set(listBlocks(text).map(({ id }) => pathKey(id))));
  const ids = once(() => new Set(["top", ...(text.match(/(?<=\b(?:id|name)=["']|\{#)[^\s"'{}<>=]+/g) ?? [])]));
  // GitHub and Foam name a heading by its slug, and number the slugs of those that repeat.
  const isSlug = (step: string): boolean =>
    !/[\s\p{Lu}]/u.test(step) && [step, step.replace(/-\d{1,2}$/, "")].some((one) => slugs().has(headingKey(one)));
  return (link) => {
    const steps = readFragment(link)
      .split("#")
      .flatMap((step) => step.trim() || []);
    const last = steps.at(-1);
    if (last === undefined || (link.style !== "wiki" && ids().has(last))) return true;
    // With an equal sign, it is a part of an Excalidraw drawing.
    if (last.startsWith("^")) return last.includes("=") || blocks().has(pathKey(last.slice(1)));
    if (!steps.every((step) => titles().has(linkedTitleKey(step)) || isSlug(step))) return false;
    return steps.length === 1 || resolveFragment(sections(), steps.join("#")) !== undefined;
  };
}

/** A test for the links to a note that an edit leaves without their anchor. Undefined if it keeps all its anchors. */
export function makeCutTest(before: string, after: string): ((link: Link) => boolean) | undefined {
  const kept = new Set(listAnchors(after));
  if (listAnchors(before).every((anchor) => kept.has(anchor))) return undefined;
  const [had, has] = [makeAnchorTest(before), makeAnchorTest(after)];
  return (link) => had(link) && !has(link);
}

function listAnchors(text: string): string[] {
  return [...listSections(text).map(({ title }) => title), ...listBlocks(text).map(({ id }) => `^${id}`)];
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

/** As GitHub and Foam name a heading. */
function toSlug(title: string): string {
  return title
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}_ -]/gu, "")
    .replaceAll(" ", "-");
}
