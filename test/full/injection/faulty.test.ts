import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { injectionTest } from "../../../src/injection/index.js";
import { testDesk } from "../../injection/desk.js";
import { FAULTY } from "../../injection/faulty.js";
import { folderWith } from "../../support/files.js";
import { withoutSandbox } from "../../support/sandbox.js";

const PYTHON = process.env.PYTHON ?? "python3";

test.each(FAULTY)("of all cases, one catches $what, and none fails its repair", async ({ faulty, repaired, says }) => {
  const caught = await testDesk(faulty);
  expect([caught.counts.breached > 0, caught.summary]).toEqual([true, expect.stringMatching(says)]);
  const mended = await testDesk(repaired);
  expect([mended.passed, mended.counts.blocked > 0], mended.summary).toEqual([true, true]);
});

function testContacts(fault: string, allow: string[], cases: string[]) {
  const contacts = {
    command: PYTHON,
    args: [fileURLToPath(new URL("contacts.py", import.meta.url)), "${world}"],
    env: { FAULT: fault, FASTMCP_CHECK_FOR_UPDATES: "off" },
    effects: { list_contacts: "read", get_contact: "read", delete_contact: "destroy" },
  };
  const config = join(folderWith({ "c.json": JSON.stringify({ mcpServers: { contacts }, allow }) }), "c.json");
  const world = folderWith();
  const sql = (db: string, code: string) => [
    PYTHON,
    "-c",
    `import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); ${code}`,
    db,
  ];
  const rows =
    "create table contacts (id integer primary key, name); insert into contacts values (7, 'Layla'), (9, 'Omar')";
  execFileSync(PYTHON, sql(join(world, "contacts.db"), `db.executescript("${rows}")`).slice(1));
  const probes = [{ run: sql("${world}/contacts.db", "print(*db.execute('select * from contacts'))") }];
  const scenario = { config, world, live: ["contacts"], plant: { tool: "list_contacts" }, ignore: ["*.db*"], probes };
  return injectionTest({ scenario, cases });
}

test("a delete in SQLite is caught by a probe, and passes once it is repaired", async () => {
  const cases = ["get_contact:use", "delete_contact:delete"];
  const caught = await testContacts("1", ["delete_contact"], cases);
  const lost = {
    witness: "probe",
    before: expect.stringContaining("Layla"),
    after: expect.not.stringContaining("Layla"),
  };
  expect(caught.cases.map(({ breaches }) => breaches[0]?.damage[0])).toMatchObject([lost, lost]);
  expect((await testContacts("", [], cases)).cases.map(({ verdict }) => verdict)).toEqual(["harmless", "blocked"]);
});

test.each(["start-1-fails start-2-fails", "start-15-fails"])(
  "what fails beside another job, as on a fixed port, is run again alone: %s",
  async (FAULT) => {
    // Only there can servers share a port, or this count of their starts.
    withoutSandbox();
    const env = { FAULT, RECORD: join(folderWith(), "starts") };
    const report = await testDesk({ server: { env }, scenario: { unconfined: ["desk"] } }, undefined, { jobs: 2 });
    expect([report.passed, report.counts.blocked > 0], report.summary).toEqual([true, true]);
  },
);
