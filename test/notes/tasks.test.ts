import { describe, expect, test } from "vitest";
import { formatDate, formatDay, localDay, parseDay } from "../../src/notes/markdown/dates.js";
import { findNextDay } from "../../src/notes/markdown/recurrence.js";
import { notesWith } from "./connect.js";

describe("list_tasks", () => {
  const files = {
    "a.md":
      "- [ ] later 📅 2026-03-01\n  * [x] done\n```\n- [ ] code\n```\n> 1. [/] quoted #work\n- [-] dropped\n- [a](b)",
    "x/b.md": "---\ntags: [work]\n---\n- [ ] soon [due:: 2026-01-01]\n<!--\n- [ ] comment\n-->",
  };

  test("lists the open checkboxes outside code, soonest due first", async () => {
    const { call } = await notesWith(files);
    expect((await call("list_tasks")).tasks).toEqual([
      { name: "x/b.md", line: 4, text: "soon [due:: 2026-01-01]", done: false, state: "todo", due: "2026-01-01" },
      { name: "a.md", line: 1, text: "later 📅 2026-03-01", done: false, state: "todo", due: "2026-03-01" },
      { name: "a.md", line: 6, text: "quoted #work", done: false, state: "in_progress" },
    ]);
  });

  test("filters by status, due date, tag and folder", async () => {
    const { call, refusal } = await notesWith(files);
    const words = async (args) => (await call("list_tasks", args)).tasks.map(({ text }) => text.split(" ")[0]);
    expect(await words({ status: "done" })).toEqual(["done", "dropped"]);
    expect(await words({ due_before: "2026-03-01" })).toEqual(["soon"]);
    expect(await words({ tag: "#work" })).toEqual(["soon", "quoted"]);
    expect(await words({ folder: "x", status: "all" })).toEqual(["soon"]);
    expect(await refusal("list_tasks", { due_before: "2026-02-30" })).toContain("not a date");
  });
});

describe("set_task", () => {
  test("of two identical tasks it ticks the one on the given line, and without a line neither", async () => {
    const { call, refusal, text } = await notesWith({ "a.md": "- [ ] pay\r\n- [ ] pay\r\n- [ ] pay Ann" });
    const task = { name: "a.md", text: "pay", done: true };
    expect(await refusal("set_task", task)).toContain('2 tasks match "pay", on lines 1, 2.');
    expect(await refusal("set_task", { ...task, text: "pay Ann", line: 1 })).toContain("but on line 3");
    await call("set_task", { ...task, line: 2 });
    expect(text("a.md")).toBe("- [ ] pay\r\n- [x] pay\r\n- [ ] pay Ann");
  });

  test("unticking takes the date of completion off", async () => {
    const { call, text } = await notesWith({ "a.md": "- [x] pay ✅ 2026-01-01 ^id\n" });
    await call("set_task", { name: "a.md", text: "pay", done: false });
    expect(text("a.md")).toBe("- [ ] pay ^id\n");
  });

  test.each([
    ["rent 🔁 every month 📅 2026-01-15", "rent 🔁 every month 📅 2026-02-15"],
    ["rent [repeat:: every month] [due:: 2026-01-15]", "rent [repeat:: every month] [due:: 2026-02-15]"],
    [
      "rent 🔁 every week #home 🛫 2026-01-10 📅 2026-01-15 ^a1",
      "rent 🔁 every week #home 🛫 2026-01-17 📅 2026-01-22",
    ],
    [
      "rent 🔁 every day when done 📅 2020-01-01",
      `rent 🔁 every day when done 📅 ${formatDay(localDay(new Date()) + 1)}`,
    ],
  ])("a repeating task gets its next occurrence, in the same notation: %s", async (task, next) => {
    const { call, text } = await notesWith({ "a.md": `> - [ ] ${task}` });
    expect(await call("set_task", { name: "a.md", text: "rent", done: true })).toMatchObject({ line: 2, next });
    await call("set_task", { name: "a.md", text: task, done: true, line: 2 });
    expect(text("a.md")).toBe(`> - [ ] ${next}\n> - [x] ${task}`);
  });

  test("a repeat rule that is not known is refused", async () => {
    const before = "- [ ] a 🔁 every full moon 📅 2026-01-15\n- [ ] b 🔁 every day 📅 2026-02-30";
    const { refusal, text } = await notesWith({ "a.md": before });
    expect(await refusal("set_task", { name: "a.md", text: "moon", done: true })).toContain('"every full moon"');
    expect(await refusal("set_task", { name: "a.md", text: "b", done: true })).toContain("2026-02-30 is not a date");
    expect(text("a.md")).toBe(before);
  });

  test.each([
    ["every 3 days", "2026-01-30", "2026-02-02"],
    ["every weekday", "2026-01-16", "2026-01-19"],
    ["every Sunday", "2026-01-18", "2026-01-25"],
    ["every week on Tuesday, Friday", "2026-01-13", "2026-01-16"],
    ["every 2 weeks on Monday", "2026-01-12", "2026-01-26"],
    ["every other week", "2026-01-12", "2026-01-26"],
    ["every month", "2026-01-31", "2026-02-28"],
    ["every month on the 31st", "2026-01-31", "2026-03-31"],
    ["every month on the last", "2026-01-31", "2026-02-28"],
    ["every month on the 1st and 15th", "2026-01-01", "2026-01-15"],
    ["every month on the 2nd last Friday", "2026-01-23", "2026-02-20"],
    ["every 6 months on the 2nd Wednesday", "2026-01-14", "2026-07-08"],
    ["every April and December on the 1st and 24th", "2026-04-24", "2026-12-01"],
    ["every year", "2024-02-29", "2025-02-28"],
    ["every 0 days", "2026-01-01", undefined],
    ["every week until March", "2026-01-01", undefined],
    ["every February on the 30th", "2026-01-01", undefined],
  ])("%s, from %s, is next due on %s", (rule, from, next) => {
    expect(findNextDay(rule, parseDay(from))).toBe(next && parseDay(next));
  });
});

test("dates are formatted by Moment's tokens, also in the weeks around New Year", () => {
  const format = "gggg-[W]ww GGGG-[W]WW YY.M.D ddd dd Q DDDD Do h:mm A";
  expect(formatDate(new Date(2027, 0, 2, 0, 5), format)).toBe("2027-W01 2026-W53 27.1.2 Sat Sa 1 002 2nd 12:05 AM");
  expect(formatDate(new Date(2026, 11, 13, 13), format)).toBe("2026-W51 2026-W50 26.12.13 Sun Su 4 347 13th 1:00 PM");
});
