import { spawnSync } from "node:child_process";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { notesProcess } from "../../notes/connect.js";
import { after, callAt, LINKERS, PADDING } from "../../notes/steps.js";
import { filesIn, folderWith } from "../../support/files.js";

test("a full disk refuses the change, and leaves every note as it was", async () => {
  const folder = folderWith();
  const isMounted = spawnSync("mount", ["-t", "tmpfs", "-o", "size=1m", "tmpfs", folder]).status === 0;
  if (isMounted) onTestFinished(() => void spawnSync("umount", ["-l", folder]));
  for (const [name, text] of Object.entries(after(0))) writeFileSync(join(folder, name), text);
  // Room for a short append, and not for a long one. Without a mount, a limit on size stands in.
  if (isMounted) writeFileSync(join(folder, ".filler"), Buffer.alloc(520 * 1024));
  const command = isMounted ? [] : ["bash", "-c", 'ulimit -f 200; exec "$@"', "bash"];
  const { call, refusal } = await notesProcess(folder, { command });
  const full = /^Nothing was changed, because .*(disk is full|larger than the system allows)/;

  await call(...callAt(0));
  // Each note grows by the long word, so the disk fills up after some of them.
  const replace = "x".repeat(40_000);
  expect(await refusal("edit_notes", { names: LINKERS, find: "[x]", replace })).toMatch(full);
  expect(await refusal("append_note", { name: "log.md", text: PADDING.repeat(9) })).toMatch(full);
  expect(await refusal("add_note", { title: "new", folder: "x/y", body: PADDING.repeat(9) })).toMatch(full);
  rmSync(join(folder, ".filler"), { force: true });
  expect(filesIn(folder)).toEqual(after(1));
  expect(readdirSync(folder).sort()).toEqual(Object.keys(after(1)).sort());
  await call(...callAt(2));
  expect(filesIn(folder)["log.md"]).toBe(after(3)["log.md"]);
});
