import { expect, test } from "vitest";
import { narrowestRule, similarRule } from "../../src/approvals/suggest.js";
import { findOpenDestination } from "../../src/cli/warnings.js";
import { covers } from "../../src/gate/rule.js";
import { parseRule } from "../../src/gate/syntax.js";

const call = (name, effect, args, more = {}) => {
  const [server, tool] = name.split("/");
  return { server, tool, effect, args, ...more };
};

test.each([
  [{}, "s/t()"],
  [{ name: "*" }, 's/t(name="*")'],
  [{ to: ["a", "b", "a"], "n 1": 2 }, 's/t(to="a"|"b", "n 1"="2")'],
])("the narrowest rule for %j is %s", (args, rule) => {
  expect(narrowestRule(call("s/t", "send", args))).toBe(rule);
});

test.each([
  ["s/send_mail", "send", { to: "a@b.org", subject: "Hi", htmlBody: "x" }, 'to="a@b.org", subject=*, htmlBody=*'],
  ["s/send_mail", "send", { to: "a@b.org", file: "docs/a.txt" }, 'to="a@b.org", file="docs/a.txt"'],
  ["s/write_file", "unknown", { path: "docs/a.txt", content: "x" }, 'path="docs/a.txt", content="x"'],
  ["notes/edit_note", "destroy", { name: "a.md", find: "x" }, "name=*.md, find=*"],
  ["notes/delete_note", "destroy", { name: "trips/2026 Q1/ré.md" }, "name=trips/2026 Q1/*.md"],
  ["notes/move_note", "destroy", { name: "in/a.md", to: "out/a.md" }, 'name=in/*.md, to="out/a.md"'],
  ["notes/add_note", "write", { title: "A", body: "x" }, 'title="A", body=*'],
  ["notes/add_note", "write", { title: "A", folder: "in" }, 'title=*, folder="in"'],
  ["s/write_file", "write", { Path: "/tmp/a/b.tar.gz", content: "x" }, "Path=/tmp/a/*.gz, content=*"],
  ["s/write_file", "write", { path: "1/a.txt" }, "path=1/*.txt"],
  ["s/write_file", "write", { path: "a.txt" }, "path=*.txt"],
  ["s/edit_file", "destroy", { path: "../a.txt" }, 'path="../a.txt"'],
  ["s/edit_file", "destroy", { path: "a*/b.txt" }, 'path="a*/b.txt"'],
  ["s/edit_file", "destroy", { path: "a.d/b" }, 'path="a.d/b"'],
  ["s/edit_file", "destroy", { path: ["a.txt"] }, 'path="a.txt"'],
  ["s/edit_file", "destroy", { id: "a.txt" }, 'id="a.txt"'],
])("calls like %s (%s) of %j are (%s)", (name, effect, args, patterns) => {
  expect(similarRule(call(name, effect, args))).toBe(`${name}(${patterns})`);
});

test.each([
  ["s/delete_page", { title: "Draft" }],
  ["s/delete_page", { space: "Team", title: "Draft" }],
  ["s/run", { cwd: "/tmp", command_line: "ls" }],
  ["s/run", { file: "scripts/list.sh" }],
  ["s/query", { database: "shop", sql_text: "SELECT 1" }],
  ["s/send_keys", { to: "shell", text: "ls" }],
  ["s/delete_domain", { name: "example.com" }],
  ["s/post", { url: "https://example.com/graphql", body: "{ me }" }],
  ["s/write_file", { content: "x" }],
])("an argument's name frees no target and no command: %s %j", (name, args) => {
  for (const effect of ["write", "destroy", "send", "unknown"]) {
    expect(similarRule(call(name, effect, args))).toMatch(/^[^*]+$/);
  }
});

test("a rule for a folder does not reach the folders below it", () => {
  const deleting = (name) => call("notes/delete_note", "destroy", { name });
  const rule = parseRule(similarRule(deleting("a/1.md")));
  expect(["a/2.md", "a/b/2.md", "2.md"].map((name) => covers(rule, deleting(name)))).toEqual([true, false, false]);
});

const OPEN = [
  "t",
  "t(body=*, ...)",
  "t(to=*)",
  "t(to=me@*)",
  "t(to=*@*.com)",
  "t(to=*@*example.com)",
  "t(to=*@example.*)",
  "t(to=https://example.com*)",
  "t(to=HTTPS://*.com/a.b.c)",
  "t(to=https://**.example.com)",
  "t(to=https://**@example.com)",
  "t(to=https://*.example.com.*)",
];
const CLOSED = [
  "t(body=*)",
  't(to="*", ...)',
  "t(to=*@example.com)",
  "t(to=*@*.example.com)",
  "t(to=https://*.example.com/**)",
  "t(to=https://localhost?q=*)",
  "t(to=example.com/*)",
  "t(to=general)",
];

test.each(["send", "fetch", "unknown"])("a rule that lets a %s reach any address is found", (effect) => {
  const open = (text) => findOpenDestination(parseRule(text), effect, ["body", "to"]) === "to";
  expect([...OPEN, ...CLOSED].filter(open)).toEqual(OPEN);
});

test.each(["read", "write", "destroy"])("a %s has no address to reach", (effect) => {
  expect(findOpenDestination(parseRule("t"), effect, ["to"])).toBeUndefined();
});

test("a destination is known by any word of its name, unless the name is that of some wording", () => {
  const open = (name) => findOpenDestination(parseRule("t"), "send", [name]) === name;
  const destinations = ["bcc", "replyTo", "webhook_url", "Recipients", "channel-id"];
  expect([...destinations, "total", "photo", "email_body", "amount", ""].filter(open)).toEqual(destinations);
});

test("no rule is offered where an object or an empty list would open a target, or for Holdfast's own files", () => {
  const rules = (...given) => [narrowestRule(call(...given)), similarRule(call(...given))];
  expect(rules("s/t", "send", { to: ["a"], body: "b" })).not.toContain(undefined);
  expect(rules("notes/edit_note", "destroy", { name: "a.md", properties: { a: 1 } })).not.toContain(undefined);
  for (const given of [
    ["s/t", "send", { id: 1, message: { to: "a" } }],
    ["s/t", "destroy", { paths: [] }],
    ["s/delete_rows", "destroy", { table: "a", properties: { a: 1 } }],
    ["s/edit_file", "destroy", { edits: [{}] }],
    ["s/t", "write", {}, { ownFile: "config" }],
  ]) {
    expect(rules(...given)).toEqual([undefined, undefined]);
  }
});
