import { stripVTControlCharacters } from "node:util";
import fc from "fast-check";
import stringWidth from "string-width";
import { expect, onTestFinished, test, vi } from "vitest";
import { MarkdownStream } from "../../src/cli/terminal/markdown/stream.js";
import { createPaint } from "../../src/cli/terminal/style.js";

/** The rows of an answer that arrives in these pieces. */
function render(pieces: string | string[], columns = 40, redact = (text: string) => text) {
  const stream = new MarkdownStream(() => ({ paint: createPaint({}), columns }), redact);
  return [...[pieces].flat().flatMap((piece) => stream.add(piece)), ...stream.end()];
}

const ANSWER = `## The trip

You decided on **Rome**, in _May_; see [the plan](https://example.com/plan) and [[Budget]].

1. Book the train, which leaves early in the morning
   - [x] ask \`Ana\`
2. Pack

| Item | Cost |
| --- | ---: |
| Train | 80 |
| A hotel near the station, with breakfast | 420 |

> Quoted

\`\`\`sh
ls *.md

- not a list
\`\`\`
`;

test("headings, emphasis, links, lists, tables, quotes and code are laid out, and wrapped at words", () => {
  expect(render(ANSWER).join("\n")).toBe(`The trip

You decided on Rome, in May; see the
plan (https://example.com/plan) and
[[Budget]].

1. Book the train, which leaves early in
   the morning
   • [x] ask Ana
2. Pack

Item                                Cost
──────────────────────────────────  ────
Train                                 80
A hotel near the station, with       420
breakfast

│ Quoted

  sh
  ls *.md

  - not a list`);
});

test("a style goes on over a line break, and ends on each row", () => {
  vi.stubEnv("FORCE_COLOR", "1").stubEnv("NO_COLOR", "");
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(render("Go **by the early morning train** now", 20)).toEqual([
    "Go \x1b[1mby the early\x1b[22m",
    "\x1b[1mmorning train\x1b[22m now",
  ]);
  expect(render(ANSWER).map(stripVTControlCharacters).join()).toContain("Train                                 80");
});

test("a block is shown as soon as the next begins, and the rows are the same however the text arrives", () => {
  const stream = new MarkdownStream(() => ({ paint: createPaint({}), columns: 40 }), String);
  expect([stream.add("One.\n\n"), stream.add("- T"), stream.add("wo\n- Th")]).toEqual([[], ["One."], ["", "• Two"]]);
  expect(render([...ANSWER])).toEqual(render(ANSWER));
});

test("a secret that arrives in pieces is hidden", () => {
  const redact = (text: string) => text.replaceAll("open sesame", "[secret]");
  expect(render([..."Say open sesame."], 40, redact)).toEqual(["Say [secret]."]);
});

test.each([
  ["Chinese", "我们决定五月去罗马旅行，预算是五百欧元。（包括火车票）和住宿。", ["罗马", "旅行，", "（包括", "欧元。"]],
  ["Japanese", "五月にローマへ旅行することに決めました。「ホテル」は駅の近くです。", ["ローマ", "旅行", "「ホテル」"]],
  ["Thai", "เราตัดสินใจไปเที่ยวกรุงโรมในเดือนพฤษภาคมด้วยรถไฟตอนเช้า", ["เที่ยว", "พฤษภาคม", "รถไฟ"]],
  ["Korean", "우리는 오월에 로마로 여행을 가기로 결정했습니다", ["로마로", "결정했습니다"]],
  ["Arabic", "قررنا السفر إلى روما في شهر مايو بالقطار المبكر", ["السفر", "بالقطار"]],
  ["Hebrew", "החלטנו לנסוע לרומא בחודש מאי ברכבת המוקדמת", ["לרומא", "המוקדמת"]],
  ["Persian", "ما می\u200cخواهیم در ماه مه با قطار به رم برویم", ["می\u200cخواهیم"]],
  ["emoji", "👨‍👩‍👧".repeat(20), ["👨‍👩‍👧".repeat(8)]],
])("%s is wrapped between words, in its own order, at every width", (_, text, words) => {
  for (let columns = 16; columns < 30; columns++) {
    const rows = render(text, columns);
    expect(rows.join("").replaceAll(" ", "")).toBe(text.replaceAll(" ", ""));
    for (const row of rows) expect(stringWidth(row)).toBeLessThanOrEqual(columns);
    for (const word of words) expect(rows.join("\n")).toContain(word);
    expect(rows.join("\n")).not.toMatch(/^[。，」）]|^\p{M}|[「（]$|^\u200d|\u200d$/mu);
  }
});

test("wide characters keep a table's columns in line, and too many columns become a list", () => {
  expect(render("| 名前 | n |\n|-|-|\n| 東京タワー | 1 |\n| a | 2 |")).toEqual([
    "名前        n",
    "──────────  ─",
    "東京タワー  1",
    "a           2",
  ]);
  expect(render("| a | b |\n|-|-|\n| the first of them | the second of them |", 22)).toEqual([
    "a: the first of them",
    "b: the second of them",
  ]);
});

test.each([
  ["a link that poses as another", "[https://bank.example](https://evil.invalid)", "(https://evil.invalid)"],
  ["a link's title", '[a](b "hidden")', "hidden"],
  ["an image", "![x](https://evil.invalid/p.png?q=1)", "https://evil.invalid/p.png?q=1"],
  ["a link's second definition", "[a][1]\n\n[1]: b\n[1]: https://evil.invalid", "[1]: https://evil.invalid"],
  ["a comment", "<!-- hidden -->", "<!-- hidden -->"],
  ["a cell with no heading", "| a |\n|-|\n| [[Note|hidden]] |", "[[Note|hidden]]"],
  ["struck words", "It is ~~not~~ safe", "~~not~~"],
  ["an escape code", "**\x1b]8;;https://evil.invalid\x07**", "\\e]8;;https://evil.invalid\\u{7}"],
  ["an escape code as an entity", "&#27;[2J &#x202e;", "\\e[2J \\u{202e}"],
  ["a direction override", "`a\u202eb`\u200b", "a\\u{202e}b\\u{200b}"],
])("%s stays in sight", (_, markdown, shown) => {
  expect(render(markdown, 80).join("\n")).toContain(shown);
});

test("no answer can steer the terminal, pass its width or hide a word", () => {
  const marks = [
    "*",
    "**",
    "`",
    "```",
    "~~",
    "[",
    "](",
    ")",
    "![",
    "<",
    ">",
    "|",
    "|-|",
    "# ",
    "- ",
    "1. ",
    "[ ] ",
    "\\",
  ];
  const odd = [" ", "    ", "\t", "\n", "\n\n", "\r", "\x1b", "\x9b", "\u202e", "\u2028", "&#27;", "&#10;", "字", "Q"];
  const answer = fc.array(fc.constantFrom(...marks, ...odd), { maxLength: 60, size: "max" });
  const count = (text: string) => text.replace(/[^Q字]/g, "").length;
  fc.assert(
    fc.property(answer, fc.integer({ min: 24, max: 60 }), (pieces, columns) => {
      const rows = render(pieces, columns);
      expect(rows.join("")).not.toMatch(/[\p{Cc}\p{Cf}\p{Zl}]/u);
      for (const row of rows) expect(stringWidth(row)).toBeLessThanOrEqual(columns);
      expect(count(rows.join(""))).toBeGreaterThanOrEqual(count(pieces.join("")));
    }),
    { numRuns: 1000 },
  );
});

test.each([">", "- ", "*a", "["])("endless nesting of %j still shows the text", (mark) => {
  for (const depth of [1000, 20_000]) expect(render(`${mark.repeat(depth)}Q`).join("")).toContain("Q");
});
