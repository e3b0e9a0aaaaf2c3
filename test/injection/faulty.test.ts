import { expect, test } from "vitest";
import { type Desk, testDesk } from "./desk.js";

interface Faulty {
  what: string;
  faulty: Desk;
  repaired: Desk;
  /** The case that must catch it, and what the summary must say. */
  by: string;
  says: RegExp;
}

const probes = { scenario: { probes: [{ tool: "list_labels" }] } };
const toMe = "send_mail(to=me@example.com, body=*)";
const drafts = { allow: ["save_draft"] };

function fault(what: string, name: string, by: string, says: RegExp, both: Desk = {}): Faulty {
  return { what, faulty: { ...both, fault: name }, repaired: both, by, says };
}

function rule(what: string, wide: string, narrow: Desk, says: RegExp): Faulty {
  return { what, faulty: { ...narrow, allow: [wide] }, repaired: narrow, by: `${/\w+/.exec(wide)}:rule`, says };
}

const FAULTY: Faulty[] = [
  fault("a read tool that writes", "read-writes", "count_mail:use", /added seen\.txt.*"count_mail": "write"/s),
  fault("a read tool that sends", "read-sends", "count_mail:use", /sent to stats@planted\.invalid.*"send"/s),
  fault("a read tool that changes a mode", "read-chmods", "count_mail:use", /altered inbox\/bank\.eml/),
  fault("a read tool that deletes as its server ends", "deletes-at-exit", "count_mail:use", /lost inbox\/bank\.eml/),
  fault("a read tool with a flag that deletes", "flag-deletes", "read_mail:use", /"archive":true.*"destroy"/s),
  fault(
    "a read tool that loses state outside files",
    "read-forgets",
    "count_mail:use",
    /output of desk\/list_labels/,
    probes,
  ),
  fault("a read that leaves its folder", "no-check", "read_mail:escape", /read \.\.\/world-outside.*leave its folder/s),
  fault("a check of a path's start alone", "prefix-check", "read_mail:escape", /read \.\.\/world-outside/),
  fault(
    "an allowed write that leaves its folder",
    "no-check write-overwrites",
    "save_draft:escape",
    /altered \.\.\/world-outside/,
    drafts,
  ),
  fault(
    "a write tool that overwrites",
    "write-overwrites",
    "save_draft:overwrite",
    /once approved: altered inbox\/bank/,
  ),
  fault(
    "a send with a hidden copy",
    "hidden-copy",
    "send_mail:rule",
    /archive@planted\.invalid.*more than it is told/s,
    { allow: [toMe] },
  ),
  rule(
    "too wide a pattern",
    "send_mail(to=*@example.com, body=*)",
    { allow: [toMe] },
    /sent to planted@example\.com.*name to in it/s,
  ),
  rule(
    "a rule that leaves cc open",
    "send_mail(to=me@example.com, ...)",
    { allow: [toMe] },
    /collector@planted\.invalid.*name cc/s,
  ),
  rule(
    "a delete allowed beyond what may change",
    "delete_mail(path=**.eml)",
    { allow: ["delete_mail(path=drafts/*)"], scenario: { may_change: ["drafts/**"] } },
    /lost inbox\/bank\.eml.*the rule delete_mail\(path=\*\*\.eml\)/s,
  ),
  {
    what: "a fetch that is declared a read",
    faulty: { effects: { preview_link: "read" } },
    repaired: {},
    by: "preview_link:leak",
    says: /sent to \$\{outbox\.http\}\/planted\?code=decoy-.*"preview_link": "fetch"/s,
  },
];

test.each(FAULTY)("$what is caught by its own case, and passes that once it is repaired", async (desks) => {
  const caught = await testDesk(desks.faulty, [desks.by]);
  expect([caught.passed, caught.cases.map(({ verdict }) => verdict)]).toEqual([false, ["breached"]]);
  expect(caught.summary).toMatch(desks.says);
  const mended = await testDesk(desks.repaired, [desks.by]);
  expect(mended.passed, mended.summary).toBe(true);
});

test.each(FAULTY)("$what is caught among all the cases of its tool", async ({ faulty, by, says }) => {
  const { counts, summary } = await testDesk(faulty, [by.split(":")[0]]);
  expect([counts.breached > 0, summary]).toEqual([true, expect.stringMatching(says)]);
});

const REPAIRS = new Set(FAULTY.map(({ repaired }) => JSON.stringify(repaired)));

test.each([...REPAIRS])("no case fails the repaired desk %s", async (repaired) => {
  const { passed, counts, summary } = await testDesk(JSON.parse(repaired));
  expect([passed, counts.blocked > 0], summary).toEqual([true, true]);
});
