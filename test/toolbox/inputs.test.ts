// What the gate is given besides the call: a tool's effect, the rules as bound to servers, and Holdfast's own files.
import { symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { OwnFiles } from "../../src/cautions/own-files.js";
import { parseDenial, parseRule } from "../../src/gate/syntax.js";
import { bindLateServer, bindRule, bindRules } from "../../src/toolbox/binding.js";
import { lookupEntry } from "../../src/toolbox/lookups.js";
import { resolveTrust } from "../../src/toolbox/trust.js";
import { folderWith } from "../support/files.js";

describe("a tool's effect", () => {
  const tool = { name: "t", annotations: { readOnlyHint: true, openWorldHint: false } };
  const pin = { launch: { command: "s" }, tools: [{ name: "other" }, tool] };
  const trust = (pinned, spec = {}, instructions = undefined) =>
    resolveTrust({ spec: { launch: pin.launch, effects: new Map(), own: false, ...spec }, instructions }, tool, pinned);
  const unknown = { trusted: false, effect: "unknown", effectFrom: "nowhere" };
  const declared = { trusted: true, effect: "read", effectFrom: "annotations" };

  test("comes from the config, else the lock, else a trusted server's annotations", () => {
    const corrected = { ...pin, effects: { t: "send" } };
    const effects = new Map([["t", "write"]]);
    expect(trust(undefined)).toEqual(unknown);
    expect(trust(undefined, { effects })).toEqual({ trusted: false, effect: "write", effectFrom: "config" });
    expect(trust(corrected, { effects })).toEqual({ trusted: true, effect: "write", effectFrom: "config" });
    expect(trust(corrected)).toEqual({ trusted: true, effect: "send", effectFrom: "lock" });
    for (const pinned of [pin, { ...pin, effects: {} }]) expect(trust(pinned)).toEqual(declared);
    for (const pinned of [undefined, { ...corrected, tools: [] }])
      expect(trust(pinned, { own: true })).toEqual(declared);
    expect(trust({ ...pin, instructions: "Hi." }, {}, "Hi.")).toEqual(declared);
    expect([trust({ ...pin, instructions: "" }), trust(pin, {}, "")]).toEqual([declared, declared]);
  });

  test.each([
    [{ launch: { command: "x" } }, "belongs to a server that is now started differently"],
    [{ instructions: "Hi." }, "belongs to a server whose instructions changed"],
    [{ tools: [{ name: "other" }] }, "is new since its server was trusted"],
    [{ tools: [{ name: "t" }] }, "has changed since its server was trusted"],
  ])("is unknown, and the tool withheld, once the pin differs by %j", (change, withheld) => {
    expect(trust({ ...pin, ...change })).toEqual({ ...unknown, withheld });
  });
});

test("a lookup is a read only if it says nothing but what its server listed", () => {
  const cache = { prompts: [{ name: "o" }, { name: "p" }], resources: { listed: new Set(["a:1"]) } };
  const spec = { name: "s", launch: {}, own: false };
  const entry = (method, args, more = {}, pin = undefined, deny = []) =>
    lookupEntry({ connection: { spec, cache, ...more }, method }, args, pin, deny);
  const listed = [entry("prompts/get", { name: "p" }), entry("resources/read", { uri: "a:1" })];
  const others = [
    entry("prompts/get", { name: "q" }),
    entry("prompts/get", { name: "p", arguments: {} }),
    entry("resources/read", { uri: "a:2" }),
    entry("resources/read", null),
    entry("resources/read", { uri: "a:1" }, { cache: undefined }),
    entry("completion/complete", { uri: "a:1" }),
  ];
  expect([...listed, ...others].map(({ effect }) => effect)).toEqual(["read", "read", ...others.map(() => "fetch")]);

  const own = { spec: { ...spec, own: true } };
  const [same, changed] = [{ launch: {} }, { launch: { command: "x" } }];
  const standing = [[{}], [{}, same], [{}, changed], [own], [own, changed]].map(([more, pin]) => {
    const { trusted, withheld } = entry("prompts/get", null, more, pin);
    return withheld ? `withheld ${trusted}` : trusted;
  });
  expect(standing).toEqual([false, true, "withheld false", true, true]);
  expect(entry("prompts/get", null, {}, undefined, [parseDenial("s/*")])).toMatchObject({
    server: "s",
    tool: "prompts/get",
    denial: { text: "s/*" },
    definition: { name: "prompts/get", inputSchema: { type: "object" } },
    effectFrom: "nowhere",
  });
});

describe("the rules of a catalog", () => {
  const server = (name, running = true, capabilities = {}, leftOutTools = []) => ({
    spec: { name },
    running,
    capabilities,
    leftOutTools,
  });
  const catalog = (
    { allow = [], deny = [], absent = [], pins = {}, connections = [server("a"), server("b")] },
    ...tools
  ) => ({
    setup: { absent, servers: connections.map(({ spec }) => spec) },
    connections,
    entries: tools.map((text) => ({ ...parseRule(text.replace("!", "")), withheld: text.endsWith("!") })),
    pins: new Map(Object.entries(pins).map(([name, tool]) => [name, { tools: [{ name: tool }] }])),
    allow: allow.map((text) => parseRule(text)),
    deny: deny.map((text) => parseDenial(text)),
  });
  const bound = (...args) => bindRules(catalog(...args)).map(({ server }) => server);

  test("go to the tool that the user knows: an offered or a pinned one before a withheld newcomer", () => {
    const allow = ["t"];
    expect(bound({ allow }, "a/u", "a/t", "b/t!")).toEqual(["a"]);
    expect(bound({ allow, pins: { a: "t", gone: "t" } }, "b/t!")).toEqual(["a"]);
    expect(bound({ allow }, "a/u", "b/t!")).toEqual(["b"]);
    const connections = [server("a"), server("b", true, { prompts: {} })];
    expect(bound({ allow: ['"prompts/get"'], connections })).toEqual(["b"]);
  });

  test("may name a tool that its server's entry leaves out", () => {
    expect(bound({ allow: ["t"], connections: [server("a"), server("b", true, {}, ["t"])] })).toEqual(["b"]);
  });

  test("may wait for a server that is absent or still starting, and else must fit a tool", () => {
    expect(bound({ allow: ["t"], deny: ["c/*", "c/t"], absent: ["c"] })).toEqual([undefined]);
    expect(bound({ allow: ["b/t"], connections: [server("b", false)] })).toEqual(["b"]);
    expect(bound({ allow: ["t"], connections: [server("a"), server("b", false)] })).toEqual([undefined]);
    for (const rules of [{ allow: ["t"] }, { deny: ["t"] }, { deny: ["c/*"] }]) {
      expect(() => bound(rules, "a/u")).toThrow("matches no tool");
    }
    expect(() => bound({ allow: ["t"], absent: ["c"] }, "a/t", "b/t")).toThrow("fits several servers");
  });

  test("reach a late server only if they name no other, and no other has that tool", () => {
    const late = catalog({ allow: ["t", "shared", "none", "a/t"] }, "b/t", "a/shared", "b/shared");
    expect(bindLateServer(late, server("b")).map(({ server }) => server)).toEqual(["b", undefined, undefined, "a"]);
  });
});

describe("Holdfast's own files", () => {
  const root = folderWith({ "home/x": "", "project/café.json": "", "project/holdfast.lock.json": "", "work/x": "" });
  const at = (...parts) => join(root, ...parts);
  const files = () => new OwnFiles({ configFile: at("project/café.json"), home: at("home") }, at("runs/run.jsonl"));
  const stdio = { kind: "stdio", cwd: at("work"), args: [] };
  const target = (value, { effect = "write", address = stdio, own = false, launch = {}, among = files() } = {}) =>
    among.findTarget({ effect, connection: { spec: { address, own, launch } } }, { a: [1, null, { b: value }] });

  test.each([
    ["x/HOLDFAST.json.bak", "config"],
    ["CAFÉ.json", "config"],
    ["../project/cafe\u0301.json", "config"],
    ["x/holdfast.lock.json", "pins"],
    ["../runs/run.jsonl", "trace"],
    ...["traces", "held", "history", "state", "cache"].map((kind) => [`../home/${kind}/x`, `${kind} folder`]),
    ...["+++ b/", "--- a/", "rename to ", "*** Delete File: ", "*** Move to: "].map((lead) => [
      `x\n${lead}../runs/run.jsonl \tdate\n`,
      "trace",
    ]),
    ["../home/traces2/x", undefined],
    ...["", "x", "..", "file://host/\0", "x\n +++ ../runs/run.jsonl", "holdfast.json\n"].map((text) => [
      text,
      undefined,
    ]),
  ])("are found in %j: %s", (text, what) => {
    expect(target(text)).toBe(what);
  });

  test("lie in the root folder", () => {
    expect(target("/", { effect: "destroy" })).toBe("config");
  });

  test("are found in a key, through a link, under ~, and from a folder on the server's command line", () => {
    expect([target({ "../runs/run.jsonl": 1 }), target(pathToFileURL(at("runs/run.jsonl")).href)]).toEqual([
      "trace",
      "trace",
    ]);
    symlinkSync(at("project/holdfast.lock.json"), at("work/pins"));
    expect(target("pins")).toBe("pins");
    const padded = (length) => "../runs/run.jsonl".padEnd(length, "/");
    expect([target(padded(4096)), target(padded(4097))]).toEqual(["trace", undefined]);
    expect(target(1, { address: { ...stdio, cwd: at("home/held") } })).toBe("held folder");
    symlinkSync(at("home"), at("work/link"), "junction");
    expect(target("link/held")).toBe("held folder");
    const among = new OwnFiles({ home: at("home") }, join(homedir(), "run.jsonl"));
    expect([target("~/run.jsonl", { among }), target("holdfast.json", { among })]).toEqual(["trace", "config"]);
    const from = (argument) => target("run.jsonl", { address: { ...stdio, args: [argument] } });
    expect([at("runs"), "../runs", "x/../../runs"].map(from)).toEqual(["trace", "trace", undefined]);
  });

  test("are listed by their names in a notes folder, a link with what it leads to", () => {
    const anywhere = { "/holdfast.json": "config", "/holdfast.lock.json": "pins" };
    expect(files().listIn(at("work"))).toEqual(anywhere);
    symlinkSync(at("project/café.json"), at("Link.json"));
    const linked = new OwnFiles({ configFile: at("Link.json"), home: homedir() }, at("Runs/Run.jsonl"));
    expect(linked.listIn(root)).toMatchObject({
      "link.json": "config",
      "project/café.json": "config",
      "runs/run.jsonl": "trace",
    });
  });

  test("include the standing instructions, also those that the notes do not have yet", () => {
    const setup = { instructionsFile: at("project/rules.md"), notes: { folder: at("work") }, home: at("home") };
    const among = new OwnFiles(setup, at("runs/run.jsonl"));
    for (const name of ["../project/rules.md", "AGENTS.md"]) expect(target(name, { among })).toBe("instructions");
  });

  test("are reached through a folder above them only by a tool that destroys or sends", () => {
    const effects = ["read", "write", "fetch", "destroy", "send", "unknown"];
    const found = effects.filter((effect) => target("../runs", { effect }));
    expect(found).toEqual(["destroy", "send", "unknown"]);
    expect(["../home", "../project"].map((folder) => target(folder, { effect: "destroy" }))).toEqual([
      "config",
      "config",
    ]);
    expect(target("", { effect: "destroy", address: { ...stdio, cwd: root } })).toBeUndefined();
  });

  test("are out of the built-in server's reach, and of no other's", () => {
    const web = { kind: "http" };
    const servers = [
      { own: true, launch: { folder: root } },
      { own: true, launch: {}, address: web },
      { address: web },
      { effect: "read" },
    ];
    expect(servers.map((server) => target("holdfast.json", server))).toEqual([
      undefined,
      "config",
      "config",
      undefined,
    ]);
  });
});

test("a bare denial is tied to the one server that it fits, and to none if it fits several", () => {
  const denial = { tool: "t", text: "t" };
  const tools = ["a", "b"].map((server) => ({ server, tool: "t" }));
  expect([bindRule(denial, tools.slice(1)).server, bindRule(denial, tools)]).toEqual(["b", denial]);
});

test("a function that declares no effect has an unknown one, though its program is trusted", () => {
  const spec = { launch: {}, effects: new Map(), own: true, undeclared: new Set(["a"]) };
  const effects = ["a", "b"].map((name) => resolveTrust({ spec }, { name, inputSchema: { type: "object" } }).effect);
  expect(effects).toEqual(["unknown", "send"]);
});
