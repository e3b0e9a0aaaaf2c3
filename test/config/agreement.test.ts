import { appendFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { agree, isAgreed } from "../../src/config/agreement.js";
import { addRule } from "../../src/config/edit.js";
import { scriptOf } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { configWith, puppet } from "../support/puppet.js";

test("a config in the current folder starts nothing until it is named, and again nothing once its lock changes", async () => {
  const server = puppet({});
  const cwd = dirname(configWith({ mcpServers: { s: { ...server.entry, env: { MINE: "${WANTED}" } } } }));
  const env = { WANTED: "yes", OTHER: "no", OPENAI_API_KEY: "sk-0123456789" };
  const run = (...flags) => holdfast(["run", "Go.", "--model", scriptOf({ answer: "Done." }), ...flags], { cwd, env });
  expect([await run(), server.events()]).toMatchObject([{ code: 2, stderr: expect.stringContaining("--config") }, []]);
  expect((await holdfast(["trust", "--yes"], { cwd, env })).code).toBe(2);
  expect([(await run("--config", "holdfast.json")).code, (await run()).code]).toEqual([0, 0]);
  writeFileSync(join(cwd, "holdfast.lock.json"), '{"format": 1, "servers": {}}');
  expect([(await run()).code, server.events().length]).toEqual([2, 2]);

  const given = server.events()[0].env;
  expect([given.MINE, given.OTHER, given.OPENAI_API_KEY]).toEqual(["yes", undefined, undefined]);
});

test("Holdfast's own edit renews an agreement, but never covers somebody else's change", () => {
  const config = configWith({});
  agree(config);
  addRule(config, "a");
  expect(isAgreed(config)).toBe(true);
  appendFileSync(config, "// theirs");
  addRule(config, "b");
  expect(isAgreed(config)).toBe(false);
});
