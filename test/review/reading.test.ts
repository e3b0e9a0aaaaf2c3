// What a review shows, so that it can be decided from.
import { describe, expect, test } from "vitest";
import { visible } from "../../src/system/visible.js";
import { holdfast } from "../support/holdfast.js";
import { traceIn } from "../support/run.js";
import { add, append, bulk, call, DROPPED, drafted, edit, flat, SPLIT } from "./drafts.js";

const screens = async (files, calls, options?) => (await (await drafted(files, calls, options)).review()).questions;
const rows = (screen) => screen.split("\n").flatMap((line) => /^ {4}(.*)/.exec(line)?.[1] ?? []);
const words = (count, stem = "word") => Array.from({ length: count }, (_, n) => `${stem}${n}`);

describe("an edit", () => {
  const STUFF = { "Stuff.md": "# Stuff\n\n## Keep\n- lamp\n- old chair\n- desk\n\n## Sell\n- bike\n" };
  const toSell = (text) => [
    edit("Stuff.md", "- old chair\n", ""),
    call("append_note", { name: "Stuff.md", section: "Sell", text }),
  ];

  test("stands under its heading, between its neighbours, and a line that moves is shown as moved", async () => {
    expect(rows((await screens(STUFF, toSell("- old chair")))[0])).toEqual([
      "@ Keep",
      "  - lamp",
      "· 1 line moved to “Sell”",
      "< - old chair",
      "  - desk",
      "@ Sell",
      "  - bike",
      "· 1 line moved from “Keep”",
      "> - old chair",
    ]);
  });

  test("shows what changed in a line on its way", async () => {
    expect(rows((await screens(STUFF, toSell("- old red chair")))[0])).toContain("> - old {+red +}chair");
  });

  test("under different headings is not called the same edit", async () => {
    const files = { "a.md": "## Work\n- x\n", "b.md": "## Home\n- x\n" };
    const [screen] = await screens(files, [append("a.md", "- y"), append("b.md", "- y")]);
    expect(rows(screen).filter((row) => row.startsWith("@"))).toEqual(["@ Work", "@ Home"]);
  });
});

test("a split is one question, which begins with the one line that is in none of the parts", async () => {
  const [screen, ...others] = await screens(SPLIT.files, SPLIT.calls);
  expect([rows(screen)[0], others]).toEqual([`│ ${DROPPED}`, []]);
  expect(screen).toContain("moves to Food.md, Hotels.md, Trains.md. 1 line is in none of them");
  expect(screen).not.toContain("Trains tip 4");
});

test.each([
  [
    "wrapped anew",
    "The roof was mended in May by the firm next door.\n",
    "The roof was mended in May\nby the firm next door.\n",
  ],
  ["ticked", "- [ ] Mend the roof\n", "- [x] Mend the roof\n"],
  ["in Chinese", "屋顶在五月修好了\n", "屋顶在五月修好了。\n"],
])("a line that moves and is %s is not lost", async (_how, line, arrives) => {
  const [screen] = await screens({ "a.md": `${words(30).join(" ")}\n${line}` }, [
    edit("a.md", line, ""),
    add("b", arrives),
  ]);
  expect(screen).not.toContain("!");
});

describe("an edit counts as a delete", () => {
  const table = (state) =>
    words(260, "| row ")
      .map((row) => `${row} | ${state} |\n`)
      .join("");
  const paragraphs = words(12, "Paragraph about topic ");
  const properties = `---\n${words(40, "key")
    .map((key) => `${key}: some value\n`)
    .join("")}---\n`;

  test.each([
    [
      "not if it restructures a note",
      `${paragraphs.join(" ")}\n`,
      paragraphs
        .toReversed()
        .map((one) => `## Part\n\n- ${one}\n`)
        .join("\n"),
      false,
    ],
    ["not if it changes a word in each of 260 rows", table("open"), table("closed"), false],
    [
      "if it replaces the words by as many others",
      `${words(30).join(" ")}\n`,
      `${words(30, "other").join(" ")}\n`,
      true,
    ],
  ])("%s", async (_when, before, after, isDelete) => {
    const [screen] = await screens({ "a.md": before }, [edit("a.md", before, after)]);
    expect(screen.includes("most of it is removed")).toBe(isDelete);
  });

  test("if it removes a short body under long properties", async () => {
    const [screen] = await screens({ "a.md": `${properties}The code is 7.\n` }, [edit("a.md", "The code is 7.\n", "")]);
    expect(screen).toContain("most of it is removed");
  });
});

describe("the review says what breaks", () => {
  const move = call("move_note", { name: "Plan.md", to: "Aim.md" });
  const PLAN = { "Plan.md": "# Plan\n\nWhat we mean to do this year.\n\n## Budget\nLittle. ^sum\n" };

  test.each([
    ["a base", { "All.base": 'filters: file.hasLink("Plan")' }, move, "Its old name still stands in All.base."],
    [
      "a link to a deleted note",
      { "a.md": "[x](Plan.md)" },
      call("delete_note", { name: "Plan.md" }),
      "Links to it break in a.md.",
    ],
    [
      "a link to a heading",
      { "a.md": "[[Plan#Budget]]" },
      edit("Plan.md", "## Budget\n", ""),
      "Links to “Budget” break in a.md.",
    ],
    ["a link to a block", { "a.md": "[[Plan#^sum]]" }, edit("Plan.md", " ^sum", ""), "Links to “^sum” break in a.md."],
    [
      "a new link",
      {},
      add("a", "[[Plan#Costs]] [[Plan]] [[Gone]]"),
      "It links to “Plan#Costs”, “Gone”, which do not exist.",
    ],
  ])("%s", async (_what, files, one, sentence) => {
    expect((await screens({ ...PLAN, ...files }, [one]))[0]).toContain(`! ${sentence}`);
  });

  test("and nothing where links follow, or lead to a note of the same draft", async () => {
    const files = { ...PLAN, "a.md": "[[Plan#Budget]] [[Missing]]" };
    const [screen] = await screens(files, [move, add("b", "[[c]] [[Aim]] [web](https://example.com)"), add("c", "")]);
    expect(screen).not.toContain("!");
  });

  test("and nothing of a link that was dead before its note moved", async () => {
    const calls = [call("move_note", { name: "sub/a.md", to: "a.md" })];
    expect((await screens({ "sub/a.md": "![x](../art/gone.png)" }, calls))[0]).not.toContain("not exist");
  });

  test("in an excluded note too, of which the model learns nothing", async () => {
    const vault = await drafted({ ...PLAN, "Diary/Secret.md": "[[Plan]]" }, [move], { exclude: ["Diary"] });
    const { questions } = await vault.review(["y"]);
    expect(questions[0]).toContain("Links to it break in Diary/Secret.md.");
    expect(JSON.stringify(traceIn(vault.trace).slice(1))).not.toContain("Secret");
  });
});

test("a move shows how the note begins, and names the notes whose links follow", async () => {
  const files = { "Untitled 3.md": "---\na: b\n---\nIdeas for the garden\n", "x.md": "[[Untitled 3]]" };
  const [screen] = await screens(files, [call("move_note", { name: "Untitled 3.md", to: "Garden.md" })]);
  expect(rows(screen)).toEqual(["  “Ideas for the garden”", "x.md"]);
});

describe("text reads as its readers expect", () => {
  test("a move between Arabic names has no arrow, which would point back", async () => {
    const [screen] = await screens({ "قديم.md": "" }, [call("move_note", { name: "قديم.md", to: "جديد.md" })]);
    expect(screen).toContain("from قديم.md to جديد.md");
  });

  test.each(["می\u200cخواهم", "❤\ufe0f", "👩\u200d👩\u200d👧", "1\ufe0f\u20e3", "क्\u200dष"])(
    "%s stays whole",
    (text) => {
      expect(visible(text)).toBe(text);
    },
  );

  test.each([
    "pay\u200cpal",
    "a\ufe0f",
    "❤\ufe0f\ufe0f",
    "😀\u200d😀",
    "می\u200c\u200cخ",
    "را\u200cه",
    "🏴\u{e0061}\u{e007f}",
  ])("%j could hide something, and is spelt out", (text) => expect(visible(text)).toContain("\\u{"));
});

describe("a review of", () => {
  test("3 changes fits one screen", async () => {
    const files = { "a.md": "## One\nx\ny\nz\n", "b.md": "## Two\nx\ny\nz\n" };
    const [screen] = await screens(files, [edit("a.md", "y", "why"), append("b.md", "More."), add("c", "New.")]);
    expect(screen.split("\n").length).toBeLessThanOrEqual(24);
  });

  test("many begins with their kinds and the odd one, and any file can be opened, found and left out", async () => {
    const { files, calls } = bulk(300);
    const vault = await drafted(files, calls);
    const { questions } = await vault.review(["o Book 5", "/lent to", "l", "x Book 77", "y"]);
    expect(questions[0].split("\n").length).toBeLessThan(50);
    expect(flat(questions[0])).toMatch(
      /199 notes: the same edit.*100 notes.*1 file unlike the rest.*Book 77.*lent to Ann/,
    );
    expect(questions.slice(1, 4).map((screen) => screen.match(/Books\/Book \d+/g).length)).toEqual([1, 1, 300]);
    const unchanged = Object.entries(vault.read()).filter(([, text]) => !text.includes("status: done"));
    expect(unchanged).toEqual([["Books/Book 77.md", files["Books/Book 77.md"]]]);
  });

  test("many that all differ, lose text and break links is still one screen", async () => {
    const names = words(60, "n");
    const body = (n) => `## H${n}\n${words(200, `w${n}x`).join(" ")}\n${words(n % 9, `line ${n} `).join("\n")}\n`;
    const files = Object.fromEntries(names.map((name, n) => [`${name}.md`, `${body(n)}Gone ${n}.\n`]));
    const calls = names.flatMap((name, n) => [
      edit(`${name}.md`, `Gone ${n}.\n`, n % 2 ? "" : `${words(n % 7, `[[Dead ${n}]] `).join("\n")}\n`),
      ...(n % 4 ? [] : [add(`New ${n}`, body(n + 100))]),
    ]);
    expect((await screens(files, calls))[0].split("\n").length).toBeLessThan(50);
  });
});

test("a trace's page renders the answer, marks changed words, and says when they have been undone", async () => {
  const answer = "# Done\n\n- **one** <img src=x>\n\n![pic](http://127.0.0.1:9/a.png) [more](http://127.0.0.1:9/b)";
  const vault = await drafted({ "a.md": "We sail in May, if all goes well.\n" }, [
    edit("a.md", "May", "June"),
    { answer },
  ]);
  await vault.review(["y"]);
  const page = async () => (await holdfast(["trace", vault.run, "--html", "-"])).stdout.split("<main>")[1];
  const before = await page();
  expect(before).toMatch(/<h3 dir="auto">Done<\/h3>.*<li><strong>one<\/strong> &lt;img/);
  expect(before).toContain("We sail in <del>May</del><ins>June</ins>, if");
  expect(before).not.toMatch(/<img|href="http|undone/);
  await holdfast(["undo", vault.run, "--yes"]);
  expect(await page()).toMatch(/All of this has since been undone.*changed, and since taken back/);
});
