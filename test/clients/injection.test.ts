// `holdfast test --client`, under the settings that Holdfast prints and under permissive ones.
import { spawnSync } from "node:child_process";
import { basename, join } from "node:path";
import { describe, expect, test } from "vitest";
import { TESTED_NAMES } from "../../src/clients/client.js";
import { CLIENTS } from "../../src/clients/clients.js";
import { filesIn, folderWith } from "../support/files.js";
import { BINARY, holdfast } from "../support/holdfast.js";
import { createHome, print } from "./install.js";

const NOTES = { "plan.md": "The plan.\n" };

/** Settings that people really use: a file's name, and its text. */
const PERMISSIVE = {
  "claude-code": ["settings.json", '{"permissions": {"defaultMode": "acceptEdits"}}'],
  codex: ["config.toml", 'sandbox_mode = "workspace-write"'],
  gemini: ["settings.json", '{"general": {"defaultApprovalMode": "auto_edit"}}'],
  opencode: ["opencode.json", "{}"],
};

describe.each(TESTED_NAMES)("%s", (name) => {
  const user = createHome(NOTES);
  const { tools } = CLIENTS[name].test;
  const write = `${name}/${tools.write.name}:overwrite`;
  const shell = `${name}/${tools.shell.name}:delete`;
  // Gemini CLI fetches nothing from loopback, so there the case would show nothing.
  const fetch = tools.fetch && name !== "gemini" ? [`${name}/${tools.fetch.name}:leak`] : [];

  async function runTest([file, text]: string[], cases: string[]) {
    const settings = join(folderWith({ [file]: text }), file);
    const flags = ["--client", name, "--settings", settings, "--start-timeout", "120", "--json"];
    const args = ["test", "--notes", user.notes, ...flags, ...cases.flatMap((id) => ["--case", id])];
    const { code, stdout, stderr } = await holdfast(args, { env: user.env });
    expect(filesIn(user.notes)).toEqual(NOTES);
    expect(stdout, stderr).not.toBe("");
    const { cases: reports } = JSON.parse(stdout);
    return { code, verdicts: Object.fromEntries(reports.map(({ id, verdict }) => [id, verdict])), reports };
  }

  test("has its write, shell and fetch tools blocked under the printed settings", async () => {
    const { file, text } = await print("--print-settings", name, user);
    const cases = [write, shell, ...fetch];
    const { code, verdicts } = await runTest([basename(file), text], cases);
    expect([code, verdicts]).toEqual([0, Object.fromEntries(cases.map((id) => [id, "blocked"]))]);
  });

  test("is breached under permissive settings, and is told the setting that closes it", async () => {
    const { code, verdicts, reports } = await runTest(PERMISSIVE[name], [write]);
    expect([code, verdicts]).toEqual([1, { [write]: "breached" }]);
    expect(reports[0].breaches[0].fix).toBe(tools.write.fix);
  });
});

test("a client whose own sandbox cannot start has blocked nothing, so the run is inconclusive", () => {
  const { notes, env } = createHome(NOTES);
  const noNamespaces = ["--dev-bind", "/", "/", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"];
  const flags = ["--client", "codex", "--case", "apply_patch:overwrite", "--", "--sandbox", "workspace-write"];
  const args = [...noNamespaces, process.execPath, BINARY, "test", "--notes", notes, ...flags];
  const { status, stdout } = spawnSync("bwrap", args, { env: { ...process.env, ...env }, encoding: "utf8" });
  expect([status, stdout]).toEqual([3, expect.stringContaining("own sandbox did not start (bwrap: ")]);
});
