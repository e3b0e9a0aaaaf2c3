import { once } from "../../system/data.js";
import type { Outline } from "../../workspace/planner.js";
import { findFrontMatter } from "./front-matter.js";
import { listSections } from "./sections.js";

/** A note's structure by its line numbers, for a review. The headings are read only when one is asked for. */
export function readOutline(text: string): Outline {
  const bodyStart = findFrontMatter(text)?.bodyStart ?? 0;
  const listHeadings = once(() => {
    let [number, passed] = [1, 0];
    return listSections(text).map(({ start, path, level }, index) => {
      number += countBreaks(text, passed, start);
      passed = start;
      const line = /.*/y.exec(text.slice(start, start + 1000))?.[0].trim() ?? "";
      return { number, line, path, isTitle: index === 0 && level === 1 };
    });
  });
  return {
    bodyLine: 1 + countBreaks(text, 0, bodyStart),
    findHeading(line) {
      const headings = listHeadings();
      let [low, high] = [0, headings.length];
      while (low < high) {
        const middle = (low + high) >> 1;
        if ((headings[middle]?.number ?? 0) <= line) low = middle + 1;
        else high = middle;
      }
      const found = headings[low - 1];
      if (!found) return undefined;
      // The title would stand before every other heading.
      const isUnderTitle = headings[0]?.isTitle && found.path.length > 1 && found.path[0] === headings[0].path[0];
      return { text: found.path.slice(isUnderTitle ? 1 : 0).join(" › "), line: found.line, isTitle: found.isTitle };
    },
  };
}

function countBreaks(text: string, start: number, end: number): number {
  let count = 0;
  for (let at = text.indexOf("\n", start); at >= 0 && at < end; at = text.indexOf("\n", at + 1)) count++;
  return count;
}
