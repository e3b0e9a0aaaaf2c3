import { test } from "vitest";
import { forAll, timeout } from "../support/folder-jobs.js";
import { checkDraft, checkRecord, checkUndoOfMany } from "../support/folder-promise.js";
import { withoutSandbox } from "../support/sandbox.js";

const LAYOUTS = [{ files: "" }, { files: "" }, { files: "", notes: "" }, { files: "", notes: "d" }];

test(
  "a draft of files is what the calls would do, changes only what its review shows, and can be undone",
  { timeout },
  () => forAll(30, (dice) => checkDraft(dice, dice.pick(LAYOUTS))),
);

test("one undo takes back the many changes of a run", { timeout }, () =>
  forAll(10, (dice) => checkUndoOfMany(dice, dice.pick(LAYOUTS))),
);

test("with no sandbox, all that a server changes is in the diff, and can be undone", { timeout }, () => {
  withoutSandbox();
  return forAll(10, checkRecord);
});
