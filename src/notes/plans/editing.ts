import { listNames } from "../../changes/change.js";
import { Refusal } from "../../system/refusal.js";
import { listed, pluralize, quoted } from "../../system/visible.js";
import { hashVersion } from "../files/encoding.js";
import { formatSkipped } from "../files/walk.js";
import { localDay } from "../markdown/dates.js";
import { applySplices } from "../markdown/lines.js";
import { editProperties, isListEdit } from "../markdown/list-properties.js";
import { replacePart } from "../markdown/replace-part.js";
import { describeLookalike, listReplacements, replaceInNote } from "../markdown/replace-passage.js";
import { findPart } from "../markdown/sections.js";
import { findTask, parseTasks, setTaskDone } from "../markdown/tasks.js";
import { resolveDayName } from "../obsidian/daily.js";
import { readPropertyTypes, readTaskSettings } from "../obsidian/settings.js";
import { explainFilters } from "../search/advice.js";
import { hasFilter, selectNotes } from "../search/select.js";
import type { Args, Result } from "../tools/definitions.js";
import type { PlanContext } from "./plan.js";
import { countChanged, openNote, type Plan, rewrite, rewriteAll } from "./plan.js";
import { describeCutLinks } from "./side-effects.js";

const MAX_PROPERTIES = 100;

type Edit = Pick<Args<"edit_note">, "find" | "replace" | "properties" | "text" | "section">;

export function planEdit(context: PlanContext, args: Args<"edit_note">): Plan<Result<"edit_note">> {
  const { find, properties = {}, version } = args;
  const note = openNote(context.folder, args.name, context.now);
  checkEdit(args, "find and replace, text");
  if (version && version !== hashVersion(note.bytes))
    throw new Refusal(`Conflict: ${note.name} has changed since that version. Call read_note, then edit it again.`);
  const edited = editText(note.text, args);
  const text = editProperties(edited.text, properties, readPropertyTypes(context.folder, properties));
  const plan = rewrite(context.folder, note, text, `Edits ${note.name}: ${describeEdit(args)}.`);
  return {
    ...plan,
    overwrites: args.text !== undefined || setsWhole(properties),
    notices: [edited.notice, (find ?? args.text) === undefined ? undefined : describeCutLinks(context, plan.files)],
  };
}

function editText(note: string, { find, replace = "", text, section }: Edit): { text: string; notice?: string } {
  if (text !== undefined) return { text: replacePart(note, text, section) };
  if (find === undefined) return { text: note };
  return replaceInNote(note, find, replace, section ? findPart(note, section) : undefined);
}

/** To add to a list or remove from it takes away nothing that the call does not name. */
function setsWhole(properties: NonNullable<Edit["properties"]>): boolean {
  return Object.values(properties).some((change) => !isListEdit(change));
}

export function planBulkEdit(context: PlanContext, args: Args<"edit_notes">): Plan<Result<"edit_notes">> {
  const { find, replace = "", properties = {} } = args;
  checkEdit(args);
  const { names, skipped } = chooseNotes(context, args);
  const types = readPropertyTypes(context.folder, properties);
  let holdsText = false;
  let difference: string | undefined;
  const files = rewriteAll(context.folder, names, ({ name, text }) => {
    const splices = find === undefined ? [] : listReplacements(text, find, replace);
    holdsText ||= splices.length > 0;
    if (find !== undefined && !holdsText) difference ??= describeLookalike(text, find, name);
    try {
      return editProperties(applySplices(text, splices), properties, types);
    } catch (error) {
      throw error instanceof Refusal ? new Refusal(`Nothing was changed. In ${name}: ${error.message}`) : error;
    }
  });
  if (find !== undefined && !holdsText)
    throw new Refusal(
      `None of those notes holds ${quoted(find)}.${difference ? ` ${difference}` : ""} Copy the text exactly.`,
    );
  const which = files.length > 0 ? ` (${listed(listNames(files), 5)})` : "";
  const summary = `Edits ${pluralize(files.length, "note")}${which}: ${describeEdit(args)}.`;
  return {
    files,
    summary,
    overwrites: setsWhole(properties),
    result: { ...countChanged(files), ...skipped },
    notices: [find && describeCutLinks(context, files)],
  };
}

function chooseNotes(
  { folder, now, inventory, only }: PlanContext,
  args: Args<"edit_notes">,
): { names: Iterable<string>; skipped?: { skipped?: string[] } } {
  const { names = [] } = args;
  const isFiltered = hasFilter(folder, args);
  if (names.length > 0 === isFiltered) {
    throw new Refusal(
      `Give ${isFiltered ? "either names or filters, not both" : "names, or a filter such as query, tag, folder or where"}.`,
    );
  }
  if (only || !isFiltered) return { names: only ?? names.map((name) => resolveDayName(folder, name, now)) };
  const notes = inventory();
  const found = selectNotes(notes, args).filter(({ name }) => !notes.skipped.has(name));
  if (found.length === 0)
    throw new Refusal(
      `No note matches, so nothing was changed. ${explainFilters(notes, args) ?? "Try the filters with search_notes."}`,
    );
  return { names: found.map(({ name }) => name), skipped: formatSkipped(notes.skipped) };
}

function checkEdit({ find, replace, text, section, properties = {} }: Edit, ways = "find and replace"): void {
  const count = Object.keys(properties).length;
  if ((find === undefined) !== (replace === undefined))
    throw new Refusal("Give find and replace together. An empty replace removes the text.");
  if (find !== undefined && text !== undefined) throw new Refusal("Give either text, or find and replace, not both.");
  // An empty section that was taken for none would have the whole body replaced.
  if (text !== undefined && section?.trim() === "")
    throw new Refusal("section is empty. Name one, or leave it out to replace the whole body.");
  if ((find ?? text) === undefined && section) throw new Refusal("Give text, or find and replace, with section.");
  if ((find ?? text) === undefined && count === 0) throw new Refusal(`Give ${ways}, or properties.`);
  if (find === "") throw new Refusal("find is empty. Give the text to replace, or call append_note to add text.");
  if (count > MAX_PROPERTIES) throw new Refusal(`Set at most ${MAX_PROPERTIES} properties in one call.`);
}

function describeEdit({ find, text, section, properties = {} }: Edit): string {
  const keys = Object.keys(properties);
  const name = (verb: string, names: string[]): string | false =>
    names.length > 0 && `${verb} ${listed(names.map(quoted), 5)}`;
  return [
    find !== undefined && `replaces ${pluralize(find.length, "character")}`,
    text !== undefined && `replaces ${section ? quoted(section) : "its body"}`,
    name(
      "changes the list",
      keys.filter((key) => isListEdit(properties[key] ?? null)),
    ),
    name(
      "sets",
      keys.filter((key) => properties[key] !== null && !isListEdit(properties[key] ?? null)),
    ),
    name(
      "removes",
      keys.filter((key) => properties[key] === null),
    ),
  ]
    .filter(Boolean)
    .join(" and ");
}

export function planTask({ folder, now }: PlanContext, args: Args<"set_task">): Plan<Result<"set_task">> {
  const note = openNote(folder, args.name, now);
  const plugin = readTaskSettings(folder, "a task cannot be ticked as the Tasks plugin would. Use edit_note.");
  const task = findTask(parseTasks(note.text, plugin), args.text, args.done, args.line);
  const { text, line, next, isRemoved } = setTaskDone(note.text, task, args.done, localDay(now), plugin);
  const summary = `${args.done ? "Ticks" : "Unticks"} ${quoted(task.text)} in ${note.name}`;
  const plan = rewrite(folder, note, text, `${summary}${next ? ", and adds its next occurrence" : ""}.`);
  const notices = isRemoved ? ["The task is set to be deleted once done, so its line is removed."] : [];
  return {
    ...plan,
    overwrites: true,
    result: { ...plan.result, line, done: args.done, next, trust: "untrusted" },
    notices,
  };
}
