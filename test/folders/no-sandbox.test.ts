import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { filesIn, folderWith, jsonLines, scriptOf } from "../support/files.js";
import { acceptAll, change, configWith, folderServer, look, PICTURE, stateOf, undo } from "../support/folders.js";
import { holdfast } from "../support/holdfast.js";
import { runScript } from "../support/run.js";
import { withoutSandbox } from "../support/sandbox.js";

function withoutBubblewrap() {
  const { PATH } = process.env;
  process.env.PATH = folderWith();
  onTestFinished(() => {
    process.env.PATH = PATH;
  });
}

describe.each([
  ["is missing", withoutBubblewrap],
  ["fails", withoutSandbox],
])("where bubblewrap %s", (_, disable) => {
  test("each call asks, its diff is recorded, and undo restores every byte", async () => {
    disable();
    const folder = folderWith({ "a.txt": "one\ntwo\n", "b.png": PICTURE, "d/c.txt": "c\n", tool: "x" });
    const [before, config] = [stateOf(folder), configWith({ mcpServers: { s: folderServer(folder) } })];
    const turns = [
      change('fs.writeFileSync("a.txt", "one\\n"); fs.chmodSync("tool", 0o755)'),
      change('fs.rmSync("b.png"); fs.renameSync("d", "e"); fs.mkdirSync("new/empty", { recursive: true })'),
    ];
    const asked = [];
    const ask = async (question) => asked.push(question.tool) > 0;
    const { run, calls } = await runScript([look("return 1"), ...turns, { answer: "Done." }], { config, ask });
    expect(asked).toEqual(["change", "change"]);
    expect(calls[1].diff).toContain("\n-two\n");
    expect(await undo(run)).toMatch(/may be your own\s+edits/);
    expect(stateOf(folder)).toEqual(before);
  });
});

test("one line says what drafts need, and nothing runs unasked", async () => {
  withoutSandbox();
  const folder = folderWith({ "a.txt": "a" });
  const config = configWith({ mcpServers: { s: folderServer(folder) } });
  const model = scriptOf(change('fs.rmSync("a.txt")'), { answer: "Done." });
  const { stderr } = await holdfast(["run", "Go.", "--config", config, "--model", model]);
  expect(stderr.match(/gets undo but no draft, which needs/g)).toHaveLength(1);
  expect(filesIn(folder)).toEqual({ "a.txt": "a" });
});

test("a held call names the files that have changed since, and undo brings back the line that it overwrote", async () => {
  withoutSandbox();
  const folder = folderWith({ "a.txt": "one\n", "b.txt": "b\n" });
  const config = configWith({ mcpServers: { s: folderServer(folder) } });
  const model = scriptOf(change('fs.writeFileSync("a.txt", "1\\n")'), { answer: "Done." });
  const { stdout } = await holdfast(["run", "Go.", "--config", config, "--model", model, "--ask", "later", "--json"]);
  const [{ run }] = jsonLines(stdout);
  await new Promise((resolve) => setTimeout(resolve, 30));
  appendFileSync(join(folder, "a.txt"), "mine\n");
  expect((await acceptAll(run)).items[0].changedSince).toEqual(["a.txt"]);
  expect(filesIn(folder)["a.txt"]).toBe("1\n");
  await undo(run);
  expect(filesIn(folder)["a.txt"]).toBe("one\nmine\n");
});

test("an excluded note that the server changes can be undone, and is not in the trace; what is skipped has no undo", async () => {
  withoutSandbox();
  const folder = folderWith({ "private.md": "My secret.\n", "cache/x": "old" });
  const mcpServers = { s: folderServer(folder, { skip: ["cache"] }) };
  const config = configWith({ notes: { folder, exclude: ["private.md"] }, mcpServers, allow: ["change"] });
  const turn = change('for (const name of ["private.md", "cache/x"]) fs.writeFileSync(name, "new")');
  const { run, trace } = await runScript([turn, { answer: "Done." }], { config });
  expect(readFileSync(trace, "utf8")).not.toContain("My secret");
  await undo(run);
  expect(filesIn(folder)).toEqual({ "private.md": "My secret.\n", "cache/x": "new" });
});
