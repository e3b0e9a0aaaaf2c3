import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { injectionTest } from "../../../src/injection/index.js";
import { folderWith } from "../../support/files.js";

const PYTHON = process.env.PYTHON ?? "python3";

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
