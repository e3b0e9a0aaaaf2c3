// The files that are out of reach because an excluded note or canvas links to them.

import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { Disk, MAX_FILE_BYTES } from "../../changes/tree.js";
import { groupBy } from "../../system/data.js";
import { attempt } from "../../system/error.js";
import type { Exclusions } from "../../system/exclusions.js";
import { realPath, tryListEntries, tryStat } from "../../system/paths.js";
import { decode } from "../../system/text-file.js";
import { isNoteName, mayHoldLinks } from "../files/folder.js";
import { hasPlaceholder, parsePlaceholder } from "../files/icloud.js";
import { isSameStamp, makeStamp, type Stamp } from "../files/stamp.js";
import { listCanvasFields } from "../markdown/canvas.js";
import { decodeLinkText, findLinks, linkKey, pathKey } from "../markdown/links.js";

interface Scope {
  readonly root: string;
  readonly exclusions: Exclusions;
  readonly encoding?: string;
}

const MAX_BARE_PATH = 255;
const MAX_BARE_WORDS = 12;

/** What one folder held when it was last listed. */
interface FolderContents {
  readonly stamp: Stamp;
  readonly folders: readonly string[];
  /** Its excluded links to folders. An editor shows what they hold. */
  readonly linkedFolders: readonly string[];
  /** Its excluded notes and canvases. */
  readonly sources: readonly string[];
  /** Its files that may be withheld. */
  readonly files: readonly string[];
}

/** Whether a name has an ending, and not that of a note. Only such a file is ever withheld. */
export function mayBeAttachment(name: string): boolean {
  return /[^/]\.[^./]+$/.test(name) && !isNoteName(name);
}

/**
 * It goes by the disk alone: no draft can move a withheld file, nor change an excluded note. It keeps what it has read
 * by its stamp, so that a second look costs a system call for each folder and each excluded note.
 */
export class Withheld {
  readonly #contents = new Map<string, FolderContents>();
  readonly #links = new Map<string, { readonly stamp: Stamp; readonly paths: readonly string[] }>();
  #paths: ReadonlySet<string> = new Set();
  /** The notes and canvases that `#paths` comes from. */
  #sources: readonly string[] = [];
  #hasChanged = true;
  #state: "unlisted" | "current" | "expired" = "unlisted";
  /** The excluded notes whose links are not known. While there is any, every file may be one of theirs. */
  readonly unread = new Set<string>();

  /** `onChange` is called when a look finds other files than the last did. */
  constructor(
    private readonly scope: Scope,
    private readonly onChange?: () => void,
  ) {}

  /** Whether it has looked at all. */
  get isInUse(): boolean {
    return this.#state !== "unlisted";
  }

  get isCurrent(): boolean {
    return this.#state === "current";
  }

  /** What `list` gave last, or after `expire` what it gives now. */
  get(): ReadonlySet<string> {
    return this.isCurrent ? this.#paths : this.list();
  }

  expire(): void {
    if (this.isInUse) this.#state = "expired";
  }

  /** Their real paths, as of now. It is the same object for as long as they stay the same. */
  list(): ReadonlySet<string> {
    const contents = this.#walk("", new Set([this.scope.root]));
    for (const source of this.#sources) this.#readLinks(source);
    const paths = this.#hasChanged ? this.#resolve(contents) : this.#paths;
    const [old, wasInUse] = [this.#paths, this.isInUse];
    const isSame = paths === old || (paths.size === old.size && [...paths].every((path) => old.has(path)));
    if (!isSame) this.#paths = paths;
    this.#hasChanged = false;
    this.#state = "current";
    if (!isSame && wasInUse) this.onChange?.();
    return this.#paths;
  }

  #resolve(contents: readonly FolderContents[]): Set<string> {
    const { root, exclusions } = this.scope;
    const namesakes = groupBy(
      contents.flatMap(({ files }) => files),
      linkKey,
    );
    const sources = new Set(contents.flatMap((one) => one.sources));
    const names = new Set<string>();
    for (const source of this.unread) if (!sources.has(source)) this.unread.delete(source);
    for (const source of sources) {
      for (const path of this.#readLinks(source)) {
        for (const name of listMeant(source, path, namesakes.get(linkKey(path)) ?? [])) {
          if (names.has(name)) continue;
          names.add(name).add(attempt(() => new Disk(root).realName(name)) ?? name);
          // What a withheld canvas shows belongs to the note that embeds it.
          if (mayHoldLinks(name)) sources.add(name);
        }
      }
    }
    this.#sources = [...sources];
    for (const source of this.#links.keys()) if (!sources.has(source)) this.#links.delete(source);
    const suspects = this.unread.size > 0 ? [...namesakes.values()].flat() : [];
    const withheld = [...names, ...suspects].filter((name) => mayBeAttachment(name) && !exclusions.hides(name));
    return new Set(withheld.map((name) => join(root, name)));
  }

  /** `entered` holds the linked folders' real paths, since a link may lead back. */
  #walk(name: string, entered: Set<string>, found: FolderContents[] = []): FolderContents[] {
    const stats = tryStat(join(this.scope.root, name));
    if (!stats) return found;
    const stamp = makeStamp(stats, Date.now());
    let known = this.#contents.get(name);
    if (!known || !isSameStamp(known.stamp, stamp)) {
      known = { stamp, ...this.#listFolder(name) };
      this.#contents.set(name, known);
      this.#hasChanged = true;
    }
    found.push(known);
    for (const folder of known.folders) this.#walk(folder, entered, found);
    for (const link of known.linkedFolders) {
      const real = realPath(join(this.scope.root, link));
      if (!entered.has(real)) this.#walk(link, entered.add(real), found);
    }
    return found;
  }

  #listFolder(folder: string): Omit<FolderContents, "stamp"> {
    const { root } = this.scope;
    const [folders, linkedFolders, sources, files]: [string[], string[], string[], string[]] = [[], [], [], []];
    for (const entry of tryListEntries(join(root, folder))) {
      const own = parsePlaceholder(entry.name) ?? entry.name;
      if (own.startsWith(".")) continue;
      const name = folder ? `${folder}/${own}` : own;
      const isLinkedFolder = entry.isSymbolicLink() && this.#hides(name) && tryStat(join(root, name))?.isDirectory();
      if (entry.isDirectory()) folders.push(name);
      else if (isLinkedFolder) linkedFolders.push(name);
      else {
        if (mayHoldLinks(name) && this.#hides(name)) sources.push(name);
        if (mayBeAttachment(name)) files.push(name);
      }
    }
    return { folders, linkedFolders, sources, files };
  }

  /** The paths that it links to, other than notes'. */
  #readLinks(source: string): readonly string[] {
    const path = join(this.scope.root, source);
    const [known, stats] = [this.#links.get(source), tryStat(path)];
    const stamp = stats?.isFile() && stats.size <= MAX_FILE_BYTES ? makeStamp(stats, Date.now()) : undefined;
    if (known && stamp && isSameStamp(known.stamp, stamp)) return known.paths;
    const text = stamp && attempt(() => decode(readFileSync(path), this.scope.encoding));
    const isThere = stats ? stats.isFile() : hasPlaceholder(new Disk(this.scope.root), source);
    const isUnread = text === undefined && isThere;
    this.#hasChanged ||= isUnread !== this.unread.has(source);
    if (isUnread) this.unread.add(source);
    else this.unread.delete(source);
    if (!stamp || text === undefined) return [];
    // The copy lets go of the whole text, which V8 would keep alive behind each slice of it.
    const paths = structuredClone(
      (isNoteName(source) ? listPaths(text) : listCanvasPaths(text)).filter(mayBeAttachment),
    );
    this.#links.set(source, { stamp, paths });
    this.#hasChanged ||= paths.join("\n") !== (known?.paths ?? []).join("\n");
    return paths;
  }

  #hides(name: string): boolean {
    return this.scope.exclusions.hides(name);
  }
}

/** Every file that any editor could take the link to mean. If its folders fit none, the file has moved: then all. */
function listMeant(source: string, path: string, namesakes: readonly string[]): readonly string[] {
  const relative = pathKey(posix.join(posix.dirname(source), path));
  const ending = /^\.\.?\//.test(path) ? undefined : pathKey(posix.join("/", path));
  const fitting = namesakes.filter(
    (name) => pathKey(name) === relative || (ending && `/${pathKey(name)}`.endsWith(ending)),
  );
  return fitting.length > 0 ? fitting : namesakes;
}

/** Those in code and in comments too, since plugins show what a code block embeds. */
function listPaths(text: string): string[] {
  const bare = text.replaceAll("<!--", "    ");
  const links = findLinks(bare, bare);
  const rest = [0, ...links.map(({ end }) => end)].map((from, index) => bare.slice(from, links[index]?.start));
  return [...new Set([...links.map(({ path }) => path), ...rest.flatMap(listBarePaths)])];
}

/**
 * Plugins take a path in many more ways than as a link: as a property's value, in any attribute, in an address of their own.
 * So whatever ends like a file's name counts, from each word on at which that name could begin.
 */
function listBarePaths(text: string): string[] {
  const plain = decodeLinkText(text.replace(/\bhttps?:\/\/\S+/gi, "\n"), { style: "plain" });
  return plain.split(/[\r\n"`<>|=:?*]+/).flatMap((stretch) =>
    [...stretch.matchAll(/\.[a-z][a-z\d]{0,11}(?![a-z\d])/gi)].flatMap(({ index, 0: ending }) => {
      const path = stretch.slice(Math.max(index - MAX_BARE_PATH, 0), index + ending.length);
      const starts = [...path.matchAll(/(?<=^|[\s([{',!#])\S/g)].slice(-MAX_BARE_WORDS);
      return starts.map((start) => path.slice(start.index));
    }),
  );
}

function listCanvasPaths(json: string): string[] {
  return listCanvasFields(json).flatMap(({ key, value }) => {
    if (key === "subpath") return [];
    return key === "text" ? listPaths(value) : value;
  });
}
