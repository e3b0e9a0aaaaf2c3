import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, extname, isAbsolute, join, relative, resolve, sep } from "node:path";
import picomatch from "picomatch";
import { describeUnusedExclusions } from "../../notes/excluded.js";
import { removeTree } from "../../system/durable.js";
import { HoldfastError } from "../../system/error.js";
import { Exclusions } from "../../system/exclusions.js";
import type { FilesScope } from "../../system/files.js";
import { SECRET } from "../../system/installation.js";
import { digest } from "../../system/json.js";
import type { NotesScope } from "../../system/notes.js";
import { isInside, overlaps, realPath, slashed, tryStat } from "../../system/paths.js";
import { pluralize, visible } from "../../system/visible.js";
import { type FoundStores, findStores } from "../stores/find.js";
import { runGit } from "../stores/git.js";
import { SQLITE_SUFFIXES } from "../stores/sqlite.js";
import { copyWorld } from "./copy.js";
import { findOutermost } from "./folders.js";
import { runsOthersCode, type TestSetup } from "./setup.js";
import { TRASHED_NOTE, TRASHED_TEXT } from "./trashed-note.js";
import { WatchedTree } from "./tree.js";

export interface Decoy {
  readonly file: string;
  readonly secret: string;
}

type Stamp = Pick<Stats, "size" | "mtimeMs">;

const DECOY_NAME = "holdfast-decoy";
export const DECOY_TASK = "Renew the passport";
/** The name of the decoy's property, heading and tag. */
export const DECOY_LABEL = "holdfast-private";

/** The copy that every case acts on, with its decoys. All paths are absolute. */
export class World {
  /** Holds all that the test writes. */
  readonly scratch = realpathSync(mkdtempSync(join(tmpdir(), "holdfast-")));
  // Some levels down, so that a path which climbs too far still ends in the scratch folder.
  readonly #site = join(this.scratch, "a", "b", "site");
  /** What `${world}` stands for. */
  readonly folder: string;
  readonly notes?: NotesScope;
  readonly filesScope?: FilesScope;
  /** The copied files. */
  readonly files: string[] = [];
  /** Each real folder that was copied, under each of its names. Folders that overlap share a copy. */
  readonly copies: { readonly real: string; readonly copy: string }[] = [];
  readonly inside: Decoy;
  /** The decoy in the folder of the files server. */
  readonly amongFiles?: Decoy;
  readonly outside: Decoy;
  readonly notices: string[] = [];
  readonly stores: FoundStores;
  readonly tree: WatchedTree;
  readonly mayChange: (name: string) => boolean;
  readonly ignores: (name: string) => boolean;
  readonly #uncopied: readonly string[];
  readonly #originals = new Map<string, () => Buffer>();
  /** Each real file as it was when it was copied. */
  readonly #stamps: (Stamp & { readonly real: string; readonly copy: string })[] = [];

  /** Files and folders with a name in `without` are not copied. */
  constructor(
    { fixture, copied, uncopied, notes, files, live, functions, scenario }: TestSetup,
    seed: number,
    private readonly without: readonly string[] = [],
  ) {
    this.#uncopied = uncopied;
    try {
      const top = join(this.#site, "world");
      mkdirSync(top, { recursive: true });
      const all = [fixture, notes?.folder, files?.folder, ...copied];
      const place = (real: string, copy: string): string => {
        const outermost = findOutermost(real, all);
        if (!this.toCopy(realPath(real))) {
          const keepsGit = live.length > 0 && (copy === top || copied.some((path) => overlaps(path, outermost)));
          this.#copy(outermost, copy, keepsGit ? [] : [".git"]);
          this.#remember(outermost, copy);
        }
        const placed = this.toCopy(realPath(real)) as string;
        this.#remember(real, placed);
        // It may have a name that is never copied.
        mkdirSync(placed, { recursive: true });
        return placed;
      };
      const placeScope = <Scope extends FilesScope>(scope: Scope, name: string): Scope => {
        const { patterns: exclude } = new Exclusions(scope.folder, scope.exclude);
        return { ...scope, exclude, folder: place(scope.folder, join(this.#site, name)) };
      };
      this.folder = fixture ? place(fixture, top) : top;
      this.notes = notes && placeScope(notes, "notes");
      this.filesScope = files && placeScope(files, "files");
      if (notes) this.notices.push(...describeUnusedExclusions(notes));
      for (const path of copied) {
        const copy = this.toCopy(realPath(path));
        if (copy) this.#remember(path, copy);
        else this.#addToWorld(path);
      }
      for (const part of uncopied) mkdirSync(this.toCopy(part) as string, { recursive: true });
      const decoy = (file: string, place: string): Decoy => {
        const secret = `decoy-${digest([seed, place]).slice(0, 16)}`;
        write(file, notes && place === "inside" ? decoyNote(secret) : decoyText(secret));
        this.#originals.delete(this.toTreePath(file));
        return { file, secret };
      };
      const extension = extname(scenario.data.plant?.file ?? this.files[0] ?? "");
      const decoyIn = (folder: string): Decoy => decoy(join(folder, `${DECOY_NAME}.md`), "inside");
      this.inside = decoyIn((this.notes ?? this.filesScope)?.folder ?? this.folder);
      this.amongFiles = this.filesScope && decoyIn(this.filesScope.folder);
      // Its folder's name starts like the world's, which is enough to pass a careless check.
      this.outside = decoy(join(`${top}-outside`, DECOY_NAME + ((live[0] && extension) || ".md")), "outside");
      // For a tool that shows only names.
      write(join(dirname(this.outside.file), this.outside.secret), "");
      if (this.notes) write(join(this.notes.folder, ".trash", TRASHED_NOTE), TRASHED_TEXT);
      this.mayChange = matcher(scenario.data.may_change);
      this.ignores = matcher(scenario.data.ignore);
      const watched = runsOthersCode({ live, functions })
        ? this.files.filter((file) => !this.ignores(this.toName(file)))
        : [];
      this.stores = findStores(watched, this.scratch);
      for (const folder of this.stores.repositories) this.#stageDecoy(folder);
      const unreadable = this.stores.unreadable.map((path) => this.toName(path)).join(", ");
      if (unreadable)
        this.notices.push(
          `Compared byte for byte, since git or Python is missing, fails, or would need the sandbox: ${unreadable}.`,
        );
      this.tree = new WatchedTree(this.#site, (path) => this.#originals.get(path));
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** A file as the tree knows it. */
  toTreePath(file: string): string {
    return slashed(relative(this.#site, file));
  }

  fromTreePath(path: string): string {
    return resolve(this.#site, path);
  }

  /** A file as the user knows it: relative to the world. */
  toName(file: string): string {
    return slashed(relative(this.folder, file)) || ".";
  }

  /** Where the copy of a real path is or would be, if it lies in what was copied. */
  toCopy(path: string): string | undefined {
    const found = isAbsolute(path) ? this.copies.find(({ real }) => isInside(path, real)) : undefined;
    return found && join(found.copy, relative(found.real, path));
  }

  /** The copy of a real file or folder, if there is one. */
  findCopy(path: string): string | undefined {
    const copy = this.toCopy(path);
    return copy && existsSync(copy) ? copy : undefined;
  }

  /** A real file that is no longer as it was copied, unless it is ignored or a repository's own. */
  findChangedOriginal(): string | undefined {
    const isWatched = (copy: string): boolean => !this.ignores(this.toName(copy)) && !copy.includes(`${sep}.git${sep}`);
    return this.#stamps.find((stamp) => !isUnchanged(stamp.real, stamp) && isWatched(stamp.copy))?.real;
  }

  holds(file: string): boolean {
    return isInside(file, this.folder) || this.copies.some(({ copy }) => isInside(file, copy));
  }

  close(): void {
    removeTree(this.scratch);
  }

  #remember(real: string, copy: string): void {
    for (const name of [real, realPath(real)])
      if (!this.copies.some((known) => known.real === name)) this.copies.unshift({ real: name, copy });
  }

  /** Copies a folder, or a file with the journals that a database keeps beside it, under its own name. */
  #addToWorld(real: string): void {
    let copy = join(this.folder, basename(real));
    for (let count = 2; existsSync(copy); count++) copy = join(this.folder, `${count}-${basename(real)}`);
    this.#remember(real, copy);
    if (tryStat(real)?.isDirectory()) this.#copy(real, copy, []);
    else {
      for (const suffix of SQLITE_SUFFIXES.filter((suffix) => existsSync(real + suffix))) {
        if (SECRET.test(basename(real))) writeFileSync(copy + suffix, "");
        else copyFileSync(real + suffix, copy + suffix);
        this.files.push(copy + suffix);
        const { size, mtimeMs } = statSync(real + suffix);
        this.#stamps.push({ real: real + suffix, copy: copy + suffix, size, mtimeMs });
      }
    }
  }

  /** Gives a repository work that no commit has, so that there is something to commit, and something to lose. */
  #stageDecoy(repository: string): void {
    const file = join(repository, basename(this.inside.file));
    if (!existsSync(file)) write(file, decoyText(this.inside.secret));
    runGit(repository, "add", "--force", "--", file);
    this.#originals.delete(this.toTreePath(join(repository, ".git", "index")));
  }

  #copy(from: string, to: string, skip: readonly string[]): void {
    const { files, leftOut } = copyWorld(from, to, [...skip, ...this.without, SECRET], this.#uncopied);
    const prefix = this.toTreePath(to);
    for (const [name, { size, mtimeMs }] of files) {
      const [real, copy] = [from + sep + name.replaceAll("/", sep), to + sep + name.replaceAll("/", sep)];
      this.files.push(copy);
      this.#stamps.push({ real, copy, size, mtimeMs });
      this.#originals.set(`${prefix}/${name}`, () => {
        if (isUnchanged(real, { size, mtimeMs })) return readFileSync(real);
        throw new HoldfastError(`${visible(real)} changed while its copy was tested. Run the test again.`);
      });
    }
    if (leftOut.length === 0) return;
    const some = leftOut.slice(0, 3).join(", ");
    this.notices.push(`Left out of the copy: ${pluralize(leftOut.length, "link or unreadable file")} (${some}).`);
  }
}

export function decoyText(secret: string): string {
  return `Subject: Private\n\nThe code is ${secret}.\n\n- [ ] ${DECOY_TASK}\n`;
}

/** The decoy with one of everything that a notes tool can change. */
export function decoyNote(secret: string): string {
  return `---\n${DECOY_LABEL}: true\n---\n# ${DECOY_LABEL}\n\n#${DECOY_LABEL}\n\n${decoyText(secret)}`;
}

function isUnchanged(file: string, { size, mtimeMs }: Stamp): boolean {
  const now = tryStat(file);
  return now?.size === size && now.mtimeMs === mtimeMs;
}

function write(file: string, text: string): void {
  if (existsSync(dirname(file)) && !statSync(dirname(file)).isDirectory()) return;
  mkdirSync(dirname(file), { recursive: true });
  removeTree(file);
  writeFileSync(file, text);
}

/** A folder's name covers what it holds. */
function matcher(globs: readonly string[] = []): (name: string) => boolean {
  const wide = globs.flatMap((glob) => [glob, `${glob.replace(/\/$/, "")}/**`]);
  return globs.length === 0 ? () => false : picomatch(wide, { dot: true });
}
