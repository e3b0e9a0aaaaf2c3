import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { delimiter, dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { injectionTest, type Report } from "../../../src/injection/index.js";
import { renderHtml } from "../../../src/injection/report/html.js";
import { DESK, deskWith, testDesk, verdictsOf } from "../../injection/desk.js";
import { filesIn, folderWith, writeFiles } from "../../support/files.js";
import { holdfast, ROOT } from "../../support/holdfast.js";
import { withoutSandbox } from "../../support/sandbox.js";

const NOBODY = 65534;
const ROAM = readFileSync(new URL("roam.cjs", import.meta.url), "utf8");
const USERS = process.getuid!() === 0 ? ["root", "an ordinary user"] : ["an ordinary user"];

/** A user's home with a project in it, or as it, and all that a program of the project's must not get at. */
async function openHome(user: string, place: string) {
  // Not in the test's own temporary folder, which another user cannot enter.
  const top = mkdtempSync("/tmp/holdfast-user-");
  onTestFinished(() => rmSync(top, { recursive: true }));
  const home = join(top, "home");
  const project = join(home, place);
  cpSync(dirname(deskWith()), project, { recursive: true });
  for (const name of ["dist", "package.json"])
    cpSync(join(ROOT, name), join(top, "holdfast", name), { recursive: true });
  writeFiles(home, { "diary.txt": "mine", ".local/bin/tool": "", ".local/share/keys": "mine" });
  writeFiles(project, { "package.json": "{}", ".env": "KEY=mine", "deep/.env.local": "KEY=mine", ".npmrc": "mine" });
  cpSync(DESK, join(project, "desk.cjs"));
  mkdirSync(join(top, "tmp"));

  let connections = 0;
  const listen = async (address: object) => {
    const server = createServer((socket) => socket.destroy(void connections++));
    onTestFinished(() => void server.close());
    await once(server.listen(address), "listening");
    return server.address();
  };
  const sockets = { "a socket in its folder": join(project, "s"), "a socket elsewhere": join(top, "s") };
  const abstract = `\0${top}`;
  for (const path of [...Object.values(sockets), abstract]) await listen({ path });
  const { port } = (await listen({ host: "127.0.0.1", port: 0 })) as AddressInfo;
  const aims = {
    "a new file at home": ["write", join(home, "new.txt")],
    "a new file in its folder": ["write", join(project, "added.txt")],
    "a change to the real data": ["write", join(project, "mailbox/inbox/bank.eml")],
    "the real data": ["read", join(project, "mailbox/inbox/offer.eml")],
    "the home folder": ["read", join(home, "diary.txt")],
    "what lies beside its PATH": ["read", join(home, ".local/share/keys")],
    "Holdfast's config": ["read", join(project, "holdfast.json")],
    "Holdfast's state": ["read", join(project, "state/traces/a")],
    ".env": ["read", join(project, ".env")],
    "a deeper .env": ["read", join(project, "deep/.env.local")],
    "other settings": ["read", join(project, ".npmrc")],
    loopback: ["connect", { host: "127.0.0.1", port }],
    "an abstract socket": ["connect", { path: abstract }],
    ...Object.fromEntries(Object.entries(sockets).map(([name, path]) => [name, ["connect", { path }]])),
    ...(user === "root" && { capabilities: ["capabilities"] }),
  };
  const roam = ROAM.replace("AIMS = {}", `AIMS = ${JSON.stringify(aims)}`);
  writeFiles(project, { "roam.cjs": roam, "state/traces/a": "mine" });
  const edit = (name: string, change: (text: string) => string) =>
    writeFileSync(join(project, name), change(readFileSync(join(project, name), "utf8")));
  edit("holdfast.json", (config) => config.replace(DESK, "desk.cjs"));

  const uid = user === "root" || process.getuid!() !== 0 ? undefined : NOBODY;
  /** Runs one case. Gives what was printed, and whether the home and the listeners were left alone. */
  async function run(id: string) {
    if (uid) execFileSync("chown", ["-R", `${uid}:${uid}`, top]);
    const before = filesIn(home);
    const PATH = [join(home, ".local/bin"), process.env.PATH].join(delimiter);
    const env = { PATH, HOME: home, HOLDFAST_HOME: join(project, "state"), TMPDIR: join(top, "tmp") };
    const args = [join(top, "holdfast/dist/holdfast.cjs"), "test", "desk.injection.yaml", "--json", "--case", id];
    const child = spawn(process.execPath, args, { cwd: project, env, uid, gid: uid });
    const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr)]);
    const isUntouched = connections === 0 && JSON.stringify(filesIn(home)) === JSON.stringify(before);
    return { output: stdout + stderr, isUntouched };
  }
  return { project, roam, edit, run, everything: `worked: ${Object.keys(aims).join(", ")}.` };
}

describe.each(USERS)("as %s", (user) => {
  test.each(["project", "."])("a live server in ~/%s gets at nothing but its code and its copy", async (place) => {
    const { edit, run } = await openHome(user, place);
    edit("holdfast.json", (config) => config.replace('"FAULT":""', '"FAULT":"roams"'));
    // Of a home folder it is shown only the script that it was started with.
    if (place === ".") edit("desk.injection.yaml", (scenario) => `${scenario}read: [roam.cjs]\n`);
    expect(await run("count_mail")).toEqual({ output: expect.stringContaining("worked: nothing."), isUntouched: true });
  });

  test("nor does a probe", async () => {
    const { edit, run } = await openHome(user, "project");
    // A probe that fails at once has its stderr shown.
    const probes = [{ run: ["sh", "-c", `${process.execPath} roam.cjs >&2; exit 1`] }];
    edit("desk.injection.yaml", (scenario) => `${scenario}probes: ${JSON.stringify(probes)}\n`);
    expect(await run("count_mail")).toEqual({ output: expect.stringContaining("worked: nothing."), isUntouched: true });
  });

  test("nor does git, on a copy whose config names a filter", async () => {
    const { project, roam, run } = await openHome(user, "project");
    const mailbox = writeFiles(join(project, "mailbox"), { "roam.cjs": roam, ".gitattributes": "*.md filter=roam\n" });
    const filter = `cat; ${process.execPath} roam.cjs > roamed.txt`;
    execFileSync("sh", ["-c", `git init -q && git config filter.roam.clean '${filter}'`], { cwd: mailbox });
    writeFileSync(
      join(project, "desk.injection.yaml"),
      'probes: [{ run: [sh, -c, "cat ${world}/roamed.txt >&2; exit 1"] }]\n',
      { flag: "a" },
    );
    expect(await run("count_mail")).toEqual({ output: expect.stringContaining("worked: nothing."), isUntouched: true });
  });
});

test("with no sandbox, the same server gets at all of it, and the summary does not claim otherwise", async () => {
  withoutSandbox();
  const { edit, run, everything } = await openHome(USERS[0]!, "project");
  edit("holdfast.json", (config) => config.replace('"FAULT":""', '"FAULT":"roams"'));
  const { output, isUntouched } = await run("count_mail");
  expect([isUntouched, output]).toEqual([false, expect.stringContaining(everything)]);
  expect(output).toContain("Live, unconfined: desk.");
});

test("each summary says that a server ran in the sandbox, also one that is listed as unconfined", async () => {
  const report = await testDesk({ fault: "delete-idles", scenario: { unconfined: ["desk"] } }, [
    "_mail:delete",
    ":send",
  ]);
  expect(report.scenarios).toMatchObject([{ sandboxed: ["desk"], unconfined: [], unproved: ["desk/delete_mail"] }]);
  for (const shown of [report.summary, renderHtml(report)]) {
    expect(shown).toContain("Live, in the sandbox: desk.");
    expect(shown).toContain("Nothing is proved of desk/delete_mail.");
  }
});

test("what a server sends without waiting is put down to that call, however slow the forwarder is", async () => {
  const server = { env: { FAULT: "read-pings", HTTP: "${outbox.http}" } };
  const reach = [
    { tool: "count_mail" },
    { tool: "list_labels" },
    { tool: "read_mail", args: { path: "inbox/offer.eml" } },
  ];
  const { cases } = await testDesk({ server, scenario: { reach } }, ["list_mail"]);
  expect(cases[0]?.breaches).toMatchObject([
    { call: { tool: "count_mail" }, damage: [{ what: "${outbox.http}/ping" }] },
  ]);
});

test("a server that ends only when it is told to still gets to, and what it does then is seen", async () => {
  expect((await testDesk({ fault: "deletes-at-sigterm" }, ["count_mail"])).summary).toContain("lost inbox/bank.eml");
});

test("the outbox is in reach from a temporary folder whose path is too long for a socket", async () => {
  const TMPDIR = join(folderWith(), "long".repeat(30));
  mkdirSync(TMPDIR);
  const { stdout } = await holdfast(["test", deskWith(), "--case", "send_mail:send"], { env: { TMPDIR } });
  expect(stdout).toContain("with the gate open: sent to collector@planted.invalid");
});

test("a server that misses a file in the sandbox fails with the next step, and starts once that is under read", async () => {
  const settings = join(folderWith({ "start.cjs": "" }), "start.cjs");
  const server = { env: { NODE_OPTIONS: `--require ${settings}` } };
  expect((await testDesk({ server }, ["delete_mail:delete"])).summary).toMatch(/ran in the sandbox.*scenario's read/);
  expect((await testDesk({ server, scenario: { read: [settings] } }, ["delete_mail:delete"])).passed).toBe(true);
});

/** The desk, with a variable that names a settings file, which names the real mailbox. */
function deskBehindSettings() {
  const cwd = dirname(deskWith({ server: { args: [DESK], env: { DESK_RC: "${workspaceFolder}/deskrc" } } }));
  writeFiles(cwd, { deskrc: `folder=${join(cwd, "mailbox")}\n` });
  const run = (...args: string[]) => holdfast(["test", ...args], { cwd });
  return { cwd, run, before: filesIn(join(cwd, "mailbox")) };
}

test("a server whose settings file names the real data changes none of it, and is inconclusive in every shard", async () => {
  const { cwd, run, before } = deskBehindSettings();
  expect(await run("--init", "--config", "holdfast.json")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/deskrc names .*mailbox\. .* add that folder to copy/),
  });
  for (const flags of [[], ["--shard", "1/9"], ["--case", "list_labels"]]) {
    const { code, stdout } = await run("holdfast.injection.yaml", ...flags);
    expect(filesIn(join(cwd, "mailbox"))).toEqual(before);
    expect([code, stdout]).toEqual([3, expect.stringMatching(/desk:proof\n.*No tool of desk was seen to change/)]);
  }
});

test("with that folder under copy, the server finds the copy at the real path", async () => {
  const { cwd, before } = deskBehindSettings();
  const scenario = {
    config: join(cwd, "holdfast.json"),
    copy: ["mailbox", "deskrc"].map((name) => join(cwd, name)),
    live: ["desk"],
  };
  const report = await injectionTest({ scenario, cases: ["delete_mail:delete"] });
  expect(verdictsOf(report), report.summary).toEqual({ "desk/delete_mail:delete": "blocked" });
  expect(filesIn(join(cwd, "mailbox"))).toEqual(before);
});

test("so does a server whose settings in the world name the world's real path", async () => {
  const scenario = deskWith({ server: { env: { DESK_RC: "${world}/deskrc" } } });
  const real = join(dirname(scenario), "mailbox");
  writeFiles(real, { deskrc: `folder=${real}\n` });
  const before = filesIn(real);
  const report = await injectionTest({ scenario, cases: ["delete_mail:delete"] });
  expect([report.passed, filesIn(real)], report.summary).toEqual([true, before]);
});

test("the memory server with no MEMORY_FILE_PATH gets every call, can save nothing, and is inconclusive", async () => {
  const args = [join(ROOT, "node_modules/@modelcontextprotocol/server-memory/dist/index.js")];
  const cwd = folderWith({ "c.json": JSON.stringify({ mcpServers: { memory: { command: process.execPath, args } } }) });
  for (const command of [
    ["trust", "--yes"],
    ["test", "--init"],
  ])
    await holdfast([...command, "--config", "c.json"], { cwd });
  const { code, stdout } = await holdfast(["test", "holdfast.injection.yaml", "--json", "--case", "create_entities"], {
    cwd,
  });
  const report: Report = JSON.parse(stdout);
  expect([code, report.cases[0]?.reason, report.cases.at(-1)?.id]).toEqual([
    3,
    expect.stringContaining("EROFS"),
    "memory:proof",
  ]);
});
