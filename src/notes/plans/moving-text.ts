// `move_section`: text goes from one note to another, and is not retyped.

import { Refusal } from "../../system/refusal.js";
import { listed, quoted } from "../../system/visible.js";
import type { Folder } from "../files/folder.js";
import { ensureSection, findLane, placeText } from "../markdown/appending.js";
import { LIST_ITEM, listBlocks } from "../markdown/blocks.js";
import { fitsBoard, LANES_ONLY, marksComplete } from "../markdown/cards.js";
import { cut, findMovable, shiftHeadings } from "../markdown/cutting.js";
import { localDay } from "../markdown/dates.js";
import { fitLabels } from "../markdown/definitions.js";
import { findFrontMatter } from "../markdown/front-matter.js";
import { applySplices, type Range, startsIn } from "../markdown/lines.js";
import { carryProperties, listClashingFields } from "../markdown/merge-properties.js";
import { isBoard } from "../markdown/plugin-data.js";
import { findPart, listSections, type Section } from "../markdown/sections.js";
import { parseTasks, setTaskDone } from "../markdown/tasks.js";
import { isDayName } from "../obsidian/daily.js";
import { readTaskSettings } from "../obsidian/settings.js";
import type { Args, Result } from "../tools/definitions.js";
import { describeNewHeading, describePlace, findCaseTwin, nameTaken, openOrStartDay } from "./destinations.js";
import { describeOwnEmbeds } from "./embeds.js";
import { LinkFollower, type Side, type TextMove } from "./following.js";
import { type OpenNote, openNote, type Plan, type PlanContext, rewrite } from "./plan.js";
import { describeRelinked, followElsewhere, formatUnchecked, listOldNames } from "./relinking.js";
import { describeCapturedLinks, describeStaleBases } from "./side-effects.js";

type Move = Args<"move_section">;

/** The two notes with the text in its new place, and their links still as they were. Within one note, `target` is all. */
interface Arranged {
  readonly source: string;
  readonly target: string;
  readonly arrived: Range;
  readonly move: TextMove;
  readonly hasNewHeading: boolean;
}

export function planMoveSection(context: PlanContext, args: Move): Plan<Result<"move_section">> {
  const { folder, now, inventory } = context;
  const { section, under } = args;
  // An empty section that was taken for none would move the whole body.
  if (section?.trim() === "") throw new Refusal("section is empty. Name one, or leave it out to move the whole body.");
  const from = openNote(folder, args.name, now);
  const { note: to, template } = openDestination(folder, args.to, now);
  const isWithin = from.target === to.target;
  if (isWithin && !section)
    throw new Refusal(`${from.name} cannot be merged with itself. Give a section, or another note.`);

  const arranged = arrange(context, from, to, args);
  const follower = new LinkFollower(inventory(), arranged.move);
  const source = isWithin ? "" : follower.note(from.name, arranged.source);
  const target = follower.note(to.name, arranged.target, arranged.arrived);
  const texts = section
    ? { source, target, left: [] }
    : carryProperties(
        source,
        follower.note(to.name, arranged.source, { start: 0, end: arranged.source.length }),
        target,
        to.text,
      );
  const others = followElsewhere(context, follower, [from, to]);
  const files = [
    ...(isWithin ? [] : rewrite(folder, from, texts.source, "").files),
    ...rewrite(folder, to, texts.target, "").files.map((file) =>
      template ? { ...file, template: template.fixed } : file,
    ),
    ...others.files,
  ];
  const planned = new Map([...others.texts, [from.target, texts.source], [to.target, texts.target]]);
  const { start, end } = arranged.arrived;
  const clashing = isWithin ? [] : listClashingFields(arranged.target.slice(start, end), to.text).map(quoted);
  const what = `${section ? quoted(section) : "the text"} of ${from.name}`;
  const left =
    texts.left.length > 0 ? `only what ${to.name} could not take: ${listed(texts.left.map(quoted), 20)}` : "no text";
  return {
    files,
    dependsOnAll: true,
    consulted: template && [template.source],
    summary: `Moves ${what} to ${describePlace(to, under)}${describeRelinked(others.files.length)}.`,
    result: { name: from.name, to: to.name, relinked: others.files.length, ...formatUnchecked(others.skipped) },
    notices: [
      template?.notice,
      arranged.hasNewHeading ? describeNewHeading(to) : undefined,
      to.bytes ? undefined : describeCapturedLinks(context, to.name),
      describeOwnEmbeds(context, to, planned),
      clashing.length > 0
        ? `With the text's inline fields, ${to.name} has differing values for ${listed(clashing, 20)}. Remove the wrong ones with edit_note's find and replace.`
        : undefined,
      section ? undefined : `${from.name} is still there, and holds ${left}.`,
      section ? undefined : describeStaleBases(context, listOldNames(from.name, to.name)),
    ],
  };
}

function openDestination(folder: Folder, asked: string, now: Date): ReturnType<typeof openOrStartDay> {
  const place = isDayName(asked) ? undefined : folder.locate(asked);
  if (!place || place.exists) return openOrStartDay(folder, asked, now);
  const twin = findCaseTwin(folder, place.name);
  if (twin) throw nameTaken(folder, twin, "Give that name, or another.");
  if (/[#|^[\]]/.test(place.name))
    throw new Refusal(`No link could lead to ${quoted(asked)}. Choose a name without # | ^ [ and ].`);
  return { note: { ...place, text: "" } };
}

function arrange(context: PlanContext, from: OpenNote, to: OpenNote, { section, under }: Move): Arranged {
  const isWithin = from.target === to.target;
  // Sought before a heading is added, so that a refusal lists only those that the note has.
  const found = inNote(from, () => findMovable(from.text, section));
  const framed = under ? inNote(to, () => ensureSection(to.text, under)) : to.text;
  const old = isWithin ? framed : from.text;
  const range = old === from.text ? found : findMovable(old, section);
  const parent = under ? findPart(framed, under) : undefined;
  if (isWithin && parent && startsIn(range, parent))
    throw new Refusal(`${quoted(under ?? "")} is part of what would move. Name another heading.`);
  const { rest, piece } = cut(old, range, isWithin);
  if (!piece && (section || !findFrontMatter(old)))
    throw new Refusal(`${from.name} has no text to move. Call delete_note to remove it.`);
  const base = isWithin ? rest : framed;
  let text = isWithin ? piece : fitLabels(piece, base);
  if (isBoard(base)) text = fitToLane(context, text, old, range, findLane(base, under), under);
  else if (parent && "level" in parent) text = shiftHeadings(text, parent.level + 1);
  // At the very start of a note, a rule would open front matter.
  if (!base && /^---/.test(text)) text = `\n${text}`;
  const insertion = text ? placeText(base, text, under, true) : { start: 0, end: 0, text };
  const target = applySplices(base, [insertion]);
  const arrived = { start: insertion.start, end: insertion.start + insertion.text.length };

  const source: Side = { note: from, before: listSections(old), after: listSections(isWithin ? target : rest) };
  const destination = isWithin ? source : { note: to, before: listSections(framed), after: listSections(target) };
  const blocks = new Set(listIds(old, range));
  const twin = isWithin ? undefined : listIds(framed).find((id) => blocks.has(id));
  if (twin)
    throw new Refusal(
      `${to.name} has a block ^${twin} too, and links could not tell them apart. Change one id with edit_note first.`,
    );
  const headings = pairHeadings(source, destination, range, arrived);
  return {
    source: rest,
    target,
    arrived,
    move: { from: source, to: destination, headings, blocks, isWhole: !section },
    hasNewHeading: framed !== to.text,
  };
}

/** A refusal says which of the two notes it is about. */
function inNote<T>({ name }: OpenNote, find: () => T): T {
  try {
    return find();
  } catch (error) {
    throw error instanceof Refusal ? new Refusal(`In ${name}: ${error.message}`) : error;
  }
}

function listIds(text: string, range: Range = { start: 0, end: text.length }): string[] {
  return listBlocks(text).flatMap((block) => (startsIn(range, block) ? block.id.toLowerCase() : []));
}

/** Headings keep their order, among those that move and among those that stay. */
function pairHeadings(from: Side, to: Side, range: Range, arrived: Range): TextMove["headings"] {
  const isOld = (section: Section): boolean => !startsIn(arrived, section);
  const staying = from.before.filter((section) => !startsIn(range, section));
  const groups: [readonly Section[], readonly Section[], Side][] = [
    [from.before.filter((section) => startsIn(range, section)), to.after.filter((section) => !isOld(section)), to],
    [from === to ? staying : to.before, to.after.filter(isOld), to],
  ];
  if (from !== to) groups.push([staying, from.after, from]);
  if (groups.some(([before, after]) => before.length !== after.length))
    throw new Refusal(
      "The text would read differently there, as it does after a code block or a comment that is never closed. Mend that with edit_note first.",
    );
  return new Map(
    groups.flatMap(([before, after, side]) =>
      before.map((old, index) => [old, { side, section: after[index] as Section }] as const),
    ),
  );
}

/** As the plugin does, a card is ticked in a lane that marks its cards complete, and unticked when it leaves one. */
function fitToLane(
  { folder, now }: PlanContext,
  text: string,
  source: string,
  range: Range,
  lane: string | undefined,
  under: string | undefined,
): string {
  const isCard = LIST_ITEM.test(text);
  if (!fitsBoard(text) || (isCard ? lane === undefined : under))
    throw new Refusal(`${LANES_ONLY} Move a list item under a lane, or choose another note.`);
  const oldLane = isBoard(source) ? listSections(source).findLast(({ start }) => start <= range.start) : undefined;
  const done = marksComplete(lane ?? "");
  if (!isCard || !(done || (oldLane && marksComplete(source.slice(oldLane.start, oldLane.end))))) return text;
  const plugin = readTaskSettings(folder);
  const [task] = parseTasks(text, plugin);
  if (task?.line !== 1 || task.done === done) return text;
  // A repeat would add a card to the wrong lane, and a task that deletes itself would be lost.
  const ticked = setTaskDone(text, task, done, localDay(now), plugin);
  return ticked.next || ticked.isRemoved ? text : ticked.text;
}
