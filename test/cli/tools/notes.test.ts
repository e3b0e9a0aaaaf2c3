import { expect, test } from "vitest";
import { filesIn, folderWith } from "../../support/files.js";
import { holdfast } from "../../support/holdfast.js";

test("Holdfast's own server has no findings, also when it is probed", async () => {
  const notes = { "a.md": "- [ ] A task #tag\n" };
  const folder = folderWith(notes);
  const { code, stdout } = await holdfast(["tools", "--notes", folder, "--probe", "--strict", "--json"]);
  const [server] = JSON.parse(stdout).servers;
  expect(server.findings).toEqual([]);
  expect(server.probed).toContain("read_note");
  expect([code, filesIn(folder)]).toEqual([0, notes]);
});
