import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "../../support/files.js";
import { acceptAll, change, configWith, folderServer, stateOf } from "../../support/folders.js";
import { runScript } from "../../support/run.js";

async function draft(...codes) {
  const folder = folderWith({ a: "A\n", b: "B\n" });
  const config = configWith({ mcpServers: { s: folderServer(folder) } });
  return { folder, ...(await runScript([...codes.map(change), { answer: "Done." }], { config, ask: "draft" })) };
}

test("a mode that the user sets while a draft waits is kept by an edit, and conflicts with another mode", async () => {
  const { folder, run } = await draft('fs.appendFileSync("a", "x")', 'fs.chmodSync("b", 0o755)');
  for (const name of ["a", "b"]) chmodSync(join(folder, name), 0o600);
  expect((await acceptAll(run)).questions).toContain("conflict");
  expect(stateOf(folder)).toEqual({ a: "600 A\nx", b: "600 B\n" });
});

test("files that trade names get the modes that the draft gave them", async () => {
  const moves = ['"a", "c"', '"b", "a"', '"c", "b"'].map((names) => `fs.renameSync(${names})`);
  const { folder, run } = await draft('fs.chmodSync("a", 0o600)', ...moves);
  await acceptAll(run);
  expect(stateOf(folder)).toEqual({ a: "644 B\n", b: "600 A\n" });
});
