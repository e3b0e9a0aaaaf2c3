import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { NodeStreamableHTTPServerTransport } from "@modelcontextprotocol/node";
import { McpServer } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import { folderWith } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { camera, png } from "../support/images.js";
import { configWith, puppet } from "../support/puppet.js";
import { deskWith, eventually, proxyOn, textOf } from "./host.js";

const findServer = (desk) => JSON.parse(readFileSync(desk.flags[1], "utf8")).mcpServers.desk;

test("a server that is slow to start does not keep the others from the host, and joins with its rules", async () => {
  const desk = deskWith({ notes: folderWith(), allow: ["post"] });
  desk.put("slow");
  const host = await proxyOn([...desk.flags, "--start-timeout", "300"]);
  expect(await host.tools()).toContain("read_note");
  expect(await host.tools()).not.toContain("post");
  rmSync(join(desk.folder, "slow"));
  await eventually(() => expect(host.told("tools/list_changed")).toHaveLength(1));
  expect(textOf(await host.call("post", { to: "me" }))).toBe("sent");
});

test("a bare rule that fits two late servers is not given to the second", async () => {
  const [one, two] = [deskWith(), deskWith()];
  for (const desk of [one, two]) desk.put("down");
  const mcpServers = { one: findServer(one), two: { ...findServer(two), cwd: two.folder } };
  one.put("holdfast.json", JSON.stringify({ mcpServers, allow: ["post"] }));
  const host = await proxyOn(one.flags);
  for (const [index, desk] of [one, two].entries()) {
    rmSync(join(desk.folder, "down"));
    await eventually(() => expect(host.told("tools/list_changed")).toHaveLength(index + 1));
  }
  await host.call("post", { to: "first" });
  expect(textOf(await host.call("two__post", { to: "second" }))).toContain("holdfast review");
  expect([one.seen(), two.seen()]).toEqual([["post first"], []]);
});

test("prompts that two servers share are told apart, and a shared URI is the first server's", async () => {
  const [one, two] = [deskWith(), deskWith()];
  const mcpServers = { one: findServer(one), two: { ...findServer(two), cwd: two.folder } };
  one.put("holdfast.json", JSON.stringify({ mcpServers, allow: ['two/"prompts/get"(name=greet, arguments=*)'] }));
  const { client } = await proxyOn(one.flags);
  const names = (await client.listPrompts()).prompts.map(({ name }) => name);
  expect(names).toEqual(["one__hello", "one__greet", "two__hello", "two__greet"]);
  await client.getPrompt({ name: "two__greet", arguments: { name: "Ada" } });
  await expect(client.getPrompt({ name: "one__greet", arguments: { name: "Ada" } })).rejects.toThrow("Not run");
  expect((await client.listResources()).resources).toHaveLength(1);
  await client.readResource({ uri: "desk://plan" });
  await expect(client.readResource({ uri: "other://x" })).rejects.toThrow("not found");
  expect([one.seen(), two.seen()]).toEqual([["read desk://plan"], ["greet Ada"]]);
});

test("a server that is now started differently offers nothing until `holdfast trust` has run", async () => {
  const desk = deskWith({}, { effects: false });
  await holdfast(["trust", "--yes", ...desk.flags]);
  desk.put("holdfast.json", JSON.stringify({ mcpServers: { desk: { ...findServer(desk), cwd: "./" } } }));
  const host = await proxyOn(desk.flags);
  const counts = async () =>
    [await host.tools(), (await host.client.listPrompts()).prompts, (await host.client.listResources()).resources].map(
      ({ length }) => length,
    );
  expect(await counts()).toEqual([0, 0, 0]);
  await expect(host.client.readResource({ uri: "desk://plan" })).rejects.toThrow();
  expect(desk.seen()).toEqual([]);
  await holdfast(["trust", "--yes", ...desk.flags]);
  await eventually(() => expect(host.told("tools/list_changed")).toHaveLength(1));
  expect(await counts()).toEqual([10, 2, 1]);
});

test("a web server that has lost its sessions is reached again, and the refused call runs once", async () => {
  const sessions = new Map();
  let calls = 0;
  const http = createServer(async (request, response) => {
    const id = request.headers["mcp-session-id"];
    if (id) return sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(404).end();
    const transport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: () => crypto.randomUUID(),
      onsessioninitialized: (session) => void sessions.set(session, transport),
    });
    const server = new McpServer({ name: "web", version: "1" });
    server.registerTool("count", {}, () => ({ content: [{ type: "text", text: String(++calls) }] }));
    await server.connect(transport);
    return transport.handleRequest(request, response);
  }).listen(0, "127.0.0.1");
  await once(http, "listening");
  onTestFinished(() => {
    http.close().closeAllConnections();
  });
  const web = { url: `http://127.0.0.1:${http.address().port}/mcp`, effects: { count: "read" } };
  const host = await proxyOn(deskWith({ mcpServers: { web } }).flags);
  expect(textOf(await host.call("count"))).toBe("1");
  sessions.clear();
  expect([textOf(await host.call("count")), calls]).toEqual(["2", 2]);
});

test("an image passes whole, unless a secret is among its bytes", async () => {
  const [large, telling] = [png(2, 2, "x".repeat(2e6)), png(1, 1, "my open-sesame-key")];
  const { entry } = puppet({ tools: [camera("shot", large, telling)] });
  const config = configWith({ mcpServers: { s: { ...entry, env: { API_KEY: "open-sesame-key" } } } });
  const { content } = await (await proxyOn(["--config", config])).call("shot");
  expect(content.map(({ data, text }) => text ?? data === large)).toEqual([true, expect.stringContaining("left out")]);
});
