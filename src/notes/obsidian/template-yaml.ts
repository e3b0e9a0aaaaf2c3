// A note's name can hold a comma or an apostrophe, or start with `@`. In a template's front matter it must stay one value.

import { isCollection, isScalar, type Scalar, visit } from "yaml";
import { attempt } from "../../system/error.js";
import { findFrontMatter, isPlaceholder, parseYaml, tryProperties } from "../markdown/front-matter.js";
import type { Range } from "../markdown/lines.js";
import { USES_NAME } from "./templater.js";

const COMMAND_OR_PLACEHOLDER = /<%.*?(?:%>|$)|\{\{[^{}]*\}\}/gs;
const HOLDS_NAME = new RegExp(String.raw`\{\{\s*title\b|${USES_NAME.source}`, "i");
/** Stands in for each character of a command or a placeholder, so that YAML takes that for a word. */
const MASK = "\ue000";
const MASKED = new RegExp(`${MASK}+`, "g");

interface Value extends Range {
  /** What YAML reads there, with the masks in it. */
  readonly masked: string;
  readonly isInBrackets: boolean;
}

/** Has `fill` fill in a template, and puts a property's value in quotes where the note's name would else break it up. */
export function fillWithQuotes(template: string, fill: (text: string) => string): string {
  const { start = 0, end = 0 } = findFrontMatter(template) ?? {};
  const yaml = template.slice(start, end);
  if (!HOLDS_NAME.test(yaml)) return fill(template);
  const maskedYaml = yaml.replace(COMMAND_OR_PLACEHOLDER, (found) => MASK.repeat(found.length));
  let [result, passed] = ["", 0];
  for (const value of listValues(maskedYaml)) {
    const written = yaml.slice(value.start, value.end);
    if (!HOLDS_NAME.test(written)) continue;
    const fillings = [...maskedYaml.slice(value.start, value.end).matchAll(MASKED)].map(({ 0: mask, index }) =>
      fill(written.slice(index, index + mask.length)),
    );
    const meant = value.masked.replace(MASKED, () => fillings.shift() ?? "");
    // Code that is copied must stay as it is written.
    if (meant.includes("<%") || readsAs(fill(written), meant, value.isInBrackets)) continue;
    result += fill(template.slice(passed, start + value.start)) + JSON.stringify(meant);
    passed = start + value.end;
  }
  return result + fill(template.slice(passed));
}

/** The values on one line, but for an unquoted `[[link]]`. None if the YAML is broken. */
function listValues(yaml: string): Value[] {
  const values: Value[] = [];
  const getRange = ({ range }: Pick<Scalar, "range">): Range => ({ start: range?.[0] ?? 0, end: range?.[1] ?? 0 });
  const read = ({ start, end }: Range): string => yaml.slice(start, end);
  attempt(() =>
    visit(parseYaml(yaml), {
      Node(key, node, path) {
        const range = getRange(node);
        if (key === "key" || isPlaceholder(read(range))) return visit.SKIP;
        if (!isScalar(node) || /[\r\n]/.test(read(range))) return undefined;
        const isInBrackets = path.some((parent) => isCollection(parent) && parent.flow);
        return void values.push({ ...range, masked: String(node.value), isInBrackets });
      },
    }),
  );
  return values;
}

function readsAs(written: string, meant: string, isInBrackets: boolean): boolean {
  const items = tryProperties(isInBrackets ? `key: [${written}]` : `key: ${written}`)?.get("key");
  return items !== undefined && items.length <= 1 && (items[0] ?? "") === meant;
}
