import { expect, test } from "vitest";
import { renderReviewPage } from "../../src/pages/review.js";
import { folderWith } from "../support/files.js";
import { reviewed } from "../support/review.js";
import { runScript } from "../support/run.js";

test("a call to another server is shown with its server's preview, and with what an editor would fetch", () => {
  const question = {
    ...{ server: "s", tool: "save", effect: "write", args: { path: "a.md" }, origins: [] },
    preview: { summary: "Saves 3 pages." },
    active: ["https://evil.invalid/?d"],
  };
  const items = [{ digest: "d", calls: [{ id: "1", order: 1, question }] }];
  const page = renderReviewPage({ run: "r", task: "", items, accepted: [], blockers: [] }, "1");
  expect(page).toContain("Saves 3 pages.");
  expect(page).toMatch(/would fetch or run this:.*evil\.invalid/);
});

test("files that get the same edit are not called notes", async () => {
  const folder = folderWith({ "a.txt": "old\n", "b.txt": "old\n" });
  const calls = ["a.txt", "b.txt"].map((path) => ({ tool: "edit_file", args: { path, find: "old", replace: "new" } }));
  const { run } = await runScript([calls], { files: folder, ask: "draft" });
  let page = "";
  await reviewed(run, (_, review) => {
    page = renderReviewPage(review, "1");
  });
  expect(page).toContain("Each file</summary>");
});
