// Whether a note has the place that a link names after its `#`.

import { once } from "../../system/data.js";
import { listBlocks } from "./blocks.js";
import { decodeLinkText, type Link, linkedTitleKey, pathKey } from "./links.js";
import { headingKey, resolveFragment } from "./rename.js";
import { listSections } from "./sections.js";

/** A test for the links that lead to a note with this text. */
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
    const fragment = decodeLinkText(link.fragment?.written ?? "", link);
    const steps = fragment.split("#").flatMap((step) => step.trim() || []);
    const last = steps.at(-1);
    if (last === undefined || (link.style !== "wiki" && ids().has(last))) return true;
    // With an equal sign, it is a part of an Excalidraw drawing.
    if (last.startsWith("^")) return last.includes("=") || blocks().has(pathKey(last.slice(1)));
    if (!steps.every((step) => titles().has(linkedTitleKey(step)) || isSlug(step))) return false;
    return steps.length === 1 || resolveFragment(sections(), steps.join("#")) !== undefined;
  };
}
