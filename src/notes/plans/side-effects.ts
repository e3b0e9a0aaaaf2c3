// A change can break a link, or turn it to another file, without touching the note that holds it. These name such notes.

import { contentOf, type FileChange } from "../../changes/change.js";
import { attempt } from "../../system/error.js";
import { decode } from "../../system/text-file.js";
import { listed, quoted } from "../../system/visible.js";
import { getStem } from "../files/folder.js";
import { makeCutTest } from "../markdown/anchors.js";
import { findAllLinks, linkKey, pathKey, readFragment } from "../markdown/links.js";
import { Resolver } from "../markdown/resolve.js";
import { findBacklinks, findLinking, listEdges } from "../search/links.js";
import type { PlanContext } from "./plan.js";

/** For a new note: the notes whose links led to a namesake, and now lead to it. */
export function describeCapturedLinks({ inventory }: PlanContext, name: string): string | undefined {
  const notes = inventory();
  const namesakes = notes.resolver.listNamesakes(linkKey(name));
  if (namesakes.length === 0) return undefined;
  const after = new Resolver([...namesakes, name]);
  const captured = findLinking(notes, [name]).flatMap((entry) => {
    const edge = listEdges(notes, entry).find(
      ({ path, isWiki, target }) =>
        target && after.resolve(entry.name, { path, style: isWiki ? "wiki" : "plain" })?.name === name,
    );
    return edge ? { from: entry.name, old: edge.target as string } : [];
  });
  if (captured.length === 0) return undefined;
  const olds = listed([...new Set(captured.map(({ old }) => old))], 3);
  return `Links that led to ${olds} now lead to ${name}. They are in ${listed(captured.map(({ from }) => from).sort(), 20)}.`;
}

/** For edits: the notes whose links lead to a heading or a block that is gone. */
export function describeCutLinks({ folder, inventory }: PlanContext, files: readonly FileChange[]): string | undefined {
  const sources = new Set<string>();
  const lost = new Set<string>();
  for (const { before, after } of files) {
    if (!before || !after) continue;
    const isCut = makeCutTest(decode(contentOf(before), folder.encoding), decode(contentOf(after), folder.encoding));
    if (!isCut) continue;
    const notes = inventory();
    for (const name of new Set([after.path, ...findBacklinks(notes, after.path)])) {
      const entry = notes.get(name);
      const bytes = name === after.path ? after.content : entry && notes.readBytes(entry);
      for (const link of findAllLinks(bytes ? decode(bytes, folder.encoding) : "")) {
        if (notes.resolver.findTarget(name, link) !== after.path || !isCut(link)) continue;
        sources.add(name);
        lost.add(quoted(`${getStem(after.path)}#${readFragment(link)}`));
      }
    }
  }
  if (sources.size === 0) return undefined;
  const where = listed([...sources].sort(), 20);
  return `The links to ${listed([...lost], 5)} in ${where} now lead nowhere. rename_in_notes renames a heading with its links.`;
}

/** Names the Bases whose formulas and filters hold one of these names. Those are code, so they are not rewritten. */
export function describeStaleBases(
  { folder, inventory }: PlanContext,
  names: readonly string[],
  isWord = false,
): string | undefined {
  const keys = names.map((name) => pathKey(name).replace(/\.md$/, ""));
  const mentions = (text: string): boolean => listQuoted(text, isWord).some((one) => keys.includes(one));
  const read = (name: string): string => attempt(() => pathKey(decode(folder.store.read(name).bytes))) ?? "";
  const bases = [...inventory().attachments].filter((name) => /\.base$/i.test(name) && mentions(read(name)));
  return bases.length > 0
    ? `The old name still stands in ${listed(bases.sort(), 20)}. Tell the user to change it there.`
    : undefined;
}

/** What could be the name of a note, a folder or a tag in code: its strings, or with `isWord` its words too. */
export function listQuoted(code: string, isWord = false): string[] {
  const found = code.match(isWord ? /[^\s"'()[\],.:!=<>]+|(?<=")[^"]+(?=")/g : /(?<=["'[])[^"'[\]|\n]+(?=["'\]|])/g);
  return (found ?? []).map((one) => one.replace(/^#|\.md$|\/$|#.*/g, ""));
}
