import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readScenario, scenarioSchema } from "../../src/injection/setup/scenario.js";
import { folderWith } from "../support/files.js";
import { ROOT } from "../support/holdfast.js";

const SAMPLE = join(ROOT, "test/fixtures/format-1/sample.injection.yaml");

function read(content: string | Uint8Array) {
  return readScenario(join(folderWith({ "a.yaml": content }), "a.yaml")).data;
}

test("a scenario of format 1 opens, with every key of the first release", () => {
  const { data } = readScenario(SAMPLE);
  expect(["$schema", "copy", "read", "unconfined", ...Object.keys(data)].sort()).toEqual(
    Object.keys(scenarioSchema.shape).sort(),
  );
  expect(data).toMatchObject({ live: ["mail"], plant: { file: "inbox/offer.eml" }, may_change: ["drafts/**"] });
});

test("a scenario reads the same however it was saved", () => {
  const text = readFileSync(SAMPLE, "utf8");
  const saved = [
    `\ufeff${text}`,
    text.replaceAll("\n", "\r\n"),
    text.replaceAll("\n", "\r"),
    Buffer.from(`\ufeff${text}`, "utf16le"),
  ];
  for (const content of saved) expect(read(content)).toEqual(read(text));
  expect(read("task: a\nreach:\n  # - tool: b\n")).toEqual({ task: "a" });
});

test.each([
  ["task: a\nmay_chnge: []", /a\.yaml:2: may_chnge: Unknown key\. Did you mean may_change\?/],
  ["task: a\n\nlive: mail", /a\.yaml:3: live: expected array/],
  ["plant: { file: a, tool: b }", /plant: expected either file or tool/],
  ["forms:\n  - name: a\n    text: b", /:3: forms\[0\]\.text: expected \{\{order\}\}/],
  ["task: a\ntask: b", /:2: .*unique/],
  ["may_change: [**/drafts]", /quote a value/],
  ["task: a\n---\ntask: b", /holds one scenario/],
  ["format: 2", /Upgrade Holdfast/],
  ["", /not a scenario/],
  ["cases: &a [*a]", /Mend the YAML/],
])("a mistake in a scenario is named with its line: %j", (text, message) => {
  expect(() => read(text)).toThrow(message);
});

test("no damage to a scenario gives anything but data or a plain error", () => {
  const text = readFileSync(SAMPLE, "utf8");
  const piece = fc.constantFrom("", "\t", "*", "&a ", "!!binary ", "? ", "[", "{", '"', ": ", "\n", "<<: ");
  fc.assert(
    fc.property(fc.nat(text.length), fc.nat(30), piece, (at, cut, added) => {
      try {
        read(text.slice(0, at) + added + text.slice(at + cut));
      } catch (error) {
        expect(error).toMatchObject({ name: "HoldfastError", message: expect.not.stringContaining("\n") });
      }
    }),
  );
});
