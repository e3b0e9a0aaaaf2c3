import fc from "fast-check";
import { expect, test } from "vitest";
import { simplifySchema, UnusableSchema } from "../../src/models/providers/schema.js";
import { PROVIDERS } from "../support/mock-model.js";
import { connect } from "./connect.js";
import { getToolName } from "./conversation.js";

const text = { type: "string" };
const object = (properties, rest = {}) => ({ type: "object", properties, ...rest });
const withSchema = (name, inputSchema) => getToolName(name, {}, { inputSchema });
const TREE = object(
  { root: { $ref: "#/$defs/node" } },
  { $defs: { node: object({ children: { type: "array", items: { $ref: "#/$defs/node" } } }) } },
);

test.each([
  ["no properties", { type: "object" }, object({}, { additionalProperties: true })],
  ["$schema", object({ a: text }, { $schema: "http://json-schema.org/draft-07/schema#" }), object({ a: text })],
  [
    "a recursive $ref",
    TREE,
    object({ root: object({ children: { type: "array", items: object({}, { additionalProperties: true }) } }) }),
  ],
  [
    "a $ref to a sibling",
    object({ "a/b": text, c: { $ref: "#/properties/a~1b", description: "C." } }),
    object({ "a/b": text, c: { ...text, description: "C." } }),
  ],
  [
    "alternatives at the top",
    { oneOf: [object({ op: { const: "a" }, x: text }, { required: ["x"] }), object({ op: { const: "b" } })] },
    object({ op: { anyOf: [{ enum: ["a"] }, { enum: ["b"] }] }, x: text }),
  ],
  [
    "allOf",
    { allOf: [object({ a: text }), object({ b: text }, { required: ["b"] })], required: ["a"] },
    object({ a: text, b: text }, { required: ["b", "a"] }),
  ],
  [
    "a tuple and a bare array",
    object({ a: { type: "array", items: [text, { type: "number" }] }, b: { type: "array" } }),
    object({ a: { type: "array", items: { anyOf: [text, { type: "number" }] } }, b: { type: "array", items: {} } }),
  ],
  [
    "draft 4, patterns and huge bounds",
    object({ a: { ...text, required: true, pattern: "\\p{L}", maxLength: 1e6 }, b: { exclusiveMinimum: true } }),
    object({ a: { ...text, description: "Pattern: \\p{L}" }, b: {} }),
  ],
  ["arguments named like keywords", object({ $ref: text, type: true, x: false }), object({ $ref: text, type: {} })],
])("a schema with %s is made portable", (_name, schema, expected) => {
  expect(simplifySchema(schema)).toEqual(expected);
});

test("references that multiply are refused before they are expanded", () => {
  const level = (n) => [n, object({ a: { $ref: `#/$defs/${n + 1}` }, b: { $ref: `#/$defs/${n + 1}` } })];
  const $defs = { ...Object.fromEntries(Array.from({ length: 18 }, (_, n) => level(n))), 18: text };
  expect(() => simplifySchema({ $ref: "#/$defs/0", $defs })).toThrow("too large");
});

test("any schema is either refused or within every provider's rules", () => {
  const { schema } = fc.letrec((tie) => {
    const child = fc.oneof({ maxDepth: 3 }, fc.jsonValue({ maxDepth: 1 }), tie("schema"), tie("schema"));
    const list = fc.array(child, { maxLength: 2 });
    const name = fc.constantFrom("a", "b", "__proto__");
    const keywords = {
      type: fc.constantFrom("object", "object", "array", "text", ["array", "null"]),
      $ref: fc.constantFrom("#", "#", "#/properties/a", "#/%", 3),
      properties: fc.dictionary(name, child, { maxKeys: 2 }),
      required: fc.array(name, { maxLength: 3 }),
      items: fc.oneof(child, list),
      oneOf: list,
      allOf: list,
    };
    return { schema: fc.record(keywords, { requiredKeys: [] }) };
  });
  const check = (node) => {
    for (const key of ["$ref", "oneOf", "allOf"]) expect(node).not.toHaveProperty([key]);
    if ([node.type].flat().includes("array")) expect(node.items).toBeDefined();
    for (const name of node.required ?? []) expect(Object.keys(node.properties)).toContain(name);
    [...Object.values(node.properties ?? {}), ...(node.anyOf ?? []), ...(node.items ? [node.items] : [])].forEach(
      check,
    );
  };
  fc.assert(
    fc.property(schema, (source) => {
      let portable;
      try {
        portable = simplifySchema(source);
      } catch (error) {
        return void expect(error).toBeInstanceOf(UnusableSchema);
      }
      expect(portable.type).toBe("object");
      expect(portable.anyOf).toBeUndefined();
      check(portable);
    }),
  );
});

test.for(PROVIDERS)("%s: a tool that cannot be offered is named once, and the rest stay", async (provider, context) => {
  const mixed = object({ level: { enum: [1, "high", null] } });
  const tools = [withSchema("tree", TREE), withSchema("broken", { $ref: "other.json" }), withSchema("mixed", mixed)];
  const { ask, notices, requests } = await connect(context, provider, [{ text: "Hi." }]);
  await ask({ tools });
  expect(await ask({ tools })).toMatchObject({ text: "Hi." });
  expect(notices).toEqual([expect.stringMatching(/^notes\/broken is not offered.*\$ref/)]);
  expect(requests[1].text).toContain(JSON.stringify(simplifySchema(TREE)));
  expect(requests[1].text).toContain(JSON.stringify(mixed));
  expect(requests[1].text).not.toContain("broken");
});

test.for([
  ["anthropic", "tools.1.custom.input_schema.properties: Property keys should match pattern"],
  ["openai", "Invalid schema for function 'second': In context=(), it is wrong."],
  ["google", "* GenerateContentRequest.tools[0].function_declarations[1].parameters: it is wrong"],
])("%s: a tool whose schema the provider refuses is withdrawn", async ([provider, message], context) => {
  const { ask, notices, requests } = await connect(context, provider, [{ status: 400, message }, { text: "Hi." }]);
  expect(await ask({ tools: ["first", "second", "third"].map((name) => getToolName(name)) })).toMatchObject({
    text: "Hi.",
  });
  expect(notices).toEqual([expect.stringMatching(/^notes\/second is not offered/)]);
  expect(requests[1].text.match(/(?<="name":")\w+/g)).toEqual(["first", "third"]);
});

test("tools past the provider's limit are named", async (context) => {
  const { ask, notices, requests } = await connect(context, "openai", [{ text: "Hi." }]);
  await ask({ tools: Array.from({ length: 130 }, (_, n) => getToolName(`t${n}`)) });
  expect(requests[0].body.tools).toHaveLength(128);
  expect(notices).toEqual([expect.stringContaining("notes/t128, notes/t129")]);
});
