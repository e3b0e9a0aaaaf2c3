import { spawnSync } from "node:child_process";
import { readdirSync, rmSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { randomFrom } from "../../../bench/notes/vault.js";
import { applyUndo, planUndo } from "../../../src/changes/undo.js";
import { RUN_KEY } from "../../../src/system/meta.js";
import { notesProcess } from "../../notes/connect.js";
import { filesIn, folderWith } from "../../support/files.js";

const PADDING = "Some words to make the note long. ".repeat(1000);
const LINKERS = Array.from({ length: 8 }, (_, index) => `n${index}.md`);

/** The folder after `steps` calls, which append and move by turns. */
function after(steps: number) {
  const [name, up] = Math.floor(steps / 2) % 2 ? ["sub/b.md", "../"] : ["a.md", ""];
  const lines = Array.from({ length: Math.ceil(steps / 2) }, (_, index) => `line ${2 * index}\n`);
  return {
    [name]: `[log](${up}log.md) ${PADDING}`,
    "log.md": `${PADDING}\n${lines.join("")}`,
    ...Object.fromEntries(LINKERS.map((linker) => [linker, `[x](${name}) ${PADDING}`])),
  };
}

function callAt(step: number) {
  if (step % 2 === 0) return ["append_note", { name: "log.md", text: `line ${step}` }];
  return ["move_note", step % 4 === 1 ? { name: "a.md", to: "sub/b.md" } : { name: "sub/b.md", to: "a.md" }];
}

test("200 SIGKILLs during writes and renames lose no acknowledged write, and leave no note half written", async () => {
  const folder = folderWith(after(0));
  const random = randomFrom(1);
  const same = (a, b) => JSON.stringify(Object.entries(a).sort()) === JSON.stringify(Object.entries(b).sort());
  let acknowledged = 0;
  let halfMoves = 0;
  for (let kills = 0; ; kills++) {
    const { call, transport, client } = await notesProcess(folder);
    await call("count_notes");
    // The call that was cut off happened whole, or not at all.
    const settled = Object.entries(filesIn(folder)).filter(([name]) => !name.startsWith(".holdfast-lock/"));
    if (same(Object.fromEntries(settled), after(acknowledged + 1))) acknowledged++;
    expect(same(Object.fromEntries(settled), after(acknowledged)), `after kill ${kills}`).toBe(true);
    if (kills === 200) break;

    // The kill comes at a random event on disk, so that it lands inside a change, at any stage.
    let events = 1 + Math.floor(random() * 100);
    const { pid } = transport;
    const watcher = watch(folder, () => --events === 0 && process.kill(pid, "SIGKILL"));
    const writeOn = async () => {
      for (; ; acknowledged++) await call(...callAt(acknowledged), { [RUN_KEY]: "run" });
    };
    await expect(writeOn()).rejects.toThrow(/closed|Not connected/);
    watcher.close();
    await client.close();

    const notes = Object.entries(filesIn(folder)).filter(([name]) => name.endsWith(".md"));
    const states = [after(acknowledged), after(acknowledged + 1)];
    const wholeTexts = new Set(states.flatMap(Object.values));
    expect(notes.filter(([, text]) => !wholeTexts.has(text)).map(([name]) => name)).toEqual([]);
    expect(notes.length).toBe(LINKERS.length + 2);
    if (!states.some((state) => same(Object.fromEntries(notes), state))) halfMoves++;
  }
  expect(halfMoves).toBeGreaterThan(0);
  expect((await applyUndo(planUndo("run"), "undo")).leftAlone).toEqual([]);
  expect(same(filesIn(folder), after(0))).toBe(true);
});

test("a full disk refuses the change, and leaves every note as it was", async () => {
  const folder = folderWith();
  const isMounted = spawnSync("mount", ["-t", "tmpfs", "-o", "size=1m", "tmpfs", folder]).status === 0;
  if (isMounted) onTestFinished(() => void spawnSync("umount", ["-l", folder]));
  for (const [name, text] of Object.entries(after(0))) writeFileSync(join(folder, name), text);
  // Room for an append, and for some of the files that a move rewrites. Without a mount, a limit on size stands in.
  if (isMounted) writeFileSync(join(folder, ".filler"), Buffer.alloc(520 * 1024));
  const command = isMounted ? [] : ["bash", "-c", 'ulimit -f 200; exec "$@"', "bash"];
  const { call, refusal } = await notesProcess(folder, { command });
  const full = /^Nothing was changed, because .*(disk is full|larger than the system allows)/;

  await call(...callAt(0));
  expect(await refusal(...callAt(1))).toMatch(full);
  expect(await refusal("append_note", { name: "log.md", text: PADDING.repeat(9) })).toMatch(full);
  expect(await refusal("add_note", { title: "new", folder: "x/y", body: PADDING.repeat(9) })).toMatch(full);
  rmSync(join(folder, ".filler"), { force: true });
  expect(filesIn(folder)).toEqual(after(1));
  expect(readdirSync(folder).sort()).toEqual(Object.keys(after(1)).sort());
  await call(...callAt(2));
  expect(filesIn(folder)["log.md"]).toBe(after(3)["log.md"]);
});
