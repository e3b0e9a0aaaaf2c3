import { expect, onTestFinished, test, vi } from "vitest";
import { folderWith } from "../support/files.js";
import { runScript } from "../support/run.js";

test("on a later day the prompt starts as it did, and the message tells the new date", async () => {
  onTestFinished(() => void vi.useRealTimers());
  const notes = folderWith();
  const runOn = async (day, resume?) => {
    vi.setSystemTime(new Date(2027, 0, day, 23, 30));
    const { run, seen } = await runScript([{ answer: "Yes." }], { notes, resume });
    return { run, ...seen[0] };
  };
  const first = await runOn(4);
  const [second, third] = [await runOn(5, first.run), await runOn(5, first.run)];
  expect(first.system).toContain("Today is Mon Jan 04 2027.");
  expect([second.system, third.system]).toEqual([first.system, first.system]);
  expect(third.messages.slice(0, 3)).toEqual(second.messages);
  expect(third.messages.filter(({ role }) => role === "user").map(({ text }) => text)).toEqual([
    "Go.",
    "[From Holdfast: Today is Tue Jan 05 2027.]\n\nGo.",
    "Go.",
  ]);
});
