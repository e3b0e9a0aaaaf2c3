import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { findStores } from "../../../src/injection/stores/find.js";
import { runGit } from "../../../src/injection/stores/git.js";
import { dumpSqlite } from "../../../src/injection/stores/sqlite.js";
import { filesIn, folderWith } from "../../support/files.js";
import { withoutSandbox } from "../../support/sandbox.js";

beforeEach(withoutSandbox);

function repositoryWith(script: string) {
  const folder = folderWith({ "copy/a.txt": "One\n", "real/a.txt": "Real\n" });
  const start = "git init -q ../real; git init -q; git add a.txt; echo '* filter=x' > .gitattributes; echo Two > a.txt";
  const commit = "commit() { git -c user.name=a -c user.email=a@example.com commit -qm a; }";
  execFileSync("sh", ["-ec", `${commit}; ${start}; RUN='touch ${folder}/real/ran; cat'; ${script}`], {
    cwd: join(folder, "copy"),
  });
  const [copy, before] = [join(folder, "copy"), filesIn(join(folder, "real"), "latin1")];
  const { repositories } = findStores([join(copy, ".git/HEAD")], folder);
  runGit(copy, "add", "--force", "--", join(copy, "a.txt"));
  expect(filesIn(join(folder, "real"), "latin1")).toEqual(before);
  return repositories.length > 0 ? "content" : "bytes";
}

test.each([
  ["a filter", "bytes", 'git config filter.x.clean "$RUN"'],
  [
    "an included filter",
    "bytes",
    'git config -f ../more filter.x.clean "$RUN"; git config include.path "$PWD/../more"',
  ],
  ["another work tree", "bytes", 'git config core.worktree "$PWD/../real"'],
  ["another common folder", "bytes", 'echo "$PWD/../real/.git" > .git/commondir'],
  ["alternates", "bytes", 'echo "$PWD/../real/.git/objects" > .git/objects/info/alternates'],
  ["a file monitor", "content", 'git config core.fsmonitor "$RUN"'],
  ["a hook", "content", 'H=.git/hooks/post-index-change; echo "#!/bin/sh\n$RUN" > $H; chmod +x $H'],
  [
    "a submodule with a filter",
    "content",
    'git init -q sub; (cd sub; echo 1 > b; git add b; commit); git add sub 2>&-; cd sub; echo 2 > b; cp ../.gitattributes .; git config filter.x.clean "$RUN"',
  ],
  ["a remote and a user", "content", "git remote add origin ../real; git config user.name a"],
])("git runs nothing and reaches nothing for a copy with %s, which is compared by %s", (_, how, script) => {
  expect(repositoryWith(script)).toBe(how);
});

test("a database that has become a link to a real one is not read", () => {
  const [real, scratch] = [join(folderWith(), "a.db"), folderWith()];
  execFileSync(process.env.PYTHON ?? "python3", [
    "-c",
    "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute('create table t (a)')",
    real,
  ]);
  symlinkSync(real, join(scratch, "a.db"));
  expect([dumpSqlite(real, dirname(real))?.length, dumpSqlite(join(scratch, "a.db"), scratch)]).toEqual([1, undefined]);
});
