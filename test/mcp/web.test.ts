import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import { readConfig } from "../../src/config/config.js";
import { resolveSetup } from "../../src/config/setup.js";
import { Catalog } from "../../src/toolbox/catalog.js";
import { filesIn, folderWith, jsonLines, scriptOf } from "../support/files.js";
import { holdfast, ROOT } from "../support/holdfast.js";
import { configWith } from "../support/puppet.js";
import { runScript, traceIn } from "../support/run.js";

async function listen(handle) {
  const server = createServer(handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { server, origin: `http://127.0.0.1:${server.address().port}` };
}

function mcpWith(act) {
  const factory = () => {
    const server = new McpServer({ name: "web", version: "1" });
    server.registerTool("act", {}, async (context) => ({ content: [{ type: "text", text: await act(context) }] }));
    return server;
  };
  return toNodeHandler(createMcpHandler(factory));
}

test("one run uses the notes server, the official filesystem server and the everything server over HTTP", async () => {
  const everything = spawn(process.execPath, [join(ROOT, "test/support/everything-http.js")]);
  onTestFinished(() => everything.kill());
  const port = String((await once(everything.stdout, "data"))[0]).trim();
  const project = folderWith({ "plan.txt": "Ship in May." });
  const filesystem = join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
  const config = configWith({
    notes: folderWith({ "a.md": "Budget: 5" }),
    mcpServers: {
      files: { command: process.execPath, args: [filesystem, project], effects: { read_text_file: "read" } },
      everything: { url: `http://127.0.0.1:${port}/mcp`, effects: { echo: "read" } },
    },
  });
  const path = join(project, "plan.txt");
  const reads = [
    { tool: "read_note", args: { name: "a.md" } },
    { tool: "read_text_file", args: { path } },
    { tool: "echo", args: { message: "hello" } },
  ];
  const model = scriptOf(reads, { tool: "write_file", args: { path, content: "" } }, { answer: "Done." });
  const { code, stdout } = await holdfast(["run", "Go.", "--config", config, "--model", model, "--json"]);
  expect(jsonLines(stdout).slice(1)).toMatchObject([
    { server: "notes", result: { text: "Budget: 5" } },
    { server: "files", result: { content: "Ship in May." } },
    { server: "everything", result: "Echo: hello" },
    { server: "files", gate: { verdict: "refused" } },
    { answer: "Done." },
  ]);
  expect([code, filesIn(project)]).toEqual([3, { "plan.txt": "Ship in May." }]);
});

test("headers are sent, and their secrets reach neither the model nor the trace", async () => {
  let given = "";
  const mcp = mcpWith(() => `you sent ${given}`);
  const { origin } = await listen((request, response) => {
    given = request.headers.authorization;
    mcp(request, response);
  });
  const web = { url: origin, headers: { Authorization: "Bearer open-sesame" }, effects: { act: "read" } };
  const { calls, seen, trace } = await runScript([{ tool: "act" }], { servers: { web } });
  expect([given, calls[0].result]).toEqual(["Bearer open-sesame", "you sent Bearer [secret]"]);
  expect(JSON.stringify([seen, traceIn(trace)])).not.toContain("open-sesame");
});

test.each(["before", "after"])(
  "a connection that breaks %s the reply has begun leaves the outcome unknown",
  async (when) => {
    let calls = 0;
    const mcp = mcpWith(() => "");
    const { origin } = await listen((request, response) => {
      if (request.headers["mcp-method"] !== "tools/call") return mcp(request, response);
      calls++;
      if (when === "before") return response.destroy();
      response.writeHead(200, { "content-type": "text/event-stream" }).write(": working\n\n", () => response.destroy());
    });
    const run = await runScript([{ tool: "act" }], {
      servers: { web: { url: origin } },
      allow: ["act"],
      callTimeout: 30,
    });
    expect([run.calls[0].outcome, calls]).toEqual(["unknown", 1]);
    expect(run.calls[0].result.error).not.toContain("--call-timeout");
  },
);

test("a server that refuses the connection is named", async () => {
  const { server, origin } = await listen(() => {});
  await once(server.close(), "close");
  const { stopped, message } = await runScript([], { servers: { web: { url: origin } } });
  expect([stopped, message]).toEqual(["server", expect.stringMatching(/server web did not start.*ECONNREFUSED/)]);
});

test("an OAuth sign-in is done once, with PKCE; its tokens are private, and are refreshed", async () => {
  let valid = "access-token-1";
  let challenge = "";
  const mcp = mcpWith(() => `hello ${valid}`);
  const { origin } = await listen(async (request, response) => {
    const json = (body, status = 200) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    const body = async () => Buffer.concat(await request.toArray()).toString();
    if (request.url.startsWith("/.well-known/oauth-protected-resource"))
      return json({ resource: `${origin}/mcp`, authorization_servers: [origin] });
    if (request.url === "/.well-known/oauth-authorization-server") {
      const endpoints = {
        authorization_endpoint: `${origin}/authorize`,
        token_endpoint: `${origin}/token`,
        registration_endpoint: `${origin}/register`,
      };
      return json({
        issuer: origin,
        ...endpoints,
        response_types_supported: ["code"],
        code_challenge_methods_supported: ["S256"],
      });
    }
    if (request.url === "/register") return json({ ...JSON.parse(await body()), client_id: "holdfast" }, 201);
    if (request.url === "/token") {
      const form = new URLSearchParams(await body());
      const proved =
        createHash("sha256")
          .update(form.get("code_verifier") ?? "")
          .digest("base64url") === challenge;
      const right = (proved && form.get("code") === "right") || form.get("refresh_token") === "refresh-token";
      return right
        ? json({ access_token: valid, refresh_token: "refresh-token", token_type: "Bearer" })
        : json({ error: "invalid_grant" }, 400);
    }
    return request.headers.authorization === `Bearer ${valid}` ? mcp(request, response) : json({}, 401);
  });
  const config = configWith({ mcpServers: { web: { url: `${origin}/mcp`, effects: { act: "read" } } } });
  expect((await runScript([], { config })).message).toContain('Run "holdfast trust web" on a terminal');

  let forged = 0;
  const signIn = async (_server, { searchParams: query }) => {
    challenge = query.get("code_challenge");
    forged = (await fetch(`${query.get("redirect_uri")}?code=wrong&state=guess`)).status;
    await fetch(`${query.get("redirect_uri")}?code=right&state=${query.get("state")}`);
  };
  const catalog = await Catalog.open(resolveSetup({ config: readConfig(config) }), { signIn });
  expect([catalog.failures, forged]).toEqual([[], 400]);
  await catalog.close();
  const folder = join(process.env.HOLDFAST_HOME!, "state/oauth");
  expect(readdirSync(folder).map((name) => statSync(join(folder, name)).mode & 0o777)).toEqual([0o600]);

  valid = "access-token-2";
  expect((await runScript([{ tool: "act" }], { config })).calls[0].result).toBe("hello [secret]");
});
