import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { digest } from "../../src/system/json.js";
import { Redactor } from "../../src/system/redact.js";
import { filesIn, folderWith } from "../support/files.js";
import { ROOT } from "../support/holdfast.js";
import { connectTo, guardedPuppet, said } from "../support/web-puppet.js";

const done = { kind: "result", result: said("done") };
const onlyCalls = (method) => method === "tools/call" && "read";

/** A server, and a way to connect to it as one user, on a terminal or not. */
async function setUp(options = {}, address = {}) {
  const server = await guardedPuppet(options);
  const home = folderWith();
  const connect = (given = {}) => connectTo({ url: server.url, ...address }, { home, ...given });
  return {
    server,
    service: server.service,
    home,
    connect,
    onTerminal: (given) => connect({ signIn: server.signIn, ...given }),
  };
}

test.each(["json", "sse"])(
  "over %s, calls of two connections that meet an expired token share one refresh",
  async (transport) => {
    const { server, service, connect, onTerminal } = await setUp({ transport });
    const [first, second] = [await onTerminal(), await connect()];
    for (const round of [1, 2]) {
      service.access.clear();
      const calls = [first.call(), first.call(), first.call(), second.call()];
      expect(await Promise.all(calls)).toEqual([done, done, done, done]);
      expect([service.refreshes, service.links.length, server.count("tools/call")]).toEqual([round, 1, round * 4]);
    }
  },
);

test("a sign-in that the first release stored is used and refreshed", async () => {
  const server = await guardedPuppet();
  const stored = readFileSync(join(ROOT, "test/fixtures/format-1/sign-in.json"), "utf8");
  const home = folderWith({
    [`state/oauth/${digest(server.url)}.json`]: stored.replaceAll("https://mcp.example", server.origin),
  });
  server.service.refresh.set(JSON.parse(stored).tokens.refresh_token, "read");
  expect(await (await connectTo({ url: server.url }, { home })).call()).toEqual(done);
  expect(server.service.forms).toMatchObject([{ client_id: "registered", resource: server.url }]);
});

test("a sign-in service that is down costs the call, not the sign-in; a revoked sign-in is offered again", async () => {
  const { service, onTerminal } = await setUp();
  const { call } = await onTerminal();
  service.access.clear();
  service.down = true;
  expect(await call()).toMatchObject({ outcome: "not_run", error: expect.stringContaining("Try again later") });
  service.down = false;
  expect([await call(), service.links.length]).toEqual([done, 1]);
  service.access.clear();
  service.refresh.clear();
  expect([await call(), service.links.length]).toEqual([done, 2]);
});

test("a call that is interrupted during a refresh is not sent, and the new token is kept", async () => {
  const { server, service, onTerminal } = await setUp();
  const { call } = await onTerminal();
  const interrupt = new AbortController();
  service.access.clear();
  service.onGrant = () => interrupt.abort();
  expect([(await call({ signal: interrupt.signal })).outcome, server.count("tools/call")]).toEqual(["not_run", 0]);
  expect([await call(), service.refreshes]).toEqual([done, 1]);
});

test("a server that wants a sign-in only for calls gets one, for all the calls that wait", async () => {
  const { service, onTerminal } = await setUp({ needs: onlyCalls });
  const { call } = await onTerminal();
  expect(service.links).toEqual([]);
  expect([await Promise.all([call(), call()]), service.links.length]).toEqual([[done, done], 1]);
});

test("with nobody to ask such a call is not run, the next start on a terminal offers the sign-in, and then it works", async () => {
  const open = ["initialize", "notifications/initialized", "tools/list"];
  const { connect, onTerminal } = await setUp({ needs: (method) => !open.includes(method) && "read" });
  const { call } = await connect();
  expect(await call()).toMatchObject({ outcome: "not_run", error: expect.stringContaining("holdfast trust web") });
  await onTerminal();
  expect(await call()).toEqual(done);
});

test("a step-up asks for the old and the new scope, and to decline it keeps the old sign-in", async () => {
  const { service, connect, onTerminal } = await setUp({
    needs: (method) => (method === "tools/call" ? "write" : "read"),
  });
  const { call } = await onTerminal();
  service.declines = true;
  expect(await call()).toMatchObject({
    outcome: "not_run",
    error: expect.stringMatching(/more access \(write\).*declined/),
  });
  expect((await connect()).connection.running).toBe(true);
  service.declines = false;
  expect(await call()).toEqual(done);
  expect(service.links.map((link) => link.get("scope"))).toEqual(["read", "read write", "read write"]);
});

test("a service with no dynamic registration is named, with the keys to set", async () => {
  const { onTerminal } = await setUp({ registers: false });
  expect((await onTerminal()).connection.failure).toMatch(/does not let Holdfast register.*"clientId"/);
});

test("a client signs in at the redirect address that it was registered with, if Holdfast can listen there", async () => {
  const signIn = async (redirectUri) => {
    const { service, onTerminal } = await setUp({ registers: false }, { oauth: { clientId: "mine", redirectUri } });
    return (await onTerminal()).connection.failure ?? service.links[0].get("redirect_uri");
  };
  const used = await signIn("http://127.0.0.1/mcp/back");
  expect(used).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/mcp\/back$/);
  const whole = used.replace("/mcp/back", "");
  expect(await signIn(whole)).toBe(whole);
  expect(await signIn("http://127.0.0.1.example/back")).toContain("cannot listen at http://127.0.0.1.example/back");
});

test("a configured client signs in on its port with its scopes; its secret is masked, never stored, and goes to one issuer", async () => {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const oauth = {
    clientId: "mine",
    clientSecret: "open-sesame",
    callbackPort: probe.address().port,
    scope: "read mail",
  };
  const { service, home, onTerminal } = await setUp({ registers: false }, { oauth });
  expect((await onTerminal()).connection.failure).toContain(`port ${oauth.callbackPort} is in use`);
  await once(probe.close(), "close");

  const redactor = new Redactor();
  const { call } = await onTerminal({ redactor });
  service.access.clear();
  expect(await call()).toEqual(done);
  expect(Object.fromEntries(service.links[0])).toMatchObject({
    client_id: "mine",
    redirect_uri: `http://localhost:${oauth.callbackPort}/callback`,
    scope: "read mail",
  });
  expect(service.forms.map(({ authorization }) => authorization)).toEqual(
    Array(2).fill(`Basic ${btoa("mine:open-sesame")}`),
  );
  expect([redactor.text("open-sesame"), JSON.stringify(filesIn(home)).includes("open-sesame")]).toEqual([
    "[secret]",
    false,
  ]);

  const other = await guardedPuppet();
  service.issuer = other.origin;
  service.access.clear();
  service.refresh.clear();
  expect([(await call()).outcome, service.links.length, other.service.forms]).toEqual(["not_run", 1, []]);
});

test("the config's headers do not go to a sign-in service of another origin", async () => {
  const { service, connect } = await setUp({}, { headers: { "x-api-key": "for-the-server" } });
  const other = await guardedPuppet();
  service.issuer = other.origin;
  other.service.access = service.access;
  expect(await (await connect({ signIn: other.signIn })).call()).toEqual(done);
  expect(other.service.forms.map((form) => form["x-api-key"])).toEqual([undefined]);
});

test("a server's own metadata may name an issuer under its origin, and no other", async () => {
  const { server, service, onTerminal } = await setUp();
  service.claimedIssuer = (await guardedPuppet()).origin;
  expect((await onTerminal()).connection.failure).toContain("Issuer mismatch");
  service.claimedIssuer = `${server.origin}/oauth`;
  expect(await (await onTerminal()).call()).toEqual(done);
});
