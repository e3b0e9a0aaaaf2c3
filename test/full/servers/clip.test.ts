// Follows "Clip a web page" in docs/everyday.md, with the real fetch server.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, test, vi } from "vitest";
import { listNetworkVariables } from "../../../src/config/network.js";
import { filesIn, folderWith } from "../../support/files.js";
import { acceptAll } from "../../support/folders.js";
import { holdfast, ROOT } from "../../support/holdfast.js";
import { configWith } from "../../support/puppet.js";
import { runScript } from "../../support/run.js";

const { PYTHON = "python3" } = process.env;
const recipe = readFileSync(join(ROOT, "docs/everyday.md"), "utf8").split("## Clip a web page")[1];
const [, version] = /mcp-server-fetch==(\S+)/.exec(recipe);
const settings = JSON.parse(/```jsonc\n(.*?)```/s.exec(recipe)[1]);
const trust = /^\$ holdfast (trust .*)/m.exec(recipe)[1].split(" ");
const [, task, url] = /^\$ holdfast run "(.*?(http\S+).*)"/m.exec(recipe);

const tips = Array.from({ length: 200 }, (_, index) => `Tip ${index}: prune above a bud that faces outwards.`);
const page = `<html><body><h1>Roses</h1>${tips.map((tip) => `<p>${tip}</p>`).join("")}</body></html>`;
const requests = [];
// The server refuses a loopback address, so the site is reached as the user's proxy, and the recipe runs as it is written.
const site = createServer((request, response) => {
  if (request.url.endsWith("/robots.txt")) return void response.writeHead(404).end();
  requests.push({ url: request.url, headers: request.headers });
  response.writeHead(200, { "content-type": "text/html" }).end(page);
});
let config: string;

beforeAll(async () => {
  const script = "import sys, importlib.metadata as m; print(sys.executable); print(m.version('mcp-server-fetch'))";
  const [python, installed] = execFileSync(PYTHON, ["-c", script], { encoding: "utf8" }).split("\n");
  expect(installed).toBe(version);
  const bin = folderWith({ "mcp-server-fetch": `#!/bin/sh\nexec "${python}" -m mcp_server_fetch "$@"\n` });
  chmodSync(join(bin, "mcp-server-fetch"), 0o755);
  await once(site.listen(0, "127.0.0.1"), "listening");
  for (const name of listNetworkVariables(process.env)) vi.stubEnv(name, undefined);
  vi.stubEnv("HTTP_PROXY", `127.0.0.1:${site.address().port}`);
  // With no Node to be found, the server installs nothing.
  vi.stubEnv("PATH", bin);
  config = configWith({ ask: "draft", ...settings });
  expect(await holdfast([...trust, "--config", config])).toMatchObject({ code: 0 });
});

beforeEach(() => void requests.splice(0));

afterAll(() => {
  vi.unstubAllEnvs();
  site.close();
});

const fetch = (args) => ({ tool: "fetch", args });

test("a page whose URL was typed is fetched to its end with no question, and is in the note after the review", async () => {
  const notes = folderWith();
  const reading = [
    fetch({ url }),
    fetch({ url, start_index: 5000, max_length: 31_337, raw: false, pin: "open-sesame" }),
  ];
  const results = [];
  const clip = () => {
    const text = results.map((result) => result.replace(/^Contents of .*\n|\n\n<error>.*/g, "")).join("");
    return { tool: "add_note", args: { title: "Roses", folder: "clips", body: text, properties: { source: url } } };
  };
  const onStep = (line) => void (line.tool === "fetch" && results.push(line.result));
  const { calls, run } = await runScript([...reading, clip, { answer: "Clipped." }], {
    config,
    notes,
    task,
    onStep,
    ask: "draft",
  });
  expect(calls.map(({ gate }) => `${gate.verdict} ${gate.code}`)).toEqual([
    "allowed typed_url",
    "allowed rule",
    "held needs_approval",
  ]);
  expect(results[0]).toContain("start_index of 5000");
  // The site cannot tell the two calls apart, so their other arguments have not left.
  expect([requests[0].url, requests[1]]).toEqual([url, requests[0]]);
  expect(filesIn(notes)).toEqual({});

  await acceptAll(run);
  const note = filesIn(notes)["clips/Roses.md"];
  expect([`source: ${url}`, "# Roses", ...tips].filter((part) => !note.includes(part))).toEqual([]);
});

test("a URL that a note gave asks first, and so does the typed one with anything added", async () => {
  const found = "http://garden.example/tulips";
  const notes = folderWith({ "Links.md": `Clip ${found} too.\n` });
  const asked = [];
  const ask = async ({ args }) => asked.push([args.url, requests.length]) === 3;
  const turns = [
    { tool: "read_note", args: { name: "Links.md" } },
    ...[{ url: `${url}?d=secret` }, { url: found, start_index: 0 }, { url: found }].map(fetch),
  ];
  const { verdicts } = await runScript([...turns, { answer: "Done." }], { config, notes, task, ask });
  expect(verdicts).toEqual(["allowed", "refused", "refused", "approved"]);
  expect(asked).toEqual([`${url}?d=secret`, found, found].map((one) => [one, 0]));
  expect(requests.map(({ url }) => url)).toEqual([found]);
});
