import { posix, relative } from "node:path";
import { mapPaths } from "../changes/change.js";
import type { Tree } from "../changes/tree.js";
import { slashed } from "../system/paths.js";
import type { Plan } from "./planner.js";

/** One server's folder, which is a workspace's root or lies under it. */
export class Subfolder {
  /** Empty, or ends in a slash. */
  readonly #prefix: string;

  constructor(root: string, folder: string) {
    this.#prefix = slashed(relative(root, folder)).replace(/.$/s, "$&/");
  }

  holds(path: string): boolean {
    return path.startsWith(this.#prefix);
  }

  /** A path from the root as one from this folder, which must hold it. */
  readonly toInner = (path: string): string => path.slice(this.#prefix.length);

  readonly toOuter = (name: string): string => (name ? this.#prefix + name : this.#prefix.slice(0, -1));

  /** Those of the paths that it holds, from this folder. */
  select(paths: Iterable<string>): string[] {
    return [...paths].filter((path) => this.holds(path)).map(this.toInner);
  }

  /** A plan that was made on `view`, with its paths from the root. */
  lift(plan: Plan | string): Plan | string {
    if (typeof plan === "string" || !this.#prefix) return plan;
    const files = plan.files.map((file) => mapPaths(file, this.toOuter));
    const modes = Object.entries(plan.modes ?? {}).map(([name, mode]) => [this.toOuter(name), mode]);
    return { ...plan, files, modes: plan.modes && Object.fromEntries(modes), prune: plan.prune?.map(this.toOuter) };
  }

  /** This part of the root's tree. */
  view(tree: Tree): Tree {
    if (!this.#prefix) return tree;
    const { toOuter } = this;
    return {
      stat: (name) => tree.stat(toOuter(name)),
      list: (name, like) => tree.list(toOuter(name), like),
      read: (name) => tree.read(toOuter(name)),
      readLink: (name) => tree.readLink(toOuter(name)),
      locate: (name) => tree.locate(toOuter(name)),
      realName: (name) => {
        const real = tree.realName(toOuter(name));
        return real.startsWith("../") ? real : posix.relative(`/${this.#prefix}`, `/${real}`).replace(/^\.\.$/, "../");
      },
    };
  }
}
