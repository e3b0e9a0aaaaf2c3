import { posix } from "node:path";
import { listParents } from "../../changes/change.js";
import { groupBy } from "../../system/data.js";
import { type Link, linkKey, pathKey } from "./links.js";

export interface Resolved {
  readonly name: string;
  /** Whether the path was taken from the note's own folder, from the top, or as the end of a name. */
  readonly how: "relative" | "root" | "suffix";
}

/** Tells which file a link means, among a set of files. */
export class Resolver {
  /** Grows each time that a file comes or goes. */
  version = 0;
  private readonly byKey: Map<string, readonly string[]>;
  private readonly namesakes = new Map<string, Namesakes>();

  /** `base` answers for every key that this one has no list for. */
  constructor(
    names: Iterable<string>,
    private readonly base?: Resolver,
  ) {
    this.byKey = groupBy(names, linkKey);
  }

  /** Takes in that a file is there, or is not. */
  set(name: string, isThere: boolean): void {
    const key = linkKey(name);
    const names = this.listNamesakes(key);
    if (names.includes(name) === isThere) return;
    this.byKey.set(key, isThere ? [...names, name] : names.filter((other) => other !== name));
    this.namesakes.delete(key);
    this.version++;
  }

  /** A wikilink is tried from the top first, any other from its note's folder; then the nearest name that ends so. */
  resolve(source: string, { path, style }: Pick<Link, "path" | "style">): Resolved | undefined {
    const key = linkKey(path);
    const names = this.listNamesakes(key);
    if (names.length === 0) return undefined;
    const candidates = this.namesakes.get(key) ?? new Namesakes(names);
    this.namesakes.set(key, candidates);
    const here = posix.dirname(source);
    const found = (how: Resolved["how"], name?: string): Resolved | undefined =>
      name === undefined ? undefined : { name, how };
    if (path.startsWith("/")) return found("root", candidates.at(posix.normalize(path).slice(1)));
    const relative = (): Resolved | undefined => found("relative", candidates.at(posix.join(here, path)));
    if (/^\.\.?\//.test(path)) return relative();
    const root = (): Resolved | undefined => found("root", candidates.at(path));
    const direct = style === "wiki" ? (root() ?? relative()) : (relative() ?? root());
    return direct ?? found("suffix", candidates.nearest(here, path));
  }

  /** The name of the file that a link leads to. One with no path leads to its own note. */
  findTarget(source: string, link: Pick<Link, "path" | "style">): string | undefined {
    return link.path ? this.resolve(source, link)?.name : source;
  }

  /** The files that a link with this key could mean. */
  listNamesakes(key: string): readonly string[] {
    return this.byKey.get(key) ?? this.base?.listNamesakes(key) ?? [];
  }

  /** The same files, once some have moved. It is valid until the next `set`. */
  withMoves(moves: ReadonlyMap<string, string>): Resolver {
    const moved = new Resolver([], this);
    const arrivals = groupBy(moves.values(), linkKey);
    for (const key of new Set([...[...moves.keys()].map(linkKey), ...arrivals.keys()])) {
      const staying = this.listNamesakes(key).filter((name) => !moves.has(name));
      moved.byKey.set(key, [...staying, ...(arrivals.get(key) ?? [])]);
    }
    return moved;
  }

  /** Whether no other file has this one's own name. */
  isUnique(name: string): boolean {
    return this.listNamesakes(linkKey(name)).length === 1;
  }
}

/** The files that share one name. A site may have thousands of `index.md`, so they are looked up, never searched. */
class Namesakes {
  private readonly byPath: Map<string, string[]>;
  /** The best name for each ending, in each folder around it and, under "", anywhere. */
  private readonly byEnding = new Map<string, string>();

  constructor(names: readonly string[]) {
    this.byPath = groupBy(names.toSorted(), pathKey);
    for (const name of names.toSorted((a, b) => b.length - a.length || (a < b ? 1 : -1))) {
      const parents = listParents(name);
      const endings = parents.map((parent) => pathKey(name.slice(parent.length + 1)));
      for (const ending of endings.flatMap((full) => [full, full.replace(/\.md$/, "")]))
        for (const folder of ["", ...parents]) this.byEnding.set(`${folder}\n${ending}`, name);
    }
  }

  /** The file at a path, with `.md` or without. The exact spelling wins over another case. */
  at(path: string): string | undefined {
    const withEnding = `${path}.md`;
    const [notes, others] = [this.byPath.get(pathKey(withEnding)), this.byPath.get(pathKey(path))];
    if (notes?.includes(withEnding)) return withEnding;
    return others?.includes(path) ? path : (notes ?? others)?.[0];
  }

  /** Of the files whose names end with a path, the one with the shortest name under `folder`, else anywhere. */
  nearest(folder: string, path: string): string | undefined {
    return this.byEnding.get(`${folder}\n${pathKey(path)}`) ?? this.byEnding.get(`\n${pathKey(path)}`);
  }
}
