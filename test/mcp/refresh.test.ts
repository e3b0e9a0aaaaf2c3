import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { withFileLock } from "../../src/system/lock.js";
import { folderWith, jsonLines, scriptOf } from "../support/files.js";
import { holdfast, ROOT } from "../support/holdfast.js";
import { configWith } from "../support/puppet.js";
import { connectTo, guardedPuppet } from "../support/web-puppet.js";

test("three processes whose token has expired refresh it once", async () => {
  let refused = 0;
  const needs = (method) => {
    if (method === "tools/call") refused++;
    return method === "tools/call" && "read";
  };
  const { url, signIn, service } = await guardedPuppet({ needs });
  await (await connectTo({ url }, { signIn })).call();
  service.access.clear();
  refused = 0;
  // The first refresh is answered only when every process has met the expired token.
  service.onGrant = async () => {
    while (refused < 3) await setTimeout(20);
    await setTimeout(300);
  };
  const config = configWith({ mcpServers: { web: { url, effects: { act: "read" } } } });
  const args = ["run", "Go.", "--config", config, "--model", scriptOf({ tool: "act" }, { answer: "Done." }), "--json"];
  const runs = await Promise.all([1, 2, 3].map(() => holdfast(args)));
  expect(runs.map(({ stdout }) => jsonLines(stdout)[1].result)).toEqual(["done", "done", "done"]);
  expect(service.refreshes).toBe(1);
});

test("a lock keeps another process out, until its holder is killed", async () => {
  const lock = join(folderWith(), "lock");
  const script = `import { withFileLock } from "./src/system/lock.ts";
    await withFileLock(process.argv[1], () => new Promise(() => { console.log("held"); setInterval(() => {}, 1000); }));`;
  const holder = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "-e", script, lock], { cwd: ROOT });
  onTestFinished(() => void holder.kill());
  await once(holder.stdout, "data");
  await expect(withFileLock(lock, () => "ran", { timeout: 100 })).rejects.toThrow("Another process holds");
  holder.kill("SIGKILL");
  await once(holder, "exit");
  expect([await withFileLock(lock, () => "ran"), existsSync(lock)]).toEqual(["ran", false]);
});
