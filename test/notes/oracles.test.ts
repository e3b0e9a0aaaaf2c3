import { applyPatch } from "diff";
// Holdfast has its own Markdown and repeat-rule readers, for speed. These tests hold them to the standard libraries.
import fc from "fast-check";
import { fromMarkdown } from "mdast-util-from-markdown";
import rrule from "rrule";
import { expect, test } from "vitest";
import { formatDiff } from "../../src/changes/diff.js";
import { findLinks } from "../../src/notes/markdown/links.js";
import { maskCode } from "../../src/notes/markdown/prose.js";
import { findNextDay } from "../../src/notes/markdown/recurrence.js";

const collect = (node, types) => [
  ...(types.includes(node.type) ? [node] : []),
  ...(node.children ?? []).flatMap((child) => collect(child, types)),
];

/** Blocks of prose and code, in quotes and lists. Each `@` becomes a numbered link. */
const markdown = fc
  .array(
    fc.tuple(
      fc.constantFrom(
        ["text @"],
        ["`@` and @"],
        ["`` a ` @ `` @"],
        ["\\` @ ` @"],
        ["a `@", "b @` @"],
        ["# @"],
        ["```", "@", "```"],
        ["~~~~ js", "@", "~~~", "@", "~~~~"],
        ["text", "    @"],
        ["text", "", "     @"],
      ),
      fc.constantFrom(["", ""], ["> ", "> "], ["- ", "  "], ["1. ", "   "], ["> - ", ">   "]),
    ),
    { maxLength: 6 },
  )
  .map((blocks) => {
    let count = 0;
    return blocks
      .map(([lines, [first, rest]]) => lines.map((line, index) => (index ? rest : first) + line).join("\n"))
      .join("\n\n")
      .replaceAll("@", () => `[x](n${count++}.md)`);
  });

test("what counts as code, and as a link, is what CommonMark says", () => {
  fc.assert(
    fc.property(markdown, (text) => {
      const tree = fromMarkdown(text);
      const names = (source) => source.match(/n\d+\.md/g) ?? [];
      const code = collect(tree, ["code", "inlineCode"]).flatMap(({ value }) => names(value));
      expect(names(maskCode(text))).toEqual(names(text).filter((name) => !code.includes(name)));
      expect(findLinks(text).map(({ path }) => path)).toEqual(collect(tree, ["link"]).map(({ url }) => url));
    }),
    { numRuns: 300 },
  );
});

const weekday = fc.constantFrom("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday");
const every = (unit) => fc.constantFrom(`every ${unit}`, `every 2 ${unit}s`, `every 5 ${unit}s`);
const phrase = (...parts) =>
  fc.tuple(...parts.map((part) => (part.map ? part : fc.constant(part)))).map((words) => words.join(" "));

test("a task repeats on the day that rrule gives, which the Tasks plugin uses", () => {
  const rule = fc.oneof(
    every("day"),
    every("week"),
    every("month"),
    every("year"),
    fc.constant("every weekday"),
    phrase("every", weekday),
    phrase(every("week"), "on", weekday, "and", weekday),
    phrase(every("month"), "on the", fc.constantFrom("1st", "15th", "31st", "last")),
    phrase(every("month"), "on the", fc.constantFrom("1st", "3rd", "last", "2nd last"), weekday),
    phrase("every", fc.constantFrom("January", "April and December"), "on the", fc.constantFrom("1st", "last")),
  );
  // Not from the 29th on, where the plugin departs from rrule so as not to skip a short month.
  const start = fc.tuple(fc.integer({ min: 0, max: 60 }), fc.integer({ min: 1, max: 28 }));
  fc.assert(
    fc.property(rule, start, (text, [month, date]) => {
      const dtstart = new Date(Date.UTC(2024, month, date));
      const next = new rrule.RRule({ ...rrule.RRule.parseText(text), dtstart }).after(dtstart);
      expect(findNextDay(text, dtstart.getTime() / 86_400_000)).toBe(next.getTime() / 86_400_000);
    }),
    { numRuns: 300 },
  );
});

test("a diff, applied by another library, gives the new text", () => {
  const line = fc.constantFrom("a\n", "\n", "é b\n", `${"long ".repeat(400)}\n`, "end");
  const edits = fc.array(fc.tuple(fc.nat(60), fc.nat(3), fc.array(line, { maxLength: 3 })), { maxLength: 4 });
  fc.assert(
    fc.property(fc.array(line, { maxLength: 60, size: "max" }), edits, (start, changes) => {
      const lines = start.map((text, index) => (text.length > 9 ? index + text : text));
      const edited = changes.reduce((all, [at, count, added]) => all.toSpliced(at, count, ...added), lines);
      const [before, after] = [lines, edited].map((all) => ({ path: "a.md", content: Buffer.from(all.join("")) }));
      expect(applyPatch(lines.join(""), formatDiff([{ before, after }]))).toBe(edited.join(""));
    }),
    { numRuns: 300 },
  );
});
