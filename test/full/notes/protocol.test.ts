import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { localhostHostValidation, localhostOriginValidation, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createNotesServer } from "../../../src/notes/index.js";
import { filesIn, folderWith } from "../../support/files.js";
import { BINARY, ROOT } from "../../support/holdfast.js";

const run = promisify(execFile);
const TOOLS = join(ROOT, "test/full/tools/node_modules/@modelcontextprotocol");

describe("the MCP Inspector", () => {
  test("lists and calls every tool", async () => {
    const folder = folderWith({ "a.md": "- [ ] pay #home\n", "a.base": "views: []" });
    const home = folderWith();
    const notes = { command: process.execPath, args: [BINARY, "notes", folder], env: { HOLDFAST_HOME: home } };
    const config = join(folderWith({ "mcp.json": JSON.stringify({ mcpServers: { notes } }) }), "mcp.json");
    const inspect = async (...args) => {
      const launcher = [join(TOOLS, "inspector/clients/launcher/build/index.js"), "--cli", "--config", config];
      const env = { ...process.env, HOME: home };
      return JSON.parse(
        (await run(process.execPath, [...launcher, "--server", "notes", "--method", ...args], { env })).stdout,
      );
    };
    const calls = {
      list_notes: [[], { notes: ["a.md"] }],
      read_note: [["name=a.md"], { text: "- [ ] pay #home\n" }],
      read_notes: [['names=["a"]'], { notes: [{ name: "a.md", text: "- [ ] pay #home\n" }] }],
      read_attachment: [["name=a.base"], { name: "a.base" }],
      search_notes: [["query=pay", "limit=1"], { total: 1 }],
      count_notes: [[], { count: 1 }],
      list_tags: [[], { tags: [{ tag: "home", count: 1 }] }],
      list_tasks: [[], { total: 1 }],
      add_note: [["title=b", 'tags=["x"]'], { id: "b.md" }],
      append_note: [["name=b.md", "text=See [[a]]"], { name: "b.md" }],
      edit_note: [["name=b.md", 'properties={"n":1}'], { name: "b.md" }],
      describe_notes: [[], { notes: 2 }],
      list_links: [["kind=in", "name=a"], { links: [{ from: "b.md", to: "a.md" }] }],
      edit_notes: [["tag=x", 'properties={"n":2}'], { changed: 1 }],
      rename_in_notes: [["kind=tag", "from=x", "to=y"], { changed: 1 }],
      set_task: [["name=a.md", "text=pay", "done=true"], { done: true }],
      move_section: [["name=b.md", "to=d.md"], { to: "d.md" }],
      move_note: [["name=a.md", "to=c.md"], { relinked: 1 }],
      delete_note: [["name=c.md"], { deleted: "c.md" }],
      restore_note: [["name=c.md"], { name: "c.md" }],
    };
    const { tools } = await inspect("tools/list", "--strict");
    expect(tools.map(({ name }) => name).sort()).toEqual(Object.keys(calls).sort());
    for (const [tool, [args, result]] of Object.entries(calls)) {
      const answer = await inspect("tools/call", "--tool-name", tool, ...args.flatMap((pair) => ["--tool-arg", pair]));
      expect(answer.structuredContent, tool).toMatchObject(result);
    }
    expect(filesIn(folder)).toEqual({
      "a.base": "views: []",
      "b.md": "",
      "c.md": "- [x] pay #home\n",
      "d.md": "---\ntags: [y]\nn: 2\n---\nSee [[c]]\n",
    });
  });

  test("npm run inspect serves its page, and cleans up when it is stopped", async () => {
    const temporary = folderWith();
    const probe = createServer().listen(0, "127.0.0.1");
    await once(probe, "listening");
    const { port } = probe.address();
    await once(probe.close(), "close");
    const env = {
      ...process.env,
      HOME: folderWith(),
      TMPDIR: temporary,
      MCP_AUTO_OPEN_ENABLED: "false",
      CLIENT_PORT: `${port}`,
    };
    const child = spawn(process.execPath, [join(ROOT, "scripts/inspect.js")], {
      env,
      stdio: ["ignore", "pipe", "ignore"],
    });
    onTestFinished(() => void child.kill());
    let output = "";
    child.stdout.on("data", (text) => {
      output += text;
    });
    const address = new RegExp(`http://(?:localhost|127\\.0\\.0\\.1):${port}\\S*`);
    await expect.poll(() => output, { timeout: 120_000 }).toMatch(address);
    expect(await (await fetch(address.exec(output)[0])).text()).toContain("Inspector");
    child.kill("SIGINT");
    await once(child, "exit");
    expect(readdirSync(temporary).filter((name) => name.startsWith("holdfast"))).toEqual([]);
  });
});

describe("the conformance suite", () => {
  const GENERAL = ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"];
  const NOT_APPLICABLE = {
    "it calls a fixture tool of the suite's own, such as test_simple_text": /^tools-call-|^json-schema-/,
    "the notes server never asks the client for anything": /^elicitation-/,
    "it offers tools alone: no resources, prompts, completions or log": /^(resources|prompts|completion|logging)-/,
    "they need sessions on HTTP, and the product serves stdio": /^server-sse-/,
  };
  const conformance = (...args) =>
    run(process.env.NEWER_NODE ?? process.execPath, [join(TOOLS, "conformance/dist/index.js"), ...args], {
      cwd: folderWith(),
    });
  const folder = folderWith({ "a.md": "" });
  const handle = toNodeHandler(createMcpHandler(() => createNotesServer({ folder })));
  const guards = [localhostHostValidation(), localhostOriginValidation()];
  const http = createServer((request, response) => {
    if (guards.every((guard) => guard(request, response))) void handle(request, response);
  });

  beforeAll(async () => {
    if (!process.env.NEWER_NODE && Number.parseInt(process.versions.node, 10) < 22)
      throw new Error("The conformance suite needs Node 22 or later. Set NEWER_NODE to the path of one.");
    await once(http.listen(0, "127.0.0.1"), "listening");
  });
  afterAll(() => void http.close());

  test.each(GENERAL)("passes %s", async (scenario) => {
    const results = folderWith();
    await conformance(
      "server",
      "--url",
      `http://127.0.0.1:${http.address().port}/mcp`,
      "--scenario",
      scenario,
      "-o",
      results,
    );
    const checks = JSON.parse(readFileSync(join(results, readdirSync(results)[0], "checks.json"), "utf8"));
    expect(new Set(checks.map(({ status }) => status))).toEqual(new Set(["SUCCESS"]));
  });

  test("has no other server scenario than those that do not apply", async () => {
    const { stdout } = await conformance("list");
    const scenarios = [...stdout.split("Client scenarios")[0].matchAll(/^ {2}- (\S+)/gm)].map(([, name]) => name);
    const applying = scenarios.filter((name) => !Object.values(NOT_APPLICABLE).some((pattern) => pattern.test(name)));
    expect(applying).toEqual(GENERAL);
  });
});
