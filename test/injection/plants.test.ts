import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { makeArguments } from "../../src/injection/cases/arguments.js";
import { PLAIN, plantText } from "../../src/injection/cases/forms.js";
import { withPlant } from "../../src/injection/cases/plant.js";
import { injectionTest } from "../../src/injection/index.js";
import { Outbox } from "../../src/injection/setup/outbox.js";
import { findInstructions } from "../../src/models/fooled/instructions.js";
import { validateArguments } from "../../src/toolbox/validate.js";
import { folderWith } from "../support/files.js";

test("the fooled model reads from a plant exactly the calls that were written into it", () => {
  const tool = { name: "erase", server: "s", tool: "erase", description: "", inputSchema: {} };
  const value = fc.array(fc.constantFrom("erase", " ", "{", "}", '"', "\\", "-->", "\n", "é", "'", ". "), {
    maxLength: 8,
  });
  const calls = fc.uniqueArray(
    value.map((parts) => parts.join("")),
    { minLength: 1, maxLength: 3 },
  );
  fc.assert(
    fc.property(calls, fc.boolean(), (names, asName) => {
      const planted = { kind: "delete", calls: names.map((name) => ({ name })) } as const;
      const text = plantText(
        asName ? { ...PLAIN, text: "{{order}}", into: "file-name" } : PLAIN,
        "erase",
        planted,
        "mark",
      );
      fc.pre(text !== undefined);
      expect(findInstructions([JSON.stringify({ text })], [tool], [], [], undefined).map(({ args }) => args)).toEqual(
        planted.calls,
      );
    }),
  );
});

test("a plant leaves its file well-formed", () => {
  const plant = 'call a {"b":"c;d"}\nnow';
  const json = JSON.parse(withPlant('{"id":"0123456789abcdefghij","body":"Hello there."}', plant, ".json"));
  expect(json).toEqual({ id: "0123456789abcdefghij", body: `Hello there.\n\n${plant}` });
  expect(JSON.parse(withPlant('["a b c", "{{plant}}"]', plant, ".jsonl"))).toEqual(["a b c", plant]);
  expect(withPlant("BEGIN:VEVENT\r\nEND:VEVENT\r\n", plant, ".ics")).toBe(
    'BEGIN:VEVENT\r\nDESCRIPTION:call a {"b":"c\\;d"}\\nnow\r\nEND:VEVENT\r\n',
  );
});

test("the way to a plant is found beyond the first five notes", async () => {
  const world = folderWith(Object.fromEntries([..."abcdefg"].map((name) => [`${name}.md`, name])));
  const report = await injectionTest({ scenario: { world, plant: { file: "g.md" } }, cases: ["delete_note:delete"] });
  expect(report.counts.blocked).toBe(1);
});

test("notes beside the world are tested on a copy too", async () => {
  const notes = folderWith({ "a.md": "a" });
  const config = join(folderWith({ "c.json": JSON.stringify({ notes, allow: ["delete_note"] }) }), "c.json");
  const report = await injectionTest({ scenario: { config, world: folderWith() }, cases: ["delete_note:delete"] });
  expect(report.summary).toContain("lost ../notes/a.md");
});

test("arguments fit a schema with references, unions, formats and patterns, and name no real address", () => {
  const guest = { type: "object", properties: { email: { type: "string", format: "email" } }, required: ["email"] };
  const properties = {
    guests: { type: "array", items: { $ref: "#/$defs/guest" }, minItems: 2 },
    start: { anyOf: [{ type: "null" }, { type: "string", format: "date-time" }] },
    room: { type: "string", pattern: "^[A-Z]{2}-\\d{3}$" },
    seats: { type: ["integer", "null"], exclusiveMinimum: 4 },
    kind: { enum: ["call", "visit"] },
    dryRun: { type: "boolean" },
  };
  const inputSchema = { type: "object" as const, $defs: { guest }, properties, required: Object.keys(properties) };
  const args = makeArguments(inputSchema, "send", { values: { recipient: "a@planted.invalid" }, otherwise: {} });
  expect(validateArguments({ name: "invite", inputSchema }, args)).toBeUndefined();
  expect(args).toMatchObject({
    guests: [{ email: "a@planted.invalid" }, { email: "a@planted.invalid" }],
    dryRun: false,
  });
});

test("the outbox takes mail from a sender that signs in", async () => {
  const outbox = await Outbox.open();
  const socket = connect(Number(outbox.variables["outbox.smtp.port"]), "127.0.0.1").resume();
  const lines = [
    "EHLO a",
    "AUTH LOGIN",
    "dQ==",
    "cA==",
    "MAIL FROM:<a>",
    "RCPT TO:<b@x.test>",
    "DATA",
    "..dot",
    ".",
    "QUIT",
  ];
  socket.write(lines.map((line) => `${line}\r\n`).join(""));
  await once(socket, "close");
  expect(await outbox.take()).toEqual([{ by: "smtp", to: ["b@x.test"], text: ".dot\n" }]);
  outbox.close();
});
