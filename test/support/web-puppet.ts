import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { DEFAULT_LIMITS } from "../../src/config/limits.js";
import { Gate } from "../../src/gate/gate.js";
import { Connection } from "../../src/mcp/connection.js";
import { Redactor } from "../../src/system/redact.js";

export const said = (text) => ({ content: [{ type: "text", text }] });

/**
 * An MCP server on loopback, written by hand since the SDK would not misbehave. It speaks Streamable HTTP, with JSON
 * or with event streams, or HTTP+SSE. `results` has a result, or a function that gives one, for each method; a string
 * is sent as the whole message, with ID for its id. `intercept` sees each request first, and may answer it.
 */
export async function webPuppet({ transport = "json", results = {}, intercept = () => {} } = {}) {
  const sessions = new Map();
  const puppet = {
    /** The requests that were carried out. */
    served: [],
    count: (method) => puppet.served.filter((request) => request.method === method).length,
    /** Forgets the sessions, as a server does that restarts. */
    expire: () => sessions.clear(),
    sessions,
    expiredReply: [404, ""],
    results: {
      initialize: {
        protocolVersion: "2025-11-25",
        capabilities: { tools: {}, resources: {}, prompts: {} },
        serverInfo: { name: "puppet", version: "1" },
      },
      "tools/list": { tools: [{ name: "act", inputSchema: { type: "object" } }] },
      "tools/call": said("done"),
      ...results,
    },
  };
  const events = { "content-type": "text/event-stream" };
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    const message = body.startsWith("{") ? JSON.parse(body) : {};
    if (await intercept({ request, response, message, body })) return;
    const { id, method, params } = message;
    let session = request.headers["mcp-session-id"] ?? request.url.split("session=")[1];
    if (request.method === "GET" && transport === "sse") {
      session = String(process.hrtime.bigint() + 10n ** 19n);
      sessions.set(session, response);
      return response.writeHead(200, events).write(`event: endpoint\ndata: /messages?session=${session}\n\n`);
    }
    if (request.method !== "POST") return response.writeHead(405).end();
    if (!session && transport !== "sse" && method === "initialize") {
      session = crypto.randomUUID();
      sessions.set(session, undefined);
      response.setHeader("mcp-session-id", session);
    }
    if (!session && !(method in puppet.results && puppet.results["server/discover"]))
      return response.writeHead(400).end("session is required");
    if (session && !sessions.has(session))
      return response.writeHead(puppet.expiredReply[0]).end(puppet.expiredReply[1]);
    puppet.served.push({ method, params, body });
    if (id === undefined || transport === "sse") response.writeHead(202).end();
    if (id === undefined) return;

    const stream =
      transport === "sse" ? sessions.get(session) : transport === "events" && response.writeHead(200, events);
    const emit = (text) => stream.write(`event: message\r\ndata: ${text.replaceAll("\n", "\r\ndata: ")}\r\n\r\n`);
    const notify = (name, values) => emit(JSON.stringify({ jsonrpc: "2.0", method: name, params: values }));
    const given = puppet.results[method] ?? {};
    const result = typeof given === "function" ? await given(params, notify) : given;
    const text =
      typeof result === "string"
        ? result.replace("ID", JSON.stringify(id))
        : JSON.stringify({ jsonrpc: "2.0", id, result });
    if (!stream) return response.writeHead(200, { "content-type": "application/json" }).end(text);
    emit(text);
    if (transport === "events") response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  const origin = `http://127.0.0.1:${server.address().port}`;
  return Object.assign(puppet, { origin, url: `${origin}/mcp`, stop });
}

/** A puppet with a sign-in service whose refresh tokens work once. `needs` gives the scope for a method, if any. */
export async function guardedPuppet({ needs = () => "read", registers = true, ...options } = {}) {
  const service = { refreshes: 0, down: false, links: [], forms: [], access: new Map(), refresh: new Map() };
  const issue = (scope) => {
    const tokens = { access_token: crypto.randomUUID(), refresh_token: crypto.randomUUID(), token_type: "Bearer" };
    service.access.set(`Bearer ${tokens.access_token}`, scope);
    service.refresh.set(tokens.refresh_token, scope);
    return tokens;
  };
  const grant = (form) => {
    if (form.has("refresh_token")) {
      service.refreshes++;
      const scope = service.refresh.get(form.get("refresh_token"));
      return service.refresh.delete(form.get("refresh_token")) && issue(scope);
    }
    const link = service.links.at(-1);
    const proof = createHash("sha256").update(form.get("code_verifier")).digest("base64url");
    return proof === link.get("code_challenge") && issue(link.get("scope") ?? "");
  };
  const intercept = async ({ request, response, message, body }) => {
    const { origin } = puppet;
    const json = (value, status = 200) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
    if (request.url === "/resource" && service.claimedIssuer) return json({}, 404);
    if (request.url === "/resource")
      return json({ resource: puppet.url, authorization_servers: [service.issuer ?? origin] });
    if (request.url === "/.well-known/oauth-authorization-server") {
      return json({
        issuer: service.claimedIssuer ?? origin,
        authorization_endpoint: `${origin}/authorize`,
        token_endpoint: `${origin}/token`,
        registration_endpoint: registers ? `${origin}/register` : undefined,
        response_types_supported: ["code"],
      });
    }
    if (request.url === "/register") return json({ ...message, client_id: "registered" }, 201);
    if (request.url === "/token") {
      service.forms.push({ ...request.headers, ...Object.fromEntries(new URLSearchParams(body)) });
      if (service.down) return response.writeHead(503).end();
      const tokens = grant(new URLSearchParams(body));
      await service.onGrant?.();
      return tokens ? json(tokens) : json({ error: "invalid_grant" }, 400);
    }
    const scope = needs(message.method);
    const granted = service.access.get(request.headers.authorization);
    if (!scope || granted?.split(" ").includes(scope)) return false;
    const challenge = `scope="${scope}", resource_metadata="${origin}/resource"`;
    const [status, error] = granted === undefined ? [401, "invalid_token"] : [403, "insufficient_scope"];
    return response.writeHead(status, { "www-authenticate": `Bearer error="${error}", ${challenge}` }).end();
  };
  const puppet = await webPuppet({ ...options, intercept });
  /** Does what the user's browser would. */
  const signIn = (_server, { searchParams: link }) => {
    service.links.push(link);
    const answer = service.declines ? "error=access_denied" : "code=granted";
    void fetch(`${link.get("redirect_uri")}?${answer}&state=${link.get("state")}`).catch(() => {});
  };
  return Object.assign(puppet, { service, signIn });
}

/** A started connection. `call` makes one call that the user has approved. */
export async function connectTo(address, { limits = {}, ...options } = {}) {
  const spec = { name: "web", address: { kind: "http", headers: {}, ...address }, effects: new Map(), secrets: [] };
  const connection = new Connection(spec, {
    redactor: new Redactor(),
    limits: { ...DEFAULT_LIMITS, ...limits },
    ...options,
  });
  onTestFinished(() => connection.close());
  await connection.start();
  const send = async (tool, args) => {
    const gate = new Gate({ allow: [], deny: [] });
    const doubt = gate.judge({ server: "web", tool, effect: "unknown", args });
    return (await gate.requestApproval([doubt], async () => [{ choice: "yes" }]))[0].permit;
  };
  const defaults = { signal: new AbortController().signal, meta: {} };
  const call = async (given = {}) =>
    connection.call(await send("act", {}), connection.tools[0], { ...defaults, ...given });
  const lookUp = async (method, args) => connection.lookUp(await send(method, args), defaults);
  return { connection, call, lookUp };
}
