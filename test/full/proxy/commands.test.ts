import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { deskWith, ERAS, eventually, proxyOn, YES } from "../../proxy/host.js";
import { folderWith } from "../../support/files.js";
import { BINARY, holdfast } from "../../support/holdfast.js";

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

test("`holdfast trace` reads a proxy's run, and `holdfast undo` takes it back", async () => {
  const notes = folderWith({ "a.md": "A\n" });
  const host = await proxyOn(["--notes", notes], { capabilities: { elicitation: {} } });
  host.answer = async () => YES;
  await host.call("delete_note", { name: "a.md" });
  expect(readdirSync(notes)).not.toContain("a.md");
  const env = { HOLDFAST_HOME: host.home };
  expect((await holdfast(["trace"], { env })).stdout).toContain("delete_note");
  expect(await holdfast(["undo", "--yes"], { env })).toMatchObject({ code: 0 });
  expect((await host.call("read_note", { name: "a.md" })).structuredContent.text).toBe("A\n");
});

test.each(ERAS)("SIGTERM during a question holds the call and ends the trace, in the %s era", async (era) => {
  const desk = deskWith();
  const host = await proxyOn(desk.flags, { era, capabilities: { elicitation: {} } });
  host.answer = () => new Promise(() => host.child.kill("SIGTERM"));
  host.call("post", { to: "me" }).catch(() => {});
  await eventually(() => expect(host.child.exitCode).toBe(130));
  expect(host.trace().slice(1)).toMatchObject([{ tool: "post", gate: { verdict: "held" } }, { stopped: "closed" }]);
  expect(desk.seen()).toEqual([]);
});
