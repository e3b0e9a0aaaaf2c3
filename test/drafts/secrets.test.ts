import { expect, onTestFinished, test } from "vitest";
import { resolveSetup } from "../../src/config/setup.js";
import { openSession } from "../../src/session.js";
import { folderWith } from "../support/files.js";

const SECRET = "sk-test-1a2b3c4d5e6f";

test.each(["now", "draft", "later"])("why a change would fail tells the model no secret, under %s", async (ask) => {
  const notes = folderWith({ "a.md": `## Key ${SECRET}\n` });
  const session = await openSession(resolveSetup({ notes }));
  onTestFinished(() => session.close());
  session.catalog.redactor.add(SECRET);
  const toolbox = session.startRun({ task: "Go.", model: "test", exposed: true }, { ask });
  const request = { name: "edit_note", args: { name: "a.md", section: "Other", text: "More." } };
  const [{ line }] = await toolbox.runTurn([request], { signal: new AbortController().signal });
  expect(line).toMatchObject({ gate: { code: "would_fail" }, result: { error: expect.stringContaining("[secret]") } });
  expect(JSON.stringify(line)).not.toContain(SECRET);
});
