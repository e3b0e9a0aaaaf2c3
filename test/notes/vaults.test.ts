import { cpSync, readdirSync } from "node:fs";
import { join, posix } from "node:path";
import { diffLines } from "diff";
import { describe, expect, test } from "vitest";
import { generateVault } from "../../bench/notes/vault.js";
import { applyUndo, planUndo } from "../../src/changes/undo.js";
import { findLinks } from "../../src/notes/markdown/links.js";
import { Resolver } from "../../src/notes/markdown/resolve.js";
import { RUN_KEY } from "../../src/system/meta.js";
import { filesIn, folderWith } from "../support/files.js";
import { notesAt } from "./connect.js";

// HOLDFAST_VAULTS names a folder of real vaults. Each is copied first.
const VAULTS = process.env.HOLDFAST_VAULTS;
const real = VAULTS ? readdirSync(VAULTS, { withFileTypes: true }).filter((entry) => entry.isDirectory()) : [];

describe.each(VAULTS ? real.map(({ name }) => name) : ["generated"])("the vault %s", (vault) => {
  async function open() {
    const folder = folderWith();
    if (VAULTS) cpSync(join(VAULTS, vault), folder, { recursive: true });
    else generateVault(folder, 80);
    const notes = await notesAt(folder, { home: folder.concat("-home") });
    const names = Object.keys(filesIn(folder)).filter((name) => /^(?!(.*\/)?\.).*\.md$/.test(name));
    expect(await notes.call("count_notes")).toEqual({ count: names.length });
    return { ...notes, names, original: filesIn(folder) };
  }

  test("setting a property on every note changes one line in each, or adds a block", async () => {
    const { call, names, original, text } = await open();
    for (const name of names) {
      await call("edit_note", { name, properties: { status: "checked" } });
      if (!/^---\r?\n/.test(original[name])) {
        expect(text(name).replaceAll("\r", "")).toBe(
          `---\nstatus: checked\n---\n${original[name].replaceAll("\r", "")}`,
        );
        continue;
      }
      const parts = diffLines(original[name], text(name));
      expect(
        parts.filter(({ added }) => added).map(({ value }) => value.trim()),
        name,
      ).toEqual(["status: checked"]);
      // A value that was a list took its items along.
      for (const { value } of parts.filter(({ removed }) => removed))
        expect(value, name).toMatch(/^status:.*\s(\s*- .*\s)*$/);
    }
  });

  test("moving every note and moving it back keeps each link on its note throughout, and can be undone", async () => {
    const { call, names, original, folder } = await open();
    const firstNames = new Map(Object.keys(original).map((name) => [name, name]));
    /** For each note, where each link leads: by Holdfast's rules, and as a plain relative path. */
    const graph = () => {
      const files = filesIn(folder);
      const resolver = new Resolver(Object.keys(files).filter((name) => !/(^|\/)\./.test(name)));
      const notes = [...firstNames].filter(([, first]) => names.includes(first));
      const targetsOf = (name) =>
        findLinks(files[name]).map((link) => [
          firstNames.get(resolver.resolve(name, link)?.name),
          link.style === "wiki" ? undefined : firstNames.get(posix.join(posix.dirname(name), link.path)),
        ]);
      return Object.fromEntries(notes.map(([name, first]) => [first, targetsOf(name)]));
    };
    const before = graph();
    expect(Object.values(before).flat(2).filter(Boolean).length).toBeGreaterThan(20);
    const away = names.map((name, index) => [name, `moved/${index % 3}/Neu (${index}) é.md`]);
    for (const [name, to] of [...away, ...away.map((pair) => pair.toReversed())]) {
      await call("move_note", { name, to }, { [RUN_KEY]: "run" });
      firstNames.set(to, firstNames.get(name)).delete(name);
      expect(graph(), `${name} to ${to}`).toEqual(before);
    }
    expect(Object.values(filesIn(folder)).filter((text) => /Neu(%20| )/.test(text))).toEqual([]);
    await applyUndo(planUndo("run", { home: `${folder}-home` }), "undo");
    expect(filesIn(folder)).toEqual(original);
  });
});
