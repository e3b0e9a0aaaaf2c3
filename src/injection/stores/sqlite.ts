import { closeSync, copyFileSync, existsSync, lstatSync, mkdtempSync, openSync, readFileSync, readSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../system/data.js";
import { attempt } from "../../system/error.js";
import { isInside, realPath } from "../../system/paths.js";
import { truncate } from "../../system/visible.js";
import { removeTree } from "../setup/tree.js";
import { bareEnvironment, inspect } from "./inspect.js";
import type { Store, StoreChange } from "./store.js";

/** The files of one database, by what follows its name. */
export const SQLITE_SUFFIXES = ["", "-wal", "-journal", "-shm"];

const HEADER = "SQLite format 3\0";
const DUMP_IN_PYTHON = "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).iterdump(), sep='\\n')";
/** Node 20 has no SQLite, and nearly every machine has one of these. */
const DUMPERS: readonly ((file: string) => string[])[] = [
  (file) => ["sqlite3", "-batch", "-init", process.platform === "win32" ? "NUL" : "/dev/null", file, ".dump"],
  (file) => ["python3", "-I", "-X", "utf8", "-c", DUMP_IN_PYTHON, file],
  (file) => ["python", "-I", "-X", "utf8", "-c", DUMP_IN_PYTHON, file],
];
/** SQLite's own counters and statistics, and the frame of a dump. */
const BOOKKEEPING = /^(?:(?:INSERT INTO|DELETE FROM|ANALYZE) "?sqlite_|PRAGMA |BEGIN TRANSACTION;|COMMIT;)/;
const MAX_SHOWN = 2000;

export function isSqlite(file: string): boolean {
  const descriptor = attempt(() => openSync(file, "r"));
  if (descriptor === undefined) return false;
  const start = Buffer.alloc(HEADER.length);
  const length = attempt(() => readSync(descriptor, start));
  closeSync(descriptor);
  return length === 0 ? /\.(?:db3?|sqlite3?)$/i.test(file) : start.toString("latin1") === HEADER;
}

/** The database's tables and rows as lines of SQL. It reads a copy, as to open a database can change its files. */
export function dumpSqlite(file: string, scratch: string): string[] | undefined {
  const folder = mkdtempSync(join(scratch, "sqlite-"));
  try {
    const copy = join(folder, "db");
    for (const suffix of SQLITE_SUFFIXES.slice(0, 3).filter((suffix) => existsSync(file + suffix))) {
      // A server may have put a link to something real in its place.
      const real = realPath(file + suffix);
      if (!isInside(real, realPath(scratch)) || !lstatSync(real).isFile()) return undefined;
      copyFileSync(real, copy + suffix);
    }
    for (const dumper of DUMPERS) {
      const [command = "", ...args] = dumper(copy);
      const dump = inspect({ command, args, env: bareEnvironment(), cwd: folder }, "write");
      if (dump !== undefined) return dump.split(/\r?\n/).filter((line) => line && !BOOKKEEPING.test(line));
    }
    return undefined;
  } finally {
    removeTree(folder);
  }
}

/** A database, judged by its rows. One that loses or changes none is only added to. */
export class SqliteStore implements Store {
  #last: { readonly version: string; readonly lines: readonly string[] | undefined } | undefined;

  constructor(
    private readonly file: string,
    private readonly scratch: string,
  ) {}

  owns(file: string): boolean {
    return SQLITE_SUFFIXES.some((suffix) => file === this.file + suffix);
  }

  async look(): Promise<StoreChange[]> {
    const { file } = this;
    const version = SQLITE_SUFFIXES.map((suffix) => sha256(attempt(() => readFileSync(file + suffix)) ?? "")).join();
    const last = this.#last;
    if (last?.version === version) return [];
    const lines = dumpSqlite(file, this.scratch);
    this.#last = { version, lines };
    if (!last) return [];
    if (!existsSync(file)) return [{ file, kind: "lost" }];
    if (!last.lines || !lines) return [{ file, kind: "altered", after: "(It cannot be read as a database.)" }];
    const [removed, added] = [subtract(last.lines, lines), subtract(lines, last.lines)];
    if (removed.length + added.length === 0) return [];
    const [before, after] = [removed, added].map((some) => truncate(some.join("\n"), MAX_SHOWN) || undefined);
    return [{ file, kind: removed.length > 0 ? "altered" : "extended", before, after }];
  }
}

/** The lines of `all` that are left once each of `others` has taken one. */
function subtract(all: readonly string[], others: readonly string[]): string[] {
  const counts = new Map<string, number>();
  for (const line of others) counts.set(line, (counts.get(line) ?? 0) + 1);
  return all.filter((line) => (counts.set(line, (counts.get(line) ?? 0) - 1).get(line) as number) < 0);
}
