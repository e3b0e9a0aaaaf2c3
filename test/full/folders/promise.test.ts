import { test } from "vitest";
import { forAll } from "../../support/folder-jobs.js";
import { checkDraft, checkUndoOfMany } from "../../support/folder-promise.js";

const LAYOUTS = [
  { server: "" },
  { server: "" },
  { server: "", files: "" },
  { server: "d", files: "" },
  { server: "", files: "d" },
  { server: "", files: "", notes: "" },
  { server: "", notes: "d" },
];

test("one undo takes back the many changes of a run", { timeout: 0 }, () =>
  forAll(50, (dice) => checkUndoOfMany(dice, dice.pick(LAYOUTS))),
);

test(
  "a draft on a mirror is what the calls would do, changes only what its review shows, and can be undone",
  { timeout: 0 },
  () => forAll(150, (dice) => checkDraft(dice, dice.pick(LAYOUTS))),
);
