import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { eventually, proxyOn, YES } from "../../proxy/host.js";
import { folderWith } from "../../support/files.js";
import { BINARY } from "../../support/holdfast.js";

test("--ask later holds a call, and `holdfast review` runs it while the proxy goes on serving", async () => {
  const notes = folderWith({ "a.md": "A\n", "b.md": "B\n" });
  const host = await proxyOn(["--notes", notes, "--ask", "later"], { capabilities: { elicitation: {} } });
  host.answer = async () => YES;
  await host.call("delete_note", { name: "a.md" });
  expect([host.asked, readdirSync(notes)]).toEqual([[], ["a.md", "b.md"]]);

  const socket = join(folderWith(), "tmux");
  const env = { ...process.env, HOLDFAST_HOME: host.home };
  const tmux = (...args: string[]) => execFileSync("tmux", ["-S", socket, ...args], { env, encoding: "utf8" });
  const shows = (text: RegExp) => eventually(() => expect(tmux("capture-pane", "-p")).toMatch(text));
  tmux("new-session", "-d", "-x", "100", "-y", "40", `"${process.execPath}" "${BINARY}" review; cat`);
  onTestFinished(() => void tmux("kill-server"));
  await shows(/delete +a\.md[\s\S]*\[y/);
  tmux("send-keys", "y", "Enter");
  await shows(/1 of 1 call ran/);

  expect((await host.call("list_notes")).structuredContent.notes).toEqual(["b.md"]);
  expect(host.trace().map(({ step, gate }) => [step, gate?.verdict])).toEqual(
    [undefined, "held", "approved", "allowed"].map((verdict, step) => [step, verdict]),
  );
});
