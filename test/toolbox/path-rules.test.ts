import { join } from "node:path";
import { expect, test } from "vitest";
import { listWarnings } from "../../src/cli/warnings.js";
import { readConfig } from "../../src/config/config.js";
import { resolveSetup } from "../../src/config/setup.js";
import { Catalog } from "../../src/toolbox/catalog.js";
import { filesIn, folderWith, scriptOf } from "../support/files.js";
import { holdfast, ROOT } from "../support/holdfast.js";
import { configWith, puppet } from "../support/puppet.js";
import { runScript } from "../support/run.js";

const FILESYSTEM = join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
const NAMES = ["invoice (1).pdf", "CV, final's.pdf", "R&D [old] #2.xlsx", "🎉.png"];

test.each([false, true])(
  "a rule with ~ sorts downloads through the filesystem server (trusted: %s)",
  async (trusted) => {
    const files = Object.fromEntries(NAMES.map((name) => [`Downloads/${name}`, name]));
    const home = folderWith({ ...files, "Sorted/kept": "", "secret (1)": "" });
    const config = configWith({
      mcpServers: { fs: { command: process.execPath, args: [FILESYSTEM, home] } },
      allow: ["move_file(source=~/Downloads/**, destination=~/Sorted/*)"],
    });
    const run = (...args) => holdfast([...args, "--config", config], { env: { HOME: home, USERPROFILE: home } });
    if (trusted) await run("trust", "--yes");
    const moves = [...NAMES, "../secret (1)"].map((name, index) => ({
      tool: "move_file",
      args: {
        source: `${index % 2 ? home : "~"}/Downloads/${name}`,
        destination: `~/Sorted/${name.replace("../", "")}`,
      },
    }));
    const { stderr } = await run("run", "Sort them.", "--model", scriptOf(...moves, { answer: "Done." }));
    const sorted = NAMES.map((name) => `Sorted/${name}`);
    expect(Object.keys(filesIn(home)).sort(), stderr).toEqual([...sorted, "Sorted/kept", "secret (1)"].sort());
    expect(stderr).not.toContain("The rule");
    expect(JSON.parse((await run("trace", "--check", "--json")).stdout)).toMatchObject({ checked: 5, differences: [] });
  },
);

test("a rule on a folder of notes covers a name with punctuation", async () => {
  const notes = folderWith({ "inbox/R&D (old).md": "a", "R&D.md": "b" });
  const deletes = ["inbox/R&D (old).md", "R&D.md"].map((name) => ({ tool: "delete_note", args: { name } }));
  await runScript([...deletes, { answer: "Done." }], { notes, allow: ["delete_note(name=inbox/*.md)"] });
  expect(Object.keys(filesIn(notes)).filter((name) => !name.startsWith("."))).toEqual(["R&D.md"]);
});

test("a rule whose path cannot mean what it seems to gets a warning, and a sound one gets none", async () => {
  const inputSchema = { type: "object", properties: { path: {}, to: {} } };
  const { entry } = puppet({ tools: ["move_file", "run_script"].map((name) => ({ name, inputSchema })) });
  const config = readConfig(configWith({ mcpServers: { s: entry, far: { ...entry, env: { HOME: folderWith() } } } }));
  const warned = {
    "delete_note(name=~/notes/**)": "can never match: notes takes paths from its own folder",
    'delete_note(name="/notes/a.md")': "can never match",
    "files/move_file(path=*.pdf, to=~/Sorted/**)": 'files takes paths from its own folder. Write its "to"',
    "s/run_script(path=~/bin/**)": "not known to be a file for s/run_script",
    "far/move_file(path=~/a/**)": "far may have another home folder",
    "s/move_file(path=~bob/**)": "only ~/ stands for a home folder",
  };
  const sound = ["s/move_file(path=~/a/**, to=~/**)", "delete_note(name=a/**)", "append_note(name=a.md, text=/*)"];
  const allow = [...Object.keys(warned), ...sound];
  const catalog = await Catalog.open(resolveSetup({ config, notes: folderWith(), files: folderWith(), allow }));
  await catalog.close();
  expect(listWarnings(catalog)).toEqual(Object.values(warned).map((text) => expect.stringContaining(text)));
});
