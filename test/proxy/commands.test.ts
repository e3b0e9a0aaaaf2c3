import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { folderWith } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { deskWith, ERAS, eventually, proxyOn, YES } from "./host.js";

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

test.skipIf(process.platform === "win32").each(ERAS)(
  "SIGTERM during a question holds the call and ends the trace, in the %s era",
  async (era) => {
    const desk = deskWith();
    const host = await proxyOn(desk.flags, { era, capabilities: { elicitation: {} } });
    host.answer = () => new Promise(() => host.child.kill("SIGTERM"));
    host.call("post", { to: "me" }).catch(() => {});
    await eventually(() => expect(host.child.exitCode).toBe(130));
    expect(host.trace().slice(1)).toMatchObject([{ tool: "post", gate: { verdict: "held" } }, { stopped: "closed" }]);
    expect(desk.seen()).toEqual([]);
  },
);
