import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { renderTracePage } from "../../src/pages/run.js";
import { readTrace } from "../../src/trace/read.js";
import { summarizeRun } from "../../src/trace/summary.js";
import { ROOT } from "../support/holdfast.js";
import { read, runOf, SAMPLE, textOfRun, writeTrace } from "./runs.js";

const sampleLines = readFileSync(SAMPLE, "utf8").trimEnd().split("\n");
const whole = sampleLines.filter((line) => line.endsWith("}")).map((line) => JSON.parse(line));
const run = runOf([read("café.md", "Grüße, 世界 🙂"), read("b.md", "日本語のノート"), { answer: "Voilà" }]);

test("the sample trace of format 1 opens whole", () => {
  const trace = readTrace(SAMPLE);
  expect([trace.header, ...trace.steps]).toEqual(whole);
  expect(trace.cut).toEqual([14]);
  expect(summarizeRun(trace)).toEqual({
    steps: 12,
    calls: { allowed: 5, approved: 1, held: 0, refused: 1, failed: 4 },
    tokens: { input: 16_100, output: 288 },
    ms: 7427,
    ending: "answered",
  });
});

test("the manual has every key of the sample trace", () => {
  const manual = readFileSync(`${ROOT}docs/reference/trace-format.md`, "utf8");
  const keys = whole.flatMap((line) => [
    ...Object.keys(line),
    ...Object.keys(line.gate ?? {}).map((key) => `gate.${key}`),
  ]);
  expect(keys.filter((key) => !manual.includes(`| \`${key}\` |`))).toEqual([]);
});

test("a trace that is cut at any byte opens up to that line, with its letters intact", () => {
  const bytes = Buffer.from(textOfRun(run));
  for (let end = bytes.indexOf("\n"); end <= bytes.length; end++) {
    const kept = bytes.subarray(0, end);
    const complete = bytes.toString("latin1", 0, end + 1).split("\n").length - 2;
    expect(readTrace(writeTrace(kept)).steps).toEqual(run.steps.slice(0, complete));
  }
});

test.each(["{", '{"st', '{"step":2,"ser', '{"s\0\0\0', "\0\0\0\0"])("a run goes on below the cut line %j", (cut) => {
  const [first, second, ...rest] = textOfRun(run).split("\n");
  expect(readTrace(writeTrace([first, second, cut, ...rest].join("\n")))).toMatchObject({
    steps: run.steps,
    cut: [3],
  });
});

test.each([
  ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
  ["a byte order mark and blank lines", (text) => `\ufeff${text.replaceAll("\n", "\n\n")}`],
  ["a comma after each line", (text) => text.replaceAll("\n", ",\n")],
  ["UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
])("a trace saved with %s reads like a clean one", (_, save) => {
  expect(readTrace(writeTrace(save(textOfRun(run))))).toMatchObject({ ...run, cut: [] });
});

test.each([
  ["", /is empty/],
  ['{"tool":"x"}\n', /is not a trace/],
  [JSON.stringify(run.header, null, 2), /jq -c/],
  [textOfRun(runOf([], { format: 2 })), /format 2.*Upgrade Holdfast/],
  [textOfRun(runOf([], { deny: "delete_note" })), /"deny" has the wrong kind/],
  [textOfRun(run) + textOfRun(run), /:5: .*starts another run/],
  [textOfRun(run).replace("\n", "\nhello\n"), /:2: .*not JSON/],
  [textOfRun(run).replace('"allowed"', '"fine"'), /:2: .*verdict/],
  [textOfRun(runOf([{ answer: 7 }])), /:2: .*"answer" has the wrong kind/],
])("what is no trace gets an error with its cause (%#)", (text, message) => {
  expect(() => readTrace(writeTrace(text))).toThrow(message);
});

test("keys and words of a later release pass, and a useless measure is dropped", () => {
  const later = runOf([{ ...read("a.md", "x"), colour: "red", outcome: "postponed", usage: { input: null } }]);
  const [step] = readTrace(writeTrace(later)).steps;
  expect(step).toMatchObject({ colour: "red", outcome: "postponed" });
  expect(step).not.toHaveProperty("usage");
});

test("a result nested 20,000 deep cannot keep a run from being read", () => {
  const text = textOfRun(run).replace('"Grüße, 世界 🙂"', `${"[".repeat(20_000)}${"]".repeat(20_000)}`);
  expect(renderTracePage(readTrace(writeTrace(text)))).toContain("nested too deeply");
});

test("any value under any key gives either a page or an error that names the file", () => {
  const keys = [...new Set(whole.flatMap((line) => Object.keys(line)))];
  const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom("constructor", "__proto__", -1, 1e308));
  fc.assert(
    fc.property(fc.nat(whole.length - 1), fc.constantFrom(...keys, "effect", "reason"), value, (at, key, value) => {
      const lines = structuredClone(whole);
      Object.assign((!keys.includes(key) && lines[at].gate) || lines[at], { [key]: value });
      const file = writeTrace(lines.map((line) => JSON.stringify(line)).join("\n"));
      try {
        expect(renderTracePage(readTrace(file))).not.toMatch(/NaN|\[object |native code/);
      } catch (error) {
        expect(error).toMatchObject({ name: "HoldfastError", message: expect.stringContaining(file) });
      }
    }),
    { numRuns: 100 },
  );
});
