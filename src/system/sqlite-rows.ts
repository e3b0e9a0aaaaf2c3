// What a database's image holds, as lines that people can read. Two different values never print alike.
import { groupBy, sha256 } from "./data.js";
import { attempt } from "./error.js";
import { runJob } from "./sqlite-reader.js";
import { visible } from "./visible.js";

export interface Contents {
  /** The statement that makes each table, index, view and trigger. */
  readonly schema: readonly { readonly name: string; readonly line: string }[];
  readonly tables: readonly { readonly name: string; readonly rows: readonly Row[] }[];
}

interface Row {
  /** Such as `rowid=3`, if the table has a rowid that is not one of its columns. */
  readonly rowid: string | undefined;
  /** Such as `title='Pay rent', done=0`. */
  readonly values: string;
}

interface Table {
  readonly name: string;
  readonly columns: readonly string[];
  readonly rowid: string | undefined;
  /** The index that holds a table with no rowid. */
  readonly index: string;
}

const LONGEST_BLOB = 32;
const ROWID_NAMES = ["rowid", "_rowid_", "oid"];
const ENCODING_OFFSET = 56;

const SCHEMA = `SELECT hex(name), hex(sql) FROM sqlite_master WHERE sql NOT NULL ORDER BY tbl_name, type != 'table', name`;
/**
 * Only what is stored: no view, no column that is worked out when read, and no virtual table, whose rows are in
 * ordinary tables. A key with no index is the rowid, and a key whose index has no rowid is that of a table with none.
 * The schema may be forged: SQLite takes a type in any case, and `temp.` keeps a table from standing in for a pragma.
 */
const COLUMNS = `
  SELECT hex(t.name), hex(c.name), c.hidden = 2, c.pk > 0 AND i.name IS NULL,
    hex(CASE WHEN -1 NOT IN (SELECT cid FROM temp.pragma_index_xinfo(i.name, 'main')) THEN i.name END), t.plain
  FROM (SELECT CAST(name AS TEXT) AS name, CAST(sql AS TEXT) LIKE 'CREATE TABLE%' AS plain FROM sqlite_master
      WHERE CAST(type AS TEXT) LIKE 'table' AND rootpage > 0 LIMIT -1) t
    JOIN temp.pragma_table_xinfo(t.name, 'main') c
    LEFT JOIN temp.pragma_index_list(t.name, 'main') i ON i.origin = 'pk'
  ORDER BY t.name, c.cid`;

/** Undefined if the image cannot be read. */
export function readContents(image: Buffer): Contents | undefined {
  return attempt(() => {
    const encoding = ["utf-8", "utf-8", "utf-16le", "utf-16be"][image.readUInt32BE(ENCODING_OFFSET)];
    const decoder = new TextDecoder(encoding, { fatal: true, ignoreBOM: true });
    const decode = (hex = ""): string => decoder.decode(Buffer.from(hex, "hex"));
    const [objects = [], columns = []] = query(image, [SCHEMA, COLUMNS]).map((lines) => lines.map(splitCells));
    const tables = [...groupBy(columns, ([table]) => decode(table))].map(([name, all]): Table => {
      const names = all.map(([, column]) => decode(column));
      const unused = ROWID_NAMES.find((alias) => !names.some((column) => column.toLowerCase() === alias));
      const [, , , , index, isPlain] = all[0] ?? [];
      if (isPlain !== "1") throw new Error("A view or a virtual table poses as a table.");
      const rowid = index || all.some(([, , , isRowid]) => isRowid === "1") ? undefined : unused;
      return { name, columns: names.filter((_, at) => all[at]?.[2] === "0"), rowid, index: decode(index) };
    });
    const results = query(image, tables.map(selectRows));
    return {
      schema: objects.map(([name, sql]) => ({ name: decode(name), line: `${escapeText(decode(sql))};` })),
      tables: tables.map((table, at) => ({ name: table.name, rows: spellRows(table, results[at] ?? [], decode) })),
    };
  });
}

/** A table's or a column's name as SQL takes it. */
export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** A name on one line, in quotes if it is more than a word. */
export function spellName(name: string): string {
  return escapeText(/^[\p{L}_][\p{L}\p{N}_]*$/u.test(name) ? name : quoteName(name));
}

/** The lines of each query's result. */
function query(image: Buffer, queries: readonly string[]): string[][] {
  if (queries.length === 0) return [];
  const outcome = runJob({ kind: "query", queries }, { files: { image } });
  if ("reason" in outcome) throw new Error(outcome.reason);
  const results = outcome.output.toString("latin1").split(/^\.\n/m);
  return results.map((result) => result.split("\n").slice(0, -1));
}

function splitCells(line: string): string[] {
  return line.split(" ");
}

/** In the order of the table's key. Each value but a real comes as text, after a letter for its type. */
function selectRows({ name, columns, rowid, index }: Table): string {
  const cells = [...(rowid ? [rowid] : []), ...columns].map((column, at) => {
    const cell = `t.${quoteName(column)}`;
    return `CASE typeof(${cell}) WHEN 'real' THEN ${cell} WHEN 'integer' THEN 'I' || ${cell} WHEN 'null' THEN 'N'
      WHEN 'text' THEN 'T' || hex(${cell}) ELSE 'B' || hex(${cell}) END AS c${at}`;
  });
  const order = index ? `INDEXED BY ${quoteName(index)}` : "NOT INDEXED";
  return `SELECT ${cells.join()} FROM main.${quoteName(name)} t ${order}`;
}

function spellRows({ columns, rowid }: Table, lines: readonly string[], decode: (hex: string) => string): Row[] {
  const names = [...(rowid ? [rowid] : []), ...columns].map(spellName);
  return lines.map((line) => {
    const pairs = splitCells(line).map((cell, at) => `${names[at]}=${spellValue(cell, decode)}`);
    return { rowid: rowid && pairs.shift(), values: pairs.join(", ") };
  });
}

function spellValue(cell: string, decode: (hex: string) => string): string {
  const [type, rest] = [cell[0], cell.slice(1)];
  if (/^-?inf/i.test(cell)) return type === "-" ? "-Infinity" : "Infinity";
  if (type === "N") return "NULL";
  if (type === "I") return rest;
  if (type === "B") return spellBytes(rest);
  if (type !== "T") return Object.is(Number(cell), -0) ? "-0.0" : String(Number(cell)).replace(/^-?\d+$/, "$&.0");
  const text = attempt(() => decode(rest));
  return text === undefined ? `text ${spellBytes(rest)}` : `'${escapeText(text).replaceAll("'", "''")}'`;
}

function spellBytes(hex: string): string {
  const size = hex.length / 2;
  return size > LONGEST_BLOB ? `<${size} bytes, sha256 ${sha256(Buffer.from(hex, "hex"))}>` : `x'${hex.toLowerCase()}'`;
}

function escapeText(text: string): string {
  return visible(text.replaceAll("\\", "\\\\"));
}
