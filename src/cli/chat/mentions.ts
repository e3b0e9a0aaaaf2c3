// A message mentions a note as @name, or as @"a name with spaces".

import { Folder, getStem } from "../../notes/files/folder.js";
import { noteNames } from "../../notes/files/walk.js";
import { pathKey } from "../../notes/markdown/links.js";
import { attempt } from "../../system/error.js";
import type { NotesScope } from "../../system/notes.js";
import { visible } from "../../system/visible.js";

const MENTION = /(?<=^|[\s(，。、：])@(?:"([^"]+)"|([^\s"，。、：？！]+))/g;
const UNFINISHED = /(?<=^|[\s(，。、：])@(?:"[^"]*|[^\s"]*)$/;

/** The names that a typed message mentions, each once. */
export function findMentions(message: string): string[] {
  const names = Array.from(
    message.matchAll(MENTION),
    ([, quoted, bare = ""]) => quoted ?? bare.replace(/[.,;:?!)]+$/, ""),
  );
  return [...new Set(names.filter(Boolean))];
}

/** The names to complete from. They stay on this terminal, so they are read from the disk and not through a tool. */
export function listNoteNames(notes: NotesScope | undefined): string[] {
  const names = (notes && attempt(() => noteNames(new Folder(notes)))) ?? [];
  // The line editor would print a name as it is.
  return names
    .filter((name) => visible(name) === name && !name.includes('"'))
    .map((name) => name.slice(0, -".md".length));
}

/**
 * What the mention at the end of a line could become, and that mention. As in a shell, a path goes folder by folder.
 * If no path starts that way, a note's own name does, in any folder.
 */
export function completeMention(line: string, listNames: () => readonly string[]): [string[], string] | undefined {
  const typed = UNFINISHED.exec(line)?.[0];
  if (typed === undefined) return undefined;
  const start = pathKey(typed.replace(/^@"?/, ""));
  const names = listNames();
  const paths = names
    .filter((name) => pathKey(name).startsWith(start))
    .map((name) => name.slice(0, name.indexOf("/", start.length) + 1 || undefined));
  const found = paths.length > 0 ? paths : names.filter((name) => pathKey(getStem(name)).startsWith(start));
  const hits = [...new Set(found)].sort();
  const quote = typed.startsWith('@"') || hits.some((name) => findMentions(`@${name}`)[0] !== name) ? '"' : "";
  return [hits.map((name) => `@${quote}${name}${name.endsWith("/") ? "" : `${quote} `}`), typed];
}
