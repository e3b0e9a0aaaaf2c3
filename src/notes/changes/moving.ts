import { decode } from "../../system/text-file.js";
import { pluralize } from "../../system/visible.js";
import { type FileChange, type FileState, inspect, isRespelling } from "../files/change.js";
import { resolveDayName } from "../files/daily.js";
import { encodeNote, isEncodingAssumed } from "../files/encoding.js";
import { withSuffix } from "../files/file-names.js";
import { type Folder, isNoteName } from "../files/folder.js";
import { NOT_DOWNLOADED } from "../files/icloud.js";
import { exists } from "../files/store.js";
import { trashedCopy, trashName } from "../files/trash.js";
import { explainUnreadable, formatSkipped, type Skipped, walk } from "../files/walk.js";
import { linkKey, mayLinkTo } from "../markdown/links.js";
import { Relinker, relativePath } from "../markdown/relink.js";
import { Refusal } from "../refusal.js";
import type { Args, Result } from "../tools/definitions.js";
import { findCaseTwin, nameTaken } from "./adding.js";
import type { Plan } from "./plan.js";

export function planDelete(folder: Folder, args: Args<"delete_note">, now: Date): Plan<Result<"delete_note">> {
  const asked = args.name ?? args.id;
  if (asked === undefined || (args.name !== undefined && args.id !== undefined))
    throw new Refusal("Give either name or id, not both: each is the note's name, such as meeting.md.");
  const { name } = folder.find(resolveDayName(folder, asked, now));
  const files = [renamed(folder, name, trashName(folder, name))];
  return { files, summary: `Moves ${name} to the trash.`, result: { deleted: name } };
}

export function planRestore(folder: Folder, args: Args<"restore_note">, now: Date): Plan<Result<"restore_note">> {
  const old = folder.resolve(resolveDayName(folder, args.name, now)).name;
  const copy = trashedCopy(folder, old);
  let name = old;
  for (let number = 2; findCaseTwin(folder, name); number++) name = withSuffix(old, ` ${number}`);
  const summary = `Restores ${old} from the trash${name === old ? "" : `, as ${name}`}.`;
  return { files: [renamed(folder, copy, name)], summary, result: { name } };
}

function renamed(folder: Folder, from: string, to: string): FileChange {
  const found = inspect(folder, from);
  // Reading it again gives the reason why it could not be read.
  const { bytes, link } = typeof found === "object" ? found : { ...folder.store.read(from), link: false };
  return { before: { name: from, bytes }, after: { name: to, bytes }, link: link || undefined };
}

/** Reads every note afresh and asks no index: a link that is missed here is broken for good. */
export function planMove(folder: Folder, args: Args<"move_note">, now: Date): Plan<Result<"move_note">> {
  const from = folder.find(resolveDayName(folder, args.name, now)).name;
  const to = destination(folder, from, args.to);
  const skipped: Skipped = new Map();
  const targets = new Map<string, string>();
  const placeholders: string[] = [];
  walk(folder, {
    skipped,
    file: (name, target) => targets.set(name, target),
    placeholder: (name) => placeholders.push(name),
  });
  for (const name of placeholders)
    if (skipped.has(name)) skipped.set(name, `its links were not checked, because ${NOT_DOWNLOADED}`);
  const relinker = new Relinker([...targets.keys(), ...placeholders], from, to, (path) => exists(folder.store, path));
  const keys = [linkKey(from), linkKey(to)];
  // A name in ASCII reads the same in every encoding. A link to any other may hide in a note that was misread.
  const mayBeMisread = /[^ -~]/.test(from + to);
  const consulted: FileState[] = [];

  const relinkFile = (name: string, target: string): FileChange | undefined => {
    const newName = name === from ? to : name;
    if (name !== target) {
      if (name !== from && target !== from) return undefined;
      const bytes = Buffer.from(relativePath(newName, target === from ? to : target));
      return { ...renamed(folder, name, newName), after: { name: newName, bytes } };
    }
    let bytes: Buffer;
    try {
      bytes = folder.store.read(name).bytes;
    } catch (error) {
      if (name === from) throw error;
      skipped.set(name, `its links were not checked, because ${explainUnreadable(error)}`);
      return undefined;
    }
    const old = decode(bytes, folder.encoding);
    if (mayBeMisread && /[[<]/.test(old) && isEncodingAssumed(bytes, folder.encoding)) consulted.push({ name, bytes });
    if (name !== from && !mayLinkTo(old, keys)) return undefined;
    const text = isNoteName(name) ? relinker.note(name, old) : relinker.canvas(name, old);
    if (name !== from && text === old) return undefined;
    return {
      before: { name, bytes },
      after: { name: newName, bytes: text === old ? bytes : encodeNote(name, text, bytes, folder.encoding) },
    };
  };

  const own = relinkFile(from, targets.get(from) ?? from);
  const others = [...targets]
    .filter(([name]) => name !== from && /\.(?:md|canvas)$/i.test(name))
    .flatMap(([name, target]) => relinkFile(name, target) ?? []);
  const links = others.length > 0 ? `, and updates the links in ${pluralize(others.length, "other file")}` : "";
  return {
    files: own ? [own, ...others] : others,
    summary: `Moves ${from} to ${to}${links}.`,
    result: { name: to, relinked: others.length, ...formatSkipped(skipped) },
    consulted,
  };
}

function destination(folder: Folder, from: string, asked: string): string {
  const own = from.slice(from.lastIndexOf("/") + 1);
  const wanted = asked.endsWith("/") ? folder.prefix(asked) + own : asked;
  const place = folder.locate(wanted);
  // On a disk that ignores case, the new spelling leads to the note itself.
  const respelt = from.slice(0, -own.length) + wanted.slice(wanted.lastIndexOf("/") + 1);
  if (place.name === from && isRespelling(folder, respelt, from)) return respelt;
  if (place.name === from) throw new Refusal(`${from} has that name already. Give another.`);
  const taken = place.exists ? place.name : findCaseTwin(folder, place.name);
  if (taken && taken !== from) throw nameTaken(folder, taken, "Choose another name.");
  return place.name;
}
