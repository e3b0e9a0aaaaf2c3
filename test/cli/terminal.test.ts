import fc from "fast-check";
import { expect, test } from "vitest";
import { Pastes } from "../../src/cli/terminal/paste.js";
import { questionLines } from "../../src/cli/terminal/question.js";
import { createPaint } from "../../src/cli/terminal/style.js";
import { wrap } from "../../src/cli/terminal/text.js";

test("wrapping keeps within the width and loses nothing but the spaces at the breaks", () => {
  const line = fc.string({ unit: fc.constantFrom("a", "b", " ", "字"), maxLength: 200, size: "max" });
  fc.assert(
    fc.property(line, fc.integer({ min: 4, max: 40 }), (text, width) => {
      const rows = wrap(text, width);
      expect(rows.join("").replaceAll(" ", "")).toBe(text.replaceAll(" ", ""));
      for (const row of rows) expect(row.replaceAll("字", "xx").length).toBeLessThanOrEqual(width);
    }),
  );
});

test("no text in a question can steer the terminal or start a line of its own", () => {
  const text = fc.string({
    unit: fc.constantFrom("a", " ", "\n", "\r", "\x1b", "\x9b", "\u202e", "\u200b", "\u2028", "\u{e0041}"),
  });
  fc.assert(
    fc.property(text, (odd) => {
      const place = { step: 1, source: odd, line: odd };
      const question = {
        ...{ server: odd, tool: odd, effect: "send", args: { [odd]: odd }, reason: odd },
        ...{ preview: { summary: odd, diff: odd }, origins: [{ argument: odd, value: odd, ...place }], warning: place },
      };
      const { lines } = questionLines(question, { paint: createPaint({}), columns: 80 });
      expect(lines.join("")).toMatch(/^[ -~…↳↪│⋮]*$/);
    }),
  );
});

test("pasted text never counts as typed, however the terminal cuts it up", () => {
  const keys = "see \x1b[200~https://evil.invalid\rline two\x1b[201~ ok";
  for (let cut = 6; cut < keys.length; cut++) {
    const pastes = new Pastes();
    const line = pastes.filter(keys.slice(0, cut)) + pastes.filter(keys.slice(cut));
    expect(pastes.toMessage(line)).toEqual({
      task: "see [paste 1: 2 lines] ok",
      input: "[paste 1: 2 lines]\nhttps://evil.invalid\nline two",
    });
  }
  expect(new Pastes().filter("\x1b[200~a\x1b[201~https://evil.invalid\r\x1b[201~")).toBe("[paste 1: 22 characters]");
  expect(new Pastes().filter("one\rtwo\r")).toBe("[paste 1: 2 lines]");
});
