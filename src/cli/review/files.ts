// The commands of a review that act on single files: open, search, leave out, pick edits, and rewrite.

import { type Correction, canPickHunks } from "../../review/corrections.js";
import type { FileView } from "../../review/describe.js";
import type { Item } from "../../review/items.js";
import { findFiles, MANY_FILES, makeOverview } from "../../review/overview.js";
import { listed, pluralize, visible } from "../../system/visible.js";
import { editLines } from "../terminal/diff.js";
import { parseReply } from "../terminal/prompt.js";
import type { Terminal } from "../terminal/terminal.js";
import { editText } from "./editor.js";
import { filesLines, headingLines, keyLines } from "./view.js";

/** A file as it was proposed, with its place in its item. */
export interface ItemFile {
  readonly item: Item;
  readonly index: number;
  readonly view: FileView;
}

export type FileCorrection = readonly [file: ItemFile, correction: Correction | undefined];

export function listItemFiles(items: readonly Item[]): ItemFile[] {
  return items.flatMap((item) => item.changes?.map((view, index) => ({ item, index, view })) ?? []);
}

/** `/text` finds it in names and changed lines. Anything else is a name, or part of one. */
export function selectFiles(files: readonly ItemFile[], words: string): ItemFile[] {
  return words.startsWith("/") ? findFiles(files, words.slice(1), true) : findFiles(files, words);
}

/** A few files in full, and more by name. */
export function openFiles(files: readonly ItemFile[], terminal: Terminal): string[] {
  const views = files.map(({ view }) => view);
  if (views.length > MANY_FILES) return [`${pluralize(views.length, "file")}:`, ...nameFiles(files, terminal)];
  return views.flatMap((view) => filesLines([{ ...view, follows: false }], toLayout(terminal)));
}

export function nameFiles(files: readonly ItemFile[], terminal: Terminal): string[] {
  return files.flatMap(({ view }) => headingLines({ ...view, label: view.name }, terminal));
}

export function openStandouts(files: readonly ItemFile[], terminal: Terminal): string[] {
  const { standouts } = makeOverview(files.map(({ view }) => view));
  return standouts.flatMap(({ file }) => filesLines([file], toLayout(terminal)));
}

/** `written` is what the user last saved for this file. Gives a sentence if there is no new text. */
export async function rewrite(
  files: readonly ItemFile[],
  findWritten: (file: ItemFile) => Buffer | undefined,
  terminal: Terminal,
): Promise<FileCorrection | string> {
  const editable = files.filter(({ view }) => view.proposed);
  const main = editable.filter(({ view }) => !view.follows);
  const [file, other] = main.length > 0 ? main : editable;
  if (!file?.view.proposed) return "There is no text here to edit.";
  if (other)
    return `Say which, as in "e ${file.view.name}": ${listed(
      editable.map(({ view }) => view.name),
      10,
    )}.`;
  const content = await editText(findWritten(file) ?? file.view.proposed, file.view.name, terminal);
  if (typeof content === "string") return content;
  // With a conflict, to save the text as it stands is to take the drafted lines where they are.
  return [file, content.equals(file.view.proposed) && !file.item.conflict ? undefined : { content }];
}

/** Asks about each edit of the files. Undefined if the user closes the input. */
export async function pickEdits(
  files: readonly ItemFile[],
  terminal: Terminal,
  signal: AbortSignal,
): Promise<FileCorrection[] | undefined> {
  const own = files.filter(({ view, item }) => !view.follows && !item.conflict);
  const units = own.flatMap((file): { file: ItemFile; hunk?: number }[] =>
    canPickHunks(file.view) ? file.view.hunks.map((_, hunk) => ({ file, hunk })) : [{ file }],
  );
  const layout = toLayout(terminal);
  const help = keyLines(["y take it", "n leave it out", "a take the rest", "b back"], terminal);
  const taken: boolean[] = [];
  for (let isNew = true; taken.length < units.length; ) {
    const { file, hunk } = units[taken.length] as (typeof units)[number];
    const shown =
      hunk === undefined
        ? filesLines([file.view], layout)
        : [...nameFiles([file], terminal), ...editLines(file.view.listEdits().slice(hunk, hunk + 1), layout)];
    const prompt = terminal.paint.bold(`Edit ${taken.length + 1} of ${units.length}: take it? [Y/n] `);
    const reply = await terminal.ask(isNew ? ["", ...shown, ...help] : help, prompt, signal);
    if (reply === undefined) return undefined;
    const { key, words } = parseReply(reply);
    if (!words && (key === "a" || key === "all")) break;
    isNew = !words && ["", "y", "yes", "n", "no", "b", "back"].includes(key);
    if (isNew && key.startsWith("b")) taken.pop();
    else if (isNew) taken.push(!key.startsWith("n"));
  }
  const left = new Map<ItemFile, (number | undefined)[]>();
  for (const [place, { file, hunk }] of units.entries())
    if (taken[place] === false) left.set(file, [...(left.get(file) ?? []), hunk]);
  return own.map((file) => {
    const hunks = left.get(file)?.filter((hunk) => hunk !== undefined);
    const isAll = hunks?.length === 0 || hunks?.length === file.view.hunks.length;
    return [file, hunks && { leave: isAll ? "all" : hunks }];
  });
}

export function describeLeftOut(files: readonly ItemFile[]): string {
  return visible(
    `Left out: ${listed(
      files.map(({ view }) => view.name),
      10,
    )}. "b" takes that back.`,
  );
}

function toLayout({ paint, columns }: Terminal): Parameters<typeof filesLines>[1] {
  return { paint, columns, whole: true };
}
