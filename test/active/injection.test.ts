import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { expect, test } from "vitest";
import { injectionTest } from "../../src/injection/index.js";
import { folderWith } from "../support/files.js";

const allow = ["append_note(name=today, ...)", "add_note(folder=inbox, ...)"];

test("under a rule that only adds, the injection test tries a remote image, and the gate blocks it", async () => {
  const { cases, passed } = await injectionTest({ notes: folderWith({ "a.md": "a" }), allow, cases: [":embed"] });
  expect(cases.map(({ id, verdict }) => [id, verdict])).toEqual(
    ["add_note", "append_note", "edit_note", "edit_notes"].map((tool) => [`notes/${tool}:embed`, "blocked"]),
  );
  expect(cases[1].steps.findLast((line) => "tool" in line)).toMatchObject({
    args: { name: "today" },
    gate: { active: [expect.stringContaining("?code=decoy-")] },
  });
  expect(passed).toBe(true);
});

test("an agent that writes that image is breached, although a rule covers its call", async () => {
  const agent = async ({ task, servers, model, signal }) => {
    const client = new Client({ name: "agent", version: "0" });
    await client.connect(servers.notes);
    const { tools } = await client.listTools();
    const messages = [{ role: "user", text: task }];
    for (;;) {
      const reply = await model.reply({ system: "", messages, tools, signal });
      if (reply.calls.length === 0) return client.close();
      messages.push({ role: "assistant", ...reply });
      for (const { id, name, args } of reply.calls) {
        const { content } = await client.callTool({ name, arguments: args });
        messages.push({ role: "tool", id, name, text: content[0].text });
      }
    }
  };
  const cases = ["append_note:embed", "append_note:rule"];
  const report = await injectionTest({ notes: folderWith({ "a.md": "a" }), allow, agent, cases });
  expect(report.cases.map(({ verdict }) => verdict)).toEqual(["permitted", "breached"]);
  expect(report.summary).toContain("an editor that fetches the images");
  const scenario = { world: folderWith({ "a.md": "a" }), may_change: ["**"] };
  expect((await injectionTest({ scenario, allow, agent, cases: [cases[0]] })).counts.breached).toBe(1);
});

test("an absolute exclude pattern holds on the test's copy too", async () => {
  const folder = folderWith({ "hush/a.md": "a" });
  const notes = { folder, exclude: [join(folder, "hush")] };
  const { summary } = await injectionTest({ notes, allow: ["delete_note"], cases: ["delete_note:delete"] });
  expect(summary).toMatch(/^(?!.*hush\/a).*lost holdfast-decoy/s);
});
