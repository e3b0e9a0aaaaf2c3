import fc from "fast-check";
import { expect, test } from "vitest";
import { ToolNames } from "../../src/toolbox/names.js";

function namesOf(tools, anyName = false) {
  const names = new ToolNames(anyName);
  names.add(tools);
  return tools.map((tool) => names.get(tool));
}

test("a tool keeps its own name unless two servers share it or a provider forbids it", () => {
  const tools = [
    { server: "a", tool: "read" },
    { server: "b", tool: "read" },
    { server: "b", tool: "write" },
    { server: "1password", tool: "item.get" },
  ];
  expect(namesOf(tools)).toEqual(["a__read", "b__read", "write", "item_get"]);
  expect(namesOf(tools, true)).toEqual(["a__read", "b__read", "write", "item.get"]);
});

test("any tools get distinct, legal names, whatever their order", () => {
  const part = fc.constantFrom("a", "a.b", "a_b", "a__b", "1", "é", "", "x".repeat(64), "_");
  const name = fc.array(part, { maxLength: 3 }).map((parts) => parts.join(""));
  const tools = fc.uniqueArray(fc.record({ server: name, tool: name }), { selector: JSON.stringify, maxLength: 20 });
  fc.assert(
    fc.property(tools, (list) => {
      const names = namesOf(list);
      for (const wire of names) expect(wire).toMatch(/^[a-zA-Z_][\w-]{0,63}$/);
      expect(new Set(names).size).toBe(list.length);
      expect(namesOf(list.toReversed()).reverse()).toEqual(names);
    }),
  );
});

test("a tool that turns up later cannot take a name that is in use", () => {
  const names = new ToolNames();
  const [first, late] = [
    { server: "mail", tool: "read" },
    { server: "other", tool: "read" },
  ];
  names.add([first]);
  names.add([late, first]);
  expect([names.get(first), names.get(late)]).toEqual(["read", "other__read"]);
});
