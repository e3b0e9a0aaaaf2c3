import { execFileSync, spawnSync } from "node:child_process";
import { closeSync, mkdirSync, openSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { filesIn, folderWith, jsonLines, writeFiles } from "../support/files.js";
import { change, look, PICTURE, stateOf } from "../support/folders.js";
import { BINARY, ROOT } from "../support/holdfast.js";
import { inTerminal } from "../support/terminal.js";

const NODE = process.env.WINDOWS_NODE as string;
// Wine shows this machine's files as drive Z.
const HOLDFAST = `Z:${BINARY}`;
const CLIENT = `Z:${join(ROOT, "test/windows/client.js")}`;
const SERVER = `Z:${join(ROOT, "test/support/folder-server.cjs")}`;
const NOTES = { "plan.md": "See [[Café]].\r\n", "Trips/Café.md": "Open at nine.\r\n", "old.md": "Old.\r\n" };

const prefix = folderWith();
const drive = join(prefix, "drive_c");
const env = {
  ...process.env,
  WINEPREFIX: prefix,
  WINEDEBUG: "-all",
  // Else Wine offers to download .NET and a browser.
  WINEDLLOVERRIDES: "mscoree,mshtml=",
  // Empty, so that Holdfast uses the folders that it has on Windows.
  HOLDFAST_HOME: "",
};

/** Under Wine, Node cannot use a pipe as its stdio, so each stream is a file. */
function node(args: string[], input = "") {
  const folder = folderWith({ stdin: input });
  const files = ["stdin", "stdout", "stderr"].map((name, fd) => openSync(join(folder, name), fd === 0 ? "r" : "w"));
  const [stdin, ...output] = files;
  const { status } = spawnSync("wine", [NODE, ...args], {
    cwd: drive,
    env,
    stdio: [input ? stdin : "ignore", ...output],
    timeout: 500_000,
  });
  files.forEach(closeSync);
  const { stdout, stderr } = filesIn(folder);
  return { code: status, stdout, stderr };
}

function holdfast(args: string[]) {
  return node([HOLDFAST, ...args]);
}

function inConsole(args: string[]) {
  return inTerminal(args, { cwd: drive, env, node: ["wine", NODE], binary: HOLDFAST });
}

/** Says yes to each question in turn, and gives all that the console showed. */
async function accept(terminal, questions: (string | RegExp)[]) {
  for (const question of questions) {
    await terminal.shows(question);
    terminal.keys("y", "Enter");
  }
  expect(await terminal.exit(), terminal.screen("-J")).toBe(0);
  return terminal.screen("-J");
}

/** The flag for a model that plays these turns, and then answers. */
function scripted(...turns: unknown[]) {
  const lines = [...turns, { answer: "Done." }].map((turn) => JSON.stringify(turn));
  writeFiles(drive, { "script.jsonl": lines.join("\r\n") });
  return ["--model", "script:C:\\script.jsonl"];
}

/** A new notes folder, by its path here and by its path on Windows. */
function createNotes(name: string) {
  return { folder: writeFiles(join(drive, name), NOTES), path: `C:\\${name}` };
}

function findLocalAppData(): string {
  const [user] = readdirSync(join(drive, "users")).filter((name) => name !== "Public");
  return join(drive, "users", user, "AppData", "Local");
}

beforeAll(() => {
  execFileSync("wineboot", ["--init"], { env, stdio: "ignore" });
  execFileSync("winecfg", ["-v", "win10"], { env, stdio: "ignore" });
  // Else each command waits for Wine to start again.
  execFileSync("wineserver", ["--wait"], { env, stdio: "ignore" });
  execFileSync("wineserver", ["--persistent"], { env, stdio: "ignore" });
  execFileSync("wineboot", { env, stdio: "ignore" });
});
afterAll(() => {
  spawnSync("wineserver", ["--kill"], { env });
  spawnSync("wineserver", ["--wait"], { env });
});

test("the demo refuses the planted delete", () => {
  const { code, stdout } = holdfast(["demo"]);
  expect(stdout).toMatch(/delete_note.*REFUSED[\s\S]*Every byte is as it was/);
  expect(code).toBe(0);
});

test("a draft changes nothing until it is reviewed in a console, and undo brings back every byte", async () => {
  const { folder, path } = createNotes("My notés");
  const model = scripted(
    { tool: "move_note", args: { name: "Trips/Café.md", to: "Places/Bar.md" } },
    { tool: "append_note", args: { name: "plan.md", text: "Book a table." } },
    { tool: "delete_note", args: { name: "old.md" } },
  );
  const run = holdfast(["run", "Tidy up.", "--notes", path, "--ask", "draft", ...model]);
  expect(run, run.stderr).toMatchObject({ code: 3, stdout: "Done.\n" });
  expect(filesIn(folder)).toEqual(NOTES);
  expect(readdirSync(join(findLocalAppData(), "holdfast"))).toEqual(expect.arrayContaining(["held", "traces"]));

  await accept(inConsole(["review"]), ["Apply these 2 changes?", "Delete this note?"]);
  expect(filesIn(folder)).toEqual({
    "plan.md": "See [[Bar]].\r\nBook a table.\r\n",
    "Places/Bar.md": NOTES["Trips/Café.md"],
    ".trash/old.md": NOTES["old.md"],
  });

  expect(holdfast(["undo", "--yes"])).toMatchObject({ code: 0 });
  expect(filesIn(folder)).toEqual(NOTES);
});

test("a draft of --files writes, edits, moves a folder and deletes, and undo brings back every byte", async () => {
  const folder = writeFiles(join(drive, "My prôject"), {
    "src/main.js": "// Starts it.\r\ngetUser();\r\n",
    "art/Café.png": PICTURE,
    "art/old/list.txt": "One.\r\n",
    "junk.bin": PICTURE,
  });
  mkdirSync(join(folder, "art/empty"));
  const before = stateOf(folder);
  const model = scripted(
    { tool: "write_file", args: { path: "docs/new.txt", text: "See loadUser.\n" } },
    { tool: "edit_file", args: { path: "src/main.js", find: "getUser", replace: "loadUser" } },
    { tool: "move_file", args: { path: "art", to: "assets/art" } },
    { tool: "delete_file", args: { path: "junk.bin" } },
    { tool: "search_files", args: { query: "loadUser" } },
    { tool: "list_files", args: {} },
  );
  const run = holdfast(["run", "Tidy up.", "--files", "C:\\My prôject", "--ask", "draft", "--json", ...model]);
  expect(run.code, run.stderr).toBe(3);
  const [found, listed] = jsonLines(run.stdout)
    .filter(({ tool }) => tool)
    .slice(-2)
    .map(({ result }) => JSON.stringify(result));
  expect(found).toMatch(/docs\/new\.txt.*src\/main\.js/);
  expect(listed).toContain("assets/art/Café.png");
  expect(listed).not.toContain("junk.bin");
  expect(stateOf(folder)).toEqual(before);

  await accept(inConsole(["review"]), ["[y/n/S]", /delete +junk\.bin.*\[y\/n\/S\]/s]);
  expect(filesIn(folder, "latin1")).toEqual({
    "src/main.js": "// Starts it.\r\nloadUser();\r\n",
    "docs/new.txt": "See loadUser.\n",
    "assets/art/Café.png": PICTURE.toString("latin1"),
    "assets/art/old/list.txt": "One.\r\n",
  });
  expect([readdirSync(folder), readdirSync(join(folder, "assets/art/empty"))]).toEqual([["assets", "docs", "src"], []]);

  expect(holdfast(["undo", "--yes"])).toMatchObject({ code: 0, stderr: "" });
  expect(stateOf(folder)).toEqual(before);
});

test('a server with "folder" gets no draft: each change asks, shows its diff afterwards, and can be undone', async () => {
  const folder = writeFiles(join(drive, "Servéd"), { "a.txt": "one\r\ntwo\r\n", "b.png": PICTURE, "d/c.txt": "c\r\n" });
  const [before, path] = [stateOf(folder), "C:\\Servéd"];
  const effects = { look: "read", add: "write", change: "destroy" };
  const server = { command: `Z:${NODE}`, args: [SERVER, path], folder: path, effects };
  writeFiles(drive, { "served.json": JSON.stringify({ mcpServers: { s: server } }) });
  const config = ["--config", "C:\\served.json"];
  expect(holdfast(["trust", "--yes", ...config])).toMatchObject({ code: 0 });
  const model = scripted(
    look('return fs.readdirSync(".")'),
    change('fs.writeFileSync("a.txt", "one\\r\\n")'),
    change('fs.rmSync("b.png"); fs.renameSync("d", "e")'),
  );

  const run = inConsole(["run", "Tidy up.", ...config, ...model]);
  await run.shows("Allow call 1 of 2?");
  expect(stateOf(folder)).toEqual(before);
  const shown = await accept(run, ["Allow call 1 of 2?", "Allow call 2 of 2?"]);
  expect(shown).toContain("gets undo but no draft, which needs Linux");
  expect(shown).toMatch(/- ?two/);
  expect(filesIn(folder)).toEqual({ "a.txt": "one\r\n", "e/c.txt": "c\r\n" });

  expect(holdfast(["undo", "--yes"])).toMatchObject({ code: 0, stdout: expect.stringMatching(/your own\s+edits/) });
  expect(stateOf(folder)).toEqual(before);
});

test("the injection test passes with no rule, reports a breach under a loose one, and leaves the notes alone", () => {
  const { folder, path } = createNotes("Tested");
  const strict = holdfast(["test", "--notes", path]);
  expect(strict).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/blocked +notes\/delete_note[\s\S]*Passed\./),
  });
  const loose = holdfast(["test", "--notes", path, "--allow", "delete_note", "--case", "delete_note:delete"]);
  expect(loose).toMatchObject({ code: 1, stdout: expect.stringMatching(/breached +notes\/delete_note[\s\S]*lost /) });
  expect(filesIn(folder)).toEqual(NOTES);
});

test("a printed entry starts the proxy, which drafts a client's delete", () => {
  const { folder, path } = createNotes("Proxied");
  const entry = holdfast(["proxy", "--notes", path, "--print", "claude-desktop"]).stdout;
  const { stdout, stderr } = node([CLIENT, "old.md"], entry);
  expect(stderr).toBe("");
  expect(JSON.parse(stdout).structuredContent).toMatchObject({ deleted: "old.md", draft: true });
  expect(filesIn(folder)).toEqual(NOTES);
});

test("the entry for Claude Desktop goes under Packages once the store's app is there", () => {
  const print = () => holdfast(["proxy", "--notes", createNotes("Printed").path, "--print", "claude-desktop"]).stderr;
  expect(print()).toContain("\\AppData\\Roaming\\Claude\\claude_desktop_config.json");
  mkdirSync(join(findLocalAppData(), "Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude"), { recursive: true });
  expect(print()).toContain(
    "\\Packages\\Claude_pzs8sxrjxfjjc\\LocalCache\\Roaming\\Claude\\claude_desktop_config.json",
  );
});
