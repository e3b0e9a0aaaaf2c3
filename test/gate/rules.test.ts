import { describe, expect, test } from "vitest";
import { covers, deniesServer } from "../../src/gate/rule.js";
import { formatTool, parseDenial, parseRule, quote } from "../../src/gate/syntax.js";
import { HoldfastError } from "../../src/system/error.js";
import { bindRule } from "../../src/toolbox/binding.js";

const covered = (rule, args) => covers(parseRule(rule), { server: "s", tool: "t", args });

describe("a rule", () => {
  test.each([
    ["s/t", { any: { thing: [] } }],
    ["s/t()", {}],
    ["s/t(...)", { a: 1 }],
    ["s/t(a=1, … )", { a: 1, b: 2 }],
    [" s / t ( a = x y , b = * ) x12 ", { a: "x y", b: {} }],
    ["s/t(to=*@example.com)", { to: ["a.b+c_d-e@example.com", "zoë9@example.com", "@example.com"] }],
    ["s/t(name=inbox/**.md)", { name: "inbox/2026/a b.md" }],
    ["s/t(name=**)", { name: ["a..b", "..a/b", "a../b", "./.a", "e\u0301", "关键"] }],
    ["s/t(name=😀*)", { name: "😀a" }],
    ["s/t(name=it's)", { name: "it's" }],
    ['s/t(a="x, y)"|""|"\\"\\\\ z")', { a: ["x, y)", "", '"\\ z'] }],
    ['s/t(a="../*")', { a: "../*" }],
    ["s/t(done=true, n=-1.5, x=null)", { done: true, n: -1.5, x: null }],
    ['"s"/"t"("a b"=1)', { "a b": 1 }],
  ])("%s covers %j", (rule, args) => {
    expect(covered(rule, args)).toBe(true);
  });

  test.each([
    ["t", {}],
    ["r/t", {}],
    ["s/u", {}],
    ["s/t()", { a: 1 }],
    ["s/t(a=*, ...)", { b: 1 }],
    ["s/t(constructor=*)", {}],
    ["s/t(a=1, b=2)", { a: 1, b: 3 }],
    ["s/t(to=*@example.com)", { to: "a@example.com", cc: "b@evil.invalid" }],
    ["s/t(to=*@example.com)", { to: "a@evil.invalid,b@example.com" }],
    ["s/t(to=*@example.com)", { to: "a@example.com.evil.invalid" }],
    ["s/t(to=*@example.com)", { to: "a@exampleXcom" }],
    ["s/t(to=*@example.com)", { to: "a\u3164@example.com" }],
    ["s/t(to=*@example.com)", { to: "a@example.com\n" }],
    ["s/t(to=*@example.com)", { to: ["a@example.com", "b@evil.invalid"] }],
    ["s/t(to=*@example.com)", { to: ["a@example.com", []] }],
    ["s/t(to=*@example.com)", { to: [] }],
    ["s/t(to=**)", { to: { a: "b" } }],
    ["s/t(url=https://*.example.com/docs)", { url: "https://evil.invalid?.example.com/docs" }],
    ["s/t(url=https://*.example.com/docs)", { url: "https://evil.invalid/.example.com/docs" }],
    ["s/t(url=https://example.com/docs/*?a=1)", { url: "https://example.com/docs/..?a=1" }],
    ["s/t(to=*@example.com)", { to: "a@example.co" }],
    ["s/t(to=*@example.com)", { to: "a@exmple.com" }],
    ["s/t(name=*.md)", { name: "a b.md" }],
    ["s/t(name=inbox/**)", { name: "inbox/../secret.md" }],
    ["s/t(name=inbox/**)", { name: "inbox/.. /secret.md" }],
    ["s/t(name=inbox/**)", { name: "inbox/.." }],
    ["s/t(name=inbox/**)", { name: "inbox/%2e%2e/a" }],
    ["s/t(name=**)", { name: "../a" }],
    ["s/t(name=C:*\\a)", { name: "C:..\\a" }],
    ['s/t(a="*")', { a: "b" }],
    ['s/t(a="x")', { a: ["x", "y"] }],
  ])("%s does not cover %j", (rule, args) => {
    expect(covered(rule, args)).toBe(false);
  });

  test("tells a quoted value from a pattern", () => {
    expect([...parseRule('t(a="*", b=*, c=*.md)').patterns.values()].map(({ kind }) => kind)).toEqual([
      "literal",
      "any",
      "glob",
    ]);
  });

  test("keeps its text, its source and its cap", () => {
    expect(parseRule(" mail/send x120 ", "a.json:3")).toMatchObject({
      text: "mail/send x120",
      source: "a.json:3",
      cap: 120,
    });
    expect(parseDenial(" mail/* ", "a.json:4")).toEqual({ text: "mail/*", source: "a.json:4", server: "mail" });
  });

  test.each([
    ["", "character 1, write a tool's name"],
    ["s/*", "character 3, write a tool's name"],
    ["t x0", "write the end, or a cap such as x3"],
    ["t(a=1) b", "character 8, write the end"],
    ["t(a)", "write = and a pattern after a"],
    ["t(a=)", "write a pattern"],
    ["t(a=1", "write a comma or )"],
    ["t(a=1,)", "write an argument's name"],
    ["t(..., a=1)", "write = and a pattern after ..."],
    ["t(a=1, a=2)", "write each argument once"],
    ["t(a=x|y)", "write each choice in double quotes"],
    ["t(a='x')", "a value in double quotes"],
    ["t(a=“x”)", "a value in double quotes"],
    ['t(a="x"|y)', "write a value in double quotes"],
    ['t(a="C:\\dir")', "a backslash is written twice"],
  ])("%j is an error that says what to write", (text, advice) => {
    expect(() => parseRule(text)).toThrow(HoldfastError);
    expect(() => parseRule(text)).toThrow(advice);
  });

  test.each([
    ["*", "write a tool's name, or server/*"],
    ["s/", "write a tool's name, or *"],
    ["t(a=1)", "deny takes whole tools"],
  ])("%j is no denial", (text, advice) => {
    expect(() => parseDenial(text)).toThrow(advice);
  });

  test("that cannot be read is shown with its place, and cannot steer a terminal", () => {
    expect(() => parseRule("t(\x1b", "a.json:3")).toThrow(/^a\.json:3: Cannot read the rule 't\(\\e'/);
    expect(() => parseRule("(")).toThrow(/^Cannot read/);
  });

  test("is written with every character visible", () => {
    expect(quote("é\u202e\u{e0041}\x7f")).toBe('"é\\u202e\\udb40\\udc41\\u007f"');
    expect(formatTool({ server: "a.b-c", tool: "t" })).toBe("a.b-c/t");
    expect(formatTool({ server: "a/b", tool: "..." })).toBe('"a/b"/"..."');
  });
});

describe("binding", () => {
  const tools = ["mail/send", "mail/list", "chat/list"].map((name) => ({
    server: name.split("/")[0],
    tool: name.split("/")[1],
  }));
  const bound = (text, absent) => bindRule(parseRule(text), tools, absent);

  test("gives a bare name its one server", () => {
    expect(bound("send x2")).toMatchObject({ server: "mail", tool: "send", cap: 2 });
    expect(bound("chat/list").server).toBe("chat");
    expect(bindRule(parseDenial("mail/*"), tools).server).toBe("mail");
  });

  test("refuses a bare name that two servers have", () => {
    expect(() => bound("list")).toThrow(/^The rule 'list' fits several servers. Write mail\/list or chat\/list.$/);
  });

  test("refuses a rule that matches no tool, and names the nearest", () => {
    expect(() => bindRule(parseRule("sned", "a.json:3"), tools)).toThrow(
      "a.json:3: The rule 'sned' matches no tool. Did you mean send?",
    );
    expect(() => bound("mial/send", ["wiki"])).toThrow("Did you mean mail/send?");
  });

  test("leaves alone a rule that may be an absent server's", () => {
    expect(bound("wiki/edit", ["files", "wiki"]).server).toBe("wiki");
    expect(bound("edit", ["wiki"]).server).toBeUndefined();
  });
});

test("only server/* denies a whole server", () => {
  const denials = ["a/*", "b/t", "c"].map((text) => parseDenial(text));
  expect(["a", "b", "c"].filter((name) => deniesServer(denials, name))).toEqual(["a"]);
});
