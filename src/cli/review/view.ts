import {
  type Blocker,
  findBlockers,
  groupSameChanges,
  groupSameEdits,
  type Item,
  type Section,
} from "../../approvals/review.js";
import {
  describeProperties,
  HAS_CHANGED,
  labelChange,
  listByOldValues,
  NO_NET_CHANGE,
  nameItem,
} from "../../approvals/review-text.js";
import { formatTool } from "../../gate/syntax.js";
import type { NoteChange } from "../../notes/draft/describe.js";
import type { Hunk, Segment } from "../../notes/draft/word-diff.js";
import { pluralize, truncate, visible } from "../../system/visible.js";
import { activeLines, questionLines } from "../terminal/question.js";
import type { Layout, Paint } from "../terminal/style.js";
import { wrap, wrapSentence } from "../terminal/text.js";

// A review as lines of a terminal.

const VERBS = { add: "new", edit: "edit", move: "move", delete: "delete", restore: "restore" };
const MARKS = { same: ["", ""], removed: ["[-", "-]"], added: ["{+", "+}"] };
/** How much unchanged text stands on each side of a changed word. */
const CONTEXT = 32;
const MAX_BLOCKERS = 3;

export interface ViewOptions extends Layout {
  /** Also show the text of a deleted note. */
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
        ? sameEditLines(
            group.flatMap(({ changes = [] }) => changes),
            options,
          )
        : itemLines(group[0] as Item, options),
    ),
    ...[...cautions.slice(0, MAX_BLOCKERS), ...more].flatMap((text) => say(`! ${text}`, paint.yellow)),
  ];
  if (!passage) return lines;
  const source = `${truncate(passage.source, 100)}, step ${passage.step}`;
  const what = items.length > 1 ? `these ${items.length} look` : "this looks";
  return [
    ...lines,
    ...say(`!! WARNING: ${what} ordered by something that was read (${source}):`, (row) => paint.bold(paint.red(row))),
    ...passage.quotes.flatMap((quote) => say(`"${quote}"`, paint.red, 5)),
  ];
}

function itemLines({ calls, changes, conflict, ownFile, hasChanged }: Item, options: ViewOptions): string[] {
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
      ? say(`${pluralize(calls.length, "call")}, from ${nameItem(changes, question)}. ${NO_NET_CHANGE}`, paint.dim)
      : []),
    ...groupSameChanges(changes).flatMap((group) =>
      group.length > 1 ? sameEditLines(group, options) : changeLines(group[0] as NoteChange, options),
    ),
    ...(ownFile ? say(`!! WARNING: this changes Holdfast's own ${ownFile}.`, paint.red) : []),
    ...(hasChanged ? say(`! ${HAS_CHANGED}`, paint.yellow) : []),
  ];
}

function changeLines(change: NoteChange, options: ViewOptions): string[] {
  return [
    ...headingLines(change.kind, labelChange(change), options),
    ...(change.kind === "delete" && !options.whole
      ? []
      : change.hunks.flatMap((hunk) => hunkLines(hunk, change, options))),
    ...activeLines(change.active, options),
  ];
}

function sameEditLines(changes: readonly NoteChange[], options: ViewOptions): string[] {
  const first = changes[0] as NoteChange;
  const what = first.properties ? `set ${describeProperties(first)}` : "the same edit, shown for the first";
  return [
    ...headingLines("edit", `${pluralize(changes.length, "note")}: ${what}`, options),
    ...(first.properties ? [] : first.hunks.flatMap((hunk) => hunkLines(hunk, first, options))),
    ...wrapSentence(listByOldValues(changes), 4, options),
  ];
}

function headingLines(kind: NoteChange["kind"], label: string, { paint, columns }: Layout): string[] {
  const colour = kind === "delete" ? paint.red : kind === "add" ? paint.green : paint.cyan;
  const rows = wrap(visible(label), columns - 11);
  return rows.map((row, index) => `  ${colour((index > 0 ? "" : VERBS[kind]).padEnd(7))} ${paint.bold(row)}`);
}

/** Whole lines get `+` or `-`. Changed words in a line get git's marks, which need no colour. */
function hunkLines({ segments }: Hunk, change: NoteChange, { paint, columns }: Layout): string[] {
  const [only] = segments;
  const colours = { same: String, removed: paint.red, added: paint.green };
  const rows = (sign: string, line: string): string[] =>
    wrap(line, columns - 7).map((row, index) => `${index > 0 ? "↪" : sign} ${row}`.trimEnd());
  if (only && only.kind !== "same" && segments.length === 1) {
    const lines = only.text.split("\n").filter((line) => line || change.kind !== "add");
    const sign = only.kind === "added" ? "+" : "-";
    return lines.flatMap((line) => rows(sign, visible(line))).map((row) => `    ${colours[only.kind](row)}`);
  }
  const marked = segments.map((segment, index) => markSegment(segment, index > 0, index < segments.length - 1));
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
function markSegment({ kind, text }: Segment, followsChange: boolean, precedesChange: boolean): string {
  const [opening, closing] = MARKS[kind];
  const shown = kind === "same" ? shorten(text, followsChange, precedesChange) : text;
  const lines = shown.split("\n").map((line) => visible(line).replace(/\[(?=-)|-(?=\])|\{(?=\+)|\+(?=\})/g, "$&\\"));
  return opening + lines.join(kind === "same" ? "\n" : `↵${closing}\n${opening}`) + closing;
}

/** Unchanged text, cut at spaces to what stands next to a change. */
function shorten(text: string, keepsStart: boolean, keepsEnd: boolean): string {
  if (text.length <= CONTEXT * (Number(keepsStart) + Number(keepsEnd)) + 10) return text;
  const start = keepsStart ? text.slice(0, CONTEXT).replace(/(?<=\s)\S{0,15}$|[\ud800-\udbff]$/, "") : "";
  const end = keepsEnd ? text.slice(-CONTEXT).replace(/^\S{0,15}(?=\s)|^[\udc00-\udfff]/, "") : "";
  return `${start}…${end}`;
}
