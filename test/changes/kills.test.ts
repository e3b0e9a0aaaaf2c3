import { appendFileSync, cpSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { listHeldCalls } from "../../src/review/held.js";
import { dialog, killedAfter } from "../support/dialog.js";
import { folderWith } from "../support/files.js";
import { append, edit, vaultWith } from "./vault.js";

test.each(["kept", "deleted"])(
  "a review that is killed at any point after the note has changed applies its draft once, undoably: the trace is %s",
  async (trace) => {
    const vault = vaultWith({ "A.md": "One.\n" });
    const run = await vault.draft(append("A.md", "Two."));
    if (trace === "deleted") rmSync(join(vault.home, "traces", `${run}.jsonl`));
    const saved = [vault.home, vault.notes].map((folder) => [folder, folderWith()]);
    for (const [folder, copy] of saved) cpSync(folder, copy, { recursive: true });

    for (let calls = 0; ; calls++) {
      const env = { ...vault.env, ...killedAfter({ file: join(vault.notes, "A.md"), text: "Two.", calls }) };
      if ((await dialog(["review"], undefined, { env })).code === 0) return expect(calls).toBeGreaterThan(0);
      await vault.review();
      expect(vault.read()["A.md"], `Killed ${calls} calls after the change.`).toBe("One.\nTwo.\n");
      await vault.undo(run);
      expect(vault.read(), `Killed ${calls} calls after the change, and undone.`).toEqual({ "A.md": "One.\n" });
      // In the same folders, since a draft may know its vault by more than its path.
      for (const [folder, copy] of saved) {
        for (const name of readdirSync(folder)) rmSync(join(folder, name), { recursive: true });
        cpSync(copy, folder, { recursive: true });
      }
    }
  },
  180_000,
);

test("a review that can neither finish nor take back its change says so, and that change is applied once", async () => {
  const vault = vaultWith({ "A.md": "One.\n", "B.md": "Short and long.\n" });
  await vault.draft(append("A.md", "Two."), edit("B.md", " and long", ""));
  const faults = JSON.stringify(fileURLToPath(new URL("../support/faults.cjs", import.meta.url)));
  const env = { ...vault.env, FAULT: "ftruncate 1+ EACCES", NODE_OPTIONS: `--require ${faults}` };
  const { screen } = await dialog(["review"], undefined, { env });
  expect([screen.includes("half made"), screen.includes("Nothing was changed")]).toEqual([true, false]);
  // An edit on top of it makes the recovery go forward.
  appendFileSync(join(vault.notes, "A.md"), "Mine.\n");
  await vault.review();
  expect([vault.read(), listHeldCalls(undefined, vault.home)]).toEqual([
    { "A.md": "One.\nTwo.\nMine.\n", "B.md": "Short.\n" },
    [],
  ]);
});
