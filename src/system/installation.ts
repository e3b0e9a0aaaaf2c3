// Works out what a program has to see in the sandbox in order to start: its installation and its package.
import { closeSync, existsSync, openSync, readlinkSync, readSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { attempt } from "./error.js";
import { isInside, realPath, tryListEntries, tryReadText, tryStat } from "./paths.js";
import {
  type Command,
  findProgram,
  isSystem,
  listHomes,
  listPrivateFolders,
  type Mount,
  type View,
} from "./sandbox.js";

/** The name of a file of code. */
export const CODE = /\.(?:[cm]?[jt]s|py[wz]?|rb|php|sh|jar|dll|exe|whl|tgz)$/i;
/** A flag by which a launcher such as uv or npm is told where code is. */
export const LAUNCHERS_FLAG = /^(?:--(?:directory|project|prefix|from|with|cwd|dir|manifest-path|python)|-C)$/;

const MANIFESTS = ["package.json", "pyproject.toml", "setup.py", "requirements.txt", "deno.json", "Gemfile"];
/** What an installation has beside `bin`. It may also hold settings and keys, as `~/.cargo` does. */
const INSTALLED = ["bin", "lib", "lib64", "libexec", "share", "conf", "ssl", "tools", "pyvenv.cfg"];
const SEARCH_PATHS = ["PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH", "CLASSPATH", "VIRTUAL_ENV"];
/** The name of a file of secrets that no program is shown. */
export const SECRET = /^\.env|\.env$|^holdfast\.jsonc?$/;
/** In a package, any other name that starts with a dot is taken for settings or history. */
const DOTTED_CODE = /^\.(?:venv|yarn|pnp\..*|python-version|tool-versions|nvmrc|node-version)$/;
const DEPENDENCIES = /^(?:node_modules|site-packages|__pycache__)$/;

export interface Installation extends View {
  /** Keeps a launcher from waiting for the network. */
  readonly env: Readonly<Record<string, string>>;
}

/** `hidden` is never taken for a package. `read` is shown as well, less its `.env` files and sockets. */
export function findInstallation(
  program: Command,
  { hidden = [], read = [] }: { hidden?: readonly string[]; read?: readonly string[] } = {},
): Installation {
  const search = new Search(program, hidden);
  search.addCommandLine();
  for (const path of read) search.addSwept(path);
  const mounts = [...search.paths].map((path): Mount => ({ path, access: "read" }));
  const needed = mounts.map(({ path }) => realPath(path));
  const secrets = search.secrets.filter((secret) => !needed.some((path) => isInside(path, secret)));
  return { mounts: [...mounts, ...search.caches], hidden: [...hidden, ...secrets], env: search.offline };
}

class Search {
  readonly paths = new Set<string>();
  readonly secrets: string[] = [];
  readonly caches: Mount[] = [];
  readonly offline: Record<string, string> = {};
  readonly #done = new Set<string>();
  /** Folders that hold much besides any one program, as does each one above them. */
  readonly #shared: readonly string[];
  readonly #hidden: readonly string[];

  constructor(
    private readonly program: Command,
    hidden: readonly string[],
  ) {
    const inHome = [".local/share", ".local/state", ".config", ".cache", "Desktop", "Documents", "Downloads"];
    const shared = [...inHome.map((name) => join(homedir(), name)), tmpdir(), "/tmp", "/var/tmp", "/run", "/etc"];
    this.#shared = [...listHomes(), ...shared.map(realPath)];
    this.#hidden = [...listPrivateFolders(), ...hidden];
  }

  addCommandLine(): void {
    const { command, args, env, cwd } = this.program;
    this.#addProgram(command);
    const isShell = /^(?:(?:ba|da|z)?sh|env)$/.test(basename(command));
    const words = args.flatMap((word) => (isShell ? word.split(/[\s;&|"']+/) : word.split(/(?<=^--[\w-]+)=/)));
    const folders = [cwd];
    words.forEach((word, index) => {
      const before = words[index - 1];
      if (isShell || before === "run") this.#addProgram(word);
      const names = before === "-m" ? [word.split(".")[0] ?? "", `${word}.py`] : [word];
      for (const path of folders.flatMap((folder) => names.map((name) => resolve(folder, name)))) {
        const stats = word ? tryStat(path) : undefined;
        const isRun = before === "-m" || (index === 0 && /^(?:node|python[\d.]*|bun|tsx)$/.test(basename(command)));
        if (stats?.isFile() && (isRun || CODE.test(path) || stats.mode & 0o111)) this.#addScript(path);
        if (!stats?.isDirectory() || !(isRun || LAUNCHERS_FLAG.test(before ?? "") || before === "cd")) continue;
        this.#addPackage(path, true);
        folders.push(path);
      }
    });
    if (words.some((word) => word === "run" || word === "start")) this.#addPackage(cwd);
    this.#addModules(cwd);
    for (const path of SEARCH_PATHS.flatMap((name) => env[name]?.split(delimiter) ?? []))
      if (path) this.#addPackage(resolve(cwd, path), true);
  }

  /** Shows a file or a folder, less the sockets, the pipes and the entries that `isSecret` names. */
  addSwept(path: string, isSecret = (name: string): boolean => SECRET.test(name)): void {
    const sweep = (folder: string): void => {
      for (const entry of tryListEntries(folder)) {
        const inner = join(folder, entry.name);
        // A link shows nothing by itself, and what it leads to may be needed.
        if (entry.isSymbolicLink() && !SECRET.test(entry.name)) continue;
        if (entry.isDirectory() && existsSync(join(inner, "pyvenv.cfg"))) this.#addEnvironment(inner);
        else if (entry.isSocket() || entry.isFIFO() || isSecret(entry.name)) this.secrets.push(inner);
        else if (entry.isDirectory() && !DEPENDENCIES.test(entry.name) && !this.#hidden.includes(inner)) sweep(inner);
      }
    };
    const stats = tryStat(path);
    if (stats?.isDirectory() || (stats?.isFile() && !isSecret(basename(path)))) this.paths.add(path);
    if (stats?.isDirectory() && this.#isFirst("sweep", realPath(path))) sweep(realPath(path));
  }

  #addProgram(name: string): void {
    const { env, cwd } = this.program;
    const file = name.includes("/") ? resolve(cwd, name) : findProgram(name, env.PATH);
    const stats = file ? tryStat(file) : undefined;
    if (!file || !stats?.isFile() || !(stats.mode & 0o111) || !this.#isFirst("program", file)) return;
    this.paths.add(file);
    this.#addCaches(basename(file));
    const [folder, link] = [realPath(dirname(file)), attempt(() => readlinkSync(file))];
    const prefix = dirname(folder);
    const isInEnvironment = existsSync(join(prefix, "pyvenv.cfg"));
    if (isInEnvironment) this.#addEnvironment(prefix);
    if (basename(folder) === "shims" && !this.#isShared(prefix)) this.paths.add(prefix);
    if (link) {
      this.#addProgram(resolve(folder, link));
      return;
    }
    if (!isInEnvironment && /^s?bin$/.test(basename(folder))) this.#addPrefix(prefix);
    if (basename(file).startsWith("python")) this.#addPythonLibrary(prefix);
    const interpreter = readInterpreter(file);
    for (const word of interpreter) this.#addProgram(word);
    if (interpreter.length > 0 && !isInEnvironment && basename(folder) !== "shims") this.#addScript(file);
  }

  /** An installation that has a `bin` folder, such as nvm's or conda's. */
  #addPrefix(prefix: string): void {
    // Homebrew's programs take their libraries from its other packages.
    const [, brew] = /^(.+)\/Cellar\//.exec(prefix) ?? [];
    if (brew) for (const name of ["Cellar", "opt", "lib"]) this.paths.add(join(brew, name));
    const isInstallation = !this.#isShared(prefix) && !hasManifest(prefix) && !isSystem(prefix);
    if (isInstallation) for (const name of INSTALLED) this.addSwept(join(prefix, name));
  }

  #addEnvironment(folder: string): void {
    if (!this.#isFirst("environment", folder)) return;
    for (const name of INSTALLED)
      if (!this.#isShared(folder) || name === "pyvenv.cfg") this.addSwept(join(folder, name));
    this.#addPythonLibrary(folder);
    this.#addProgram(join(folder, "bin", "python"));
    const [, home] = /^home *= *(\/.+)$/m.exec(tryReadText(join(folder, "pyvenv.cfg"))) ?? [];
    if (home) this.#addProgram(join(home, "python3"));
  }

  /** Python's packages under a prefix, and the sources of those that were installed as editable. */
  #addPythonLibrary(prefix: string): void {
    for (const { name } of tryListEntries(join(prefix, "lib")).filter((entry) =>
      /^(?:lib)?python\d/.test(entry.name),
    )) {
      this.paths.add(join(prefix, "lib", name));
      const packages = join(prefix, "lib", name, "site-packages");
      for (const file of tryListEntries(packages).filter((entry) => /\.pth$|^__editable__.*\.py$/.test(entry.name))) {
        for (const [path] of tryReadText(join(packages, file.name)).matchAll(/^\/.+$|(?<=: ')\/[^']+/gm))
          this.#addPackage(path, true);
      }
    }
  }

  /** What a launcher or an interpreter keeps under the home folder. */
  #addCaches(name: string): void {
    const { npm_config_cache: npm, UV_CACHE_DIR: uv, ...env } = this.program.env;
    const inHome = (path: string): string => join(env.HOME ?? homedir(), path);
    if (name.startsWith("python")) this.#addPythonLibrary(env.PYTHONUSERBASE ?? inHome(".local"));
    if (name === "npx" || name === "npm") {
      const cache = npm ?? inHome(".npm");
      this.caches.push({ path: join(cache, "_cacache"), access: "discard", bulk: /^content-v\d+$/ });
      this.caches.push({ path: join(cache, "_npx"), access: "discard", bulk: /^node_modules$/ });
      Object.assign(this.offline, { npm_config_offline: "true", npm_config_update_notifier: "false" });
    }
    if (name === "uvx" || name === "uv") {
      this.caches.push({ path: uv ?? inHome(".cache/uv"), access: "discard", bulk: /^(?:archive|files|git)-v\d+$/ });
      this.paths.add(env.UV_PYTHON_INSTALL_DIR ?? inHome(".local/share/uv/python"));
      for (const other of ["uv", "python3"]) this.#addProgram(other);
      this.offline.UV_OFFLINE = "1";
    }
  }

  #addScript(file: string): void {
    if (SECRET.test(basename(file))) return;
    this.paths.add(file);
    const real = realPath(file);
    if (!isSystem(real)) this.#addPackage(dirname(real));
  }

  /** The package that a folder of code is part of. If there is none, the folder's code, or with `isWhole` all of it. */
  #addPackage(given: string, isWhole = false): void {
    const folder = realPath(given);
    if (!this.#isFirst(`package ${isWhole}`, folder)) return;
    this.#addModules(folder);
    const ways = listAncestors(folder).filter((way) => !this.#isShared(way));
    const root = ways.find(hasManifest) ?? (isWhole && ways.includes(folder) ? folder : undefined);
    const isSecret = (name: string): boolean => SECRET.test(name) || (name.startsWith(".") && !DOTTED_CODE.test(name));
    if (root) {
      this.addSwept(root, root.includes("/node_modules/") ? undefined : isSecret);
      this.paths.add(given);
    } else if (!listHomes().some((home) => isInside(home, folder))) {
      for (const { name } of tryListEntries(folder)) {
        const path = join(folder, name);
        const isCode =
          CODE.test(name) || /^(?:lib|src|package\.json)$/.test(name) || existsSync(join(path, "__init__.py"));
        if (isCode && !this.#isShared(path)) this.addSwept(path, isSecret);
      }
    }
  }

  /** Each `node_modules` in which Node would look from here, and the packages that are linked into it. */
  #addModules(folder: string): void {
    for (const way of listAncestors(realPath(folder))) {
      const modules = join(way, "node_modules");
      if (!existsSync(modules) || !this.#isFirst("modules", modules)) continue;
      this.paths.add(modules);
      const entries = (at: string): string[] =>
        tryListEntries(at).flatMap((entry) =>
          entry.isSymbolicLink()
            ? join(at, entry.name)
            : entry.name.startsWith("@")
              ? entries(join(at, entry.name))
              : [],
        );
      for (const link of entries(modules))
        if (!isInside(realPath(link), realPath(modules))) this.#addPackage(link, true);
    }
  }

  #isShared(folder: string): boolean {
    return this.#hidden.includes(folder) || this.#shared.some((shared) => isInside(shared, folder));
  }

  #isFirst(step: string, path: string): boolean {
    return this.#done.size < this.#done.add(`${step} ${path}`).size;
  }
}

function hasManifest(folder: string): boolean {
  return MANIFESTS.some((name) => existsSync(join(folder, name)));
}

/** The folder, and each one above it. */
function listAncestors(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...listAncestors(dirname(folder))];
}

/** The programs on a script's `#!` line. pip puts a long path on the line after it. */
function readInterpreter(file: string): string[] {
  const descriptor = attempt(() => openSync(file, "r"));
  if (descriptor === undefined) return [];
  const start = Buffer.alloc(1024);
  const text = start.toString("utf8", 0, readSync(descriptor, start));
  closeSync(descriptor);
  const [, line = "", long] = /^#!(.*)(?:\n'''exec' ["']?(\/.+?)["']? "\$0")?/.exec(text) ?? [];
  return [...line.split(/\s+/).filter((word) => /^[^-]/.test(word)), ...(long ? [long] : [])];
}
