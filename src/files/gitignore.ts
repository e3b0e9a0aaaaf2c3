import { posix } from "node:path";
import ignore, { type Ignore } from "ignore";
import type { Tree } from "../changes/tree.js";
import { attempt } from "../system/error.js";
import { decode } from "../system/text-file.js";

const MAX_BYTES = 2 ** 20;
const OPTIONS = { ignorecase: process.platform !== "linux", allowRelativePaths: true };

interface Level {
  /** The folder of one `.gitignore`: empty, or ending in a slash. */
  readonly prefix: string;
  readonly rules: Ignore;
}

/** The `.gitignore` files that hold in one folder. As in git, a deeper one has the last word. */
export class Gitignore {
  /** `levels` has the deepest first. */
  constructor(
    private readonly tree: Tree,
    private readonly levels: readonly Level[] = [],
  ) {}

  /** Those that hold in a folder just below. Once a folder is entered, that it is ignored says nothing of its files. */
  enter(folder: string): Gitignore {
    const prefix = folder && `${folder}/`;
    const outer = this.levels.map((level) => {
      const path = prefix.slice(level.prefix.length);
      if (!level.rules.ignores(path)) return level;
      const literal = path.replace(/[*?[\]]/g, "\\$&");
      return { ...level, rules: ignore(OPTIONS).add(level.rules).add(`!/${literal}`) };
    });
    const rules = attempt(() => this.#read(posix.join(folder, ".gitignore")));
    return new Gitignore(this.tree, rules ? [{ prefix, rules }, ...outer] : outer);
  }

  ignores(path: string, isFolder: boolean): boolean {
    for (const { prefix, rules } of this.levels) {
      const { ignored, unignored } = rules.test(path.slice(prefix.length) + (isFolder ? "/" : ""));
      if (ignored || unignored) return ignored;
    }
    return false;
  }

  #read(path: string): Ignore | undefined {
    const stats = this.tree.stat(path);
    if (!stats?.isFile() || stats.size > MAX_BYTES) return undefined;
    return ignore(OPTIONS).add(decode(this.tree.read(path).bytes));
  }
}
