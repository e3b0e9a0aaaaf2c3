import { homedir } from "node:os";
import { describe, expect, test } from "vitest";
import { covers, matches } from "../../src/gate/rule.js";
import { parseRule } from "../../src/gate/syntax.js";
import { bindLateServer, bindRule } from "../../src/toolbox/binding.js";
import { markPaths } from "../../src/toolbox/path-patterns.js";

const LINUX = { home: "/home/ann", platform: "linux" };
const WINDOWS = { home: "C:\\Users\\ann", platform: "win32" };
const MOVE = { server: "s", tool: "move_file" };

function covered(pattern, source, machine = LINUX, tool = {}) {
  const rule = markPaths(parseRule(`s/move_file(source=${pattern})`), { ...MOVE, ...tool }, machine);
  return covers(rule, { ...MOVE, args: { source } });
}

describe("a rule on files", () => {
  test.each([
    "invoice (1).pdf",
    "CV, final's.pdf",
    "R&D [old] #2.xlsx",
    "🎉 ❤️ 👨‍👩‍👧.png",
    "Re\u0301sume\u0301 (2).pdf",
    "Screenshot at 10.30.00\u202fAM.png",
    "50% off, My%20File {A1}, why? 10:30.pdf",
    "~$report.docx",
    "wait... what.txt",
  ])("covers %s, however the home folder is written", (name) => {
    for (const pattern of ["~/Downloads/**", "~/Downloads/*", "/home/ann/Downloads/*", "/home/*/Downloads/**"]) {
      for (const home of ["~", "/home/ann"]) expect(covered(pattern, `${home}/Downloads/${name}`)).toBe(true);
    }
  });

  test.each([
    ["**.md", "a b/c (1).md"],
    ["**", "$5 (net).md"],
    ["**", "a/~b/$c/d: e//(f)"],
    ["Caf\u00e9/*", "Cafe\u0301/a"],
    ["Cafe\u0301/*", "Caf\u00e9/a"],
    ["~", "/home/ann"],
    ["~bob/*", "~bob/a b"],
    ["$HOME/*", "$HOME/a b"],
    ["a\\*", "a\\b c"],
    ["**", "/etc/a"],
    ["in/*", ["in/a b", "in/(c)"]],
    ['"~/a (1)"|"b"', ["~/a (1)", "/home/ann/a (1)", "b"]],
    ["*", { any: "thing" }],
  ])("%s covers %j", (pattern, value) => expect(covered(pattern, value)).toBe(true));

  test.each([
    ...["../a", "a/..", ".. /a", " ../(a)", "．．/a", "%2e%2E/a", "a%2Fb", "a%5cb", "%252e", "a%00", "{..,a}/b"],
    ...["a\nb", "a\0", "a\u202eb", "a\u200b", "a\u200db", "a\u3164", "\ud800", "*", "a\\b"],
  ])("~/in/** does not cover %j in that folder", (name) => expect(covered("~/in/**", `~/in/${name}`)).toBe(false));

  test.each([
    ["~/in/*", "~/in/a/b"],
    ["~/in/**", "~/inbox/a"],
    ["~/in/**", "/home/bob/in/a"],
    ["~/in/**", "/home/ann2/in/a"],
    ["~/in/**", "~\\in\\a"],
    ["/home/**", "~bob/a"],
    ["~*/*", "~bob/a b"],
    ["~*", "/home/ann"],
    ["*/**", "~/a"],
    ["in/*", ["in/a b", "out/a"]],
    ['"~/a"|"b"', "/home/ann"],
    ['"b~/a"', "/home/ann~/a"],
    ...["~", "~/a", "~bob/a", "$HOME/a", "%TEMP%/a", "me@host:a", "https://example.com/a", "//host/(a)"].map(
      (value) => ["**", value],
    ),
  ])("%s does not cover %j", (pattern, value) => expect(covered(pattern, value)).toBe(false));

  test("takes either separator on Windows, and no stream, drive or share", () => {
    const values = ["C:\\Users\\ann\\in\\a (1).pdf", "C:/Users/ann/in/a b", "~\\in\\a", "~/in\\a"];
    for (const pattern of ["~/in/*", "~\\in\\*", "C:\\Users\\ann\\in\\*", "C:/Users/ann/in/*"]) {
      expect(covered(pattern, values, WINDOWS)).toBe(true);
      for (const name of ["a\\b", "..\\a", "a:b", "*"]) expect(covered(pattern, `~\\in\\${name}`, WINDOWS)).toBe(false);
    }
    for (const value of ["D:\\a", "\\\\host\\a"]) expect(covered("**", value, WINDOWS)).toBe(false);
  });

  test("takes ~ for the home folder only where the server has the same", () => {
    const honours = (address) => {
      const tool = { connection: { spec: { address } } };
      expect(covered("~/in/*", "~/in/a b", LINUX, tool)).toBe(true);
      expect(covered('"~/a"', "/home/ann/a", LINUX, tool)).toBe(covered("~/*", "/home/ann/a", LINUX, tool));
      return covered("~/*", "/home/ann/a", LINUX, tool);
    };
    const program = (command, env = {}) => ({ kind: "stdio", command, env });
    const here = [{ kind: "local" }, program("node", { HOME: "/home/ann" }), program("ssh-files"), program("my-ssh")];
    const homes = [program("node", { HOME: "/srv" }), program("node", { USERPROFILE: "/srv" })];
    const away = [{ kind: "http" }, { kind: "sse" }, program("/bin/docker"), program("wsl.exe"), ...homes];
    expect([here.filter(honours), away.filter(honours)]).toEqual([here, []]);
  });

  test("is read to its end, however long the value", () => {
    expect(matches({ kind: "path", text: "**a" }, "{$ .".repeat(10_000))).toBe(false);
  });
});

describe("a pattern stands for files", () => {
  const kindOf = (text, effect, others = []) => {
    const rule = parseRule(text);
    const definition = { inputSchema: { properties: Object.fromEntries(others.map((name) => [name, {}])) } };
    const tool = { server: rule.server ?? "s", tool: rule.tool, effect, definition };
    return [...bindRule(rule, [tool]).patterns.values()][0].kind;
  };

  test.each([
    ["move_file(source=in/**)", "destroy"],
    ["move_file(destination=/a/bc:d/**)", "unknown"],
    ["move_file(to=in/**)", undefined],
    ["edit_file(path=docs/**)", "destroy", ["edits", "dryRun"]],
    ["createDirectory(dirPath=a/*)", "write"],
    ["deleteFile(file_name=a*)", "destroy"],
    ["delete_image(path=~/Pictures/*)", "destroy"],
    ["delete_image(path=C:\\Pictures\\*)", "destroy"],
    ...["name", "names", "id", "folder", "template", "from", "to"].map((name) => [`notes/t(${name}=a*)`, "destroy"]),
  ])("in %s, with the effect %s", (rule, effect, others) => expect(kindOf(rule, effect, others)).toBe("path"));

  test.each([
    ["http(path=/api/**)", "unknown"],
    ["delete(path=/api/~a/**)", "destroy"],
    ["delete_image(path=~/Pictures/*)", "unknown"],
    ["run(command=/usr/bin/ls *)", "destroy"],
    ["run_script(path=~/bin/**)", "destroy"],
    ["lint_file(path=~/src/**)", "destroy"],
    ["write_and_run_file(path=~/bin/**)", "destroy"],
    ["delete_file(path=docs/**)", "unknown", ["owner", "repo"]],
    ["delete_file(path=docs/**)", "send"],
    ["get_file(path=docs/**)", "fetch"],
    ["copy_file(to=s3://bucket/**)", "unknown"],
    ["copy_file(to=host:**)", "unknown"],
    ["write_file(content=a*)", "destroy"],
    ["write_file(user_name=a*)", "destroy"],
    ["notes/add_note(body=a*)", "write"],
  ])("not in %s, with the effect %s", (rule, effect, others) => expect(kindOf(rule, effect, others)).toBe("glob"));

  test("by what a late server's tool turns out to be", () => {
    const early = bindRule(parseRule("move_file(source=~/*)"), [MOVE]);
    const pattern = { kind: "path", text: "~/*", home: homedir(), windows: process.platform === "win32" };
    expect(early.patterns.get("source")).toEqual(pattern);
    const entries = [
      { ...MOVE, server: "other", effect: "destroy" },
      { ...MOVE, effect: "send" },
    ];
    const catalog = { setup: { servers: [] }, connections: [], pins: new Map(), entries, allow: [early] };
    const [late] = bindLateServer(catalog, { spec: { name: "s" } });
    expect(late.patterns.get("source")).toEqual({ kind: "glob", text: "~/*" });
  });
});
