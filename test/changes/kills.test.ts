import { cpSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { dialog, killedAfter } from "../support/dialog.js";
import { folderWith } from "../support/files.js";
import { append, vaultWith } from "./vault.js";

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
