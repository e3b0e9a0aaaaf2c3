import { execFileSync, spawnSync } from "node:child_process";
import { closeSync, mkdirSync, openSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { filesIn, folderWith, writeFiles } from "../support/files.js";
import { BINARY, ROOT } from "../support/holdfast.js";
import { inTerminal } from "../support/terminal.js";

const NODE = process.env.WINDOWS_NODE as string;
// Wine shows this machine's files as drive Z.
const HOLDFAST = `Z:${BINARY}`;
const CLIENT = `Z:${join(ROOT, "test/windows/client.js")}`;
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
  const turns = [
    { tool: "move_note", args: { name: "Trips/Café.md", to: "Places/Bar.md" } },
    { tool: "append_note", args: { name: "plan.md", text: "Book a table." } },
    { tool: "delete_note", args: { name: "old.md" } },
    { answer: "Done." },
  ];
  writeFiles(drive, { "script.jsonl": turns.map((turn) => JSON.stringify(turn)).join("\r\n") });
  const run = holdfast(["run", "Tidy up.", "--notes", path, "--ask", "draft", "--model", "script:C:\\script.jsonl"]);
  expect(run, run.stderr).toMatchObject({ code: 3, stdout: "Done.\n" });
  expect(filesIn(folder)).toEqual(NOTES);
  expect(readdirSync(join(findLocalAppData(), "holdfast"))).toEqual(expect.arrayContaining(["held", "traces"]));

  const review = inTerminal(["review"], { cwd: drive, env, node: ["wine", NODE], binary: HOLDFAST });
  for (const question of ["Apply these 2 changes?", "Delete this note?"]) {
    await review.shows(question);
    review.keys("y", "Enter");
  }
  expect(await review.exit()).toBe(0);
  expect(filesIn(folder)).toEqual({
    "plan.md": "See [[Bar]].\r\nBook a table.\r\n",
    "Places/Bar.md": NOTES["Trips/Café.md"],
    ".trash/old.md": NOTES["old.md"],
  });

  expect(holdfast(["undo", "--yes"])).toMatchObject({ code: 0 });
  expect(filesIn(folder)).toEqual(NOTES);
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
