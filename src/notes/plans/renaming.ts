// `rename_in_notes`: one name changes wherever it is used.

import { posix } from "node:path";
import { listNames, listParents } from "../../changes/change.js";
import { exists, isRespelling } from "../../changes/tree.js";
import { attempt } from "../../system/error.js";
import { Refusal } from "../../system/refusal.js";
import { decode } from "../../system/text-file.js";
import { listed, pluralize, quoted, visible } from "../../system/visible.js";
import { checkName, type Folder, getStem, isNoteName, makeFolderFilter, mayHoldLinks } from "../files/folder.js";
import { notDownloaded, parsePlaceholder } from "../files/icloud.js";
import { explainFolder, suggestNearest } from "../files/nearest.js";
import { formatSkipped } from "../files/walk.js";
import { followHeading } from "../markdown/anchors.js";
import { findAllLinks, headingKey, linkKey, pathKey } from "../markdown/links.js";
import { applyLinkSplices, cannotFollow } from "../markdown/relink.js";
import { renameProperty, renameTag } from "../markdown/rename.js";
import type { Section } from "../markdown/sections.js";
import { findSection, listSections } from "../markdown/sections.js";
import { isTag, makeTagFilter, notATag, stripHash } from "../markdown/tags.js";
import { explainFilters } from "../search/advice.js";
import type { Entry } from "../search/inventory.js";
import { findLinking } from "../search/links.js";
import type { Args, Result } from "../tools/definitions.js";
import { listConfigured } from "./configured.js";
import { nameTaken } from "./destinations.js";
import type { OpenNote, Plan, PlanContext } from "./plan.js";
import { countChanged, openNote, rewriteAll } from "./plan.js";
import { describeRelinked, formatUnchecked, listOldNames, planMoves } from "./relinking.js";
import { describeStaleBases } from "./side-effects.js";

type Rename = Args<"rename_in_notes">;
type Renamed = Plan<Result<"rename_in_notes">>;

const PLANNERS: Record<Rename["kind"], (context: PlanContext, args: Rename) => Renamed> = {
  tag: planTag,
  property: planProperty,
  heading: planHeading,
  folder: planFolder,
  attachment: planAttachment,
};

export function planRename(context: PlanContext, args: Rename): Renamed {
  const [from, to] = [args.from.trim(), args.to.trim()];
  if (!from || !to || /\p{Cc}/u.test(to))
    throw new Refusal("Give the old name in from, and the new one in to, each on one line.");
  if (from === to) throw new Refusal("from and to are the same. Give another name.");
  // A rename that is meant for one note must not spread to all.
  if (args.kind === "heading" ? args.name === undefined : args.name)
    throw new Refusal("Give name for a heading, and only then: it is the note that has it.");
  return PLANNERS[args.kind](context, { ...args, from, to });
}

function planTag(context: PlanContext, args: Rename): Renamed {
  const [from, to] = [args.from, args.to].map((tag) => stripHash(tag).replace(/\/+$/, "")) as [string, string];
  if (!isTag(to) || !/\D/.test(to)) throw notATag(to);
  const notes = context.inventory();
  const hasTag = makeTagFilter(from);
  const holders = notes.newestFirst.filter((entry) => hasTag(notes.readTags(entry)));
  if (holders.length === 0) throw new Refusal(explainFilters(notes, { tag: from }) ?? "No note has that tag.");
  const plan = rewriteHolders(context, holders, `the tag #${from} to #${to}`, ({ name, text }) =>
    renameTag(name, text, from, to),
  );
  return { ...plan, notices: [describeStaleBases(context, [from])] };
}

function planProperty(context: PlanContext, { from, to }: Rename): Renamed {
  const notes = context.inventory();
  const isIt = ([key]: readonly [string, unknown]): boolean => pathKey(key) === pathKey(from);
  const holders = notes.newestFirst.filter((entry) => notes.readMetadata(entry)?.properties.some(isIt));
  if (holders.length === 0)
    throw new Refusal(explainFilters(notes, { where: { [from]: "*" } }) ?? "No note has that property.");
  const what = `the property ${quoted(from)} to ${quoted(to)}`;
  const plan = rewriteHolders(context, holders, what, ({ name, text }) => renameProperty(name, text, from, to));
  return { ...plan, notices: [describeStaleBases(context, [from], true)] };
}

function rewriteHolders(
  { folder, inventory, only }: PlanContext,
  holders: readonly Entry[],
  what: string,
  edit: (note: OpenNote) => string,
): Renamed {
  const names = holders.filter(({ target }) => only?.has(target) ?? true).map(({ name }) => name);
  const files = rewriteAll(folder, names, edit);
  const summary = `Renames ${what} in ${pluralize(files.length, "note")} (${listed(listNames(files), 5)}).`;
  return { files, summary, result: { ...countChanged(files), ...formatSkipped(inventory().skipped) } };
}

function planHeading({ folder, now, inventory }: PlanContext, args: Rename): Renamed {
  const note = openNote(folder, args.name ?? "", now);
  const to = args.to.replace(/^#{1,6}\s+/, "");
  const sections = listSections(note.text);
  const { start } = findSection(note.text, args.from);
  const section = sections.find((one) => one.start === start) as Section;
  if (sections.some((other) => other !== section && headingKey(other.title) === headingKey(to))) {
    throw new Refusal(
      `${note.name} has a heading ${quoted(to)} already, and links could not tell them apart. Choose another.`,
    );
  }
  const notes = inventory();
  const names = notes.newestFirst.filter(({ target }) => target === note.target).map(({ name }) => name);
  const relink = ({ name, target, text }: OpenNote): string => {
    const splices = findAllLinks(text).flatMap((link) => {
      const leadsThere = link.path
        ? names.includes(notes.resolver.resolve(name, link)?.name ?? "")
        : target === note.target;
      const following = leadsThere ? followHeading(link, sections, section, to) : [];
      if (!following) throw cannotFollow(name, to);
      return following;
    });
    const title = { start: section.titleStart, end: section.titleStart + section.title.length, text: to };
    const own =
      target === note.target
        ? [title, ...splices.filter((one) => one.end < title.start || one.start > title.end)]
        : splices;
    return applyLinkSplices(text, own, () => cannotFollow(name, to));
  };
  const linking = findLinking(notes, names).filter(
    ({ name, target }) => target !== note.target && !notes.skipped.has(name),
  );
  const others = rewriteAll(
    folder,
    linking.map(({ name }) => name),
    relink,
  );
  const files = [...rewriteAll(folder, [note.name], relink), ...others];
  const canvases = [...notes.attachments].filter((name) => {
    const text = mayHoldLinks(name) ? attempt(() => decode(folder.store.read(name).bytes)) : undefined;
    return text?.includes(getStem(note.name)) && text.includes(`#${section.title}`);
  });
  return {
    files,
    dependsOnAll: true,
    summary: `Renames the heading ${quoted(section.title)} in ${note.name} to ${quoted(to)}${describeRelinked(others.length)}.`,
    result: { ...countChanged(files), ...formatUnchecked(notes.skipped) },
    notices:
      canvases.length > 0 ? [`The old heading still stands in ${listed(canvases.sort(), 20)}. Tell the user.`] : [],
  };
}

function planFolder(context: PlanContext, args: Rename): Renamed {
  const { folder, only } = context;
  const notes = context.inventory();
  const all = [...notes.newestFirst.map(({ name }) => name), ...notes.attachments, ...notes.placeholders];
  const [asked, to] = [folder.prefix(args.from), folder.prefix(args.to)];
  if (!asked || !to)
    throw new Refusal("The notes folder itself cannot be renamed. Give a folder in it, such as trips.");
  const first = all.find((name) => name.startsWith(asked)) ?? all.find(makeFolderFilter(asked));
  if (!first) throw new Refusal(explainFolder(asked, all) ?? "");
  const from = `${first.split("/", asked.split("/").length - 1).join("/")}/`;
  if (to.startsWith(from)) throw new Refusal(`${quoted(to)} lies in ${quoted(from)}. Choose another name.`);
  const staying = listUnmovable(folder, from.slice(0, -1), to.slice(0, -1));
  const names = all.filter((name) => name.startsWith(from) && (only?.has(name) ?? true)).sort();
  const moves = new Map(names.map((name) => [name, checkDestination(context, name, to + name.slice(from.length))]));
  const { skipped, ...change } = planMoves(context, moves, from);
  return {
    ...change,
    prune: [...new Set(names.flatMap(listParents))].filter((parent) => `${parent}/`.startsWith(from)),
    summary: `Moves the ${pluralize(names.length, "file")} of ${from} to ${to}${describeRelinked(change.relinked)}.`,
    result: { ...countChanged(change.files), ...skipped },
    notices: [
      describeStaleBases(context, [from.slice(0, -1)]),
      staying.length > 0
        ? `Hidden files and links stay where they are: ${listed(staying.map(visible), 5)}.`
        : undefined,
      listConfigured(folder).some(({ path }) => makeFolderFilter(from)(`${path}/`))
        ? "Obsidian's settings still name the old folder. Tell the user."
        : undefined,
    ],
  };
}

const EXCLUSION = "that would move an excluded file, or change what is excluded";

/** What no tool may move. Refuses a folder that holds something excluded, or whose new name would exclude something. */
function listUnmovable(folder: Folder, from: string, to: string): string[] {
  return folder.store.list(from).flatMap((entry) => {
    const own = parsePlaceholder(entry.name) ?? entry.name;
    const [name, moved] = [`${from}/${own}`, `${to}/${own}`];
    if (folder.hides(name) || folder.hides(moved)) throw Refusal.because(EXCLUSION);
    if (own.startsWith(".") || checkName(name) || (entry.isSymbolicLink() && !isNoteName(name))) return name;
    return entry.isDirectory() ? listUnmovable(folder, name, moved) : [];
  });
}

function planAttachment(context: PlanContext, args: Rename): Renamed {
  const all = [...context.inventory().attachments].sort();
  const alike = all.filter((name) => `/${pathKey(name)}`.endsWith(`/${pathKey(args.from)}`));
  const [from, other] = all.includes(args.from) ? [args.from] : alike;
  if (other) throw new Refusal(`${quoted(args.from)} could be ${listed(alike)}. Give one of those names.`);
  if (!from) {
    const advice = isNoteName(args.from)
      ? " Call move_note for a note."
      : suggestNearest(args.from, all) || " list_notes with attachments lists them.";
    throw new Refusal(`There is no attachment ${quoted(args.from)}.${advice}`);
  }
  // A bare name keeps the file in its folder.
  const path = args.to.endsWith("/")
    ? context.folder.prefix(args.to) + posix.basename(from)
    : args.to.includes("/")
      ? args.to.replace(/^\.\//, "")
      : from.slice(0, from.lastIndexOf("/") + 1) + args.to;
  const extension = posix.extname(from);
  // With another type, a file that a stranger sent could become a note, a config or a program.
  if (pathKey(posix.extname(path)) !== pathKey(extension))
    throw new Refusal(`A rename keeps the file's type. Give a name that ends in ${quoted(extension)}.`);
  const to = checkDestination(context, from, path);
  const { skipped, ...change } = planMoves(context, new Map([[from, to]]));
  return {
    ...change,
    summary: `Moves ${from} to ${to}${describeRelinked(change.relinked)}.`,
    result: { ...countChanged(change.files), ...skipped },
    notices: [describeStaleBases(context, listOldNames(from, to))],
  };
}

function checkDestination({ folder, inventory }: PlanContext, from: string, to: string): string {
  const notes = inventory();
  const problem =
    checkName(to) ?? (folder.isDirect(to) ? undefined : "a file or a link stands where its folder should be");
  if (problem) throw new Refusal(`${quoted(to)} cannot be a file's name: ${problem}. Choose another.`);
  if (folder.hides(to)) throw Refusal.because(EXCLUSION);
  if (notes.placeholders.has(from)) throw notDownloaded(from);
  const twin = notes.resolver.listNamesakes(linkKey(to)).find((name) => name !== from && pathKey(name) === pathKey(to));
  const isTaken = twin || (exists(folder.store, to) && !isRespelling(folder.store, to, from));
  if (isTaken) throw nameTaken(folder, twin ?? to, "Choose another name.");
  return to;
}
