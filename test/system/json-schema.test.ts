import { expect, test } from "vitest";
import { castValue, inventArguments } from "../../src/system/invent.js";
import { flattenSchema, listParameters } from "../../src/system/json-schema.js";

const text = { type: "string" };
const wishes = { text: () => "x" };

test("what the parts of a schema say of one property adds up", () => {
  const schema = {
    $defs: { base: { properties: { a: text }, required: ["a"] } },
    allOf: [{ $ref: "#/$defs/base" }, { properties: { a: { maxLength: 3 } } }, { required: ["b"] }],
  };
  expect(listParameters(schema)).toEqual([
    { name: "a", schema: { ...text, maxLength: 3 }, required: true },
    { name: "b", schema: {}, required: true },
  ]);
});

test("the first choice that is not null is taken, however many there are", () => {
  const oneOf = [{ type: "null" }, ...Array.from({ length: 1000 }, (_, n) => ({ const: n }))];
  expect(flattenSchema({ oneOf }, {})).toEqual({ const: 0 });
});

test("a schema that multiplies without end gives a value of bounded size", () => {
  const list = { type: "array", minItems: 1e9, items: { $ref: "#/properties/list" } };
  const root = { properties: { list, loop: { $ref: "#/properties/loop" } }, required: ["list", "loop"] };
  const args = inventArguments(root, wishes);
  expect(args.loop).toBe("x");
  expect(JSON.stringify(args).length).toBeLessThan(100_000);
  expect(JSON.stringify(castValue("a", list, root))).toMatch(/^\[+"a"\]+$/);
});
