import { mkdirSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readConfig } from "../../src/config/config.js";
import { parseRules, resolveSetup } from "../../src/config/setup.js";
import { TOOLS } from "../../src/files/definitions.js";
import { findDenial } from "../../src/gate/rule.js";
import { filesIn, folderWith, scriptOf } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { configWith } from "../support/puppet.js";
import { runScript } from "../support/run.js";

const configOf = (data) => readConfig(configWith(data));

test("files alone open no notes, and the config's limits hold for its folder by any path", () => {
  const folder = folderWith({ "sub/a.txt": "" });
  const link = join(folderWith(), "link");
  symlinkSync(folder, link);
  const config = configOf({ files: { folder, readOnly: true, exclude: ["x"] } });
  const { notes, files, servers } = resolveSetup({ config, files: link });
  expect([notes, servers.map(({ name }) => name)]).toEqual([undefined, ["files"]]);
  expect(files).toMatchObject({ folder: link, readOnly: true, exclude: ["x"] });
  expect(() => resolveSetup({ config, files: join(folder, "sub") })).toThrow("overlaps the config's files");
  expect(() => resolveSetup({ files: join(folder, "none") })).toThrow(/There is no folder .* with --files/);
});

test("other notes do not lay open those that the config limits", () => {
  const files = folderWith({ "notes/a.md": "" });
  const config = configOf({ notes: { folder: join(files, "notes"), exclude: ["a.md"] } });
  expect(resolveSetup({ config, files, only: ["files"] }).notes.exclude).toEqual(["a.md"]);
  expect(() => resolveSetup({ config, files, notes: folderWith() })).toThrow("overlaps the config's notes");
});

test("the name files is free without the folder, and its rules count only where a server has it", () => {
  const allow = ["files/write_file"];
  const config = configOf({ mcpServers: { files: { command: "x" } }, allow });
  expect(resolveSetup({ config }).allow).toHaveLength(1);
  expect(() => resolveSetup({ config, files: folderWith() })).toThrow("Rename this one");
  expect(resolveSetup({ config: configOf({ allow }), notes: folderWith() }).allow).toEqual([]);
});

test("a denial also covers the files tools that can do the same", () => {
  const files = folderWith({ "notes/a.md": "" });
  const denied = (text, notes) => {
    const { deny } = parseRules({ deny: [text], files, notes });
    return Object.keys(TOOLS).filter((tool) => findDenial(deny, { server: "files", tool }));
  };
  const notes = join(files, "notes");
  expect(denied("files/edit_file", undefined)).toEqual(["write_file", "edit_file"]);
  expect(denied("delete_note", notes)).toEqual(["move_file", "delete_file"]);
  expect(denied("notes/*", notes)).toEqual(Object.keys(TOOLS));
  expect(denied("notes/*", folderWith())).toEqual([]);
});

test("a server's folder has real paths, and is pinned only where it is given", () => {
  const folder = { path: "link", skip: ["big"], read: [".git", "holdfast.json"] };
  const config = configOf({ mcpServers: { a: { command: "x", folder }, b: { command: "x" } } });
  const path = join(config.folder, "data");
  mkdirSync(join(path, ".git"), { recursive: true });
  symlinkSync(path, join(config.folder, "link"));
  const [a, b] = resolveSetup({ config }).servers;
  expect(a.folder).toEqual({ path, skip: [join(path, "big")], read: [join(path, ".git"), config.file] });
  expect([a.launch, b.launch]).toStrictEqual([{ command: "x", folder }, { command: "x" }]);
});

test.each([
  [{ url: "https://example.invalid", folder: "." }, "this server is on the web"],
  [{ command: "x", folder: "none" }, "There is no folder"],
  [{ command: "x", folder: "holdfast.json" }, "is a file"],
  [{ command: "x", folder: "~" }, "your home folder"],
  [{ command: "x", folder: { path: ".", read: [join(homedir(), "..")] } }, "your home folder"],
  [{ command: "x", folder: { path: ".", skip: ["../x"] } }, "does not lie inside"],
])("a server's folder is refused with its cause: %#", (entry, message) => {
  expect(() => resolveSetup({ config: configOf({ mcpServers: { a: entry } }) })).toThrow(message);
});

test("the tools pass the lint and its probe, and a misspelt exclude is named", async () => {
  const folder = folderWith({ "a.txt": "a" });
  expect(await holdfast(["tools", "--files", folder, "--strict", "--probe"])).toMatchObject({ code: 0, stderr: "" });
  const { stdout } = await holdfast(["tools", "--config", configWith({ files: { folder, exclude: ["nothing"] } })]);
  expect(stdout).toContain('"nothing" fits no file');
});

test("a run reads freely, changes files only by a rule, and its trace can be checked", async () => {
  const folder = folderWith({ "a.txt": "one" });
  const trace = join(folderWith(), "trace.jsonl");
  const model = scriptOf(
    { tool: "read_file", args: { path: "a.txt" } },
    { tool: "edit_file", args: { path: "a.txt", find: "one", replace: "two" } },
    { tool: "delete_file", args: { path: "a.txt" } },
    { answer: "Done." },
  );
  const rule = ["--allow", "files/edit_file"];
  await holdfast(["run", "Edit", "--files", folder, "--model", model, "--trace", trace, ...rule]);
  expect(filesIn(folder)).toEqual({ "a.txt": "two" });
  expect((await holdfast(["trace", trace, "--check", ...rule])).stdout).toContain("no verdict would differ");
});

test("the library takes files, and a resume asks for them again", async () => {
  const files = folderWith({ "a.txt": "one" });
  const { steps } = await runScript([{ tool: "read_file", args: { path: "a.txt" } }, { answer: "Done." }], {
    files,
  });
  expect(steps[0].result.text).toBe("one");
  const header = { format: 1, run: "earlier", step: 0, task: "Go.", model: "script", files: { folder: files } };
  const resume = join(folderWith({ "trace.jsonl": `${JSON.stringify(header)}\n` }), "trace.jsonl");
  await expect(runScript([], { resume, notes: folderWith() })).rejects.toThrow(`files ${files}`);
});

test("a client's entry for the proxy carries --files", async () => {
  const folder = folderWith();
  const { stdout } = await holdfast(["proxy", "--files", folder, "--print", "claude-desktop"]);
  expect(JSON.parse(stdout).mcpServers.holdfast.args.join(" ")).toContain(`proxy --files ${folder}`);
});
