// The scaffold's own delete_ticket, drafted, reviewed and undone.

import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { folderWith, jsonLines, scriptOf } from "../../support/files.js";
import { configWith, stateOf } from "../../support/folders.js";
import { holdfast } from "../../support/holdfast.js";
import { withoutSandbox } from "../../support/sandbox.js";
import { inTerminal } from "../../support/terminal.js";
import { copyOfExample } from "../examples/example.js";
import { newUser } from "../install/installing.js";

const { PYTHON = "python3" } = process.env;
const remove = (id: string) => ({ tool: "delete_ticket", args: { id } });
const model = () =>
  scriptOf(remove("101-sign-in"), remove("102-invoice"), { tool: "list_tickets" }, { answer: "Done." });
const callsIn = (stdout: string) => jsonLines(stdout).filter(({ tool }) => tool);

let project: string;
let tickets: string;
let before;

beforeAll(async () => {
  project = folderWith();
  tickets = join(project, "tickets");
  await holdfast(["init"], { cwd: project });
  await newUser().run("npm install && npm pkg set scripts.start='tsx src/main.ts'", project);
  before = stateOf(tickets);
});

async function expectUndo() {
  expect((await holdfast(["undo", "--yes"])).code).toBe(0);
  expect(stateOf(tickets)).toEqual(before);
}

function run(...flags: string[]) {
  return ["run", "Close the tickets.", "--config", "holdfast.json", "--model", model(), ...flags];
}

async function expectOneAnswer(terminal) {
  await terminal.shows("[y/n/S]");
  expect(stateOf(tickets)).toEqual(before);
  await terminal.answer("[y/n/S]", "y");
  expect([await terminal.exit(), readdirSync(tickets)]).toEqual([0, ["spam-103.md"]]);
  await expectUndo();
}

test("on a terminal two deletes take one answer, and undo restores every byte", async () => {
  const terminal = inTerminal(run(), { cwd: project });
  await terminal.shows("list_tickets → 1 item");
  await expectOneAnswer(terminal);
});

test("unattended, the model reads its own work, and a later review from another folder takes one answer", async () => {
  const { code, stdout } = await holdfast(run("--ask", "later", "--json"), { cwd: project });
  expect([code, callsIn(stdout).at(-1).result]).toEqual([3, { tickets: ["spam-103"] }]);
  await expectOneAnswer(inTerminal(["review", jsonLines(stdout)[0].run]));
});

test("a delete that the rule covers takes no answer, and can be undone", async () => {
  const { code } = await holdfast(run("--model", scriptOf(remove("spam-103"), { answer: "Done." })), { cwd: project });
  expect([code, readdirSync(tickets)]).toEqual([0, ["101-sign-in.md", "102-invoice.md"]]);
  await expectUndo();
});

test("without the sandbox a delete runs after its yes, then shows its diff, and can be undone", async () => {
  withoutSandbox();
  const terminal = inTerminal(run("--model", scriptOf(remove("101-sign-in"), { answer: "Done." })), { cwd: project });
  expect(await terminal.answer("[y/n/S]", "y")).toMatch(/gets undo but no draft.*held +tickets\/delete_ticket/s);
  expect([await terminal.exit(), terminal.screen()]).toEqual([0, expect.stringContaining("- # Cannot sign in")]);
  await expectUndo();
});

/** Starts a server in `cwd` on its folder `data`, and expects the call to be drafted and not made. */
async function expectDraft([command, ...args]: string[], cwd: string, data: string, call) {
  const folder = join(cwd, data);
  const [state, config] = [
    stateOf(folder),
    configWith({ mcpServers: { s: { command, args: [...args, data], cwd, folder } } }),
  ];
  const flags = ["--config", config, "--model", scriptOf(call, { answer: "Done." }), "--ask", "later"];
  const { stderr } = await holdfast(["run", "Go.", ...flags]);
  expect(stderr).toContain(`drafted  s/${call.tool}`);
  expect(stateOf(folder)).toEqual(state);
}

/** For each place that the packages can be in, a copy of the project that finds them there. */
const LAYOUTS = {
  "its own": () => project,
  linked() {
    const cwd = copyProject(folderWith());
    symlinkSync(join(project, "node_modules"), join(cwd, "node_modules"));
    return cwd;
  },
  "a parent's": () => copyProject(join(project, "packages/tools")),
  "a parent's linked"() {
    const parent = folderWith();
    symlinkSync(join(project, "node_modules"), join(parent, "node_modules"));
    return copyProject(join(parent, "tools"));
  },
};

function copyProject(to: string) {
  for (const name of ["src", "tickets", "package.json", "tsconfig.json"])
    cpSync(join(project, name), join(to, name), { recursive: true });
  return to;
}

const LAUNCHES = ["node --import tsx src/main.ts", "npx tsx src/main.ts", "npm start --silent --"];

test.each([
  ...Object.keys(LAYOUTS).flatMap((layout) => LAUNCHES.map((launch) => [launch, layout])),
  ["node_modules/.bin/tsx src/main.ts", "its own"],
  ["node_modules/.bin/tsx src/main.ts", "linked"],
  ["npm run --silent start --", "its own"],
  ["npm exec -- tsx src/main.ts", "its own"],
])("the scaffold starts in the sandbox as `%s`, with %s node_modules", async (launch, layout) => {
  await expectDraft(launch.split(" "), LAYOUTS[layout](), "tickets", remove("101-sign-in"));
});

test.each([
  ["a script", [PYTHON, "server.py"]],
  ["a module", [PYTHON, "-m", "server"]],
  ["a program with a #! line", ["./server.py"]],
  ["a script, by a linked .venv", [".venv/bin/python3", "server.py"]],
])("the Python example starts in the sandbox as %s", async (_, launch) => {
  const cwd = copyOfExample("python");
  const code = readFileSync(join(cwd, "server.py"), "utf8");
  writeFileSync(join(cwd, "server.py"), `#!/usr/bin/env ${PYTHON}\n${code}`);
  chmodSync(join(cwd, "server.py"), 0o755);
  symlinkSync(
    execFileSync(PYTHON, ["-c", "import sys; print(sys.prefix, end='')"], { encoding: "utf8" }),
    join(cwd, ".venv"),
  );
  await expectDraft(launch, cwd, "notes", { tool: "delete_note", args: { name: "garden.md" } });
});

test.each(["npx mcp-server-filesystem", "node_modules/.bin/mcp-server-filesystem"])(
  "the filesystem example starts in the sandbox as `%s`",
  async (launch) => {
    const write = { tool: "write_file", args: { path: "src/greet.js", content: "" } };
    await expectDraft(launch.split(" "), copyOfExample("project-files", { install: true }), "project", write);
  },
);
