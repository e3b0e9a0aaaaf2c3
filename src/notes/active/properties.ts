// Plugins and Bases show any property as a picture or as Markdown, whatever it is called.

import { readProperties } from "../markdown/front-matter.js";
import { holdsAddress, isSourceKey } from "./addresses.js";
import { isPlainTasksQuery } from "./languages.js";

/** The escapes by which a YAML string can spell plain ASCII, or join two lines. */
const DISGUISE = /\\(?:x[0-7]|u00[0-7]|U000000[0-7]|[/tnr]|\s*$)/;
/** These make a note a drawing, which loads the pictures that its text lists, and runs a script as it opens. */
const EXCALIDRAW = /^excalidraw-(?:plugin|onload-script)$/;

/** What is not inert in front matter. `scanMarkdown` tells that of one value. */
export function scanProperties(yaml: string, scanMarkdown: (value: string) => string[]): string[] {
  const { properties, broken } = readProperties(yaml);
  const values = [...properties].flatMap(([key, items]) => items.map((value) => ({ key, value })));
  const found = values.flatMap(({ key, value }) => {
    const isCode = EXCALIDRAW.test(key) || (key === "TQ_extra_instructions" && !isPlainTasksQuery(value));
    return isCode || (!isSourceKey(key) && holdsAddress(value)) ? `${key}: ${value}` : scanMarkdown(value);
  });
  // Another parser may find a value where ours finds a fault, a comment or a key that is no string.
  const read = values.map(({ value }) => value).join("\n");
  const isUnread = (line: string): boolean =>
    line.split(/[\s"',]+/).some((word) => holdsAddress(word) && !read.includes(word.replace(/^\[+|\]+$/g, "")));
  const isOdd = broken || /^\s*(?:\?|\*\S+\s*:)|[[{]\s*[[{]\s*"/m.test(yaml);
  const unread = yaml
    .split("\n")
    .filter((line) => (isOdd && (DISGUISE.test(line) || /TQ_extra|excalidraw-/.test(line))) || isUnread(line));
  return [...found, ...unread.map((line) => line.trim())];
}
