import { formatTool } from "../../gate/syntax.js";
import type { FileView } from "../../review/describe.js";
import type { Item } from "../../review/items.js";
import { type Blocker, findBlockers, type Section } from "../../review/sections.js";
import { diffWords, type Segment } from "../../review/word-diff.js";
import {
  groupSameEdits,
  HARD_LINK,
  HAS_CHANGED,
  listOrigins,
  listRows,
  NO_NET_CHANGE,
  nameItem,
  type Row,
  VERBS,
} from "../../review/wording.js";
import { pluralize, truncate, visible } from "../../system/visible.js";
import { activeLines, originText, questionLines } from "../terminal/question.js";
import type { Layout, Paint } from "../terminal/style.js";
import { wrap, wrapSentence } from "../terminal/text.js";

// A review as lines of a terminal.

const MARKS = { same: ["", ""], removed: ["[-", "-]"], added: ["{+", "+}"] };
/** How much unchanged text stands on each side of a changed word. */
const CONTEXT = 32;
const MAX_BLOCKERS = 3;
const MAX_ORIGINS = 3;

export interface ViewOptions extends Layout {
  /** Show every changed line in full, also of deleted notes and of those in which links follow a move. */
  readonly whole?: boolean;
}

/** The warning and what has gone amiss come last, so that nothing can push them out of sight. */
export function sectionLines(
  { kind, items, passage }: Section,
  blockers: readonly Blocker[],
  options: ViewOptions,
): string[] {
  const { paint } = options;
  const say = (text: string, colour: Paint["red"], indent = 2): string[] =>
    wrapSentence(text, indent, options).map(colour);
  const rules = new Set(items.flatMap(({ calls }) => calls.map(({ rule }) => rule)));
  const cautions = [...new Set(items.flatMap((item) => findBlockers(item, blockers).map(({ text }) => text)))];
  const more = cautions.length > MAX_BLOCKERS ? [`And so for ${cautions.length - MAX_BLOCKERS} more.`] : [];
  const lines = [
    ...(kind === "by_rule"
      ? say(`These run once the rest is accepted, by ${[...rules].join("; ")}:`, paint.dim, 0)
      : []),
    ...groupSameEdits(items).flatMap((group) =>
      group.length > 1
        ? listRows(group.flatMap(({ changes = [] }) => changes)).flatMap((row) => rowLines(row, options))
        : itemLines(group[0] as Item, options),
    ),
    ...[...cautions.slice(0, MAX_BLOCKERS), ...more].flatMap((text) => say(`! ${text}`, paint.yellow)),
  ];
  if (!passage) return lines;
  const source = `${truncate(passage.source, 100)}, step ${passage.step}`;
  return [
    ...lines,
    ...say(`!! WARNING: text that was read names this tool (${source}):`, (row) => paint.bold(paint.red(row))),
    ...passage.quotes.flatMap((quote) => say(`"${quote}"`, paint.red, 5)),
  ];
}

function itemLines(item: Item, options: ViewOptions): string[] {
  const { calls, changes, conflict, ownFile, hasChanged } = item;
  const { paint } = options;
  const say = (text: string, colour: Paint["red"]): string[] => wrapSentence(text, 2, options).map(colour);
  const { question } = calls[0];
  if (!changes) {
    // A section quotes its passage once, for all of its items.
    const warning = question.ownFile ? question.warning : undefined;
    return questionLines({ ...question, warning }, { ...options, whole: true }).lines;
  }
  if (conflict) {
    const asked = calls.flatMap((call) => say(call.question.preview?.summary ?? formatTool(call.question), String));
    return [...asked, ...say(`! Conflict: ${conflict}`, paint.yellow)];
  }
  return [
    ...(changes.length === 0
      ? say(`${pluralize(calls.length, "call")}, from ${nameItem(item)}. ${NO_NET_CHANGE}`, paint.dim)
      : []),
    ...listRows(changes).flatMap((row) => rowLines(row, options)),
    ...listOrigins(item)
      .slice(0, MAX_ORIGINS)
      .flatMap((origin) => wrapSentence(originText(origin, true), 4, options).map(paint.dim)),
    ...(ownFile ? say(`!! WARNING: this changes Holdfast's own ${ownFile}.`, paint.red) : []),
    ...(hasChanged ? say(`! ${HAS_CHANGED}`, paint.yellow) : []),
  ];
}

function rowLines({ kind, label, shown, names, folded }: Row, options: ViewOptions): string[] {
  const isNamedEach = options.whole && names !== undefined && folded.length > 0;
  return [
    ...headingLines(kind, label, options),
    ...(shown ? diffLines(shown, options) : []),
    ...(names && !isNamedEach ? wrapSentence(names, 4, options) : []),
    ...(options.whole ? folded : []).flatMap((file) => [
      ...(isNamedEach ? wrapSentence(file.name, 4, options) : []),
      ...diffLines(file, options),
    ]),
    ...activeLines(shown?.active, options),
    ...(shown?.hardLink ? wrapSentence(`! ${HARD_LINK}`, 2, options).map(options.paint.yellow) : []),
  ];
}

function diffLines({ kind, hunks }: FileView, options: ViewOptions): string[] {
  return hunks.flatMap(diffWords).flatMap((segments) => blockLines(segments, kind, options));
}

function headingLines(kind: FileView["kind"], label: string, { paint, columns }: Layout): string[] {
  const colour = kind === "delete" ? paint.red : kind === "add" ? paint.green : paint.cyan;
  const rows = wrap(visible(label), columns - 11);
  return rows.map((row, index) => `  ${colour((index > 0 ? "" : VERBS[kind]).padEnd(7))} ${paint.bold(row)}`);
}

/** Whole lines get `+` or `-`. Changed words in a line get git's marks, which need no colour. */
function blockLines(
  segments: readonly Segment[],
  change: FileView["kind"],
  { paint, columns, whole }: ViewOptions,
): string[] {
  const [only] = segments;
  const colours = { same: String, removed: paint.red, added: paint.green };
  const rows = (sign: string, line: string): string[] =>
    wrap(line, columns - 7).map((row, index) => `${index > 0 ? "↪" : sign} ${row}`.trimEnd());
  if (only && only.kind !== "same" && segments.length === 1) {
    const lines = only.text.split("\n").filter((line) => line || whole || change !== "add");
    const sign = only.kind === "added" ? "+" : "-";
    return lines.flatMap((line) => rows(sign, visible(line))).map((row) => `    ${colours[only.kind](row)}`);
  }
  const marked = segments.map(({ kind, text }, index) =>
    markSegment({
      kind,
      text: kind === "same" && !whole ? shorten(text, index > 0, index < segments.length - 1) : text,
    }),
  );
  let open: Segment["kind"] = "same";
  const colourMarks = (piece: string): string => {
    const kind = piece === "[-" ? "removed" : piece === "{+" ? "added" : open;
    open = piece === "-]" || piece === "+}" ? "same" : kind;
    return colours[kind](piece);
  };
  const lines = marked.join("").split("\n");
  return lines
    .flatMap((line) => rows("~", line))
    .map(
      (row) =>
        `    ${row
          .split(/(\[-|-\]|\{\+|\+\})/)
          .map(colourMarks)
          .join("")}`,
    );
}

/** A mark in the note's own text gets a backslash, so that it cannot end or begin a change. */
function markSegment({ kind, text }: Segment): string {
  const [opening, closing] = MARKS[kind];
  const lines = text.split("\n").map((line) => visible(line).replace(/\[(?=-)|-(?=\])|\{(?=\+)|\+(?=\})/g, "$&\\"));
  return opening + lines.join(kind === "same" ? "\n" : `↵${closing}\n${opening}`) + closing;
}

/** Unchanged text, cut at spaces to what stands next to a change. */
function shorten(text: string, keepsStart: boolean, keepsEnd: boolean): string {
  if (text.length <= CONTEXT * (Number(keepsStart) + Number(keepsEnd)) + 10) return text;
  const start = keepsStart ? text.slice(0, CONTEXT).replace(/(?<=\s)\S{0,15}$|[\ud800-\udbff]$/, "") : "";
  const end = keepsEnd ? text.slice(-CONTEXT).replace(/^\S{0,15}(?=\s)|^[\udc00-\udfff]/, "") : "";
  return `${start}…${end}`;
}
