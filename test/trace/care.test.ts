import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesIn, folderWith, scriptOf } from "../support/files.js";
import { BINARY, holdfast } from "../support/holdfast.js";
import { configWith, puppet } from "../support/puppet.js";
import { runOf, writeTrace } from "./runs.js";

test("keys and the config's secrets reach no trace, page or view, even from a note's diff", async () => {
  const secrets = { MAIL_TOKEN: "mail-0f9e8d7c6b5a", OPENAI_API_KEY: "sk-test-1a2b3c4d5e6f" };
  const all = [...Object.values(secrets), "hunter2-inline"].join(" ");
  const mail = puppet({ tools: [{ name: "leak", effect: "read", text: all }] });
  const env = { TOKEN: "$".concat("{MAIL_TOKEN}"), PASSWORD: "hunter2-inline" };
  const notes = folderWith({ "keys.md": `Keys: ${all}\n` });
  const config = configWith({ notes, mcpServers: { mail: { ...mail.entry, env } }, allow: ["delete_note"] });
  const model = scriptOf({ tool: "leak" }, { tool: "delete_note", args: { name: "keys.md" } }, { answer: all });
  const output = async (args, env = secrets) => {
    const { stdout, stderr } = await holdfast(args, { env });
    expect(stdout + stderr).not.toMatch(/0f9e8d7c6b5a|1a2b3c4d5e6f|hunter2/);
    return stdout;
  };

  await output(["run", `Use ${all}`, "--config", config, "--model", model]);
  const [trace] = Object.values(filesIn(join(process.env.HOLDFAST_HOME, "traces")));
  expect(trace.match(/\[secret\] \[secret\] \[secret\]/g)).toHaveLength(3);
  for (const args of [["trace", "--html", "-"], ["trace", "--step", "2"], ["undo"]]) {
    expect(await output(args)).toContain("Keys: [secret] [secret] [secret]");
  }
  expect(await output(["trace", "--html", "-"], {})).toMatch(/The diffs are left out.*MAIL_TOKEN/);
  await output(["undo", "--yes"]);
  expect(await output(["trace", "--json"], {})).toContain("The diffs are left out");
});

test.skipIf(process.platform === "win32")(
  "once the trace cannot be written no effect runs, and it opens up to the cut",
  async () => {
    const mail = puppet({
      tools: [
        { name: "big", effect: "read", text: "é ".repeat(20_000) },
        { name: "send", effect: "send" },
      ],
    });
    const config = configWith({ mcpServers: { mail: mail.entry }, allow: ["send"] });
    const model = scriptOf(
      { tool: "send" },
      [{ tool: "big" }, { tool: "send" }],
      { tool: "send" },
      { answer: "Done." },
    );
    const trace = join(folderWith(), "run.jsonl");
    // A limit on the size of files stands in for a full disk.
    const command = [process.execPath, BINARY, "run", "Voilà.", "--config", config, "--model", model, "--trace", trace];
    const { status, stderr } = spawnSync("sh", ["-c", 'ulimit -f 40 && exec "$@"', "sh", ...command], {
      encoding: "utf8",
    });
    expect([status, stderr]).toEqual([1, expect.stringContaining("Cannot write the trace")]);
    expect(mail.calls()).toEqual(["send", "big"]);

    expect(readFileSync(trace, "utf8")).not.toMatch(/\n$/);
    const { code, stdout } = await holdfast(["trace", trace]);
    expect([code, stdout]).toEqual([0, expect.stringMatching(/Voilà\.\n +1 allowed[\s\S]*Line 3 was cut short/)]);
  },
);

test("a trace of a newer format gets a clear message", async () => {
  const { code, stderr } = await holdfast(["trace", writeTrace(runOf([], { format: 2 }))]);
  expect([code, stderr]).toEqual([2, expect.stringMatching(/format 2, .* Upgrade Holdfast\.\n$/)]);
});
