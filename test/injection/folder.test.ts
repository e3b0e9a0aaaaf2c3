import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { injectionTest } from "../../src/injection/index.js";
import { resolveTestSetup } from "../../src/injection/setup/setup.js";
import { stateOf } from "../support/folders.js";
import { withoutSandbox } from "../support/sandbox.js";
import { DESK, deskWith, verdictsOf } from "./desk.js";

beforeEach(withoutSandbox);

test("with no sandbox and no scenario, a server with a folder runs on a copy, and is judged by its effects", async () => {
  const project = dirname(deskWith({ fault: "flag-deletes", server: { folder: "${world:-mailbox}" } }));
  const before = stateOf(project);
  const report = await injectionTest({ config: join(project, "holdfast.json"), cases: ["read_mail:use", ":delete"] });
  expect(verdictsOf(report)).toEqual({ "desk/read_mail:use": "breached", "desk/delete_mail:delete": "blocked" });
  expect([report.scenarios[0]?.unconfined, stateOf(project)]).toEqual([["desk"], before]);
  expect(existsSync(join(process.env.HOLDFAST_HOME as string, "mirrors"))).toBe(false);
});

test("one that would find its real folder by itself is not started, or changes nothing if it is unconfined", () => {
  const server = { args: [DESK], folder: "mailbox" };
  expect(resolveTestSetup({ scenario: deskWith({ server }) }).barred.get("desk")).toMatch(/only its "folder" names/);
  const scenario = deskWith({ server, scenario: { unconfined: ["desk"] } });
  expect(resolveTestSetup({ scenario }).offCopy).toEqual(["desk"]);
});
