import { attempt } from "../system/error.js";
import type { NotesScope } from "../system/notes.js";
import { visible } from "../system/visible.js";
import { Folder } from "./files/folder.js";
import { parsePlaceholder } from "./files/icloud.js";

/** A notice for each `exclude` pattern that fits no file, and so may be misspelt. It is for the user, not the model. */
export function describeUnusedExclusions(scope: NotesScope): string[] {
  const folder = new Folder(scope);
  return folder.exclusions.listUnused(listEverything(folder)).map((pattern) => {
    const advice = pattern.startsWith("!")
      ? "A ! brings nothing back: exclude only what should be hidden."
      : 'Write a path from that folder, such as "journal" or "work/pay.md".';
    return visible(`The exclude pattern "${pattern}" fits no file in ${folder.root}, so it hides nothing. ${advice}`);
  });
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
