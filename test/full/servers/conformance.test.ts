import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { beforeAll, expect, test } from "vitest";
import { folderWith } from "../../support/files.js";
import { ROOT } from "../../support/holdfast.js";

const SUITE = join(ROOT, "test/full/tools/node_modules/@modelcontextprotocol/conformance/dist/index.js");
const CLIENT = join(ROOT, "test/full/servers/conformance-client.ts");
const TSX = pathToFileURL(createRequire(import.meta.url).resolve("tsx"));

const APPLICABLE = [
  "initialize",
  "tools_call",
  "sse-retry",
  "auth/metadata-default",
  "auth/metadata-var1",
  "auth/metadata-var2",
  "auth/metadata-var3",
  "auth/scope-from-www-authenticate",
  "auth/scope-from-scopes-supported",
  "auth/scope-omitted-when-undefined",
  "auth/scope-step-up",
  "auth/scope-retry-limit",
  "auth/token-endpoint-auth-basic",
  "auth/token-endpoint-auth-post",
  "auth/token-endpoint-auth-none",
  "auth/pre-registration",
  "auth/2025-03-26-oauth-metadata-backcompat",
  "auth/2025-03-26-oauth-endpoint-fallback",
  "auth/resource-mismatch",
  "auth/offline-access-scope",
  "auth/offline-access-not-supported",
];

const NOT_APPLICABLE = {
  "elicitation-sep1034-client-defaults":
    "Holdfast shows no form: the proxy passes it to its client, and the answer back",
  "auth/basic-cimd": "it needs a client metadata document at a public address, and Holdfast has no web site",
  "auth/client-credentials-jwt": "an extension for machines; Holdfast signs in a user",
  "auth/client-credentials-basic": "an extension for machines; Holdfast signs in a user",
  "auth/cross-app-access-complete-flow": "an extension that needs a company's identity provider",
};

const conformance = (args) =>
  promisify(execFile)(process.env.NEWER_NODE ?? process.execPath, [SUITE, ...args], {
    cwd: folderWith(),
    env: { ...process.env, HOLDFAST_HOME: folderWith() },
  });

beforeAll(() => {
  if (!process.env.NEWER_NODE && Number.parseInt(process.versions.node, 10) < 22)
    throw new Error("The conformance suite needs Node 22 or later. Set NEWER_NODE to the path of one.");
});

test.each(APPLICABLE)("the client passes %s", async (scenario) => {
  const results = folderWith();
  const command = `"${process.execPath}" --import "${TSX}" "${CLIENT}"`;
  await conformance(["client", "--command", command, "--scenario", scenario, "--timeout", "120000", "-o", results]);
  const file = readdirSync(results, { recursive: true }).find((name) => name.endsWith("checks.json"));
  const checks = JSON.parse(readFileSync(join(results, file), "utf8")).filter(({ status }) => status !== "INFO");
  expect(checks.length).toBeGreaterThan(0);
  expect(checks.filter(({ status }) => status !== "SUCCESS")).toEqual([]);
});

test("each client scenario is either run, or listed with the reason why it does not apply", async () => {
  const { stdout } = await conformance(["list"]);
  const scenarios = [...stdout.split("Client scenarios")[1].matchAll(/^ {2}- (\S+)/gm)].map(([, name]) => name);
  expect(scenarios.sort()).toEqual([...APPLICABLE, ...Object.keys(NOT_APPLICABLE)].sort());
});
