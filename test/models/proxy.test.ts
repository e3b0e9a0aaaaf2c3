import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { type MockReply, mockModel } from "../support/mock-model.js";
import { chooseWith } from "./connect.js";
import { toModelRequest } from "./conversation.js";

beforeEach(() => {
  for (const name of Object.keys(process.env)) if (/^(https?|no)_proxy$/i.test(name)) vi.stubEnv(name, undefined);
});
afterEach(() => vi.unstubAllEnvs());

/** One turn at a host that does not exist. The mock is the proxy: it answers for that host, and refuses tunnels. */
async function askThroughProxy(scheme: string, replies: MockReply[]) {
  const mock = await mockModel("openai-compatible", replies);
  const tunnels: string[] = [];
  mock.server.on("connect", ({ url }, socket) => tunnels.push(url!) && socket.end("HTTP/1.1 407 Sign in\r\n\r\n"));
  vi.stubEnv(`${scheme.toUpperCase()}_PROXY`, mock.baseUrl.replace("//", "//me:secret@"));
  const model = await chooseWith({}, mock.spec, `${scheme}://model.invalid/v1`);
  return { reply: await model.reply(toModelRequest()), urls: mock.requests.map(({ url }) => url), tunnels };
}

test("a model is reached through HTTP_PROXY, and a stream that breaks there is tried again", async () => {
  const { reply, urls } = await askThroughProxy("http", [{ text: "H", fault: "reset" }, { text: "Hi." }]);
  expect([reply.text, urls]).toEqual(["Hi.", Array(2).fill("http://model.invalid/v1/chat/completions")]);
});

test("a redirect is not followed through a proxy either", async () => {
  const { reply, urls } = await askThroughProxy("http", [{ status: 307, headers: { location: "http://b.invalid" } }]);
  expect([reply.message, urls.length]).toEqual([expect.stringContaining("redirects"), 1]);
});

test("HTTPS_PROXY is asked for a tunnel, and a refusal names the proxy but not its password", async () => {
  const { reply, tunnels } = await askThroughProxy("https", []);
  expect(new Set(tunnels)).toEqual(new Set(["model.invalid:443"]));
  expect(reply.message).toMatch(/model\.invalid through the proxy 127\.0\.0\.1:\d+ .*NO_PROXY/);
  expect(reply.message).not.toContain("secret");
});
