import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CfWorkerJsonSchemaValidator } from "@modelcontextprotocol/client/validators/cf-worker";
import fc from "fast-check";
import { expect, test } from "vitest";
import { markNumbers, parseJson, stringifyJson } from "../../src/system/json.js";
import { readArguments, validateArguments } from "../../src/toolbox/validate.js";
import { eventually, proxyOn } from "../proxy/host.js";
import { folderWith } from "../support/files.js";
import { ROOT } from "../support/holdfast.js";
import { configWith, puppet } from "../support/puppet.js";
import { runScript } from "../support/run.js";

const DIGITS = '"id":9007199254740993,"rate":0.12345678901234567891';
const call = (tool, args = {}) => ({ tool, args });
const toolWith = (properties, more = {}) => ({ name: "t", inputSchema: { type: "object", properties, ...more } });
const shown = (run) => run.seen[1].messages.slice(2).map(({ text }) => text.split("\n").slice(1, -1).join("\n"));

function ledger() {
  const log = join(folderWith({ log: "" }), "log");
  const entry = {
    command: process.execPath,
    args: [join(ROOT, "test/toolbox/ledger-server.js"), log],
    env: { TOKEN: "tok-5ecret-9f3a7c1e55" },
    effects: { find: "read", leak: "read", remove: "destroy" },
  };
  return { entry, got: () => readFileSync(log, "utf8") };
}

test("any number keeps its digits, and any string stays a string", () => {
  const number = fc.stringMatching(/^-?[1-9]\d{0,30}$|^0\.[1-9]\d{18,30}[1-9]$/);
  const text = fc.oneof(fc.string(), number, fc.constant('\\"9007199254740993"\\'));
  fc.assert(
    fc.property(fc.array(fc.tuple(text, number)), (pairs) => {
      const json = `[${pairs.map(([key, digits]) => `{${JSON.stringify(key)}:[${digits},${JSON.stringify(key)}]}`)}]`;
      expect(stringifyJson(parseJson(json))).toBe(json);
      expect(stringifyJson(parseJson(JSON.stringify(JSON.parse(markNumbers(json)))))).toBe(json);
    }),
  );
  expect(parseJson("[1e300, 1.5000000000000000000, 0.30000000000000004]")).toEqual([1e300, 1.5, 0.1 + 0.2]);
  expect(stringifyJson(parseJson("[1e400,1e-400]"))).toBe("[1e400,1e-400]");
  expect(JSON.stringify(parseJson("[9007199254740993]"))).toBe('["9007199254740993"]');
});

test("a result keeps its digits for the model and the trace, and an id that would be rounded is not sent", async () => {
  const { entry, got } = ledger();
  const trace = join(folderWith(), "run.jsonl");
  const ids = ["9007199254740993", "10000000000000000001"].map((id) => parseJson(`{"id":${id}}`));
  const removals = [...ids, JSON.parse('{"id":9007199254740993}'), { id: "9007199254740993" }];
  const run = await runScript([[call("find"), call("leak"), ...removals.map((args) => call("remove", args))]], {
    servers: { s: entry },
    allow: ["remove"],
    trace,
  });
  const [found, leaked] = shown(run);
  expect([found, leaked]).toEqual([`{${DIGITS}}`, `{${DIGITS},"key":"[secret]"}`]);
  for (const { result } of run.calls.slice(2, 5)) expect(result.error).toContain("Send it as a string");
  expect(got().match(/"arguments":\{[^}]+\}/g)).toEqual(['"arguments":{"id":"9007199254740993"}']);
  expect(readFileSync(trace, "utf8")).toContain(`"result":{${DIGITS}}`);
  expect(readFileSync(trace, "utf8")).toContain('"args":{"id":10000000000000000001}');
});

test("the proxy passes on a result's digits, and refuses a client's number that it would round", async () => {
  const { entry, got } = ledger();
  const host = await proxyOn(["--config", configWith({ mcpServers: { s: entry }, allow: ["remove"] })]);
  let output = "";
  host.child.stdout.on("data", (text) => {
    output += text;
  });
  await host.call("find");
  await host.call("leak");
  const params = '{"name":"remove","arguments":{"id":10000000000000000001}}';
  host.child.stdin.write(`{"jsonrpc":"2.0","id":"raw","method":"tools/call","params":${params}}\n`);
  await eventually(() => expect(output).toContain('"raw"'));
  expect(output).toContain(`"structuredContent":{${DIGITS}}`);
  expect(output).toContain(`"structuredContent":{${DIGITS},"key":"[secret]"}`);
  expect(output).toContain("Send it as a string");
  expect(got()).not.toContain("remove");
});

test("arguments with one reading are converted before the gate judges, shows and sends them", async () => {
  const { inputSchema } = toolWith({ limit: { type: "integer" }, done: { type: "boolean" }, tag: { type: "string" } });
  const server = puppet({ tools: [{ name: "t", inputSchema, effect: "destroy" }] });
  const asked = [];
  const run = await runScript([[call("t", { limit: "5", done: "True", tag: null }), call("t", { limit: "6" })]], {
    servers: { s: server.entry },
    allow: ["t(limit=5, done=true)"],
    ask: ({ args }) => asked.push(args) > 0,
  });
  expect([run.verdicts, asked]).toEqual([["allowed", "approved"], [{ limit: 6 }]]);
  expect(server.events().flatMap(({ args }) => args ?? [])).toEqual([{ limit: 5, done: true }, { limit: 6 }]);
});

const INTEGER = { type: "integer" };
const POINT = { type: "object", properties: { x: INTEGER, label: { type: "string" } } };

test.each([
  [{ anyOf: [INTEGER, { type: "null" }] }, "5", 5],
  [{ anyOf: [INTEGER, { const: "all" }] }, "5", 5],
  [{ enum: [1, 2] }, "2", 2],
  [{ type: "array", items: { $ref: "#/$defs/point" } }, '[{"x": "1", "label": null}]', [{ x: 1 }]],
  [{ allOf: [{ $ref: "#/$defs/point" }] }, { x: "1", label: "2" }, { x: 1, label: "2" }],
  [{ type: "array", prefixItems: [{ type: "string" }, { type: "boolean" }] }, ["1", "FALSE"], ["1", false]],
  [{ type: "object", additionalProperties: INTEGER }, { a: "1" }, { a: 1 }],
])("a nested value is converted too: %j", (schema, given, meant) => {
  expect(readArguments(toolWith({ v: schema }, { $defs: { point: POINT } }), { v: given }).args).toEqual({ v: meant });
});

test.each([
  ...["", "007", "1,000", "0x10", "5.5", "9007199254740993", "true"].map((text) => [INTEGER, text]),
  [{ type: "boolean" }, "1"],
  [{ type: "string" }, 1.1],
  [{ type: "string", nullable: true }, null],
  [{ type: "array" }, "a, b"],
  [{ type: "array", items: INTEGER }, [null]],
  [{ type: "object", additionalProperties: INTEGER }, { a: null }],
  [{ type: "array" }, "[".repeat(3000) + "]".repeat(3000)],
])("a value with no reading or with several is refused as it is: %j, case %#", (schema, v) => {
  const tool = toolWith({ v: schema });
  expect(readArguments(tool, { v }).args).toEqual({ v });
  expect(validateArguments(tool, { v })).toBeDefined();
});

test("valid arguments are never changed, and changed ones are valid", () => {
  const types = fc.uniqueArray(fc.constantFrom("string", "integer", "boolean", "null", "array"), { minLength: 1 });
  const { schema } = fc.letrec((tie) => ({
    schema: fc.oneof(
      { maxDepth: 2 },
      fc.record({ type: types }),
      fc.record({ type: fc.constant("string"), minLength: fc.constant(2) }),
      fc.record({ anyOf: fc.tuple(tie("schema"), tie("schema")) }),
      fc.record({ type: fc.constant("array"), items: tie("schema") }),
    ),
  }));
  const plain = fc.constantFrom("5", "True", "[]", '["5"]', "null", "x", 5, true, null);
  const value = fc.oneof(plain, fc.array(plain, { maxLength: 2 }));
  const seen = { kept: 0, changed: 0 };
  fc.assert(
    fc.property(schema, schema, fc.record({ a: value, b: value }), (a, b, args) => {
      const tool = toolWith({ a, b }, { required: ["a"] });
      const check = new CfWorkerJsonSchemaValidator().getValidator(structuredClone(tool.inputSchema));
      const before = JSON.stringify(args);
      const result = readArguments(tool, args).args;
      const changed = JSON.stringify(result) !== before;
      if (changed) expect([check(args).valid, check(result).valid]).toEqual([false, true]);
      if (changed || check(args).valid) seen[changed ? "changed" : "kept"]++;
      expect(JSON.stringify(args)).toBe(before);
    }),
    { numRuns: 500 },
  );
  expect(Math.min(seen.kept, seen.changed)).toBeGreaterThan(10);
});

test("the model sees data that is only in structuredContent, and no data twice", async () => {
  const events = [{ title: "Café\nat noon" }, { title: "Gym" }];
  const missing = [
    [["Found 2 events"], { events }],
    [["Found 12 ids"], { ids: [1, 2] }],
    [["Found 2"], { counts: { dentist: 2 } }],
  ];
  const repeated = [
    [[JSON.stringify({ events })], { events }],
    [[JSON.stringify({ events }, null, 2).replace("é", "\\u00e9")], { events }],
    [events.map((event) => JSON.stringify(event)), { result: events }],
    [['a "file"\nof two lines'], { content: 'a "file"\nof two lines' }],
    [["Place: Gym. Title: Swim."], { title: "swim", place: "gym" }],
  ];
  const tools = [...missing, ...repeated].map(([texts, structuredContent], index) => ({
    name: `t${index}`,
    effect: "read",
    result: { content: texts.map((text) => ({ type: "text", text })), structuredContent },
  }));
  const run = await runScript([tools.map(({ name }) => call(name))], { servers: { s: puppet({ tools }).entry } });
  expect(shown(run)).toEqual([
    ...missing.map(([texts, data]) => `${texts[0]}\n${JSON.stringify(data)}`),
    ...repeated.map(([texts]) => texts.join("\n")),
  ]);
});
