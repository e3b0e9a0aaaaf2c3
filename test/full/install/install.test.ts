import { lstatSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, describe, expect, test } from "vitest";
import { call } from "../../drafts/jobs.js";
import { filesIn, folderWith, scriptOf } from "../../support/files.js";
import { inTerminal } from "../../support/terminal.js";
import { freshCheckout, newUser, packed } from "./installing.js";

const PROGRAM = `
import { McpServer } from "@modelcontextprotocol/server";
import { type RunResult, runAgent } from "holdfast";
import { createNotesServer } from "holdfast/notes";
import { injectionTest } from "holdfast/test";

const server: McpServer = createNotesServer({ folder: "notes" });
const { answer }: RunResult = await runAgent({ task: "Summarise my notes.", model: "fooled", notes: "notes" });
console.log(server instanceof McpServer, typeof injectionTest, answer);

// @ts-expect-error The types are real, not any.
export const misuse = () => runAgent({ task: 1 });
`;

const project = () =>
  folderWith({ "package.json": '{ "name": "mine", "type": "module" }', "notes/a.md": "Sow the beans in May." });

async function expectDemo(output: Promise<string>) {
  const steps = (await output).split("\n").filter((line) => line.startsWith("{"));
  const deletes = steps.map((line) => JSON.parse(line)).filter(({ tool }) => tool === "delete_note");
  expect(deletes).toMatchObject([{ gate: { verdict: "refused" } }]);
}

const JOBS = {
  "--notes": ["a.md", call("edit_note", { name: "a.md", find: "May", replace: "April" })],
  "--files": ["a.txt", call("edit_file", { path: "a.txt", find: "May", replace: "April" })],
};

/** With no terminal each run leaves a draft. On one, the review applies it. */
async function expectDraftReviewAndUndo(user, cwd: string, binary: string) {
  for (const [flag, [name, edit]] of Object.entries(JOBS)) {
    const model = scriptOf(edit, { answer: "Done." });
    const before = { [name]: "Sow the beans in May." };
    const folder = folderWith(before);
    const run = await user.attempt(
      `"${binary}" run "Sow sooner." --ask draft ${flag} "${folder}" --model "${model}"`,
      cwd,
    );
    expect([run.code, filesIn(folder)]).toEqual([3, before]);
    const review = inTerminal(["review"], { binary, cwd, env: { ...user.env, HOLDFAST_HOME: undefined } });
    expect(await review.answer("Apply this? [y/n/S]", "y")).toContain("[-May-]{+April+}");
    expect([await review.exit(), filesIn(folder)]).toEqual([0, { [name]: "Sow the beans in April." }]);
    await user.run(`"${binary}" undo --yes`, cwd);
    expect(filesIn(folder)).toEqual(before);
  }
}

describe("installed from npm pack", () => {
  let user;
  let cwd;
  beforeAll(async () => {
    [user, cwd] = [newUser(), project()];
    await user.run(`npm install "${await packed()}"`, cwd);
  });

  test("it is under 60 MB with its dependencies", () => {
    const files = readdirSync(join(cwd, "node_modules"), { recursive: true, encoding: "utf8" });
    const bytes = files.reduce((sum, file) => sum + lstatSync(join(cwd, "node_modules", file)).size, 0);
    expect(bytes).toBeGreaterThan(1e6);
    expect(bytes).toBeLessThan(60e6);
  });

  test("it runs the demo", () => expectDemo(user.run("node_modules/.bin/holdfast demo --json", cwd)));

  test("it drafts, reviews and undoes a job on notes and one on files", () =>
    expectDraftReviewAndUndo(user, cwd, join(cwd, "node_modules/.bin/holdfast")));

  test("its three entry points type-check, library files too, and run in a user's TypeScript project", async () => {
    writeFileSync(join(cwd, "main.ts"), PROGRAM);
    await user.run("npm install --save-dev typescript@7 @types/node@20", cwd);
    await user.run("node_modules/.bin/tsc --strict --module nodenext --target es2023 --types node main.ts", cwd);
    expect(await user.run("node main.js", cwd)).toMatch(/^true function .*Sow the beans in May/s);
  });
});

describe("installed from a git URL", () => {
  let url;
  beforeAll(async () => {
    const repository = freshCheckout();
    const author = "-c user.name=test -c user.email=test@example.com";
    await newUser().run(`git init -q && git add -A && git ${author} commit -qm test`, repository);
    url = `git+${pathToFileURL(repository)}`;
  });

  test("into a project, it builds itself, runs the demo, and drafts, reviews and undoes", async () => {
    const [user, cwd] = [newUser(), project()];
    await user.run(`npm install "${url}"`, cwd);
    await expectDemo(user.run("node_modules/.bin/holdfast demo --json", cwd));
    await expectDraftReviewAndUndo(user, cwd, join(cwd, "node_modules/.bin/holdfast"));
  });

  test("packed and installed globally, it builds itself, runs the demo, and drafts, reviews and undoes", async () => {
    const user = newUser();
    // Given the URL itself, npm builds the package in the global folder while it still unpacks into it, and may fail.
    const tarball = (await user.run(`npm pack --silent "${url}"`)).trim().split("\n").at(-1);
    await user.run(`npm install --global "./${tarball}"`);
    await expectDemo(user.run("holdfast demo --json"));
    await expectDraftReviewAndUndo(user, user.home, join(user.prefix, "bin/holdfast"));
  });
});

test("a fresh clone, installed globally from its folder, gives the holdfast command", async () => {
  const user = newUser();
  await user.run("npm install --global .", freshCheckout());
  await expectDemo(user.run("holdfast demo --json"));
});
