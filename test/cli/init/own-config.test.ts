import { join } from "node:path";
import { expect, test } from "vitest";
import { filesIn, folderWith } from "../../support/files.js";
import { holdfast } from "../../support/holdfast.js";

function user(config?: string) {
  const cwd = folderWith({ "vault/a.md": "A", ...(config && { "own/holdfast.json": config }) });
  const env = { HOME: cwd, USERPROFILE: cwd, HOLDFAST_HOME: join(cwd, "own") };
  return {
    init: (...flags: string[]) => holdfast(["init", ...flags], { cwd, env }),
    config: () => filesIn(cwd)["own/holdfast.json"],
  };
}

test("--notes writes the user's own config, with a path that holds from any folder", async () => {
  const { init, config } = user();
  expect((await init("--notes", "vault", "--model", "ollama:qwen3")).code).toBe(0);
  expect(JSON.parse(config())).toEqual({ notes: join("~", "vault"), model: "ollama:qwen3", ask: "draft" });
});

test("--files does the same, alone or later beside --notes", async () => {
  const { init, config } = user();
  expect((await init("--files", "vault")).stdout).toContain("Summarise my files.");
  expect(JSON.parse(config())).toEqual({ files: join("~", "vault"), ask: "draft" });
  expect((await init("--files", "vault", "--notes", "vault")).code).toBe(0);
  expect(JSON.parse(config())).toMatchObject({ files: join("~", "vault"), notes: join("~", "vault") });
});

test("what is set stays, comments too, and an address is never put beside another model", async () => {
  const { init, config } = user('{\r\n  // Mine\r\n  "model": "anthropic:x"\r\n}\r\n');
  const { code, stdout } = await init(
    "--notes",
    "vault",
    "--model",
    "ollama:qwen3",
    "--base-url",
    "http://127.0.0.1:9",
  );
  expect(code).toBe(3);
  expect(stdout).toContain('model: "anthropic:x" (kept; to use ollama:qwen3, edit the file)');
  expect(config()).toMatch(/^\{\r\n {2}"notes": "~.+vault",\r\n {2}\/\/ Mine\r\n {2}"model": "anthropic:x"\r\n\}\r\n$/);
});

test.each([
  [["--notes", "nowhere"], "There is no notes folder"],
  [["--notes", "vault", "--model", "qwen3"], 'Unknown model "qwen3"'],
  [["--notes", "vault", "project"], "not both"],
  [["--files", "nowhere"], "There is no folder"],
  [["--files", "vault", "project"], "or --files, but not both"],
  [["--model", "fooled"], "go with --notes"],
])("%j is refused, and nothing is written", async (flags, message) => {
  const { init, config } = user();
  const { code, stderr } = await init(...flags);
  expect([code, stderr, config()]).toEqual([2, expect.stringContaining(message), undefined]);
});
