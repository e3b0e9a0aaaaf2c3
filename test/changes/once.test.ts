// V8 counts the calls, so nothing is mocked and every way to these functions is seen.

import { Session } from "node:inspector/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { sectionLines } from "../../src/cli/review/view.js";
import { renderReviewPage } from "../../src/pages/review.js";
import { listSections } from "../../src/review/sections.js";
import { filesIn, folderWith, writeFiles } from "../support/files.js";
import { reviewed } from "../support/review.js";
import { runScript } from "../support/run.js";
import { append, call, edit } from "./vault.js";

const inspector = new Session();
const VIEW = { columns: 80, paint: new Proxy({}, { get: () => String }), whole: true };

beforeAll(async () => {
  inspector.connect();
  await inspector.post("Profiler.enable");
  await inspector.post("Profiler.startPreciseCoverage", { callCount: true });
});

afterAll(async () => {
  await inspector.post("Profiler.stopPreciseCoverage");
  inspector.disconnect();
});

/** How often each was called since the last count. */
async function count() {
  const { result } = await inspector.post("Profiler.takePreciseCoverage");
  const calls = (file, name) =>
    result
      .filter(({ url }) => url.endsWith(file))
      .flatMap(({ functions }) => functions.filter(({ functionName }) => functionName === name))
      .reduce((sum, { ranges }) => sum + ranges[0].count, 0);
  return { plans: calls("/plans/planners.ts", "planCall"), diffs: calls("/changes/diff.ts", "diffLines") };
}

/** Draws the review both ways, and accepts all. */
function readAndAccept(_item, review) {
  for (const section of listSections(review)) sectionLines(section, review.blockers, VIEW);
  renderReviewPage(review, "1");
  return "accept";
}

const VAULT = {
  "a.md": "One.\n",
  "b.md": "Ship in May.\n",
  "c.md": "Sea.\n",
  "d.md": "See [[c]].\n",
  "e.md": "Old.\n",
};
const CALLS = [
  append("a.md", "Two."),
  append("a.md", "Three."),
  edit("b.md", "May", "June"),
  call("add_note", { title: "f", body: "New.\n" }),
  call("move_note", { name: "c.md", to: "sea.md" }),
  call("delete_note", { name: "e.md" }),
];
const APPLIED = {
  "a.md": "One.\nTwo.\nThree.\n",
  "b.md": "Ship in June.\n",
  "f.md": "New.\n",
  "sea.md": "Sea.\n",
  "d.md": "See [[sea]].\n",
  ".trash/e.md": "Old.\n",
};

async function draft(turns, ask) {
  const notes = folderWith(VAULT);
  await count();
  const { run } = await runScript([...turns, { answer: "Done." }], { notes, ask, input: "A mail." });
  return { notes, run };
}

test.each([
  ["draft", "one call", CALLS],
  ["draft", "all calls", [CALLS]],
  ["later", "one call", CALLS],
  ["later", "all calls", [CALLS]],
])(
  "from the draft to the disk, each call is planned once and each file is diffed once: %s, %s a turn",
  async (ask, _turn, turns) => {
    const { notes, run } = await draft(turns, ask);
    await reviewed(run, readAndAccept);
    expect(filesIn(notes)).toEqual(APPLIED);
    // The note that is only moved needs no diff.
    expect(await count()).toEqual({ plans: CALLS.length, diffs: Object.keys(APPLIED).length - 1 });
  },
);

test("a review that is skipped plans nothing, and nor does the next", async () => {
  const { notes, run } = await draft(CALLS, "draft");
  await count();
  await reviewed(run, () => "skip");
  await reviewed(run);
  expect([(await count()).plans, filesIn(notes)]).toEqual([0, APPLIED]);
});

test.each(["before the review", "while the user is asked"])(
  "a folder that changes %s has each call planned once more, so that a new link follows the move",
  async (when) => {
    const { notes, run } = await draft(CALLS, "draft");
    const link = () => "g.md" in filesIn(notes) || writeFiles(notes, { "g.md": "Also [[c]].\n" });
    if (when === "before the review") link();
    await count();
    await reviewed(run, () => link() && "accept");
    expect([(await count()).plans, filesIn(notes)]).toEqual([CALLS.length, { ...APPLIED, "g.md": "Also [[sea]].\n" }]);
  },
);
