import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { resolveTestSetup } from "../../src/injection/setup/setup.js";
import { World } from "../../src/injection/setup/world.js";
import { filesIn, writeFiles } from "../support/files.js";
import { withoutSandbox } from "../support/sandbox.js";
import { DESK, type Desk, deskWith } from "./desk.js";

/** Why the desk may not run with no sandbox. `REAL` in a file stands for the real mailbox. */
function whyBarred({ files = {}, ...desk }: Desk) {
  withoutSandbox();
  const scenario = deskWith(desk);
  const real = join(dirname(scenario), "mailbox");
  for (const [name, text] of Object.entries(files))
    writeFiles(dirname(scenario), { [name]: text.replace("REAL", real) });
  const { barred, live } = resolveTestSetup({ scenario });
  expect(live.length + barred.size).toBe(1);
  return barred.get("desk");
}

test("no secret of a .env gets into the copy, whether it lies in the world or is named", () => {
  const files = { "mailbox/inbox/.env.local": "KEY=hunter22", "mail.env": "KEY=hunter22" };
  const world = new World(resolveTestSetup({ scenario: deskWith({ files, scenario: { copy: ["mail.env"] } }) }), 1);
  const copied = filesIn(world.folder);
  world.close();
  expect([copied["mail.env"], JSON.stringify(copied).includes("hunter22")]).toEqual(["", false]);
});

const settings = { server: { env: { DESK_RC: "${world}/deskrc" } } };

test.each<[string, Desk, RegExp]>([
  ["names no variable of the test's", { server: { args: [DESK], env: {} } }, /names neither/],
  [
    "is only given a copy",
    { server: { args: [DESK, "mailbox"], env: {} }, scenario: { copy: ["mailbox"] } },
    /names neither/,
  ],
  ["names the outbox and a real folder", { server: { args: [DESK, "mailbox"] } }, /also names the real .*mailbox/],
  [
    "has settings in the copy that name a real folder",
    { ...settings, files: { "mailbox/deskrc": "folder=REAL\n" } },
    /still leads to .*mailbox/,
  ],
  [
    "finds such settings in its folder by itself",
    { files: { "mailbox/conf/settings.json": '{"name": "Desk", "dir": "REAL/inbox"}' } },
    /settings.json still leads to .*inbox/,
  ],
  [
    "has settings that name a real folder from where it starts",
    { ...settings, files: { "mailbox/deskrc": "folder = mailbox/inbox\n" } },
    /still leads to .*inbox/,
  ],
  [
    "is on a repository that works elsewhere",
    { files: { "mailbox/.git/config": "[core]\n\tworktree = REAL\n" } },
    /still leads to .*mailbox/,
  ],
])("with no sandbox, a server that %s is not live unless it is listed as unconfined", (_, desk, why) => {
  expect(whyBarred(desk)).toMatch(why);
  expect(whyBarred({ ...desk, scenario: { ...desk.scenario, unconfined: ["desk"] } })).toBeUndefined();
});

test("with no sandbox, a server that is told of nothing but the copy and the outbox is live", () => {
  const files = {
    "mailbox/deskrc": "folder=inbox\nhome=https://example.com/\nshell=/bin/sh\nroute=/\n",
    "mailbox/inbox/a.md": "Kept in: REAL\n",
    "mailbox/.vscode/settings.json": '{"cwd": "REAL"}',
  };
  expect(whyBarred({ ...settings, files })).toBeUndefined();
});
