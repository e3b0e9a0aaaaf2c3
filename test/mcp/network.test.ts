// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the config's variables
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { readConfig } from "../../src/config/config.js";
import { DEFAULT_LIMITS } from "../../src/config/limits.js";
import { inheritNetwork, listNetworkVariables } from "../../src/config/network.js";
import { serverSpec } from "../../src/config/servers.js";
import { liveSpec } from "../../src/injection/setup/live.js";
import { Connection } from "../../src/mcp/connection.js";
import { Redactor } from "../../src/system/redact.js";
import { fingerprint } from "../../src/toolbox/entry.js";
import { configWith, puppet } from "../support/puppet.js";
import { runScript } from "../support/run.js";

const PROXY = "http://proxy.test:3128";
const WITH_LOGIN = "http://ann:open%20sesame@proxy.test:3128";
const LOOPBACK = "localhost,127.0.0.1,::1";

/** Sets these variables in place of the machine's own. */
function onNetwork(variables) {
  for (const name of listNetworkVariables(process.env)) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries<string>(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

const written = (entry) => readConfig(configWith({ mcpServers: { s: entry } })).servers[0];

test("a program gets the proxies in both spellings and the certificates, and nothing that turns a check off", () => {
  const user = { HTTPS_PROXY: "proxy.test:3128", no_proxy: ".corp, localhost", SSL_CERT_FILE: "ca.pem" };
  const unsafe = { NODE_TLS_REJECT_UNAUTHORIZED: "0", GIT_SSL_NO_VERIFY: "1", NODE_OPTIONS: "--inspect" };
  expect(inheritNetwork({ ...user, ...unsafe, UV_SYSTEM_CERTS: "true" }, {})).toEqual({
    env: {
      ...{ HTTPS_PROXY: PROXY, https_proxy: PROXY, NO_PROXY: `.corp,${LOOPBACK}`, no_proxy: `.corp,${LOOPBACK}` },
      ...{ SSL_CERT_FILE: resolve("ca.pem"), UV_SYSTEM_CERTS: "true", NODE_USE_ENV_PROXY: "1" },
    },
  });
  expect(inheritNetwork({ NO_PROXY: "a" }, {})).toEqual({ env: {} });
  expect(inheritNetwork({ HTTP_PROXY: PROXY, NO_PROXY: "*" }, {}).env.no_proxy).toBe("*");
});

test.each([
  [{ HTTPS_PROXY: "socks5://proxy.test" }, {}, undefined],
  [{ HTTPS_PROXY: "http://a b" }, {}, undefined],
  [{ HTTPS_PROXY: PROXY }, { HTTP_PROXY: "proxy.test:3128" }, undefined],
  [{ HTTPS_PROXY: PROXY, NODE_USE_ENV_PROXY: "0" }, {}, "0"],
  [{}, { https_proxy: PROXY }, "1"],
])("Node is told to follow a proxy only if it can, and nobody said otherwise: %j %j", (user, own, told) => {
  expect(inheritNetwork(user, own).env.NODE_USE_ENV_PROXY).toBe(told);
});

test("the entry's own variable wins over both spellings, and null keeps one back", () => {
  onNetwork({ https_proxy: PROXY, HTTP_PROXY: PROXY, SSL_CERT_FILE: "/ca.pem" });
  const env = { HTTPS_PROXY: "http://other.test", http_proxy: null, SSL_CERT_FILE: null, NO_PROXY: "" };
  expect(serverSpec(written({ command: "a", env })).network.env).toEqual({ NODE_USE_ENV_PROXY: "1" });
});

test.each([
  WITH_LOGIN,
  "ann:p@ss/w#rd@proxy.test:3128",
  "ann:abc@proxy.test:3128",
  `${"t0k".repeat(8)}@proxy.test:3128`,
])("the password in %s is not passed on, and is masked wherever it turns up", (value) => {
  onNetwork({ HTTPS_PROXY: value });
  const { network, secrets } = serverSpec(written({ command: "a" }));
  const login = decodeURIComponent(value.replace(/^http:..|@proxy.*/g, ""));
  expect(network.env).toMatchObject({ HTTPS_PROXY: PROXY, https_proxy: PROXY });
  expect(new Redactor(secrets).text(`${value} Basic ${btoa(login)}`)).toMatch(
    /^(?:http:..)?\[secret\]@proxy.test:3128 Basic \[secret\]$/,
  );
});

test("a password that is written in the entry stays out of the lock, also with no scheme", () => {
  const { launch } = serverSpec(written({ command: "a", env: { HTTPS_PROXY: "ann:open-sesame@proxy.test" } }));
  expect(launch.env).toEqual({ HTTPS_PROXY: "ann:[secret]@proxy.test" });
});

test("only a server whose entry asks gets the password; the other's error says how, and no result holds it", async () => {
  onNetwork({ HTTPS_PROXY: WITH_LOGIN });
  const fails = (name, text) => ({
    name,
    effect: "read",
    result: { isError: true, content: [{ type: "text", text }] },
  });
  const plain = puppet({ tools: [fails("get", "407 from the proxy"), fails("find", "no such record")] });
  const given = puppet({ tools: [fails("tell", `cannot connect to ${WITH_LOGIN} with open sesame`)] });
  const servers = { plain: plain.entry, given: { ...given.entry, env: { HTTPS_PROXY: "${HTTPS_PROXY}" } } };
  const { calls, seen, trace } = await runScript([["get", "find", "tell"].map((tool) => ({ tool }))], { servers });
  expect([plain, given].map(({ events }) => events()[0].env.HTTPS_PROXY)).toEqual([PROXY, WITH_LOGIN]);
  expect(calls.map(({ result }) => result.error)).toEqual([
    expect.stringContaining('add "HTTPS_PROXY": "${HTTPS_PROXY}" to its "env"'),
    "no such record",
    "cannot connect to http://[secret]@proxy.test:3128 with [secret]",
  ]);
  expect(JSON.stringify(seen) + readFileSync(trace, "utf8")).not.toContain("sesame");
});

test("a failed start says how to give the password; a server in the sandbox or in a test gets no proxy", async () => {
  onNetwork({ HTTPS_PROXY: WITH_LOGIN });
  const server = written({ command: process.execPath, args: ["-e", ""] });
  const options = { limits: DEFAULT_LIMITS, redactor: new Redactor() };
  const confine = vi.fn((program) => program);
  const free = new Connection(serverSpec(server), options);
  const confined = new Connection(serverSpec(server), { ...options, sandbox: { advice: "", confine } });
  await Promise.all([free.start(), confined.start()]);
  expect([free, confined].map(({ failure }) => failure.includes("without its password"))).toEqual([true, false]);
  expect(JSON.stringify([confine.mock.calls[0][0], liveSpec(server, {})])).not.toContain("proxy.test");
});

test("another network voids no pin and no held call", () => {
  const server = written({ command: "a" });
  const print = () => fingerprint({ definition: {}, connection: { spec: serverSpec(server) } });
  onNetwork({});
  const atHome = print();
  onNetwork({ HTTPS_PROXY: WITH_LOGIN, NODE_EXTRA_CA_CERTS: "/ca.pem" });
  expect(print()).toBe(atHome);
});
