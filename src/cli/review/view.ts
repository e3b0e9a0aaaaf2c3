// A review as lines of a terminal.

import type { FileView } from "../../review/describe.js";
import { hasText, listDiffRows } from "../../review/diff-rows.js";
import type { Item } from "../../review/items.js";
import { MANY_FILES, makeOverview } from "../../review/overview.js";
import { type Blocker, listReminders } from "../../review/reminders.js";
import type { Section } from "../../review/sections.js";
import {
  describeCall,
  type FileGroup,
  groupFiles,
  groupSameEdits,
  HARD_LINK,
  listLosses,
  listOrigins,
  listRemarks,
  NO_NET_CHANGE,
  nameItem,
  TITLES,
  VERBS,
} from "../../review/wording.js";
import { groupBy } from "../../system/data.js";
import { listed, pluralize, truncate, visible } from "../../system/visible.js";
import { type DiffLayout, editLines, rowLines } from "../terminal/diff.js";
import { activeLines, originText, questionLines } from "../terminal/question.js";
import type { Layout, Paint } from "../terminal/style.js";
import { clip, wrap, wrapSentence } from "../terminal/text.js";

const MAX_REMINDERS = 3;
const MAX_ORIGINS = 3;
const MAX_LOST = 20;
/** An overview fits one screen: so many kinds and files, with so many rows of each, and so many rows of lost text. */
const SCREEN = { kinds: 4, kindRows: 2, standouts: 4, standoutRows: 3, lost: 6 };
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;

export interface ViewOptions extends DiffLayout {
  /** The items whose lost text is told first, if more than the section's own. */
  readonly all?: readonly Item[];
}

/** Whether the section is first shown as an overview. What always gets its own question never is. */
export function isLarge({ kind, items }: Section): boolean {
  const count = items.reduce((sum, { changes = [] }) => sum + changes.length, 0);
  return (kind === "changes" || kind === "deletes" || kind === "warning") && count > MANY_FILES;
}

/** Lost text comes first. The warning and the reminders come last, so that nothing can push them out of sight. */
export function sectionLines(section: Section, blockers: readonly Blocker[], options: ViewOptions): string[] {
  const { kind, items, passage } = section;
  const { paint, whole, all = items } = options;
  const say = (text: string, colour: Paint["red"], indent = 2): string[] =>
    wrapSentence(text, indent, options).map(colour);
  const rules = new Set(items.flatMap(({ calls }) => calls.map(({ rule }) => rule)));
  const isOverview = !whole && isLarge(section);
  const lines = [
    ...lossLines(all, whole ? Number.POSITIVE_INFINITY : isOverview ? SCREEN.lost : MAX_LOST, options),
    ...(kind === "by_rule"
      ? say(`These run once the rest is accepted, by ${[...rules].join("; ")}:`, paint.dim, 0)
      : []),
    ...(isOverview
      ? overviewLines(items, options)
      : groupSameEdits(items).flatMap((group) =>
          group.length > 1 ? filesLines(group.flatMap(listFiles), options) : itemLines(group[0] as Item, options),
        )),
    ...reminderLines(items, blockers, options),
  ];
  if (!passage) return lines;
  const source = `${truncate(passage.source, 100)}, step ${passage.step}`;
  return [
    ...lines,
    ...say(`!! WARNING: text that was read names this tool (${source}):`, (row) => paint.bold(paint.red(row))),
    ...passage.quotes.flatMap((quote) => say(`"${quote}"`, paint.red, 5)),
  ];
}

function listFiles({ changes = [] }: Item): readonly FileView[] {
  return changes;
}

function lossLines(items: readonly Item[], most: number, layout: DiffLayout): string[] {
  const { paint } = layout;
  const rows = listLosses(items).flatMap(({ text, lines }) => [
    ...wrapSentence(`! ${text}`, 2, layout).map(paint.yellow),
    ...quoteLines(lines.slice(0, most), layout),
  ]);
  if (rows.length === 0) return [];
  return [
    ...(rows.length > most ? [...rows.slice(0, most - 1), paint.yellow("  ! … and more; v shows all")] : rows),
    "",
  ];
}

function quoteLines(lines: readonly string[], { paint, columns, whole }: DiffLayout): string[] {
  const rows = lines.flatMap((line) => (whole ? wrap(visible(line), columns - 7) : clip(visible(line), columns - 7)));
  return rows.map((row) => paint.yellow(`    │ ${row}`));
}

function reminderLines(items: readonly Item[], blockers: readonly Blocker[], layout: DiffLayout): string[] {
  const reminders = items.flatMap((item) => listReminders(item, blockers));
  // No line that would be lost is left out.
  const losses = reminders.filter(({ lines }) => lines);
  const others = [...new Set(reminders.flatMap(({ lines, text }) => (lines ? [] : text)))];
  const more = others.length > MAX_REMINDERS ? [`The same holds for ${others.length - MAX_REMINDERS} more.`] : [];
  const say = (text: string): string[] => wrapSentence(`! ${text}`, 2, layout).map(layout.paint.yellow);
  return [
    ...losses.flatMap(({ text, lines = [] }) => [...say(text), ...quoteLines(lines, layout)]),
    ...[...others.slice(0, MAX_REMINDERS), ...more].flatMap(say),
  ];
}

function itemLines(item: Item, options: DiffLayout): string[] {
  const { calls, changes, conflict, ownFile, leftOut } = item;
  const { paint } = options;
  const say = (text: string, colour: Paint["red"]): string[] => wrapSentence(text, 2, options).map(colour);
  const { question } = calls[0];
  if (!changes) {
    // A section quotes its passage once, for all of its items.
    const warning = question.ownFile ? question.warning : undefined;
    const { lines } = questionLines({ ...question, warning }, { ...options, whole: true });
    return [...lines, ...listRemarks(item).flatMap((text) => say(`! ${text}`, paint.yellow))];
  }
  if (conflict) {
    const asked = calls.flatMap((call) => say(describeCall(call), String));
    const drafted = changes.flatMap((file) => filesLines([file], { ...options, whole: true }));
    return [...asked, ...drafted, ...say(`! Conflict: ${conflict}`, paint.yellow)];
  }
  return [
    ...(changes.length === 0 && !leftOut
      ? say(`${pluralize(calls.length, "call")}, from ${nameItem(item)}. ${NO_NET_CHANGE}`, paint.dim)
      : []),
    ...filesLines(changes, options),
    ...listOrigins(item)
      .slice(0, MAX_ORIGINS)
      .flatMap((origin) => wrapSentence(originText(origin, true), 4, options).map(paint.dim)),
    ...(ownFile ? say(`!! WARNING: this changes Holdfast's own ${ownFile}.`, paint.red) : []),
    ...listRemarks(item).flatMap((text) => say(`! ${text}`, paint.yellow)),
  ];
}

export function filesLines(files: readonly FileView[], options: DiffLayout): string[] {
  return groupFiles(files).flatMap((group) => groupLines(group, options));
}

function groupLines(group: FileGroup, options: DiffLayout): string[] {
  const { files, edits, names } = group;
  const { paint, whole } = options;
  const only = names ? undefined : files[0];
  const folded = whole && !edits ? files.filter(({ hunks }) => hunks.length > 0) : [];
  const excerpt = only?.kind === "move" || (!whole && !edits) ? only?.readExcerpt() : undefined;
  const cautions = [...files.flatMap(({ breaks }) => breaks), ...(only?.hardLink ? [HARD_LINK] : [])];
  return [
    ...headingLines(group, options),
    ...(excerpt ? [paint.dim(`      “${clip(visible(excerpt), options.columns - 9)}”`)] : []),
    ...(edits ? editLines(edits, options) : []),
    ...(names && folded.length === 0 ? wrapSentence(names.join(", "), 4, options) : []),
    ...folded.flatMap((file) => [
      ...(names ? wrapSentence(file.name, 4, options) : []),
      ...editLines(file.listEdits(), options),
    ]),
    ...activeLines(only?.active, options),
    ...cautions.flatMap((text) => wrapSentence(`! ${text}`, 2, options)).map(paint.yellow),
  ];
}

export function headingLines(
  { kind, from, label, remark }: Pick<FileGroup, "kind" | "from" | "label" | "remark">,
  { paint, columns }: Layout,
): string[] {
  const colour = kind === "delete" ? paint.red : kind === "add" ? paint.green : paint.cyan;
  // Between two names that run from right to left, an arrow would point back.
  const source = from === undefined ? "" : RIGHT_TO_LEFT.test(from + label) ? `from ${from} to ` : `${from} → `;
  const rows = wrap(visible(`${source}${label}${remark ? ` (${remark})` : ""}`), columns - 11);
  return rows.map((row, index) => `  ${colour((index > 0 ? "" : VERBS[kind]).padEnd(7))} ${paint.bold(row)}`);
}

function overviewLines(items: readonly Item[], layout: Layout): string[] {
  const { paint, columns } = layout;
  const { kinds, standouts } = makeOverview(items.flatMap(listFiles));
  const sample = (edits: Parameters<typeof listDiffRows>[0], most: number): string[] => {
    const changed = listDiffRows(edits.slice(0, most))
      .flat()
      .filter((row) => row.kind !== "same" && hasText(row));
    const rows = rowLines(changed.slice(0, most + 1), layout);
    return rows.length > most || edits.length > most
      ? [...rows.slice(0, most - 1), `${rows[most - 1] ?? "   "} …`]
      : rows;
  };
  const oneRow = (text: string): string => `  ${clip(visible(text), columns - 3)}`;
  const [otherKinds, others] = [kinds.slice(SCREEN.kinds), standouts.slice(SCREEN.standouts)];
  const origins = groupBy(items.flatMap(listOrigins), ({ line }) => line);
  const [commonest] = [...origins.values()].sort((a, b) => b.length - a.length)[0] ?? [];
  return [
    ...kinds
      .slice(0, SCREEN.kinds)
      .flatMap(({ kind, label, edits, example }) => [
        ...headingLines({ kind, label, remark: example && `such as ${example}` }, layout).slice(0, 1),
        ...sample(edits, SCREEN.kindRows),
      ]),
    ...(otherKinds.length > 0 ? [oneRow(`And ${otherKinds.map(({ label }) => label).join("; ")}`)] : []),
    ...(standouts.length > 0 ? [paint.bold(`${pluralize(standouts.length, "file")} unlike the rest:`)] : []),
    ...standouts
      .slice(0, SCREEN.standouts)
      .flatMap(({ file, why }) => [
        ...headingLines({ ...file, label: file.name, remark: why }, layout).slice(0, 1),
        ...sample(file.listEdits(), SCREEN.standoutRows - Math.min(file.breaks.length, 1)),
        ...file.breaks.slice(0, 1).map((text) => paint.yellow(oneRow(`! ${text}`))),
      ]),
    ...(others.length > 0 ? [oneRow(`And (u shows them): ${listed(others.map(({ file }) => file.name))}`)] : []),
    ...(commonest ? [paint.dim(oneRow(originText(commonest, true)))] : []),
  ];
}

/** The answers on offer. A key stays on one row with its meaning. */
export function keyLines(keys: readonly string[], { paint, columns }: Layout): string[] {
  const rows: string[] = [];
  for (const key of keys) {
    const joined = `${rows.at(-1)} · ${key}`;
    if (rows.length > 0 && joined.length < columns - 2) rows[rows.length - 1] = joined;
    else rows.push(key);
  }
  return rows.map((row) => paint.dim(`  ${row}`));
}

/** Says that this question is not the last. */
export function laterLines(sections: readonly Section[], { paint, columns }: Layout): string[] {
  const titles = new Set(sections.map(({ kind }) => TITLES[kind]));
  const text = `Then ${pluralize(sections.length, "more question")}: ${[...titles].join("; ")}`;
  return sections.length > 0 ? [paint.dim(`  ${clip(text, columns - 3)}`)] : [];
}
