import { once } from "node:events";
import { createServer } from "node:http";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { findProxy, proxyFetch } from "../../src/system/fetch.js";

beforeEach(() => {
  for (const name of Object.keys(process.env)) if (/^(https?|no)_proxy$/i.test(name)) vi.stubEnv(name, undefined);
});
afterEach(() => vi.unstubAllEnvs());

/** A server on loopback that says what it was asked. As a proxy it passes nothing on, and refuses every tunnel. */
async function startEcho(redirects = {}) {
  const tunnels: string[] = [];
  const server = createServer(async (request, response) => {
    const { url, headers } = request;
    if (redirects[url]) return void response.writeHead(307, { location: redirects[url] }).end();
    response.end(JSON.stringify({ url, headers, body: Buffer.concat(await request.toArray()).toString() }));
  }).on("connect", ({ url }, socket) => {
    tunnels.push(url);
    socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { host: `127.0.0.1:${server.address().port}`, tunnels };
}

test("a request goes to HTTP_PROXY with the proxy's password, and gives Node's own Response", async () => {
  const proxy = await startEcho();
  vi.stubEnv("HTTP_PROXY", `http://me:p%40ss@${proxy.host}`);
  const body = new URLSearchParams({ a: "b" });
  const response = await proxyFetch(new Request("http://a.invalid/x", { method: "POST", body }));
  expect(response).toBeInstanceOf(Response);
  expect(await response.json()).toMatchObject({
    url: "http://a.invalid/x",
    headers: { "proxy-authorization": `Basic ${btoa("me:p@ss")}` },
    body: "a=b",
  });
});

test("an https address is asked for as a tunnel through HTTPS_PROXY", async () => {
  const proxy = await startEcho();
  vi.stubEnv("https_proxy", proxy.host);
  await expect(proxyFetch("https://a.invalid/x")).rejects.toThrow();
  expect(proxy.tunnels).toEqual(["a.invalid:443"]);
});

test("loopback never goes through a proxy, after a redirect either", async () => {
  const local = await startEcho();
  const proxy = await startEcho({ "http://a.invalid/": `http://${local.host}/moved` });
  vi.stubEnv("HTTP_PROXY", proxy.host);
  expect(await (await proxyFetch(`http://${local.host}/x`)).json()).toMatchObject({ url: "/x" });
  expect(await (await proxyFetch("http://a.invalid/")).json()).toMatchObject({ url: "/moved" });
  expect((await proxyFetch("http://a.invalid/", { redirect: "manual" })).status).toBe(307);
});

test.for([
  ["*", "a.invalid", true],
  ["b.invalid, A.invalid", "api.a.invalid", true],
  [".a.invalid", "a.invalid", true],
  ["*.a.invalid", "api.a.invalid", true],
  ["a.invalid", "nota.invalid", false],
  ["a.invalid:443", "a.invalid", true],
  ["a.invalid:8443", "a.invalid", false],
  ["192.0.2.0/24", "192.0.2.7", true],
  ["192.0.2.0/99,192.0.2.0/,2.7", "192.0.2.7", false],
  ["2001:db8::1", "[2001:db8::1]", true],
  ["[2001:db8::1]:8443", "[2001:db8::1]:8443", true],
  ["", "localhost:11434", true],
])("NO_PROXY=%s lets %s be reached directly: %s", ([exceptions, host, direct]) => {
  vi.stubEnv("HTTPS_PROXY", "proxy.invalid:3128");
  vi.stubEnv("NO_PROXY", exceptions);
  expect(findProxy(new URL(`https://${host}`))?.host).toBe(direct ? undefined : "proxy.invalid:3128");
});

test("a proxy that cannot be used is named without its password", () => {
  vi.stubEnv("HTTPS_PROXY", "socks5://me:secret@proxy.invalid");
  expect(() => findProxy(new URL("https://a.invalid"))).toThrow(/^HTTPS_PROXY is not an http(?!.*secret)/);
});
