import type { Entry, FileChange } from "../../changes/change.js";
import { exists, findEntry, isRespelling } from "../../changes/tree.js";
import { Refusal } from "../../system/refusal.js";
import { decode } from "../../system/text-file.js";
import { pluralize } from "../../system/visible.js";
import { encodeNote, isEncodingAssumed } from "../files/encoding.js";
import { withSuffix } from "../files/file-names.js";
import type { NoteFile } from "../files/folder.js";
import { type Folder, isNoteName, mayHoldLinks } from "../files/folder.js";
import { trashedCopy, trashName } from "../files/trash.js";
import { explainUnreadable, formatSkipped, type Skipped } from "../files/walk.js";
import { checkSize } from "../limits.js";
import { linkKey } from "../markdown/links.js";
import { Relinker, relativePath } from "../markdown/relink.js";
import { resolveDayName } from "../obsidian/daily.js";
import { findLinking } from "../search/links.js";
import type { Args, Result } from "../tools/definitions.js";
import { findCaseTwin, nameTaken } from "./adding.js";
import { findSettings } from "./configured.js";
import type { Plan, PlanContext } from "./plan.js";
import { toEntry } from "./plan.js";
import { findBases, findCapturedLinks } from "./side-effects.js";

export function planDelete({ folder, now }: PlanContext, args: Args<"delete_note">): Plan<Result<"delete_note">> {
  const asked = args.name ?? args.id;
  if (asked === undefined || (args.name !== undefined && args.id !== undefined))
    throw new Refusal("Give either name or id, not both: each is the note's name, such as meeting.md.");
  const { name } = folder.find(resolveDayName(folder, asked, now));
  const files = [renamed(folder, name, trashName(folder, name))];
  return {
    files,
    overwrites: true,
    summary: `Moves ${name} to the trash.`,
    result: { deleted: name },
    notices: [findSettings(folder, name)],
  };
}

export function planRestore(context: PlanContext, args: Args<"restore_note">): Plan<Result<"restore_note">> {
  const { folder, history, now } = context;
  const old = folder.resolve(resolveDayName(folder, args.name, now)).name;
  const copy = trashedCopy(folder, history, old);
  let name = old;
  for (let number = 2; findCaseTwin(folder, name); number++) name = withSuffix(old, ` ${number}`);
  if (folder.hides(name)) throw nameTaken(folder, old, "Move that note, and try again.");
  const summary = `Restores ${old} from the trash${name === old ? "" : `, as ${name}`}.`;
  return {
    files: [renamed(folder, copy, name)],
    summary,
    result: { name },
    notices: [findCapturedLinks(context, name)],
  };
}

function renamed(folder: Folder, from: string, to: string): FileChange {
  const found = findEntry(folder.store, from);
  // Reading it again gives the reason why it could not be read.
  const before: Entry = typeof found === "object" ? found : toEntry(from, folder.store.read(from).bytes);
  return { before, after: { ...before, path: to } };
}

export function planMove(context: PlanContext, args: Args<"move_note">): Plan<Result<"move_note">> {
  const { folder, now } = context;
  const from = folder.find(resolveDayName(folder, args.name, now)).name;
  const to = destination(folder, from, args.to);
  const { skipped, ...change } = planMoves(context, new Map([[from, to]]));
  return {
    ...change,
    summary: `Moves ${from} to ${to}${describeRelinked(change.relinked)}.`,
    result: { name: to, relinked: change.relinked, ...skipped },
    notices: [findBases(context, listOldNames(from, to)), findSettings(folder, from)],
  };
}

/** The ways to name a file that no longer lead to it. */
export function listOldNames(from: string, to: string): string[] {
  return linkKey(from) === linkKey(to) ? (from.includes("/") ? [from] : []) : [from, linkKey(from)];
}

export function describeRelinked(count: number): string {
  return count > 0 ? `, and updates the links in ${pluralize(count, "other file")}` : "";
}

type Moved = Pick<Plan<never>, "files" | "consulted" | "dependsOnAll"> & {
  relinked: number;
  skipped: { skipped?: string[] };
};

/** Moves files to their new names, with every link following. `prefix` is set if they are all of that folder. */
export function planMoves(
  { folder, inventory }: PlanContext,
  moves: ReadonlyMap<string, string>,
  prefix?: string,
): Moved {
  const notes = inventory();
  const relinker = new Relinker(notes.resolver, moves, (path) => exists(folder.store, path), prefix);
  const names = [...moves].flat();
  // A name in ASCII reads the same in every encoding. A link to any other may hide in a note that was misread.
  const mayBeMisread = /[^ -~]/.test(names.join(""));
  const linking = findLinking(notes, names);
  const skipped: Skipped = new Map(notes.skipped);
  const consulted: NoteFile[] = [];
  let size = 0;
  const relinkFile = (name: string): FileChange | undefined => {
    const newName = moves.get(name) ?? name;
    const target = notes.get(name)?.target ?? name;
    if (name !== target) {
      if (!moves.has(name) && !moves.has(target)) return undefined;
      const bytes = Buffer.from(relativePath(newName, moves.get(target) ?? target));
      return { ...renamed(folder, name, newName), after: { path: newName, kind: "link", content: bytes } };
    }
    const onlyMoved = { before: toEntry(name), after: toEntry(newName) };
    if (!mayHoldLinks(name)) return onlyMoved;
    let bytes: Buffer;
    try {
      bytes = folder.store.read(name).bytes;
    } catch (error) {
      if (moves.has(name)) throw error;
      skipped.set(name, explainUnreadable(error));
      return undefined;
    }
    const old = decode(bytes, folder.encoding);
    if ((moves.has(name) || (mayBeMisread && /[[<]/.test(old))) && isEncodingAssumed(bytes, folder.encoding))
      consulted.push({ name, bytes });
    const text = isNoteName(name) ? relinker.note(name, old) : relinker.canvas(name, old);
    if (text === old) return moves.has(name) ? onlyMoved : undefined;
    size += bytes.length;
    checkSize(size);
    return { before: toEntry(name, bytes), after: toEntry(newName, encodeNote(name, text, bytes, folder.encoding)) };
  };
  const misread = mayBeMisread ? notes.newestFirst.filter(({ isAssumed }) => isAssumed) : [];
  const candidates = new Set([
    ...[...linking, ...notes.symbolicLinks, ...misread].map(({ name }) => name),
    ...[...notes.attachments].filter(mayHoldLinks),
  ]);
  const own = [...moves.keys()].flatMap((name) => relinkFile(name) ?? []);
  const others = [...candidates].sort().flatMap((name) => (moves.has(name) ? [] : (relinkFile(name) ?? [])));
  const files = [...own, ...others.map((file) => ({ ...file, follows: true }))];
  return { files, dependsOnAll: true, relinked: others.length, consulted, skipped: formatUnchecked(skipped) };
}

export function formatUnchecked(skipped: Skipped): { skipped?: string[] } {
  return formatSkipped(
    new Map([...skipped].map(([name, why]) => [name, `its links were not checked, because ${why}`])),
  );
}

function destination(folder: Folder, from: string, asked: string): string {
  const own = from.slice(from.lastIndexOf("/") + 1);
  const wanted = asked.endsWith("/") ? folder.prefix(asked) + own : asked;
  const place = folder.locate(wanted);
  // On a disk that ignores case, the new spelling leads to the note itself.
  const respelt = from.slice(0, -own.length) + wanted.slice(wanted.lastIndexOf("/") + 1);
  if (place.name === from && isRespelling(folder.store, respelt, from)) return respelt;
  if (place.name === from) throw new Refusal(`${from} has that name already. Give another.`);
  const taken = place.exists ? place.name : findCaseTwin(folder, place.name);
  if (taken && taken !== from) throw nameTaken(folder, taken, "Choose another name.");
  return place.name;
}
