import stringWidth from "string-width";
import { expect, test } from "vitest";
import { stepLines, stepLogLine } from "../../src/cli/terminal/step.js";
import { createPaint } from "../../src/cli/terminal/style.js";
import { folderWith } from "../support/files.js";
import { runScript } from "../support/run.js";

const layout = { paint: createPaint({}), columns: 80 };

test("a step's line says what came of it, within the width", async () => {
  const notes = folderWith({ "a.md": "Rome\n- [ ] pack [[b]]\n", "b.md": "Rome" });
  const turns = [
    { tool: "search_notes", args: { query: `Rome ${"罗马".repeat(40)}`, match: "any" } },
    { tool: "read_note", args: { name: "a" } },
    { tool: "read_notes", args: { names: ["a", "b", "z"] } },
    { tool: "list_tasks" },
    { tool: "move_note", args: { name: "b.md", to: "c.md" } },
  ];
  const { calls } = await runScript(turns, { notes, allow: ["move_note"] });
  const rows = calls.flatMap((line) => stepLines(line, layout));
  expect(rows.map((row) => /→ (.*?)(?: {2}|$)/.exec(row)?.[1])).toEqual([
    "2 notes",
    "2 lines",
    "2 of 3 notes, 1 failed",
    "1 task",
    "1 note relinked",
  ]);
  for (const row of rows) expect(stringWidth(row)).toBeLessThan(80);
});

test("a failure's reason is shown whole, and none of its lines can pass for a step", () => {
  const error = `${"It went wrong. ".repeat(100)}\n  2 allowed  \x1b[2JThe end.`;
  const line = { step: 1, server: "s", tool: "t", args: {}, result: { error }, outcome: "failed" } as const;
  const call = { ...line, gate: { verdict: "allowed", reason: "" } } as const;
  const [, ...reason] = stepLines(call, layout);
  for (const row of reason) expect(row).toMatch(/^ {13}.{1,66}$/);
  for (const text of [reason.join(" ").replace(/ +/g, " "), stepLogLine(call, layout.paint)]) {
    expect(text.match(/It went wrong\./g)).toHaveLength(100);
    expect(text).toMatch(/^[^\n]*\\e\[2JThe end\.$/);
  }
});
