// What the user, and never the model, is told of the files that `exclude` hides.

import { join } from "node:path";
import { listParents } from "../changes/change.js";
import { exists } from "../changes/tree.js";
import { attempt } from "../system/error.js";
import type { NotesScope } from "../system/notes.js";
import { listed, visible } from "../system/visible.js";
import { Withheld } from "./attachments/withheld.js";
import { Folder } from "./files/folder.js";
import { parsePlaceholder } from "./files/icloud.js";

/** A notice for each `exclude` pattern that fits no file, and so may be misspelt. None if that takes over `most` names to tell. */
export function describeUnusedExclusions(scope: NotesScope, most = Number.POSITIVE_INFINITY): string[] {
  const folder = new Folder(scope);
  let seen = 0;
  function* listSome(): Generator<string> {
    for (const name of listEverything(folder)) {
      if (++seen > most) return;
      yield name;
    }
  }
  const unused = folder.exclusions.listUnused(listSome());
  return (seen > most ? [] : unused).map((pattern) => {
    const advice = pattern.startsWith("!")
      ? "A ! brings nothing back: exclude only what should be hidden."
      : 'Write a path from that folder, such as "journal". A note needs its ending, as in "work/pay.md".';
    return visible(`The exclude pattern "${pattern}" fits no file in ${folder.root}, so it hides nothing. ${advice}`);
  });
}

/** A notice if an excluded note cannot be read, since that keeps every attachment from the model. */
export function describeUnreadExclusions(scope: NotesScope): string[] {
  const withheld = new Withheld(new Folder(scope));
  withheld.list();
  if (withheld.unread.size === 0 || scope.attachments === false) return [];
  const names = visible(listed([...withheld.unread], 3));
  return [
    `The model gets no attachments, since it is not known which belong to the excluded ${names}. Download that, or make it readable.`,
  ];
}

/** The paths of the outermost files and folders that are hidden, and of the trash, where an editor may have put one. */
export function listExcluded(scope: NotesScope): string[] {
  const folder = new Folder(scope);
  const isOutermost = (name: string): boolean => folder.hides(name) && !folder.hides(listParents(name).at(-1) ?? "");
  const names = [...listEverything(folder)].filter(
    (name) => (name === ".trash" || isOutermost(name)) && exists(folder.store, name),
  );
  return names.map((name) => join(scope.folder, name));
}

/** Every name, hidden or not, those near the top first. No tool enters a folder that starts with a dot, so nor does this. */
function* listEverything(folder: Folder): Generator<string> {
  const prefixes = [""];
  for (const prefix of prefixes) {
    for (const entry of attempt(() => folder.store.list(prefix.slice(0, -1))) ?? []) {
      yield prefix + (parsePlaceholder(entry.name) ?? entry.name);
      if (!entry.isDirectory()) continue;
      if (entry.name.startsWith(".")) yield `${prefix}${entry.name}/any`;
      else prefixes.push(`${prefix}${entry.name}/`);
    }
  }
}
