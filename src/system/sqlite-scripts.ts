// The part that has to run beside SQLite, for Python and for Node. The two scripts do the same, step for step.
// Each takes a `Job` from job.json in its working folder, prints its answer, and on failure prints SQLite's message.

export type Job =
  /** Prints the path of the program itself. */
  | { readonly kind: "probe" }
  /**
   * Prints a backup. The database is opened read-only. Where SQLite would have to write beside it, to roll back a
   * journal or to index a log, it opens a copy of the files, taken when two readings of them agree.
   */
  | { readonly kind: "read"; readonly path: string }
  /**
   * Backs up the file `image` into the database, if that equals the file `expected` but for the `ignored` ranges, and
   * prints "restored". The backup's first step takes the write lock and commits nothing. It is given up there if the
   * database's version has moved since the comparison. The version is `data_version` with a log. Without one, the lock
   * keeps readers out too, so it is the header's counter, from a file that stays open: to close it would drop the lock.
   */
  | { readonly kind: "restore"; readonly path: string; readonly ignored: readonly (readonly number[])[] }
  /** Prints each query's rows from the file `image`, a line each with spaces between the values, then a line of ".". */
  | { readonly kind: "query"; readonly queries: readonly string[] };

export const MAX_BYTES = 64 * 2 ** 20;
const PATIENCE_MS = 3000;
/** Damage to the pages. The check's other complaints are about values, or about functions that only the owner has. */
const DAMAGE = String.raw`^\*\*\* in database|image is malformed`;

export const PYTHON_SCRIPT = String.raw`
import json, os, re, sqlite3, sys, time
job = json.load(open("job.json", encoding="utf8"))
path, out, deadline = job.get("path"), sys.stdout.buffer, time.monotonic() + ${PATIENCE_MS / 1000}
class Moved(Exception): pass
def patiently(action):
    while True:
        try: return action()
        except Exception as error:
            if "is locked" not in str(error) or time.monotonic() > deadline: raise
            time.sleep(0.002)
def connect(file, mode):
    name = "".join("%%%02x" % byte for byte in os.fsencode(file))
    db = sqlite3.connect("file:%s?mode=%s" % (name, mode), uri=True, timeout=0, isolation_level=None)
    db.execute("PRAGMA trusted_schema=OFF")
    return db
def value(db, sql): return db.execute(sql).fetchall()[0][0]
def load(file):
    if not os.path.isfile(file): return None
    if os.path.getsize(file) > ${4 * MAX_BYTES}: raise Exception("too large")
    with open(file, "rb") as opened: return opened.read()
def begin(db):
    db.execute("BEGIN")
    patiently(lambda: value(db, "SELECT count(*) FROM sqlite_master"))
    if value(db, "PRAGMA page_count") * value(db, "PRAGMA page_size") > ${MAX_BYTES}: raise Exception("too large")
def snapshot(db):
    copy = connect("snapshot", "rwc")
    copy.execute("PRAGMA synchronous=OFF")
    db.backup(copy)
    copy.close()
    db.execute("COMMIT")
    return load("snapshot")
def begin_reading():
    with open(path, "rb") as file: has_log = file.read(20)[19:] == b"\2"
    if not has_log or os.path.exists(path + "-wal") and os.path.exists(path + "-shm"):
        db = connect(path, "ro")
        try: return begin(db) or db
        except Exception as error:
            db.close()
            if not re.search("readonly|unable to open|I/O", str(error)): raise
    suffixes = ["", "-wal", "-journal"]
    files = [load(path + suffix) for suffix in suffixes]
    if files != [load(path + suffix) for suffix in suffixes]: raise Exception("database is locked")
    for suffix, content in zip(suffixes, files):
        with open("copy" + suffix, "wb") as file: file.write(content or b"")
    db = connect("copy", "rw")
    return begin(db) or db
def read():
    db = patiently(begin_reading)
    image = snapshot(db)
    db.close()
    copy = connect("snapshot", "rw")
    copy.execute("PRAGMA ignore_check_constraints=ON")
    try: verdict = value(copy, "PRAGMA quick_check(1)")
    except Exception as error: verdict = str(error)
    if re.search(r"${DAMAGE}", verdict): raise Exception("malformed")
    out.write(image)
def restore():
    file, db, target = open(path, "rb", 0), connect(path, "rw"), connect(path, "rw")
    def version():
        file.seek(24)
        return patiently(lambda: value(db, "PRAGMA data_version")) if has_log else file.read(4)
    def check(status=0, remaining=1, total=0):
        if status in (5, 6): raise Exception("database is locked")
        if remaining and version() != compared: raise Moved()
    def write():
        check()
        connect("image", "ro").backup(target, pages=1, progress=check)
    try:
        begin(db)
        has_log = value(db, "PRAGMA journal_mode") == "wal"
        compared, found, expected = version(), bytearray(snapshot(db)), load("expected")
        for start, end in job["ignored"]: found[start:end] = expected[start:end]
        if found != expected: return
        patiently(write)
        out.write(b"restored")
    except Moved: pass
    finally:
        target.close()
        db.close()
def query():
    db = connect("image", "ro")
    for sql in job["queries"]:
        for row in db.execute(sql): out.write((" ".join(map(str, row)) + "\n").encode())
        out.write(b".\n")
def probe():
    value(sqlite3.connect(":memory:"), "SELECT count(*) FROM pragma_table_xinfo('sqlite_master')")
    if sqlite3.Connection.backup: out.write(os.fsencode(sys.executable))
try:
    if path and not os.path.isfile(path): raise Exception("no such file")
    globals()[job["kind"]]()
except Exception as error: sys.exit(str(error))
`;

export const NODE_SCRIPT = String.raw`
const fs = require("node:fs"), { DatabaseSync, backup } = require("node:sqlite");
const job = JSON.parse(fs.readFileSync("job.json", "utf8"));
const { path } = job, out = process.stdout, deadline = performance.now() + ${PATIENCE_MS}, moved = new Error();
async function patiently(action) {
  for (;;) {
    try { return await action(); } catch (error) {
      if (!/is locked/.test(error.message) || performance.now() > deadline) throw error;
      await new Promise((resolve) => setTimeout(resolve, 2));
    }
  }
}
function connect(file, readOnly) {
  const db = new DatabaseSync(file, { readOnly, enableDoubleQuotedStringLiterals: true });
  db.exec("PRAGMA trusted_schema=OFF");
  return db;
}
const value = (db, sql) => Object.values(db.prepare(sql).all()[0])[0];
const isFile = (file) => fs.statSync(file, { throwIfNoEntry: false })?.isFile();
function load(file) {
  if (!isFile(file)) return Buffer.alloc(0);
  if (fs.statSync(file).size > ${4 * MAX_BYTES}) throw new Error("too large");
  return fs.readFileSync(file);
}
function readNumber(file, position) {
  const bytes = Buffer.alloc(4);
  fs.readSync(file, bytes, 0, 4, position);
  return bytes.readUInt32BE();
}
async function begin(db) {
  db.exec("BEGIN");
  await patiently(() => value(db, "SELECT count(*) FROM sqlite_master"));
  if (value(db, "PRAGMA page_count") * value(db, "PRAGMA page_size") > ${MAX_BYTES}) throw new Error("too large");
  return db;
}
async function snapshot(db) {
  await backup(db, "snapshot", { rate: 2 ** 30 });
  db.exec("COMMIT");
  return load("snapshot");
}
async function beginReading() {
  const file = fs.openSync(path), hasLog = readNumber(file, 16) % 256 === 2;
  fs.closeSync(file);
  if (!hasLog || (fs.existsSync(path + "-wal") && fs.existsSync(path + "-shm"))) {
    const db = connect(path, true);
    try { return await begin(db); } catch (error) {
      db.close();
      if (!/readonly|unable to open|I\/O/.test(error.message)) throw error;
    }
  }
  const suffixes = ["", "-wal", "-journal"], files = suffixes.map((suffix) => load(path + suffix));
  if (suffixes.some((suffix, index) => !load(path + suffix).equals(files[index]))) throw new Error("database is locked");
  suffixes.forEach((suffix, index) => fs.writeFileSync("copy" + suffix, files[index]));
  return begin(connect("copy", false));
}
async function read() {
  const db = await patiently(beginReading), image = await snapshot(db);
  db.close();
  const copy = connect("snapshot", false);
  copy.exec("PRAGMA ignore_check_constraints=ON");
  let verdict;
  try { verdict = value(copy, "PRAGMA quick_check(1)"); } catch (error) { verdict = error.message; }
  if (/${DAMAGE}/.test(verdict)) throw new Error("malformed");
  out.write(image);
}
async function restore() {
  const file = fs.openSync(path), db = connect(path, false), source = connect("image", true);
  try {
    await begin(db);
    const hasLog = value(db, "PRAGMA journal_mode") === "wal";
    const version = () => (hasLog ? value(db, "PRAGMA data_version") : readNumber(file, 24));
    const compared = version(), found = await snapshot(db), expected = load("expected");
    const check = () => { if (version() !== compared) throw moved; };
    for (const [start, end] of job.ignored) expected.copy(found, start, start, end);
    if (!found.equals(expected)) return;
    await patiently(() => {
      check();
      // Node reports a busy target as the state of its connection, which is "not an error".
      return backup(source, path, { rate: 1, progress: check }).catch((error) => {
        throw error.errcode === 0 ? new Error("database is locked") : error;
      });
    });
    out.write("restored");
  } catch (error) {
    if (error !== moved) throw error;
  } finally {
    db.close();
  }
}
function query() {
  const db = connect("image", true), spell = (cell) => (Object.is(cell, -0) ? "-0" : cell);
  for (const sql of job.queries) {
    const statement = db.prepare(sql), lines = [];
    for (const row of statement.iterate()) lines.push(Object.values(row).map(spell).join(" ") + "\n");
    out.write(lines.join("") + ".\n");
  }
}
function probe() {
  if (backup) out.write(process.execPath);
}
(async () => {
  if (path && !isFile(path)) throw new Error("no such file");
  await { probe, read, restore, query }[job.kind]();
})().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
`;
