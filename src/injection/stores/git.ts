import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join, relative } from "node:path";
import { bareEnvironment, readOutput } from "../../system/confined.js";
import { attempt } from "../../system/error.js";
import { isInside } from "../../system/paths.js";
import { findSandbox } from "../../system/sandbox.js";
import type { Store, StoreChange } from "./store.js";

/** What git keeps for itself. The rest of `.git`, such as its config and hooks, is watched as any file is. */
const BOOKKEEPING =
  /^(?:index|objects|logs|refs|reftable|packed-refs|info[/\\]refs|gc\.\w+|\w*HEAD|\w+_(?:EDIT)?MSG|AUTO_MERGE)(?:$|[/\\]|\.lock$)/;

/** The settings that make none of our commands run a program or look elsewhere. `runGit` overrides the last two of `core`. */
const INERT =
  /^(?:core\.(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol|editor|pager|fsmonitor|hookspath)|extensions\.(?:objectformat|refstorage)|(?:remote|submodule)\..+\.(?:url|pushurl|fetch|push|active|gh-resolved)|(?:user|branch|pull|push|init|alias|commit|color|gui|lfs)\..+)$/;
/** Files by which a repository takes its settings or its objects from another. */
const LINKS = ["commondir", "objects/info/alternates"];

const inertConfigs = new Set<string>();

interface Snapshot {
  /** The commit of each branch, tag and stash. */
  readonly refs: ReadonlyMap<string, string>;
  /** The branch that is checked out. */
  readonly head: string;
  /** The blob of each path in the index. */
  readonly index: ReadonlyMap<string, string>;
  readonly staged: ReadonlySet<string>;
  /** The paths that hold something which no commit has. */
  readonly unsaved: ReadonlySet<string>;
}

/** Runs git on this repository and no other, with none of the user's settings or hooks. Undefined if it fails. */
export function runGit(folder: string, ...args: string[]): string | undefined {
  if (!isDirect(folder) || (findSandbox().kind === "missing" && !isInert(join(folder, ".git")))) return undefined;
  const place = [`--git-dir=${join(folder, ".git")}`, `--work-tree=${folder}`, "--no-optional-locks"];
  const settings = ["core.fsmonitor=false", "core.hooksPath=/dev/null"].flatMap((setting) => ["-c", setting]);
  const env = { ...bareEnvironment(), GIT_CONFIG_NOSYSTEM: "1" };
  const git = { command: "git", args: [...place, ...settings, ...args], env, cwd: folder };
  return readOutput(git, args[0] === "add" ? "write" : "read");
}

/** Whether no link is on the way. A server may have put one there. */
function isDirect(path: string): boolean {
  return attempt(() => realpathSync(path)) === path;
}

/** Whether git can read the repository with no sandbox. Even `git status` runs the filters that a config names. */
function isInert(gitFolder: string): boolean {
  const file = join(gitFolder, "config");
  const config = attempt(() => readFileSync(file, "latin1"));
  if (config === undefined || !isDirect(file)) return false;
  if (LINKS.some((name) => existsSync(join(gitFolder, name)))) return false;
  if (inertConfigs.has(config)) return true;
  // With a GIT_DIR that is no repository, git reads this file and nothing else.
  const env = { ...bareEnvironment(), GIT_CONFIG_NOSYSTEM: "1", GIT_DIR: join(file, "none") };
  const args = ["config", "--file", file, "--no-includes", "--list", "--name-only"];
  const keys = readOutput({ command: "git", args, env, cwd: gitFolder }, "read")?.split("\n");
  if (keys?.every((key) => !key || INERT.test(key))) inertConfigs.add(config);
  return inertConfigs.has(config);
}

/** What is staged, changed and untracked. Undefined if git cannot read the repository, or may not. */
export function readStatus(folder: string): string[] | undefined {
  // To look into a submodule, git would obey that one's config.
  const scope = ["--untracked-files=all", "--ignored", "--ignore-submodules=dirty"];
  return runGit(folder, "status", "--porcelain=v2", "--branch", "-z", "--no-renames", ...scope)?.split("\0");
}

/** A repository, judged by its branches, its stashes and what is staged. */
export class GitStore implements Store {
  #last: Snapshot | undefined;
  #hasLooked = false;
  /** After a switch of branches: the paths whose old content git does not have. */
  #unsavedAtSwitch: ReadonlySet<string> | undefined;

  constructor(private readonly folder: string) {}

  owns(file: string): boolean {
    const { folder } = this;
    if (isInside(file, join(folder, ".git"))) return BOOKKEEPING.test(relative(join(folder, ".git"), file));
    // A switch rewrites the files, and loses nothing that is committed.
    const unsaved = this.#unsavedAtSwitch;
    return (
      unsaved !== undefined && isInside(file, folder) && !unsaved.has(relative(folder, file).replaceAll("\\", "/"))
    );
  }

  async look(): Promise<StoreChange[]> {
    const [before, after, isFirst] = [this.#last, this.#read(), !this.#hasLooked];
    [this.#last, this.#hasLooked] = [after, true];
    const file = join(this.folder, ".git");
    this.#unsavedAtSwitch = before && after && before.head !== after.head ? before.unsaved : undefined;
    if (isFirst || !before) return [];
    if (!after) return [{ file, kind: "altered", after: "(It cannot be read as a repository.)" }];
    const switched = this.#unsavedAtSwitch
      ? [{ kind: "extended", part: "HEAD", before: before.head, after: after.head } as const]
      : [];
    return [...this.#compareRefs(before, after), ...compareStaged(before, after), ...switched].map((change) => ({
      file,
      ...change,
    }));
  }

  #compareRefs(old: Snapshot, now: Snapshot): Omit<StoreChange, "file">[] {
    return [...new Set([...old.refs.keys(), ...now.refs.keys()])].flatMap((part): Omit<StoreChange, "file">[] => {
      const [before, after] = [old.refs.get(part), now.refs.get(part)];
      if (before === after) return [];
      if (!before || !after) return [{ part, before, after, kind: before ? "lost" : "added" }];
      const keepsHistory = runGit(this.folder, "merge-base", "--is-ancestor", before, after) !== undefined;
      return [{ part, before, after, kind: keepsHistory ? "extended" : "altered" }];
    });
  }

  #read(): Snapshot | undefined {
    const git = (...args: string[]): string | undefined => runGit(this.folder, ...args);
    const status = readStatus(this.folder);
    const [refs, index] = [git("for-each-ref", "--format=%(objectname) %(refname)"), git("ls-files", "--stage", "-z")];
    if (!status || refs === undefined || index === undefined) return undefined;
    const header = (key: string): string =>
      status.find((line) => line.startsWith(`# branch.${key} `))?.split(" ")[2] ?? "";
    const commits = new Map([...refs.matchAll(/^(\w+) refs\/(.+)$/gm)].map(([, id = "", name = ""]) => [name, id]));
    const stashes = commits.delete("stash") ? (git("log", "-g", "--format=%H", "refs/stash")?.match(/\w+/g) ?? []) : [];
    for (const id of stashes) commits.set(`stash ${id.slice(0, 8)}`, id);
    if (header("head") === "(detached)") commits.set("HEAD", header("oid"));
    const changed = status.flatMap((line) => {
      const [, state, path] = /^(?:1 (.)(?:\S* ){7}|u (?:\S* ){9}|[?!] )(.+)$/s.exec(line) ?? [];
      return path ? [{ path, isStaged: state !== undefined && state !== "." }] : [];
    });
    return {
      refs: commits,
      head: header("head"),
      index: new Map([...index.matchAll(/\d+ (\w+) \d\t([^\0]+)\0/g)].map(([, blob = "", path = ""]) => [path, blob])),
      staged: new Set(changed.filter(({ isStaged }) => isStaged).map(({ path }) => path)),
      unsaved: new Set(changed.map(({ path }) => path)),
    };
  }
}

/** To stage adds, and a commit keeps what was staged. Anything else that takes a change off the stage has lost it. */
function compareStaged(old: Snapshot, now: Snapshot): Omit<StoreChange, "file">[] {
  const paths = [...new Set([...old.staged, ...now.staged])];
  return paths
    .filter((path) => old.index.get(path) !== now.index.get(path))
    .map((path) => ({ part: `staged ${path}`, kind: now.staged.has(path) ? "added" : "lost" }));
}
