import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { notesWith } from "./connect.js";

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date(2026, 2, 5, 14, 30) });
  onTestFinished(() => vi.useRealTimers());
});

const plugin = (id, settings) => ({
  ".obsidian/community-plugins.json": JSON.stringify([id]),
  [`.obsidian/plugins/${id}/data.json`]: JSON.stringify(settings),
});
const daily = (format) => ({ ".obsidian/daily-notes.json": JSON.stringify({ format, folder: "Days" }) });

describe("a day's note is found, and never doubled", () => {
  test.each([
    [plugin("periodic-notes", { daily: { enabled: true, folder: "Log", format: "YYYY/DDDD" } }), "Log/2026/064.md"],
    [
      plugin("periodic-notes", { calendarSets: [{ id: "a", day: { enabled: true, folder: "Log" } }] }),
      "Log/2026-03-05.md",
    ],
    [{ ...plugin("periodic-notes", { daily: { enabled: true } }), ...daily("YYMMDD") }, "Days/260305.md"],
    [daily("LL"), "Days/March 5, 2026.md"],
    [daily("LL"), "Days/5. März 2026.md"],
    [daily("dddd D MMMM YYYY"), "Days/jeudi 5 mars 2026.md"],
    [daily("YYYY-MM-DD HHmm ZZ"), "Days/2026-03-05 0812 +0100.md"],
    [daily("YYYY-MM-DD"), "Days/2026/2026-03-05.md"],
  ])("%j: %s", async (settings, name) => {
    const { call } = await notesWith({ ...settings, [name]: "" });
    expect((await call("append_note", { name: "today", text: "x" })).name).toBe(name);
  });

  test("a new one is named in the language of the earlier ones, and yesterday's can be read", async () => {
    const { call } = await notesWith({ ...daily("LL"), "Days/4. März 2026.md": "Gestern" });
    expect((await call("append_note", { name: "today", text: "x" })).name).toBe("Days/5. März 2026.md");
    expect((await call("read_note", { name: "yesterday" })).text).toBe("Gestern");
  });
});

test("a template is filled in, in the vault's formats, and its code is never run", async () => {
  const { call, text } = await notesWith({
    ".obsidian/templates.json": '{"folder": "Forms", "dateFormat": "DD.MM.YYYY"}',
    "Forms/Film Template.md": "---\nrating:\nseen: {{date}}\n---\n{{title}} at {{time}}, {{date:YYYY}} <% tp.x() %>\n",
  });
  const { notice } = await call("add_note", {
    title: "Heat",
    template: "Film",
    properties: { rating: 8 },
    body: "Good.",
  });
  expect([text("Heat.md"), notice]).toEqual([
    "---\nrating: 8\nseen: 05.03.2026\n---\nHeat at 14:30, 2026 <% tp.x() %>\nGood.\n",
    expect.stringContaining("not run"),
  ]);
});

test("Templater's dates and names are filled in, for the note's own day, and all else stays", async () => {
  const code = [
    "<%* tR += tp.date.now() -%>",
    "<%+ tp.file.title %>",
    "<% tp.date.now(format) %>",
    '<% tp.date.now("YYYY", 0, "never") %>',
    "<% tp.file.title.constructor() %>",
    "<% tp.file.path() %>",
  ];
  const filled = [
    ["<% tp.file.title %> in <%tp.file.folder()%><% tp.file.cursor(1) %>", "2026-03-06 in Days"],
    ['[[<% tp.date.now("YYYY-MM-DD", -1) %>]] <% tp.date.now(`MMM`, "P1M"); %>', "[[2026-03-05]] Apr"],
    ["<% tp.date.now('dddd (D)', 1, tp.file.title, 'YYYY-MM-DD') %>", "Saturday (7)"],
    ['<% tp.date.yesterday("D") %> <% tp.date.tomorrow("D") %> <% tp.date.weekday("D", 1) %>', "5 7 2"],
    ["<% tp.file.creation_date() %>", "2026-03-05 14:30"],
    ['<% moment(tp.file.title, "YYYY-MM-DD").subtract(1, "M").endOf("month").format("D") %>', "28"],
    ["a\n\n<%- tp.date.today('D') -%>\n\nb \n<%_ tp.file.cursor() _%>\n c", "a\n6\nbc"],
    ["{{date-1y:YYYY}} {{date+1M:MM}} {{date+1q:Q}} {{time+5m}} {{monday:D}}", "2025 04 2 14:35 2"],
    ...code.map((command) => [command, command]),
  ];
  const { call, text } = await notesWith({
    ".obsidian/daily-notes.json": '{"folder": "Days", "template": "Day"}',
    "Day.md": filled.map(([command]) => `${command}\n`).join(""),
  });
  const { name, notice } = await call("append_note", { name: "tomorrow", text: "x" });
  expect(text(name).replace(/\n+x\n$/, "")).toBe(filled.map(([, value]) => value).join("\n"));
  expect(notice).toContain("not run");
});

test.each([
  ["Lee, Ann", "aliases: [<% tp.file.title %>, x]", 'aliases: ["Lee, Ann", x]'],
  ["Lee, Ann", "aliases: [{{title}}]", 'aliases: ["Lee, Ann"]'],
  ["@ann", "aliases:\n  - <% tp.file.title %>", 'aliases:\n  - "@ann"'],
  ["- Ann", "aliases:\n  - {{title}} in {{date:YYYY}}", 'aliases:\n  - "- Ann in 2026"'],
  ["Ann's", "aliases: ['<% tp.file.title %>']", `aliases: ["Ann's"]`],
  ["{{date}}, 1", "a: {{date:D}}\nb: [{{title}}]\nc: {{time}}", 'a: 5\nb: ["{{date}}, 1"]\nc: 14:30'],
  ["Lee, Ann", "aliases:\n  - <% tp.file.title %>", "aliases:\n  - Lee, Ann"],
  ["Lee, Ann", 'up: [[{{title}}]]\nall: ["[[{{title}}]]"]', 'up: [[Lee, Ann]]\nall: ["[[Lee, Ann]]"]'],
])("the title %j stays one value in a template's %j", async (title, yaml, filled) => {
  const { call, text } = await notesWith({ "Templates/T.md": `---\n${yaml}\n---\n[{{title}}]\n` });
  const { id } = await call("add_note", { title, template: "T" });
  expect(text(id)).toBe(`---\n${filled}\n---\n[${title}]\n`);
});

test("describe_notes lists all of 52 templates, also beside many folders, tags and properties", async () => {
  const files = Array.from({ length: 52 }, (_, n) => [
    [`Templates/Meeting ${n} Template.md`, ""],
    [`Area number ${n}/a.md`, `---\nproperty${n}: some value\n---\n#subject${n}`],
  ]);
  const { call } = await notesWith(Object.fromEntries(files.flat()));
  expect((await call("describe_notes")).templates).toHaveLength(52);
});

test.each([
  ["edit_note", { name: "work/plan.md", find: "# Costs", replace: "# Money" }, "link.md"],
  ["move_note", { name: "work/plan.md", to: "work/scheme.md" }, "view.base"],
  ["add_note", { title: "plan" }, "link.md"],
])("%s %j names %s, whose link it cuts or turns", async (tool, args, name) => {
  const { call } = await notesWith({
    "work/plan.md": "# Costs\n",
    "link.md": "[[plan#Costs]]",
    "view.base": 'filters: file.hasLink("plan")',
  });
  expect((await call(tool, args)).notice).toContain(name);
});

test("tags, tasks and section ends are seen as Obsidian sees them", async () => {
  const { call } = await notesWith({
    "a.md":
      '# One\n<span style="color: #00c6bd">x</span> #★star\n\n<!--\n# Not\n- [ ] hidden #no\n-->\n\nlast\n# Two\n',
  });
  expect((await call("list_tags")).tags).toEqual([{ tag: "★star", count: 1 }]);
  expect((await call("list_tasks")).total).toBe(0);
  expect((await call("read_note", { name: "a#One" })).text).toContain("last");
});

test("text is appended after a block", async () => {
  const { call, text } = await notesWith({ "a.md": "- one ^k7\n  - inner\n- two\n" });
  await call("append_note", { name: "a.md", section: "^k7", text: "- new" });
  expect(text("a.md")).toBe("- one ^k7\n  - inner\n- new\n- two\n");
});

describe("tasks", () => {
  test("have their state, and those done since a day are found", async () => {
    const { call } = await notesWith({
      "a.md": "- [ ] a\n- [/] b\n- [-] c\n- [x] d ✅ 2026-03-02\n- [x] e ✅ 2026-03-01\n- [x] f\n",
    });
    const { tasks } = await call("list_tasks", { status: "all" });
    expect(tasks.map(({ state }) => state)).toEqual(["todo", "in_progress", "cancelled", "done", "done", "done"]);
    expect(await call("list_tasks", { done_after: "2026-03-02" })).toMatchObject({
      tasks: [{ line: 4 }],
      advice: expect.stringContaining("1 done task with no date"),
    });
  });

  test.each([
    ["YYYY-MM-DD", "2026-03-02", "2026-03-01"],
    ["YYYY/MM/DD", "2026/03/02", "2026/03/01"],
    ["YYYY/MMMM/DD.MM.YY", "old/02.03.26", "2026/March/01.03.26"],
    ["LL", "2. März 2026", "1. März 2026"],
  ])("with no date are done on the day of their daily note, named %s", async (format, day, earlier) => {
    const { call } = await notesWith({
      ...daily(format),
      [`Days/${day}.md`]: "- [x] a\n- [x] b ✅ 2026-02-01\n- [ ] c\n- [-] d\n",
      [`Days/${earlier}.md`]: "- [x] e\n",
      "Days/Plan 2027.md": "- [x] f\n",
    });
    expect(await call("list_tasks", { done_after: "2026-03-02" })).toMatchObject({
      tasks: [{ text: "a", completed: "2026-03-02" }],
      advice: expect.stringContaining("1 done task with no date"),
    });
  });

  const REPEATS = "🔁 every day 📅 2026-03-05";
  const NEXT = "- [ ] mow 🔁 every day 📅 2026-03-06\n";
  test.each([
    [{}, "", "- [x] mow ✅ 2026-03-05\n"],
    [{ setDoneDate: false }, "", "- [x] mow\n"],
    [{ taskFormat: "dataview" }, "", "- [x] mow  [completion:: 2026-03-05]\n"],
    [{ globalFilter: "#task" }, "", "- [x] mow\n"],
    [{ recurrenceOnNextLine: true }, ` ${REPEATS}`, `- [x] mow ${REPEATS} ✅ 2026-03-05\n${NEXT}`],
    [{}, ` ⛔ abc, def ${REPEATS}`, `${NEXT}- [x] mow ⛔ abc, def ${REPEATS} ✅ 2026-03-05\n`],
    [{}, " 🔁 every day 🏁 delete 📅 2026-03-05", "- [ ] mow 🔁 every day 🏁 delete 📅 2026-03-06\n"],
  ])("are ticked as the Tasks plugin would with %j: mow%s", async (settings, fields, after) => {
    const { call, text } = await notesWith({
      ...plugin("obsidian-tasks-plugin", settings),
      "a.md": `- [ ] mow${fields}\n`,
    });
    await call("set_task", { name: "a.md", text: "mow", done: true });
    expect(text("a.md")).toBe(after);
  });
});
