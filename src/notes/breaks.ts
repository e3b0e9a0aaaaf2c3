// What a draft would break. It is for the user alone, so excluded notes count too: they are read for their links.

import { posix } from "node:path";
import { contentOf, type FileChange, isMove, listParents } from "../changes/change.js";
import { diffFile, withoutTrash } from "../changes/diff.js";
import { exists } from "../changes/tree.js";
import { once } from "../system/data.js";
import { attempt } from "../system/error.js";
import { decode } from "../system/text-file.js";
import { listed } from "../system/visible.js";
import { type Folder, isNoteName } from "./files/folder.js";
import { walk } from "./files/walk.js";
import { makeAnchorTest, makeCutTest } from "./markdown/anchors.js";
import { findAllLinks, type Link, linkKey, mayLinkTo, pathKey, readFragment } from "./markdown/links.js";
import { Resolver } from "./markdown/resolve.js";
import { describeLost, listConfigured } from "./plans/configured.js";
import { listQuoted } from "./plans/side-effects.js";

const MAX_NAMED = 5;
/** With more names than this, looking for each costs more than reading a note's links. */
const FEW_KEYS = 20;

/** For each of the files of one change, what stops working through it, a sentence each. `disk` must hide nothing. */
export function findBreaks(disk: Folder, changes: readonly FileChange[]): string[][] {
  const files = changes.map(withoutTrash);
  const draft = new DraftedLinks(disk, files);
  const broken = draft.findBrokenSources();
  const settings = draft.findBrokenSettings();
  return files.map((file) => {
    const dead = draft.listDeadLinks(file);
    const sources = [...(broken.get(file) ?? [])].map(([what, names]) => {
      const where = listed([...names].sort(), MAX_NAMED);
      return what ? `Links to ${what} break in ${where}.` : `Its old name still stands in ${where}.`;
    });
    const links =
      dead.length > 0
        ? [`It links to ${listed(dead, MAX_NAMED)}, which ${dead.length > 1 ? "do" : "does"} not exist.`]
        : [];
    return [...(settings.get(file) ?? []), ...sources, ...links];
  });
}

/** Where the links of a folder lead, before a change and after it. */
class DraftedLinks {
  readonly #arriving: ReadonlyMap<string, FileChange>;
  readonly #leaving: ReadonlyMap<string, FileChange>;
  readonly #anchorTests = new Map<string, (link: Link) => boolean>();
  readonly #names = once(() => {
    const before: string[] = [];
    const add = (name: string): void => void before.push(name);
    attempt(() => walk(this.disk, { file: add, placeholder: add }));
    const after = [...new Set([...before.filter((name) => !this.#leaving.has(name)), ...this.#arriving.keys()])];
    return { after, old: new Resolver(before), now: new Resolver(after) };
  });

  constructor(
    private readonly disk: Folder,
    private readonly files: readonly FileChange[],
  ) {
    this.#arriving = new Map(files.flatMap((file) => (file.after ? [[file.after.path, file]] : [])));
    this.#leaving = new Map(
      files.flatMap((file) => (file.before && (!file.after || isMove(file)) ? [[file.before.path, file]] : [])),
    );
  }

  /** The links that the change adds, and that lead nowhere. */
  listDeadLinks(file: FileChange): string[] {
    const { before, after } = file;
    if (after?.kind !== "file" || !isNoteName(after.path)) return [];
    if (!diffFile(file).some(({ inserted }) => inserted.includes("["))) return [];
    // A note that moves gets new paths in its links, also in those that were dead already.
    const identify = (link: Link): string => formatLink(isMove(file) ? { ...link, path: linkKey(link.path) } : link);
    const known = new Set(findAllLinks(this.#decode(contentOf(before))).map(identify));
    const added = findAllLinks(this.#read(after.path)).filter((link) => !known.has(identify(link)));
    return [...new Set(added.filter((link) => this.#isDead(after.path, link)).map(formatLink))];
  }

  /** By the change that breaks them, and by what they led to: the files whose links break. "" is a name in code. */
  findBrokenSources(): Map<FileChange, Map<string, Set<string>>> {
    const found = new Map<FileChange, Map<string, Set<string>>>();
    const cut = new Map(this.files.flatMap((file) => this.#findCut(file)));
    if (this.#leaving.size === 0 && cut.size === 0) return found;
    const add = (file: FileChange, what: string, source: string): void => {
      const own = found.get(file) ?? new Map<string, Set<string>>();
      found.set(file, own.set(what, (own.get(what) ?? new Set<string>()).add(source)));
    };
    const { after, old, now } = this.#names();
    const keys = new Set([...this.#leaving.keys(), ...cut.keys()].map(linkKey));
    const findTurned = (source: string, link: Pick<Link, "path" | "style">): FileChange | undefined => {
      const changed = this.#arriving.get(source);
      const file = this.#leaving.get(old.resolve(changed?.before?.path ?? source, link)?.name ?? "");
      const target = file && now.resolve(source, link)?.name;
      // In a file that changes too, the link may have been rewritten to mean what it now does.
      const isKept = changed
        ? target !== undefined
        : target !== undefined && target === (file?.after ?? file?.before)?.path;
      return isKept ? undefined : file;
    };
    const folders = this.#listVanishedFolders();
    for (const source of after) {
      if (/\.(?:base|canvas)$/i.test(source)) {
        for (const path of listQuoted(pathKey(this.#read(source)))) {
          const file = folders.get(path) ?? findTurned(source, { path, style: "wiki" });
          if (file) add(file, "", source);
        }
      }
      const text = isNoteName(source) ? this.#read(source) : "";
      if (!cut.has(source) && keys.size <= FEW_KEYS && !mayLinkTo(text, [...keys])) continue;
      for (const link of findAllLinks(text).filter(({ path }) => !path || keys.has(linkKey(path)))) {
        const turned = link.path ? findTurned(source, link) : undefined;
        if (turned) add(turned, "it", source);
        const edited = cut.get(now.findTarget(source, link) ?? "");
        if (edited?.isCut(link)) add(edited.file, `“${readFragment(link)}”`, source);
      }
    }
    return found;
  }

  /** By the change that takes it away: what Obsidian's settings name, and then no longer find. */
  findBrokenSettings(): Map<FileChange, string[]> {
    const found = new Map<FileChange, string[]>();
    const configured = this.#leaving.size > 0 ? listConfigured(this.disk) : [];
    if (configured.length === 0) return found;
    const gone = new Map([...this.#leaving].map(([name, file]) => [pathKey(name), file]));
    for (const name of this.#arriving.keys()) gone.delete(pathKey(name));
    const folders = this.#listVanishedFolders();
    for (const one of configured) {
      // A folder that only loses its last file is still there.
      const file = one.isFolder ? folders.get(pathKey(one.path)) : gone.get(pathKey(one.path));
      if (file && (!one.isFolder || isMove(file))) found.set(file, [...(found.get(file) ?? []), describeLost(one)]);
    }
    return found;
  }

  /** The note's name and a test for the links that lose their anchor, if the change takes any away. */
  #findCut(file: FileChange): [string, { file: FileChange; isCut: (link: Link) => boolean }][] {
    const { before, after } = file;
    if (!before || !after || !isNoteName(after.path)) return [];
    // A heading with no `#` has a line of dashes or equal signs under it, which may stay.
    const mayCut = ({ at, removed }: { at: number; removed: Buffer }): boolean =>
      removed.length > 0 && /[#^]|[-=]\0?[-=]/.test(contentOf(before).toString("latin1", at, at + removed.length + 4));
    if (!diffFile(file).some(mayCut)) return [];
    const isCut = makeCutTest(this.#decode(contentOf(before)), this.#read(after.path));
    return isCut ? [[after.path, { file, isCut }]] : [];
  }

  /** The folders that lose their last file, each with the change of one. */
  #listVanishedFolders(): Map<string, FileChange> {
    const staying = new Set(this.#names().after.flatMap(listParents));
    return new Map(
      [...this.#leaving].flatMap(([name, file]) =>
        listParents(name).flatMap((folder) => (staying.has(folder) ? [] : [[pathKey(folder), file] as const])),
      ),
    );
  }

  /** A Markdown link may also lead to a folder, a dot file, or out of the notes. */
  #isDead(source: string, link: Link): boolean {
    const target = link.path ? this.#names().now.findTarget(source, link) : source;
    if (target) return link.fragment !== undefined && isNoteName(target) && !this.#hasAnchor(target, link);
    const path = posix.join(posix.dirname(source), link.path).replace(/\/$/, "");
    const isElsewhere = path.startsWith("..") || (!this.#leaving.has(path) && exists(this.disk.store, path));
    return link.style === "wiki" || !isElsewhere;
  }

  #hasAnchor(name: string, link: Link): boolean {
    const test = this.#anchorTests.get(name) ?? makeAnchorTest(this.#read(name));
    this.#anchorTests.set(name, test);
    return test(link);
  }

  /** The file's text once the change is made. */
  #read(name: string): string {
    const file = this.#arriving.get(name);
    const { store } = this.disk;
    const content = file?.after?.kind === "file" ? file.after.content : undefined;
    return this.#decode(content ?? attempt(() => store.read(store.realName(file?.before?.path ?? name)).bytes));
  }

  #decode(bytes: Buffer | undefined): string {
    return bytes ? decode(bytes, this.disk.encoding) : "";
  }
}

function formatLink(link: Link): string {
  return `“${link.path}${link.fragment ? `#${readFragment(link)}` : ""}”`;
}
