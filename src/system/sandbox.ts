// Starts a program in bubblewrap: with no network, and with no files but the system's and those that it is given.
import {
  accessSync,
  constants,
  cpSync,
  existsSync,
  lstatSync,
  mkdtempSync,
  readdirSync,
  readlinkSync,
  rmSync,
} from "node:fs";
import { homedir, tmpdir, userInfo } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { attempt } from "./error.js";
import { listOwnFolders } from "./home.js";
import { isInside, realPath, tryReadText, tryStat } from "./paths.js";

export interface Command {
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly cwd: string;
}

export interface Mount {
  /** A file or folder of this machine. One that is not there is passed over. */
  readonly path: string;
  /** Where the program finds it, if not at `path`. */
  readonly at?: string;
  /** `discard` is for a cache: the program may write there, and the real one stays as it is. */
  readonly access: "read" | "write" | "discard";
  /** Where there are no overlays a cache is copied, but for the folders of such a name, which are read-only. */
  readonly bulk?: RegExp;
}

/** What a program sees besides the system. Where paths nest, the deepest decides. */
export interface View {
  readonly mounts: readonly Mount[];
  /** Files and folders that a mount would show. The home folder, Holdfast's own and bound sockets need not be named. */
  readonly hidden: readonly string[];
}

export interface Sandbox {
  readonly kind: "ready";
  /** The command that runs `program` in the sandbox. Ask anew for each start, as sockets come and go. */
  confine(program: Command, view: View): Command;
}

export interface NoSandbox {
  readonly kind: "missing";
  /** Completes "There is no sandbox, since …". */
  readonly cause: string;
}

const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store"];
/** Not all of /etc, where root could read the machine's keys and passwords. */
const SETTINGS =
  /^(?:alternatives|ld[.-].*|passwd|group|hosts|nsswitch\.conf|localtime|timezone|os-release|services|protocols|mime\.types|locale\.alias|fonts|crypto-policies|(?:python|java|perl|php)[\w.-]*)$/;
const CERTIFICATES = [
  "ssl/certs",
  "ssl/cert.pem",
  "ssl/openssl.cnf",
  "pki/tls/certs",
  "pki/ca-trust",
  "ca-certificates",
];
const ISOLATION = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"];
const PROBE_MS = 10_000;

/** The copy of each cache that could get no overlay. It is made once, and lasts as long as this process. */
const cacheCopies = new Map<string, { readonly copy: string; readonly shared: readonly string[] }>();
const probed = new Map<string, Sandbox | NoSandbox>();

/** The sandbox, if it works here. It is tried once, since a system may have bubblewrap and forbid what it does. */
export function findSandbox(): Sandbox | NoSandbox {
  if (process.platform !== "linux") return { kind: "missing", cause: "bubblewrap runs only on Linux" };
  const bwrap = findProgram("bwrap", process.env.PATH);
  if (!bwrap) return { kind: "missing", cause: "bubblewrap is not installed" };
  if (!probed.has(bwrap)) probed.set(bwrap, probe(bwrap));
  return probed.get(bwrap) as Sandbox | NoSandbox;
}

/** The first program of this name in the absolute folders of a `PATH`. */
export function findProgram(name: string, path = ""): string | undefined {
  const files = path.split(delimiter).flatMap((folder) => (isAbsolute(folder) ? join(folder, name) : []));
  return files.find((file) => tryStat(file)?.isFile() && attempt(() => accessSync(file, constants.X_OK) ?? true));
}

/** Whether every sandbox shows this path. */
export function isSystem(path: string): boolean {
  return SYSTEM.some((folder) => isInside(path, folder));
}

/** The home folder, by the environment and by the account. */
export function listHomes(): string[] {
  return [homedir(), attempt(() => userInfo().homedir) ?? "/"].map(realPath).filter((path) => path !== "/");
}

/** What no sandbox shows, but for the parts that are mounted by name: the home folder, and Holdfast's own. */
export function listPrivateFolders(): string[] {
  return [...listHomes(), ...listOwnFolders()];
}

function probe(bwrap: string): Sandbox | NoSandbox {
  // Not imported, as it would slow the start of the notes server.
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const findProblem = (mounts: readonly Mount[], overlays: boolean): string | undefined => {
    const trial = { command: "/bin/sh", args: ["-c", ":"], env: {}, cwd: "/" };
    const { args, env } = confine(bwrap, trial, { mounts, hidden: [] }, () => overlays);
    const { status, stderr, error } = spawnSync(bwrap, args, { env, encoding: "utf8", timeout: PROBE_MS });
    return status === 0 ? undefined : (error?.message ?? (stderr.trim().split("\n")[0] || `exit code ${status}`));
  };
  const problem = findProblem([], false);
  if (problem) return { kind: "missing", cause: `bubblewrap does not work here (${problem})` };
  // An overlay needs bubblewrap 0.11, and a file system that takes one.
  const overlays = new Map<string, boolean>();
  const takesOverlay = (path: string): boolean => {
    if (!overlays.has(path)) overlays.set(path, !findProblem([{ path, access: "discard" }], true));
    return overlays.get(path) === true;
  };
  return { kind: "ready", confine: (program, view) => confine(bwrap, program, view, takesOverlay) };
}

/** One thing that is put at a path of the empty root. */
type Layer = { readonly at: string } & (
  | { readonly kind: Mount["access"] | "hidden" | "link"; readonly source: string; readonly bulk?: RegExp }
  | { readonly kind: "temporary" | "empty" }
);

function confine(bwrap: string, program: Command, view: View, takesOverlay: (path: string) => boolean): Command {
  const cwd = realPath(program.cwd);
  const [flags, readOnly] = [[...ISOLATION, "--proc", "/proc", "--dev", "/dev"], ["/"]];
  for (const layer of dropCovered(listLayers(view, cwd))) {
    const { kind, at } = layer;
    if (kind === "read" || kind === "write") flags.push(kind === "read" ? "--ro-bind" : "--bind", layer.source, at);
    else if (kind === "link") flags.push("--symlink", layer.source, at);
    else if (kind === "discard" && takesOverlay(layer.source))
      flags.push("--overlay-src", layer.source, "--tmp-overlay", at);
    else if (kind === "discard") flags.push(...imitateOverlay(layer.source, at, layer.bulk));
    else if (kind === "hidden" && tryStat(layer.source)?.isDirectory() === false)
      flags.push("--dev-bind", "/dev/null", at);
    else {
      flags.push("--tmpfs", at);
      // Else a write there would seem to work, and vanish.
      if (kind !== "temporary") readOnly.push(at);
    }
  }
  // The loader's variables would take effect in bubblewrap itself, which runs outside.
  const variables = Object.entries(program.env);
  const loaders = variables.filter(([name]) => name.startsWith("LD_"));
  flags.push(...readOnly.flatMap((at) => ["--remount-ro", at]), ...loaders.flatMap((pair) => ["--setenv", ...pair]));
  return {
    command: bwrap,
    args: [...flags, "--chdir", cwd, "--", program.command, ...program.args],
    env: Object.fromEntries(variables.filter((pair) => !loaders.includes(pair))),
    cwd: "/",
  };
}

/** Every layer, each after those that it lies in. */
function listLayers({ mounts, hidden }: View, cwd: string): Layer[] {
  const settings = [...readdirSync("/etc").filter((name) => SETTINGS.test(name)), ...CERTIFICATES];
  const system = [...SYSTEM, ...settings.map((name) => `/etc/${name}`)].map(
    (path): Mount => ({ path, access: "read" }),
  );
  const present = [...system, ...mounts].filter(({ path }) => existsSync(path));
  const binds = present.map(({ path, at, access, bulk }) => ({
    bulk,
    kind: access,
    source: realPath(path),
    at: realPath(at ?? path),
  }));
  const links = [...present.map(({ path, at }) => at ?? path), homedir()].flatMap((path) => listLinks(path));
  const sockets = listBoundSockets().filter((path) => !binds.some(({ source }) => source === path));
  const sources = [...listPrivateFolders(), ...hidden.map(realPath), ...sockets].filter((path) => existsSync(path));
  const masks = [...new Set(sources)].flatMap((source) => {
    const moved = binds.flatMap((bind) => (isInside(source, bind.source) ? placeOf(source, bind.source, bind.at) : []));
    return [...new Set([source, ...moved])].map((at): Layer => ({ kind: "hidden", source, at }));
  });
  const isReplaced = ({ at }: Layer): boolean => binds.some((bind) => bind.at === at && bind.source !== at);
  const folders: Layer[] = [
    { kind: "temporary", at: "/tmp" },
    ...(cwd === "/" ? [] : [{ kind: "empty", at: cwd } as const]),
  ];
  const layers = [...binds, ...masks.filter((mask) => !isReplaced(mask)), ...links, ...folders];
  return layers.sort((a, b) => a.at.length - b.at.length);
}

/** Leaves out what the layer beneath already shows, or already hides. */
function dropCovered(layers: readonly Layer[]): Layer[] {
  const kept: Layer[] = [];
  for (const layer of layers) {
    const beneath = kept.findLast(({ at }) => layer.at === at || layer.at.startsWith(`${at}/`));
    const isBind = beneath?.kind === "read" || beneath?.kind === "write" || beneath?.kind === "discard";
    const shown = isBind ? placeOf(layer.at, beneath.at, beneath.source) : undefined;
    const isNeeded = (): boolean => {
      // Where nothing shows it, a hidden folder still gets an empty stand-in, in which a write fails.
      if (layer.kind === "hidden") return isBind ? shown === layer.source : !!tryStat(layer.source)?.isDirectory();
      if (layer.kind === "read") return beneath?.kind !== "read" || shown !== layer.source;
      return layer.kind === "write" || layer.kind === "discard" || (!isBind && beneath?.at !== layer.at);
    };
    if (isNeeded()) kept.push(layer);
  }
  return kept;
}

function placeOf(path: string, from: string, to: string): string {
  return join(to, relative(from, path));
}

/** The links on the way to a path, so that it leads to the same place inside. */
function listLinks(path: string, hops = 40): Layer[] {
  if (dirname(path) === path || hops === 0 || realPath(path) === path) return [];
  const at = join(realPath(dirname(path)), basename(path));
  const source = attempt(() => readlinkSync(at));
  const own: Layer[] = source
    ? [{ kind: "link", source, at }, ...listLinks(resolve(dirname(at), source), hops - 1)]
    : [];
  return [...listLinks(dirname(path), hops), ...own];
}

/** A read-only mount does not keep a program from connecting to a socket in it. Abstract ones go with the network. */
function listBoundSockets(): string[] {
  const table = tryReadText("/proc/net/unix");
  const paths = new Set([...table.matchAll(/^(?:\S+ +){7}(\/.*)$/gm)].map(([, path = ""]) => path));
  return [...paths].map(realPath).filter((path) => tryStat(path)?.isSocket());
}

/** npm and uv write to their caches even to read from them. */
function imitateOverlay(source: string, at: string, bulk?: RegExp): string[] {
  const { copy, shared } = cacheCopies.get(source) ?? copyCache(source, bulk);
  cacheCopies.set(source, { copy, shared });
  return ["--bind", copy, at, ...shared.flatMap((path) => ["--ro-bind-try", path, placeOf(path, source, at)])];
}

function copyCache(source: string, bulk?: RegExp): { copy: string; shared: string[] } {
  const copy = mkdtempSync(join(tmpdir(), "holdfast-cache-"));
  process.once("exit", () => rmSync(copy, { recursive: true, force: true }));
  const shared: string[] = [];
  const filter = (path: string): boolean => {
    const isBulk = bulk?.test(basename(path)) === true && lstatSync(path).isDirectory();
    if (isBulk) shared.push(path);
    return !isBulk;
  };
  cpSync(source, copy, { recursive: true, verbatimSymlinks: true, filter });
  return { copy, shared };
}
