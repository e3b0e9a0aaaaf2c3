import { specTypeSchemas } from "@modelcontextprotocol/client";
import fc from "fast-check";
import { expect, test } from "vitest";
import { listWarnings } from "../../src/cli/warnings.js";
import { readConfig } from "../../src/config/config.js";
import { resolveSetup } from "../../src/config/setup.js";
import { repairResult } from "../../src/mcp/repair.js";
import { stringifyJson } from "../../src/system/json.js";
import { Catalog } from "../../src/toolbox/catalog.js";
import { configWith, puppet } from "../support/puppet.js";
import { connectTo, said, webPuppet } from "../support/web-puppet.js";

const object = { type: "object" };
const MODERN = {
  "server/discover": { resultType: "complete", supportedVersions: ["2026-07-28"], capabilities: { tools: {} } },
};

test("a program's odd schemas are repaired, and a broken tool costs only itself and is named", async () => {
  const anyOf = [{ required: ["a"] }, { required: ["b"] }];
  const server = puppet({
    tools: [
      { name: "empty", inputSchema: {} },
      { name: "either", inputSchema: { anyOf } },
      { name: "nulls", description: null, inputSchema: { ...object, required: null, properties: null } },
      { name: "hints", annotations: { readOnlyHint: "true", title: "Hints" }, inputSchema: null },
      { name: "bro\x1bken", inputSchema: { type: "string" } },
      { name: 7 },
    ],
  });
  const catalog = await Catalog.open(
    resolveSetup({ config: readConfig(configWith({ mcpServers: { s: server.entry } })) }),
  );
  await catalog.close();
  expect(catalog.connections[0].tools).toEqual([
    { name: "empty", inputSchema: object },
    { name: "either", inputSchema: { ...object, anyOf } },
    { name: "nulls", inputSchema: object },
    { name: "hints", annotations: { title: "Hints" }, inputSchema: object },
  ]);
  expect(listWarnings(catalog)).toEqual([
    "The tool bro\\eken of the server s is left out: it has an inputSchema that does not describe an object.",
    'A tool of the server s is left out: it has no valid "name".',
  ]);
});

test("a tool that requires tasks is left out by name, until the server lists it otherwise", async () => {
  const tools = (taskSupport) => ({ tools: [{ name: "research", inputSchema: object, execution: { taskSupport } }] });
  const server = await webPuppet({ results: { "tools/list": tools("required") } });
  const { connection } = await connectTo({ url: server.url });
  expect([connection.tools, connection.warnings]).toEqual([[], [expect.stringMatching(/tool research .* MCP task/)]]);
  server.results["tools/list"] = tools("optional");
  await connection.relist();
  expect([connection.tools, connection.warnings]).toEqual([tools("optional").tools, []]);
});

test("a definition that the protocol allows stays as it came, so that it matches its pin", async () => {
  const properties = { id: { type: "integer", maximum: 2 ** 63, default: null }, inner: { ...object, required: null } };
  const tool = { name: "act", title: "Act", inputSchema: { ...object, properties }, _meta: { a: null } };
  const older = { ...tool, outputSchema: { ...object, properties }, execution: { taskSupport: "forbidden" } };
  const newer = { ...tool, inputSchema: { ...object, required: null }, outputSchema: { type: "array" } };
  for (const results of [{ "tools/list": { tools: [older] } }, { ...MODERN, "tools/list": { tools: [newer] } }]) {
    const { connection } = await connectTo({ url: (await webPuppet({ results })).url });
    expect(connection.tools).toEqual(results["tools/list"].tools);
  }
});

test("an odd handshake, and odd lists of resources and prompts, are tolerated", async () => {
  const capabilities = { tools: true, resources: { subscribe: null }, prompts: [], logging: null };
  const server = await webPuppet({
    results: {
      initialize: { protocolVersion: "2025-06-18", capabilities, serverInfo: { version: 1 }, instructions: null },
      "resources/list": { resources: [{ uri: "a:1", size: "big" }, { name: "lost" }], nextCursor: null },
      "resources/templates/list": { resourceTemplates: null },
      "prompts/list": {
        prompts: [{ name: "greet", arguments: [{ name: "who", required: null }, {}] }, null],
        nextCursor: "",
      },
      "resources/read": { contents: [{ text: "kept", mimeType: null }, { uri: "a:2" }] },
      "prompts/get": { description: null, messages: [{ role: "system", content: "Hello" }] },
    },
  });
  const { connection, lookUp } = await connectTo({ url: server.url });
  await Promise.all([connection.cache.list("resources"), connection.cache.list("prompts")]);
  expect([connection.tools.length, [...connection.cache.resources.listed.values()], connection.cache.prompts]).toEqual([
    1,
    [{ uri: "a:1", name: "a:1" }],
    [{ name: "greet", arguments: [{ name: "who" }] }],
  ]);
  expect(connection.warnings).toEqual(['The resource lost of the server web is left out: it has no valid "uri".']);
  expect((await lookUp("resources/read", { uri: "a:1" })).reply.contents).toMatchObject([
    { text: "kept" },
    { text: expect.stringContaining("left out") },
  ]);
  expect((await lookUp("prompts/get", { name: "greet" })).result).toEqual(said("Hello"));
});

test.each([
  ["json", {}],
  ["events", {}],
  ["sse", {}],
  ["json", MODERN],
])("over %s, an odd result is read, and a large number keeps its digits (%#)", async (transport, results) => {
  const server = await webPuppet({ transport, results });
  const { call } = await connectTo({ url: server.url });
  const answer = (result) => {
    server.results["tools/call"] = result;
    return call();
  };
  const content = [{ type: "text", text: "ok", annotations: null }, { type: "image" }, { type: "video" }, "bare"];
  expect((await answer({ content, structuredContent: null, isError: null, _meta: null })).result).toEqual({
    isError: false,
    content: [
      "ok",
      expect.stringMatching(/"image" is left out: it has no valid/),
      expect.stringContaining('"video" is left out'),
      "bare",
    ].map((text) => ({ type: "text", text })),
  });
  expect((await answer({ content: "no", isError: "true" })).result).toEqual({ ...said("no"), isError: true });
  expect(await answer('{"id":ID,"result":null,"error":"no such record"}')).toMatchObject({
    outcome: "failed",
    error: "no such record",
  });
  const exact = '[9007199254740993,"9007199254740993"]';
  const { result } = await answer(`{"jsonrpc":"2.0","id":ID,"error":null,\n"result":{"structuredContent":${exact}}}`);
  expect(stringifyJson(result.structuredContent)).toBe(exact);
});

test("whatever a list or a result holds, the protocol's schema accepts its repair", () => {
  const keys =
    "name type text data uri blob resource annotations inputSchema outputSchema required properties icons arguments";
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, true, 3, "text", "object", "image", "resource", "resource_link"),
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(fc.constantFrom(...keys.split(" ")), tie("value"), { maxKeys: 6 }),
    ),
  }));
  const kinds = [
    ["tools/list", "tools", "ListToolsResult"],
    ["prompts/list", "prompts", "ListPromptsResult"],
    ["resources/read", "contents", "ReadResourceResult"],
    ["tools/call", "content", "CallToolResult"],
  ];
  fc.assert(
    fc.property(fc.array(value), fc.constantFrom(...kinds), (items, [method, key, schema]) => {
      const { result } = repairResult(method, { [key]: items }, false);
      expect(specTypeSchemas[schema]["~standard"].validate(result).issues).toBeUndefined();
    }),
  );
});
