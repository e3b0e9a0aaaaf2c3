import fc from "fast-check";
import { expect, test } from "vitest";
import { proposeEffect } from "../../src/lint/annotations.js";
import { lint } from "../../src/lint/lint.js";
import { soundTool } from "../cli/tools/sound-tool.js";

const found = (changes: object) =>
  lint([soundTool(changes)]).map(({ check, detail }) => (detail ? `${check}: ${detail}` : check));
const local = { readOnlyHint: false, destructiveHint: false, openWorldHint: false };
const schema = (properties: object) => ({ inputSchema: { type: "object", properties } });

test.each([
  [{ name: "readItem" }, "name-case"],
  [{ name: "item.get" }, "name-case"],
  [{ name: "x".repeat(65) }, "name-case"],
  [{ name: "read_item_v2" }, "name-unstable"],
  [{ name: "read_item_20260101" }, "name-unstable"],
  [{ name: "read_item_9f8e7d6c" }, "name-unstable"],
  [{ title: " " }, "title"],
  [{ description: undefined }, "description"],
  [{ description: "Returns an item." }, "description-when"],
  [{ description: "Use it to read an item." }, "description-result"],
  [schema({ a: {}, b: { description: "B." }, c: true }), "argument-description: a, c"],
  [{ annotations: undefined }, "annotations-missing: readOnlyHint, destructiveHint, openWorldHint"],
  [{ annotations: { readOnlyHint: true } }, "annotations-missing: openWorldHint"],
  [{ name: "delete_list" }, 'annotations-contradict: "delete", but readOnlyHint is true'],
  [{ name: "wiki_remove_page", annotations: local }, 'annotations-contradict: "remove", but destructiveHint is false'],
  [{ name: "send_mail", annotations: local }, 'annotations-contradict: "send", but openWorldHint is false'],
  [{ name: "list_items", annotations: local }, 'annotations-contradict: "list", but readOnlyHint is false'],
  [{ title: "Read\u{e0041}" }, "invisible: \\u{e0041} in title"],
  [{ title: "Re\u200dad" }, "invisible: \\u{200d} in title"],
  [schema({ a: { description: "A\u202e" } }), "invisible: \\u{202e} in inputSchema.properties.a.description"],
])("%j has exactly the finding %s", (changes, finding) => {
  expect(found(changes)).toEqual([finding]);
});

test.each([
  {},
  { name: "get_sha256" },
  { name: "get_post" },
  { name: "post_list" },
  { name: "get_or_create_item", annotations: local },
  { title: undefined, annotations: { title: "Read", readOnlyHint: true, openWorldHint: false } },
  {
    description:
      "Use it for 👩‍👩‍👧 and ❤️.\r\n\tReturns می‌خواهم as it was written, in full, with each of its lines and marks.",
  },
  { description: "读取一条记录。" },
  schema({ a: { anyOf: [{ type: "string", description: "A." }, { type: "null" }] } }),
])("%j has no finding", (changes) => {
  expect(found(changes)).toEqual([]);
});

test("hidden characters in a server's instructions are a finding about the server", () => {
  expect(lint([], "Be brief.\u200b")).toEqual([{ check: "invisible", detail: "\\u{200b} in instructions" }]);
});

test("one huge tool is a finding, and so are many small ones together", () => {
  expect(found({ description: "Use it. Returns text. ".repeat(300) })).toEqual([expect.stringMatching(/^tokens: /)]);
  const many = lint(Array.from({ length: 300 }, () => soundTool()));
  expect(many).toEqual([{ check: "tokens", detail: expect.stringMatching(/^about 1\d,\d{3} tokens$/) }]);
});

test("no definition makes the lint throw", () => {
  const properties = fc.dictionary(fc.string(), fc.jsonValue());
  fc.assert(
    fc.property(fc.string({ unit: "binary" }), properties, (name, properties) => {
      expect(found({ name, description: name, ...schema(properties) })).toBeInstanceOf(Array);
    }),
  );
});

test.each([
  ["read_query", "read"],
  ["getFrontmatter", "read"],
  ["create_table", "write"],
  ["write_query", "destroy"],
  ["find_and_delete", undefined],
  ["list_remove", "destroy"],
  ["fetch_page", "fetch"],
  ["create_post", undefined],
  ["run_search", undefined],
  ["manage_tags", undefined],
])("for a tool %s that declares nothing, the proposed effect is %s", (name, effect) => {
  expect(proposeEffect({ name, inputSchema: { type: "object" } })).toBe(effect);
});

test("nothing is proposed over a tool's own annotations, and one that takes a URL is no mere read", () => {
  const inputSchema = { type: "object", properties: { url: {} } } as const;
  expect(proposeEffect({ name: "get_page", inputSchema })).toBe("fetch");
  expect(proposeEffect({ name: "get_page", inputSchema, annotations: { readOnlyHint: false } })).toBeUndefined();
});
