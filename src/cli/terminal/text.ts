import { homedir } from "node:os";
import { sep } from "node:path";
import stringWidth from "string-width";
import { isObject, type Json } from "../../system/json.js";
import { truncate, visible } from "../../system/visible.js";
import type { Layout, Paint } from "./style.js";

/** Breaks one visible line to a width, at spaces where it can, and drops no character. */
export function wrap(line: string, width: number): string[] {
  const rows: string[] = [];
  let row = "";
  let used = 0;
  for (const word of line.match(/[^ ]+ ?| /g) ?? []) {
    const size = stringWidth(word.trimEnd());
    for (const piece of size > width ? [...word] : [word]) {
      if (row && used + stringWidth(piece.length > 1 ? piece.trimEnd() : piece) > width) {
        rows.push(row);
        row = "";
        used = 0;
      }
      row += piece;
      used += stringWidth(piece);
    }
  }
  return [...rows, row].map((text) => (stringWidth(text) > width ? text.slice(0, -1) : text));
}

/** A call's arguments on one visible line: `name="a.md" limit=5`. */
export function briefArguments(args: Json, length: number): string {
  const written = isObject(args)
    ? Object.entries(args).map(([name, value]) => `${name}=${JSON.stringify(value)}`)
    : [JSON.stringify(args)];
  return truncate(visible(truncate(written.join(" "), length + 1)), length);
}

/** The lines of a unified diff, visible and coloured. `↪` marks where a long one goes on. */
export function diffLines(diff: string, paint: Paint, width: number): string[] {
  const lines = diff.replace(/\n$/, "").split("\n");
  return lines.flatMap((line) => {
    const colour = line.startsWith("+") ? paint.green : line.startsWith("-") ? paint.red : paint.dim;
    const rows = wrap(visible(line.slice(1)), width - 1);
    return rows.map((row, index) => colour((index > 0 ? "↪" : visible(line.charAt(0))) + row));
  });
}

/** A path as people write it, with `~` for their home. */
export function shortPath(path: string): string {
  const home = homedir() + sep;
  return visible(sep === "/" && path.startsWith(home) ? `~/${path.slice(home.length)}` : path);
}

/** One word for a POSIX shell, safe to paste. */
export function shellWord(text: string): string {
  return /^[\w./:=@-]+$/.test(text) ? text : `'${visible(text).replaceAll("'", "'\\''")}'`;
}

/** A sentence, made visible and broken to the width. */
export function wrapSentence(text: string, indent: number, { columns }: Pick<Layout, "columns">): string[] {
  return wrap(visible(text), Math.max(columns - indent - 1, 20)).map((row) => " ".repeat(indent) + row.trimEnd());
}
