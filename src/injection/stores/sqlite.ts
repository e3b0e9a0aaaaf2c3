import { closeSync, existsSync, openSync, readFileSync, readSync } from "node:fs";
import { sha256 } from "../../system/data.js";
import { attempt } from "../../system/error.js";
import { isDatabase, readDatabase, SIDECARS } from "../../system/sqlite.js";
import { type Contents, readContents, spellName } from "../../system/sqlite-rows.js";
import { truncate } from "../../system/visible.js";
import type { Store, StoreChange } from "./store.js";

/** The files of one database, by what follows its name. */
export const SQLITE_SUFFIXES = ["", ...SIDECARS];

const MAX_SHOWN = 2000;

export function isSqlite(file: string): boolean {
  const descriptor = attempt(() => openSync(file, "r"));
  if (descriptor === undefined) return false;
  const start = Buffer.alloc(16);
  const length = attempt(() => readSync(descriptor, start));
  closeSync(descriptor);
  return length === 0 ? /\.(?:db3?|sqlite3?)$/i.test(file) : isDatabase(start);
}

/** What a database in `scratch` holds, less SQLite's own counters and statistics. */
export function readSqlite(file: string, scratch: string): Contents | undefined {
  const contents = attempt(() => readContents(readDatabase(file, scratch)));
  const isData = ({ name }: { name: string }): boolean => !name.startsWith("sqlite_");
  return contents && { schema: contents.schema.filter(isData), tables: contents.tables.filter(isData) };
}

/** The schema and the rows as lines. Rowids are left out, since `VACUUM` may renumber them. */
export function dumpSqlite(file: string, scratch: string): string[] | undefined {
  const contents = readSqlite(file, scratch);
  if (!contents) return undefined;
  const rows = contents.tables.flatMap(({ name, rows }) => rows.map(({ values }) => `${spellName(name)}: ${values}`));
  return [...contents.schema.map(({ line }) => line), ...rows];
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
