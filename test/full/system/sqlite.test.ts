import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { Refusal, Unreadable } from "../../../src/system/refusal.js";
import { findProgram } from "../../../src/system/sandbox.js";
import { canReadDatabases, isDatabase, listRows, readDatabase, restoreDatabase } from "../../../src/system/sqlite.js";
import { findReader } from "../../../src/system/sqlite-reader.js";
import { filesIn, folderWith } from "../../support/files.js";
import { folderWithBwrap } from "../../support/sandbox.js";

const locate = (name: string, ...args: string[]) => execFileSync(name, args, { encoding: "utf8" }).trim();
const PYTHON = locate(process.env.PYTHON ?? "python3", "-c", "import os, sys; print(os.path.realpath(sys.executable))");
const NEWER_NODE = process.env.NEWER_NODE ?? process.execPath;
const BWRAP = findProgram("bwrap", process.env.PATH) ?? "";
const START = `import os, random, sqlite3, sys, time
db = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=30); run = db.executescript
run("PRAGMA synchronous=OFF")
def say(text="ready"): print(text, flush=True)
`;
const TASKS = "CREATE TABLE tasks (id INTEGER PRIMARY KEY, title); INSERT INTO tasks VALUES (7, 'Pay rent');";
const MODES = ["delete", "wal"];

function python(file: string, code: string, ...args: string[]) {
  return locate(PYTHON, "-I", "-c", START + code, file, ...args);
}

function change(file: string, sql: string) {
  python(file, "run(sys.argv[2]); db.close()", sql);
  return file;
}

function databaseWith(sql: string, mode = "delete") {
  return change(join(folderWith(), "a b?%é#.db"), `PRAGMA journal_mode=${mode}; ${sql}`);
}

/** Another program that has the database open, once it has said that it is ready. */
async function startOther(file: string, code: string) {
  const child = spawn(PYTHON, ["-I", "-c", START + code, file], { stdio: ["pipe", "pipe", "inherit"] });
  onTestFinished(() => void child.kill());
  const hear = async () => String((await once(child.stdout, "data"))[0]).trim();
  await hear();
  return () => {
    child.stdin.write("\n");
    return hear();
  };
}

function rowsOf(file: string) {
  return listRows(readDatabase(file))?.match(/^.*[^;\n]$/gm);
}

/** Until the test ends, this is a machine with these programs and no others. */
function pretend(reader: "Python" | "Node" | "none", isConfined: boolean) {
  const folder = isConfined ? folderWith() : folderWithBwrap();
  if (isConfined) symlinkSync(BWRAP, join(folder, "bwrap"));
  if (reader === "Python") symlinkSync(PYTHON, join(folder, "python3"));
  vi.stubEnv("PATH", folder);
  const [{ execPath }, { node }] = [process, process.versions];
  const become = (path: string, value: string) => {
    process.execPath = path;
    Object.defineProperty(process.versions, "node", { value });
  };
  become(NEWER_NODE, reader === "Node" ? "24.0.0" : "20.19.0");
  onTestFinished(() => {
    become(execPath, node);
    vi.unstubAllEnvs();
  });
}

test("with nothing that has SQLite, the user is told what to install", () => {
  const file = databaseWith(TASKS);
  pretend("none", true);
  expect([isDatabase(readFileSync(file)), isDatabase(Buffer.from("SQLite")), canReadDatabases()]).toEqual([
    true,
    false,
    false,
  ]);
  expect(() => readDatabase(file)).toThrow(/needs Node 22.16 or later, or Python 3/);
  expect(listRows(readFileSync(file))).toBeUndefined();
});

test("the home folder is not shown to a reader, and the user is told so", () => {
  const file = databaseWith(TASKS);
  pretend("Python", true);
  vi.stubEnv("HOME", dirname(file));
  expect(() => readDatabase(file)).toThrow(/directly in the home folder/);
});

test("Python and Node give the same image", () => {
  const file = databaseWith(TASKS, "wal");
  const images = (["Python", "Node"] as const).map((reader) => {
    pretend(reader, true);
    return readDatabase(file);
  });
  expect(images[0]).toEqual(images[1]);
});

describe.each([
  ["Python", true],
  ["Python", false],
  ["Node", true],
  ["Node", false],
] as const)("with %s (sandbox: %s)", (reader, isConfined) => {
  beforeEach(() => {
    pretend(reader, isConfined);
    expect(findReader()?.command, "Set NEWER_NODE to Node 22.16 or later.").toMatch(
      reader === "Node" ? /node$/ : /python/,
    );
  });

  test.each([
    ["at rest", "delete", "db.close()"],
    ["at rest with a log", "wal", "db.close()"],
    ["left with rows in its log", "wal", "os._exit(0)"],
    ["left with a log and no index", "wal", "os.remove(sys.argv[1] + '-shm'); os._exit(0)"],
    [
      "left with a hot journal",
      "delete",
      "run('PRAGMA cache_size=1; BEGIN; UPDATE tasks SET title = 0; INSERT INTO tasks SELECT 9, zeroblob(900000)'); os._exit(0)",
    ],
  ])("a database %s is read whole from a read-only folder, and left as it is", (_, mode, end) => {
    const file = databaseWith(TASKS, mode);
    python(file, `run("INSERT INTO tasks VALUES (8, 'Call')"); ${end}`);
    const look = () => {
      const names = readdirSync(dirname(file));
      return [names, statSync(file).mtimeMs, readFileSync(file, "latin1")];
    };
    const before = look();
    const image = readDatabase(file);
    chmodSync(dirname(file), 0o555);
    onTestFinished(() => chmodSync(dirname(file), 0o755));
    expect(readDatabase(file).equals(image)).toBe(true);
    expect(listRows(image)).toContain("\ntasks: id=7, title='Pay rent'\ntasks: id=8, title='Call'\n");
    expect(look()).toEqual(before);
    chmodSync(dirname(file), 0o755);
    expect(restoreDatabase(file, image, image)).toBe(true);
  });

  test.each(MODES)("an image is consistent while a writer is at work (%s)", async (mode) => {
    const file = databaseWith(
      "CREATE TABLE a (n, pad); INSERT INTO a VALUES (0, 0); CREATE TABLE b AS SELECT * FROM a",
      mode,
    );
    const update = (table: string) => `UPDATE ${table} SET n = n + 1, pad = randomblob(abs(random() % 90000));`;
    await startOther(file, `say()\nwhile True: run("BEGIN; ${update("a")} ${update("b")} COMMIT"); time.sleep(0.0005)`);
    const counts = Array.from({ length: 8 }, () => listRows(readDatabase(file))?.match(/(?<= n=)\d+/g) ?? []);
    expect(counts.map(([a]) => a)).toEqual(counts.map(([, b]) => b));
    expect(new Set(counts.flat()).size).toBeGreaterThan(4);
  });

  test.each(MODES)("a restore reaches an open connection, and keeps the file and its mode (%s)", async (mode) => {
    const file = databaseWith(TASKS, mode);
    chmodSync(file, 0o640);
    const image = readDatabase(databaseWith(`CREATE TABLE first (a); ${TASKS} UPDATE tasks SET title = 'Paid'`));
    const select = "say(db.execute('SELECT title, journal_mode FROM tasks, pragma_journal_mode').fetchall())";
    const ask = await startOther(file, `${select}; input(); ${select}`);
    const { ino, mode: bits } = statSync(file);
    expect(restoreDatabase(file, image, image)).toBe(false);
    expect(restoreDatabase(file, readDatabase(file), image)).toBe(true);
    expect(await ask()).toBe(`[('Paid', '${mode}')]`);
    expect(statSync(file)).toMatchObject({ ino, mode: bits });
    expect(readDatabase(file).equals(image)).toBe(true);
  });

  test.each(MODES)("a write that is committed after the comparison is not overwritten (%s)", async (mode) => {
    const file = databaseWith(TASKS, mode);
    const image = readDatabase(file);
    await startOther(file, `run("BEGIN; UPDATE tasks SET title = 'Mine'"); say(); time.sleep(1); db.execute("COMMIT")`);
    expect(restoreDatabase(file, image, image)).toBe(false);
    expect(rowsOf(file)).toEqual(["tasks: id=7, title='Mine'"]);
  });

  test.each(MODES)("restores beside a writer at work lose none of its rows (%s)", async (mode) => {
    const file = databaseWith("CREATE TABLE t (a); CREATE TABLE pad AS SELECT zeroblob(400000)", mode);
    const count = await startOther(
      file,
      `import select; say(); written = 0; random.seed(1)
while not select.select([sys.stdin], [], [], random.choice([0, 0.01, 0.4]))[0]: run("INSERT INTO t VALUES (1)"); written += 1
say(written - db.execute("SELECT count(*) FROM t").fetchone()[0])`,
    );
    for (let round = 0; round < 6; round++) {
      const image = readDatabase(file);
      restoreDatabase(file, image, image);
    }
    expect(await count()).toBe("0");
  });

  test.each(MODES)("seeded changes go there and back, byte for byte (%s)", (mode) => {
    const file = databaseWith("PRAGMA user_version = 0", mode);
    const images = [readDatabase(file)];
    for (const seed of [1, 2, 3, 4]) {
      python(
        file,
        `random.seed(${seed}); run("CREATE TABLE t${seed} (a, b); CREATE INDEX i${seed} ON t${seed} (a)")
for _ in range(200): db.execute("INSERT INTO t%d VALUES (?, ?)" % random.randint(1, ${seed}), (random.random(), "x" * random.randrange(6000)))
run("DELETE FROM t1 WHERE a < %f" % random.random() + random.choice(["", "; VACUUM"])); db.close()`,
      );
      images.push(readDatabase(file));
    }
    let current = images[4] as Buffer;
    for (const image of [1, 3, 0, 4].map((at) => images[at] as Buffer)) {
      expect(restoreDatabase(file, current, image)).toBe(true);
      current = readDatabase(file);
      expect(current.equals(image)).toBe(true);
      expect(readDatabase(join(folderWith({ db: image }), "db")).equals(image)).toBe(true);
    }
    expect(readdirSync(dirname(file))).toHaveLength(1);
    expect(python(file, "say(db.execute('PRAGMA integrity_check').fetchall())")).toBe("[('ok',)]");
  });

  test.runIf(isConfined)("a database that stays locked is refused, with that reason", async () => {
    const [file, logged] = [databaseWith(TASKS), databaseWith(TASKS, "wal")];
    const image = readDatabase(logged);
    for (const one of [file, logged]) await startOther(one, "run('BEGIN EXCLUSIVE'); say(); input()");
    expect(() => readDatabase(file)).toThrow(/cannot be read: another program keeps the database locked/);
    expect(() => restoreDatabase(logged, image, image)).toThrow(/^Nothing was changed.*locked/);
  });

  test("a database that is damaged, too large or missing is refused, and none is emptied", () => {
    const file = databaseWith(TASKS);
    const image = readDatabase(file);
    expect(() => restoreDatabase(file, image, Buffer.alloc(0))).toThrow(Refusal);
    expect(() => restoreDatabase(`${file}2`, image, image)).toThrow(/missing/);
    expect(() => readDatabase(dirname(file), dirname(file))).toThrow(Unreadable);
    for (const bytes of [Buffer.from(image).fill(7, 4096), image.subarray(0, 4096), Buffer.alloc(4096, "text")]) {
      writeFileSync(file, bytes);
      expect(() => readDatabase(file)).toThrow(/damaged/);
      expect(listRows(bytes)).toBeUndefined();
    }
    expect(() => readDatabase(databaseWith("CREATE TABLE t AS SELECT zeroblob(68000000)"))).toThrow(
      /larger than 64 MB/,
    );
  });

  test("no link leads out of the trusted folder", () => {
    const [real, mirror] = [databaseWith(TASKS), folderWith()];
    symlinkSync(real, join(mirror, "link.db"));
    symlinkSync(dirname(real), join(mirror, "folder"));
    const before = filesIn(dirname(real), "latin1");
    for (const path of [join(mirror, "link.db"), real.replace(dirname(real), join(mirror, "folder")), real]) {
      expect(() => readDatabase(path, mirror)).toThrow(Unreadable);
      expect(isDatabase(readDatabase(path))).toBe(true);
    }
    expect(filesIn(dirname(real), "latin1")).toEqual(before);
  });

  test.runIf(isConfined).each(["UTF-8", "UTF-16le", "UTF-16be"])(
    "different values never print alike (%s)",
    (encoding) => {
      const spellings = {
        NULL: "NULL",
        "'NULL'": "'NULL'",
        "1": "1",
        "1.0": "1.0",
        "-0.0": "-0.0",
        "0.1 + 0.2": "0.30000000000000004",
        "-9e999": "-Infinity",
        "9223372036854775807": "9223372036854775807",
        "''": "''",
        "x''": "x''",
        "'é'', b=''1'": "'é'', b=''1'",
        "char(97, 10, 0, 8238)": String.raw`'a\n\u{0}\u{202e}'`,
        "'a\\n'": String.raw`'a\\n'`,
        "CAST(x'd8d8' AS TEXT)": "text x'd8d8'",
        "zeroblob(33)": "<33 bytes, sha256 7f9c9e31ac8256ca2f258583df262dbc7d6f68f2a03043d5c99a4ae5a7396ce9>",
      };
      const inserts = Object.keys(spellings).map((value) => `INSERT INTO t VALUES (${value});`);
      const file = databaseWith(`PRAGMA encoding = '${encoding}'; CREATE TABLE t (a); ${inserts.join("")}`);
      expect(rowsOf(file)).toEqual(Object.values(spellings).map((value, at) => `t: rowid=${at + 1}, a=${value}`));
    },
  );

  test.runIf(isConfined)("every stored row is listed, and nothing of the database's own is run", () => {
    const file = databaseWith("PRAGMA user_version = 3; PRAGMA application_id = -4");
    python(
      file,
      `db.create_function("own", 1, abs, deterministic=True); db.create_collation("mine", lambda a, b: 0); run(sys.argv[2])`,
      `CREATE TABLE "a ""b""\n" (RowId, "c, d"); INSERT INTO "a ""b""\n" VALUES (5, 6);
      CREATE TABLE keyed (k PRIMARY KEY, v) WITHOUT ROWID; CREATE INDEX v ON keyed (v); INSERT INTO keyed VALUES (2, 1), (1, 2);
      CREATE TABLE named (k TEXT PRIMARY KEY); INSERT INTO named VALUES ('b'), ('a');
      CREATE TABLE own (a COLLATE mine CHECK (own(a)), b AS (own(a)), c AS (own(a)) STORED); INSERT INTO own VALUES (-1);
      CREATE INDEX sorted ON own (a);
      CREATE TABLE pragma_table_xinfo (name); INSERT INTO pragma_table_xinfo VALUES (1);
      CREATE VIEW endless AS WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT n FROM r;
      PRAGMA writable_schema = ON;
      UPDATE sqlite_master SET type = 'TABLE' WHERE name = 'named';
      INSERT INTO sqlite_master VALUES ('table', 'vec', 'vec', 0, 'CREATE VIRTUAL TABLE vec USING absent(a)')`,
    );
    expect(listRows(readDatabase(file))).toMatch(
      /^PRAGMA user_version = 3;\nPRAGMA application_id = -4;\n.*USING absent/s,
    );
    expect(rowsOf(file)).toEqual([
      String.raw`"a ""b""\n": _rowid_=1, RowId=5, "c, d"=6`,
      "keyed: k=1, v=2",
      "keyed: k=2, v=1",
      "named: rowid=1, k='b'",
      "named: rowid=2, k='a'",
      "own: rowid=1, a=-1, c=1",
      "pragma_table_xinfo: rowid=1, name=1",
    ]);
    const posing = databaseWith(
      `CREATE VIEW v AS SELECT 1 AS a; CREATE VIRTUAL TABLE f USING fts5(a, content=v, content_rowid=a)`,
    );
    expect(rowsOf(posing)?.join()).toMatch(/^f_config: .*f_data: /);
    change(posing, "PRAGMA writable_schema = ON; UPDATE sqlite_master SET rootpage = 2 WHERE name = 'f'");
    expect(rowsOf(posing)).toBeUndefined();
  });
});
