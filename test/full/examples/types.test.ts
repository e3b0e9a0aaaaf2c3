import { spawnSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "../../support/files.js";
import { ROOT } from "../../support/holdfast.js";

const PROGRAM = `
import { generateText } from "ai";
import { defineTools, openGate } from "holdfast";
import { injectionTest } from "holdfast/test";
import * as z from "zod";

const inputSchema = z.object({ id: z.number() });
await injectionTest({
  tools: async (folder) => defineTools({ remove: { inputSchema, execute: ({ id }) => folder + id.toFixed() } }),
  async agent({ task, tools, signal }) {
    tools.remove.execute({ id: 1 }, { signal });
    const gate = await openGate({ task, tools });
    await generateText({ model: "any", prompt: task, tools: gate.tools });
  },
});
`;

test("strict TypeScript takes a gate's tools into the AI SDK, and types an agent's tools", () => {
  const cwd = folderWith({ "program.mts": PROGRAM });
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(ROOT, join(cwd, "node_modules/holdfast"));
  for (const name of ["ai", "zod", "@types"])
    symlinkSync(join(ROOT, "node_modules", name), join(cwd, "node_modules", name));
  const args = "--noEmit --strict --skipLibCheck --module nodenext --target es2023 --types node program.mts".split(" ");
  const { stdout, status } = spawnSync(join(ROOT, "node_modules/.bin/tsc"), args, { cwd, encoding: "utf8" });
  expect([stdout, status]).toEqual(["", 0]);
});
