import { homedir } from "node:os";
import { sep } from "node:path";
import stringWidth from "string-width";
import { isObject, type Json } from "../../system/json.js";
import { truncate, visible } from "../../system/visible.js";
import { breakLine } from "./line-breaks.js";
import type { Layout, Paint } from "./style.js";

/** Breaks one visible line to a width, between words where it can. It drops only a space that would not fit. */
export function wrap(line: string, width: number): string[] {
  return breakLine(line, width).map((row) => (stringWidth(row) > width ? row.slice(0, -1) : row));
}

/** As much of a visible line as fits the width, ending in an ellipsis if anything was cut. */
export function clip(line: string, width: number): string {
  let clipped = truncate(line, width);
  while (clipped.length > 1 && stringWidth(clipped) > width) clipped = truncate(clipped, clipped.length - 1);
  return clipped;
}

/** A call's arguments on one visible line: `name="a.md" limit=5`. */
export function briefArguments(args: Json, length: number): string {
  const written = isObject(args)
    ? Object.entries(args).map(([name, value]) => `${name}=${JSON.stringify(value)}`)
    : [JSON.stringify(args)];
  return clip(visible(truncate(written.join(" "), length + 1)), length);
}

/** The lines of a unified diff, visible and coloured. `↪` marks where a long one goes on. */
export function paintDiff(diff: string, paint: Paint, width: number): string[] {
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
