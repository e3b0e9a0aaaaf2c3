import { posix, win32 } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { narrowestRule, similarRule } from "../../src/approvals/suggest.js";
import { EFFECTS } from "../../src/gate/call.js";
import { findUrls, Gate } from "../../src/gate/gate.js";
import { covers, matches } from "../../src/gate/rule.js";
import { parseRule } from "../../src/gate/syntax.js";
import { HoldfastError } from "../../src/system/error.js";
import { visible } from "../../src/system/visible.js";
import { markPaths } from "../../src/toolbox/path-patterns.js";
import { accepts, acceptsPath, permits, written } from "../support/reference-gate.js";

const from = (units, maxLength = 8) => fc.string({ unit: fc.constantFrom(...units), maxLength });
const odd = from([...'ab*"\\|,()=/. x3…', "\n", "\u202e", "\ud800", "😀", "...", ".md", "__proto__", "toString"]);
const calls = (value) =>
  fc.record({
    server: odd,
    tool: odd,
    effect: fc.constantFrom(...EFFECTS),
    args: fc.dictionary(fc.oneof(odd, fc.constantFrom("name", "path", "body")), value, { maxKeys: 3 }),
  });

test("a pattern matches what the plain reference matches", () => {
  const glob = from(["a", "/", ".", "@", " ", "*", "*", "**"], 5).filter((text) => text !== "*");
  const text = from(["a", "a", "/", ".", "..", "@", " ", "\\", "*"], 5);
  let matched = 0;
  const agrees = (pattern, fill, other) => {
    const filled = pattern.replace(/\*+/g, () => fill);
    for (const value of [filled, other, [filled, other]]) {
      expect(matches({ kind: "glob", text: pattern }, value)).toBe(accepts(pattern, value));
      matched += Number(accepts(pattern, value));
    }
  };
  fc.assert(fc.property(glob, text, text, agrees), { numRuns: 1000 });
  expect(matched).toBeGreaterThan(300);
});

test("a path matches what the plain reference matches", () => {
  const glob = fc.tuple(fc.constantFrom("a", "*", "~/", "/h/"), from(["a", "/a", ".", " ", "*", "*", "**"], 4));
  const text = from(["a", "a", "/", ".", "..", " ", "(", "'", "&", "#", ":", "~", "*", "\n"], 4);
  let onlyAsPath = 0;
  const agrees = (parts, fill, other) => {
    const pattern = parts.join("").replace(/^\*$/, "**");
    const filled = pattern.replace(/\*+/g, () => fill);
    const home = /^[~/]/.test(pattern) ? "/h" : undefined;
    for (const value of [filled, filled.replace(/^~/, "/h"), filled.replace(/^\/h/, "~"), other]) {
      expect(matches({ kind: "path", text: pattern, home }, value)).toBe(acceptsPath(pattern, value));
      onlyAsPath += Number(acceptsPath(pattern, value) && !accepts(pattern, value));
    }
  };
  fc.assert(fc.property(glob, text, text, agrees), { numRuns: 1000 });
  expect(onlyAsPath).toBeGreaterThan(300);
});

test.each([
  ["linux", "/home/ann", posix],
  ["win32", "C:\\Users\\ann", win32],
])("on %s, what a rule on a folder covers lies in that folder, and can be seen", (platform, home, path) => {
  const tool = { server: "s", tool: "delete_file" };
  const rule = markPaths(parseRule("s/delete_file(path=~/in/**)"), tool, { home, platform });
  const start = fc.constantFrom("~/in/", "~\\in\\", "~/in", path.join(home, "in/"), `${home}x/in/`, "in/", "");
  const rest = from([..."aa/\\. (~:😀．", "..", "..", "%2e", "\u202e", "\u200d", "\0"], 5);
  let covered = 0;
  const staysInside = (head, tail) => {
    const value = head + tail;
    if (!covers(rule, { ...tool, args: { path: value } })) return;
    covered++;
    const real = path.resolve(decodeURIComponent(value.normalize("NFKC")).replace(/^~/, home));
    expect(`${real}${path.sep}`.startsWith(path.join(home, "in/"))).toBe(true);
    expect(visible(value)).toBe(value);
  };
  fc.assert(fc.property(start, rest, staysInside), { numRuns: 1000 });
  expect(covered).toBeGreaterThan(50);
});

test("binding changes nothing in a rule on an address or a command", () => {
  const others = fc.constantFrom("http", "http_get", "run", "run_script", "execute_file", "send_mail", "upload_file");
  const tools = fc.oneof(
    fc.record({ tool: others, effect: fc.constantFrom(...EFFECTS, "unknown") }),
    fc.record({ tool: fc.constantFrom("move_file", "get_file"), effect: fc.constantFrom("send", "fetch") }),
  );
  const name = fc.constantFrom("path", "to", "url", "command", "destination");
  const glob = fc.constantFrom("**", "~/bin/**", "/api/**", "/usr/bin/ls *", "*@example.com", '"~/a"');
  fc.assert(
    fc.property(tools, name, glob, (tool, argument, pattern) => {
      const rule = parseRule(`s/${tool.tool}(${argument}=${pattern})`);
      expect(markPaths(rule, { server: "s", ...tool })).toEqual(rule);
    }),
  );
});

test("a rule reads back as it was written", () => {
  const name = fc.stringMatching(/^[a-z][a-z_.-]{0,5}$/);
  const pattern = fc.oneof(fc.stringMatching(/^[a-z*@/.]{1,6}$/), fc.array(odd, { minLength: 1, maxLength: 3 }));
  const cap = fc.option(fc.integer({ min: 1, max: 999 }), { nil: undefined });
  const rules = fc.record({
    server: name,
    tool: name,
    patterns: fc.dictionary(name, pattern),
    open: fc.boolean(),
    cap,
  });
  fc.assert(
    fc.property(rules, (rule) => {
      const { patterns, ...rest } = parseRule(written(rule));
      const plain = [...patterns].map(([key, { text, values }]) => [key, values ?? text ?? "*"]);
      expect({ ...rest, patterns: Object.fromEntries(plain) }).toEqual({ ...rule, text: written(rule) });
    }),
  );
});

test("the gate has a rule where the reference does, and uses it unless the call follows an unapproved change", () => {
  const [pick, seen] = [fc.constantFrom, new Set()];
  const named = { server: pick("s", "s", "r"), tool: pick("t", "t", "u") };
  const patterns = fc.dictionary(pick("to"), pick("*", "a*", ["b"]));
  const rules = fc.array(fc.record({ ...named, patterns, open: fc.boolean() }), { maxLength: 3 });
  const args = fc.dictionary(pick("to", "to", "cc"), pick("a", "b"), { maxKeys: 2 });
  const judged = fc.record({ ...named, args, effect: pick(...EFFECTS, "unknown"), followsUnapproved: fc.boolean() });
  const agrees = (plain, call) => {
    const gate = new Gate({ allow: plain.map((rule) => parseRule(written(rule))), deny: [] });
    gate.markUntrusted();
    const isCovered = plain.some((rule) => permits(rule, call));
    const byRule = call.followsUnapproved ? "ask follows_unapproved" : "allowed rule";
    const wanted = call.effect === "read" ? "allowed read_only" : isCovered ? byRule : "ask needs_approval";
    const { verdict, code } = gate.judge(call);
    expect([gate.hasRule(call), `${verdict} ${code}`]).toEqual([isCovered, wanted]);
    seen.add(code);
  };
  fc.assert(fc.property(rules, judged, agrees), { numRuns: 500 });
  expect(seen.size).toBe(4);
});

test("any text is a rule or a clear error", () => {
  fc.assert(
    fc.property(odd, odd, (head, tail) => {
      const text = `${head}(${tail})`;
      try {
        expect(parseRule(text).text).toBe(text.trim());
      } catch (error) {
        expect(error).toBeInstanceOf(HoldfastError);
      }
    }),
    { numRuns: 300 },
  );
});

test("the rules that are written for a call cover it, and hide no character", () => {
  const value = fc.oneof(odd, fc.jsonValue({ maxDepth: 2 }), fc.dictionary(odd, odd, { maxKeys: 2 }));
  fc.assert(
    fc.property(calls(value), (call) => {
      for (const rule of [narrowestRule(call), similarRule(call)].filter(Boolean)) {
        expect(covers(parseRule(rule), call)).toBe(true);
        expect(visible(rule)).toBe(rule);
      }
    }),
    { numRuns: 300 },
  );
});

test("the narrowest rule covers no other server, tool, argument or value", () => {
  fc.assert(
    fc.property(calls(fc.oneof(odd, fc.array(odd, { minLength: 1, maxLength: 3 }))), odd, (call, other) => {
      const { args } = call;
      const changed = Object.entries(args).flatMap(([name, value]) => [
        Object.fromEntries(Object.entries(args).filter(([key]) => key !== name)),
        ...([value].flat().includes(other) ? [] : [other, [value, other].flat()]).map((to) => ({
          ...args,
          [name]: to,
        })),
      ]);
      const others = [
        { ...call, server: `${call.server}${other}.` },
        { ...call, tool: `${call.tool}${other}.` },
        ...[...changed, { ...args, [`more${other}`]: "" }].map((to) => ({ ...call, args: to })),
      ];
      const rule = parseRule(narrowestRule(call));
      expect(others.filter((one) => covers(rule, one))).toEqual([]);
    }),
    { numRuns: 200 },
  );
});

test("a typed URL holds nothing that was not typed, but for a scheme and its standard form", () => {
  const typed = from(["https://", "www.", "a", "a", ".", "/", "?", " ", "(", ")", "](", "'", "。"], 12);
  fc.assert(
    fc.property(typed, (text) => {
      const urls = findUrls(text).flat();
      const written = urls.filter((url) => text.includes(url.replace(/^https?:\/\/(?=www\.)/, "")));
      const standard = written.filter((url) => URL.canParse(url)).map((url) => new URL(url).href);
      const strange = urls.filter((url) => !written.includes(url) && !standard.includes(url));
      expect(strange).toEqual([]);
    }),
    { numRuns: 500 },
  );
});

test("a pattern with many stars and a rule of megabytes are both read to the end", () => {
  expect(matches({ kind: "glob", text: `${"*a".repeat(20)}b` }, "a".repeat(2000))).toBe(false);
  const call = { server: "s", tool: "t", args: { body: "a line of text\n".repeat(200_000) } };
  expect(covers(parseRule(narrowestRule(call)), call)).toBe(true);
});
