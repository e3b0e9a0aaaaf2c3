import { parsePatch } from "diff";
import stringWidth from "string-width";
import { ACTIVE_CONTENT, labelActive } from "../../approvals/active.js";
import type { Question } from "../../approvals/question.js";
import { formatName, formatTool } from "../../gate/syntax.js";
import type { Room } from "../../proxy/questions.js";
import { collectStrings } from "../../system/json.js";
import { truncate, visible } from "../../system/visible.js";
import { questionLines } from "../terminal/question.js";
import { createPaint, type Paint } from "../terminal/style.js";
import { wrap } from "../terminal/text.js";

/** The notes tools that lose no text, so that the one sentence of their preview is enough to decide on. */
const TOLD_BY_SUMMARY = ["delete_note", "restore_note", "move_note", "rename_in_notes", "set_task"];

/** What the terminal would show, else the brief form, else nothing: a question is never cut. */
export function describeQuestion(question: Question, { rows, columns }: Room): string[] | undefined {
  // No colour, whatever the environment asks for.
  const paint = Object.fromEntries(Object.keys(createPaint({})).map((name) => [name, String])) as unknown as Paint;
  const whole = questionLines(question, { paint, columns, whole: true }).lines;
  const fits = (lines: string[]): boolean =>
    lines.length <= rows && lines.every((line) => stringWidth(line) <= columns);
  if (fits(whole)) return whole;
  const brief = describeBriefly(question, columns);
  return fits(brief) ? brief : undefined;
}

/** The tool, every argument in full, what it does to the notes, and the warnings. */
function describeBriefly(question: Question, columns: number): string[] {
  const { effect, args, preview, ownFile, active, hardLink, warning } = question;
  const values = Object.entries(args).map(([name, value]) => `${formatName(name)}: ${JSON.stringify(value)}`);
  const statements = [
    `${formatTool(question)} (${effect}) ${values.join(", ")}`.trimEnd(),
    ...(preview ? [preview.summary, ...listChangedLines(question)] : []),
    ...(ownFile ? [`!! WARNING: it aims at Holdfast's own ${ownFile}.`] : []),
    ...(hardLink ? [`!! ${hardLink} has other names (hard links), which change with it.`] : []),
    ...(active ? [`!! ${ACTIVE_CONTENT} ${labelActive(active).join(" ")}`] : []),
    ...(warning ? [`!! WARNING: this tool is named in ${truncate(warning.source, 26)}.`] : []),
  ];
  // Only Holdfast's words start a row, so no value can pass for a statement of its own.
  return statements.flatMap((text) => wrap(visible(text), columns - 2).map((row, index) => (index ? `  ${row}` : row)));
}

/** The lines that the call removes, and those that it adds and no argument spells out. */
function listChangedLines({ tool, args, preview }: Question): string[] {
  if (!preview?.diff || TOLD_BY_SUMMARY.includes(tool)) return [];
  const given = collectStrings(args);
  const isShown = (line: string): boolean =>
    line.startsWith("-") || (line.startsWith("+") && !given.some((text) => text.includes(line.slice(1))));
  return parsePatch(preview.diff).flatMap(({ hunks }) => hunks.flatMap(({ lines }) => lines.filter(isShown)));
}
