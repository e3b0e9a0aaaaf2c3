import { basename, dirname, join, relative, resolve } from "node:path";
import ignore from "ignore";
import picomatch from "picomatch";
import { attempt, HoldfastError } from "./error.js";
import { expandTilde } from "./home.js";
import { isInside, realPath, slashed } from "./paths.js";

/** Takes a path from the folder, with `/` between its parts. */
type Test = (name: string) => boolean;

/**
 * What `exclude` hides in one folder. A pattern can be meant in several ways, and hides what any of them would: as a
 * line of `.gitignore`, as a shell's glob, and as the path that it spells. Case and Unicode form are ignored, and no
 * pattern brings back what another hides.
 */
export class Exclusions {
  /** The patterns, and for each that leads into the folder its path from there. These also fit a copy of the folder. */
  readonly patterns: readonly string[];
  readonly #tests = new Map<string, Test>();
  /** By name, since each walk of the folder asks again. */
  readonly #verdicts = new Map<string, boolean>();

  constructor(folder: string, written: readonly string[] = []) {
    const all = written.flatMap((pattern) => {
      const patterns = [pattern, ...listPathsFrom(folder, pattern)];
      this.#tests.set(pattern, anyOf(patterns.flatMap(compile)));
      return patterns;
    });
    this.patterns = [...new Set(all)];
  }

  /** Whether the file or folder is hidden, by itself or with a folder that holds it. */
  hides(name: string): boolean {
    if (!name || this.#tests.size === 0) return false;
    const known = this.#verdicts.get(name);
    if (known !== undefined) return known;
    const isHidden = [...this.#tests.values()].some((test) => test(name));
    this.#verdicts.set(name, isHidden);
    return isHidden;
  }

  /** The patterns, as written, that hide none of these names. It stops reading them once each has hidden one. */
  listUnused(names: Iterable<string>): string[] {
    const unused = new Map(this.#tests);
    for (const name of unused.size > 0 ? names : []) {
      for (const [pattern, test] of unused) if (test(name)) unused.delete(pattern);
      if (unused.size === 0) break;
    }
    return [...unused.keys()];
  }
}

/** Where a pattern leads if it is absolute, starts with `~`, climbs, or passes a link: as patterns from the folder. */
function listPathsFrom(folder: string, pattern: string): string[] {
  if (!/[^/]/.test(pattern.replace(/^\.\//, "")))
    throw new HoldfastError("An exclude pattern is empty. Give one such as 'journal'.");
  const root = realPath(folder);
  const path = resolve(root, expandTilde(pattern));
  const plain = join(root, pattern);
  return [join(realPath(dirname(path)), basename(path)), realPath(path), realPath(plain)]
    .filter((place) => isInside(place, root) && (place !== plain || /(?:^|\/)\.\.?(?:\/|$)|\/\//.test(pattern)))
    .map((place) => `/${slashed(relative(root, place)) || "*"}`);
}

function compile(pattern: string): Test[] {
  const tests = [
    asGitignore(pattern, (text) => text.normalize()),
    // To git, `?` and `[…]` stand for one byte, of which a letter beyond ASCII has several.
    /[?[]/.test(pattern) ? asGitignore(pattern, (text) => Buffer.from(text).toString("latin1")) : undefined,
    asGlob(pattern.normalize()),
    pattern.includes("\\") ? asGlob(pattern.replaceAll("\\", "/").normalize()) : undefined,
    asPath(pattern),
  ];
  return tests.filter((test) => test !== undefined);
}

/** `spell` gives the form in which the pattern and a name are compared. */
function asGitignore(pattern: string, spell: (text: string) => string): Test {
  const rule = ignore({ ignorecase: true, allowRelativePaths: true }).add(spell(pattern));
  // With the slash, a pattern for folders fits too, whatever has this name.
  return (name) => rule.ignores(`${spell(name)}/`);
}

/** This adds `{a,b}` and `@(a|b)`. Undefined if the pattern is no glob. */
function asGlob(glob: string): Test | undefined {
  const { path, isAnchored } = splitAnchor(glob);
  const whole = isAnchored ? path : `**/${path}`;
  const matches = attempt(() => picomatch([whole, `${whole}/**`], { nocase: true, dot: true, nonegate: true }));
  return matches && ((name) => matches(name.normalize()));
}

function asPath(pattern: string): Test {
  const { path, isAnchored } = splitAnchor(pattern.trim().replaceAll("\\", "/"));
  // `Diary [2026]/**` still spells its folder.
  const wanted = fold(path.replace(/\/\*{1,2}$/, ""));
  return (name) => (isAnchored ? fold(name).startsWith(wanted) : fold(name).includes(wanted));
}

/** A path between slashes, without what a person cannot tell or type: its case, its kind of space, an emoji's style. */
function fold(path: string): string {
  // Upper case first, so that `ß` is `ss`. `İ` leaves a dot behind.
  const lower = path.normalize().toUpperCase().toLowerCase();
  return `/${lower.replace(/(?<=i)\u0307|\p{Variation_Selector}/gu, "").replace(/\s/g, " ")}/`;
}

/** A pattern with a slash before its end starts at the top of the folder. Any other fits at every depth. */
function splitAnchor(pattern: string): { path: string; isAnchored: boolean } {
  const trimmed = pattern.replace(/\/+$/, "");
  return { path: trimmed.replace(/^\.?\//, ""), isAnchored: trimmed.includes("/") };
}

function anyOf(tests: readonly Test[]): Test {
  return (name) => tests.some((test) => test(name));
}
