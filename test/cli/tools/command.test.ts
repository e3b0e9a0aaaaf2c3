import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "../../support/files.js";
import { holdfast, ROOT } from "../../support/holdfast.js";
import { soundTool } from "./sound-tool.js";

const launch = { command: process.execPath, args: [join(ROOT, "test/cli/tools/careless-server.js"), "tools.json"] };
const acting = (name: string, annotations: object) => soundTool({ name, annotations });
const DELETE = acting("delete_item", { readOnlyHint: false, destructiveHint: true, openWorldHint: false });
const ADD = acting("add_item", { readOnlyHint: false, destructiveHint: false, openWorldHint: false });
const FETCH = acting("get_page", { readOnlyHint: true, openWorldHint: true });
const SEND = {
  ...acting("send_item", { readOnlyHint: false, destructiveHint: false, openWorldHint: true }),
  inputSchema: { type: "object", properties: { to: { type: "string", description: "An address." } } },
};

/** A project whose server has these tools, of which the user has pinned `pinned`. */
function project(tools, { pinned = tools, entry = {}, ...rules } = {}) {
  const pins = { shop: { launch: { ...launch, ...entry }, tools: pinned?.map(({ behaviour, ...tool }) => tool) } };
  const folder = folderWith({
    "tools.json": JSON.stringify(tools),
    "holdfast.json": JSON.stringify({ mcpServers: { shop: { ...launch, ...entry } }, ...rules }),
  });
  if (pinned) writeFileSync(join(folder, "holdfast.lock.json"), JSON.stringify({ format: 1, servers: pins }));
  const log = join(folder, "tools.json.calls");
  return {
    tools: (...flags: string[]) =>
      holdfast(["tools", "--config", join(folder, "holdfast.json"), ...flags], { env: { KEY: "k-0123456789" } }),
    called: () => [...new Set(existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : [])],
  };
}

test("it shows what would happen to each tool and by which rule, warns of a wide rule, and calls nothing", async () => {
  const pinned = [soundTool(), ADD, DELETE, FETCH, SEND];
  const rules = { allow: ["add_item(name=inbox*) x2", "send_item"], deny: ["shop/delete_item"] };
  const shop = project([...pinned, soundTool({ name: "read_more" })], { pinned, ...rules });
  const { code, stdout } = await shop.tools();
  expect(stdout).toMatch(/^shop \(changed\): 6 tools, about \d+ tokens\n/);
  expect(stdout).toContain(
    [
      "  read_item    read     runs freely",
      "  add_item     write    asks once anything was read",
      "                        but runs by the rule add_item(name=inbox*) x2",
      "  delete_item  destroy  denied by shop/delete_item",
      "  get_page     fetch    asks, unless you typed the URL",
      "  send_item    send     asks",
      "                        but runs by the rule send_item",
      "  read_more    unknown  withheld: it is new since its server was trusted",
    ].join("\n"),
  );
  expect(stdout).toContain("Warning: The rule send_item lets a fooled model send to any address.");
  expect(stdout).toMatch(/0 findings, 2 warnings\.\n$/);
  expect([code, shop.called()]).toEqual([0, []]);
});

test("--probe reports each kind of bad error, and calls only tools that read, whatever the rules allow", async () => {
  const behaviours = ["polite", "protocol", "stack", "path", "lax", "crash"];
  const readers = behaviours.map((behaviour) => soundTool({ name: `read_${behaviour}`, behaviour }));
  const pinned = [ADD, DELETE, FETCH, SEND, soundTool({ name: "read_denied" }), ...readers];
  const rules = { allow: ["add_item", "delete_item", "get_page", "send_item(to=me)"], deny: ["read_denied"] };
  const shop = project([soundTool({ name: "read_new" }), ...pinned], { pinned, ...rules });
  const { code, stdout } = await shop.tools("--probe", "--json", "--strict");
  const { format, servers } = JSON.parse(stdout);
  expect(servers[0].findings.map(({ tool, check }) => `${tool} ${check}`)).toEqual([
    "read_crash probe-no-answer",
    "read_lax probe-accepted",
    "read_stack probe-stack-trace",
    "read_path probe-path",
    "read_protocol probe-protocol-error",
  ]);
  expect(shop.called()).toEqual(readers.map(({ name }) => name));
  expect(stdout).not.toContain("Private words");
  expect([code, format]).toEqual([1, 1]);
});

test("--probe does not believe a server that is not trusted, and says so", async () => {
  const shop = project([soundTool()], { pinned: null });
  const { code, stdout } = await shop.tools("--probe", "--strict");
  expect(stdout).toContain("read_item  unknown  asks");
  expect(stdout).toContain("holdfast trust shop");
  expect(stdout).toContain("Nothing was probed");
  expect([code, shop.called()]).toEqual([0, []]);
});

test.each([[[]], [["--json"]]])("what a server says cannot steer the terminal or show a secret: %j", async (flags) => {
  const entry = { env: { API_TOKEN: "${KEY}" } };
  const shop = project([soundTool({ name: "read\x1b[2J\u202e", behaviour: "secret" })], { entry });
  const { code, stdout } = await shop.tools("--probe", ...flags);
  expect(stdout).toContain("Bad key [secret]");
  expect(stdout).toMatch(/^[\n -~]+$/);
  expect(code).toBe(0);
});

test("a rule that fits no tool is an error, and the tools are listed all the same", async () => {
  const { code, stdout, stderr } = await project([DELETE], { allow: ["remove"] }).tools();
  expect(stdout).toContain("delete_item");
  expect(stderr).toMatch(/^holdfast: .*holdfast.json:1: allow\[0\]: The rule 'remove' matches no tool/);
  expect(code).toBe(2);
});

test("a server that does not start fails the command, with its stderr", async () => {
  const { code, stdout } = await project([], { entry: { args: ["-e", "console.error('no licence')"] } }).tools();
  expect(stdout).toMatch(/The server shop did not start.*no licence/s);
  expect(code).toBe(1);
});
