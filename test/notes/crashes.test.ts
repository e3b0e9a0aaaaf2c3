import { watch } from "node:fs";
import { expect, test } from "vitest";
import { randomFrom } from "../../bench/notes/vault.js";
import { applyUndo, planUndo } from "../../src/changes/undo.js";
import { RUN_KEY } from "../../src/system/meta.js";
import { filesIn, folderWith } from "../support/files.js";
import { notesProcess } from "./connect.js";
import { after, callAt, LINKERS } from "./steps.js";

// Each kill costs the start of a server. CI asks for 200.
const KILLS = Number(process.env.KILLS ?? 25);

test.skipIf(process.platform === "win32")(
  "SIGKILLs during writes and renames lose no acknowledged write, and the next start leaves no note half written",
  async () => {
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
      if (kills === KILLS) break;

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
      // A note is rewritten in place, so until the next start the one in hand can be torn.
      expect(notes.filter(([, text]) => !wholeTexts.has(text)).length).toBeLessThanOrEqual(1);
      expect(notes.length).toBe(LINKERS.length + 2);
      if (!states.some((state) => same(Object.fromEntries(notes), state))) halfMoves++;
    }
    expect(halfMoves).toBeGreaterThan(0);
    expect((await applyUndo(planUndo("run"), "undo")).leftAlone).toEqual([]);
    expect(same(filesIn(folder), after(0))).toBe(true);
  },
  600_000,
);
