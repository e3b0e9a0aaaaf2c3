// A rule or a denial names a tool that both the notes and another server have.
import { expect, onTestFinished, test, vi } from "vitest";
import { readConfig } from "../../src/config/config.js";
import { resolveSetup } from "../../src/config/setup.js";
import { Catalog } from "../../src/toolbox/catalog.js";
import { filesIn, folderWith } from "../support/files.js";
import { configWith, puppet } from "../support/puppet.js";
import { runScript } from "../support/run.js";

const FILES = { "a.md": "May #old" };
const edit = { names: ["a"], find: "May", replace: "June" };

function setUp(rules) {
  const [wiki, notes] = [puppet({ tools: [{ name: "edit_notes", effect: "destroy" }] }), folderWith(FILES)];
  return { wiki, notes, config: configWith({ notes, mcpServers: { wiki: wiki.entry }, ...rules }) };
}

const listOffered = ({ seen }) => seen[0].tools.map(({ name }) => name).filter((name) => /edit_|rename_/.test(name));

test("neither server keeps the bare name on the wire", async () => {
  expect(listOffered(await runScript([], { config: setUp({}).config }))).toEqual([
    "edit_note",
    "notes__edit_notes",
    "rename_in_notes",
    "wiki__edit_notes",
  ]);
});

test.each(["edit_note", "notes/edit_note"])("to deny %s denies our tools that can do the same", async (denial) => {
  const allow = ["notes/edit_notes", "rename_in_notes", "wiki/edit_notes"];
  const { config, notes, wiki } = setUp({ deny: [denial], allow });
  const turns = [
    { tool: "notes__edit_notes", args: edit },
    { tool: "rename_in_notes", args: { kind: "tag", from: "old", to: "new" } },
    { tool: "edit_notes", args: {} },
  ];
  const { calls } = await runScript(turns, { config });
  expect(calls.map(({ server, gate }) => `${server} ${gate.code}`)).toEqual([
    "notes denied",
    "notes denied",
    "wiki rule",
  ]);
  expect([filesIn(notes), wiki.calls().length]).toEqual([FILES, 1]);
});

test("a bare denial holds on both servers, and again when its run is resumed", async () => {
  const { config, notes, wiki } = setUp({ allow: ["notes/edit_notes", "wiki/edit_notes"] });
  const turns = ["notes__edit_notes", "wiki__edit_notes"].map((tool) => ({ tool, args: edit }));
  const first = await runScript(turns, { config, deny: ["edit_notes"] });
  expect(first.calls.map(({ gate }) => gate.code)).toEqual(["denied", "denied"]);
  const resumed = await runScript([], { config, resume: first.run });
  expect([first, resumed].map(listOffered)).toEqual(Array(2).fill(["edit_note", "rename_in_notes"]));
  expect([filesIn(notes), wiki.calls()]).toEqual([FILES, []]);
});

test.each([
  [{ allow: ["edit_notes"] }, "fits several servers. Write notes/edit_notes or wiki/edit_notes."],
  [{ allow: ["wiki__edit_notes"] }, "matches no tool"],
  [{ deny: ["notes__edit_notes"] }, "matches no tool"],
])("%j stops the run, and says why", async (rules, message) => {
  await expect(runScript([], { config: setUp(rules).config })).rejects.toThrow(message);
});

test("the user is told if a server that starts late shares the name in a rule", async () => {
  const stderr = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => stderr.mockRestore());
  const { config, wiki } = setUp({ allow: ["edit_notes"] });
  wiki.become({ start: "exit" });
  const catalog = await Catalog.open(resolveSetup({ config: readConfig(config) }));
  onTestFinished(() => catalog.close());
  expect(catalog.failures).toHaveLength(1);
  wiki.become({ tools: [{ name: "edit_notes" }] });
  await catalog.connections.at(-1).start();
  expect(stderr.mock.calls).toEqual([[expect.stringContaining("Write notes/edit_notes or wiki/edit_notes.")]]);
});
