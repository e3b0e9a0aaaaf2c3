import { basename, dirname, join, relative, sep } from "node:path";
import { listInstructionFiles } from "../config/instructions.js";
import { LOCK_NAME, lockFilePath } from "../config/lock.js";
import { isBuiltIn, type ServerSpec } from "../config/servers.js";
import type { Setup } from "../config/setup.js";
import type { Call } from "../gate/call.js";
import { CONFIG_NAME, userConfigFile, userFolder } from "../system/home.js";
import type { JsonObject } from "../system/json.js";
import { isInside, realPath, slashed } from "../system/paths.js";
import type { ProtectedFiles } from "../workspace/protected.js";
import { listNames, listPaths } from "./arguments.js";

/** Tells whether a call aims at the files that hold the user's rules, instructions and answers, or the record of the run. */
export class OwnFiles {
  readonly #places: readonly { path: string; what: string }[];
  /** A tool may take the folder and the name apart. */
  readonly #configName: string;

  constructor(setup: Pick<Setup, "configFile" | "instructionsFile" | "notes" | "home">, traceFile: string) {
    const { configFile, instructionsFile, notes, home } = setup;
    const instructions = [instructionsFile ?? [], notes ? listInstructionFiles(notes) : []].flat();
    const configs = [userConfigFile(home), configFile].filter((path) => path !== undefined);
    const places = [
      ...configs.map((path) => ({ path, what: "config" })),
      ...configs.map((path) => ({ path: lockFilePath(path), what: "pins" })),
      ...instructions.map((path) => ({ path, what: "instructions" })),
      { path: traceFile, what: "trace" },
      ...(["traces", "held", "history", "state", "cache"] as const).map((kind) => ({
        path: userFolder(kind, home),
        what: `${kind} folder`,
      })),
    ];
    this.#configName = basename(configFile ?? CONFIG_NAME).toLowerCase();
    // A file that is a link counts twice: the link can be replaced, and so can what it leads to.
    this.#places = places.flatMap(({ path, what }) => [
      { path: comparable(path), what },
      { path: join(comparable(dirname(path)), basename(path).normalize().toLowerCase()), what },
    ]);
  }

  /** Those that a change to this folder could touch. Such a change is judged by its files, and not by its arguments. */
  listIn(folder: string): ProtectedFiles {
    const root = comparable(folder);
    const inside = this.#places
      .filter(({ path }) => isInside(path, root))
      .map(({ path, what }) => [slashed(relative(root, path)), what]);
    return { [`/${CONFIG_NAME}`]: "config", [`/${LOCK_NAME}`]: "pins", ...Object.fromEntries(inside) };
  }

  /** What the call aims at, if anything. It goes by the arguments, and cannot know what a server makes of them. */
  findTarget(
    { connection, effect }: Pick<Call, "effect"> & { connection: { spec: ServerSpec } },
    args: JsonObject,
  ): string | undefined {
    // What a built-in server would change is known: see `listIn`.
    if (effect === "read" || isBuiltIn(connection.spec)) return undefined;
    for (const text of listNames(args)) {
      const lower = text.toLowerCase();
      if (lower.includes(CONFIG_NAME) || lower === this.#configName) return "config";
      if (lower.includes(LOCK_NAME)) return "pins";
      const paths = listPaths(connection.spec, text).map(comparable);
      const hit = this.#places.find(({ path }) =>
        paths.some(
          (target) => liesIn(target, path) || (effect !== "write" && effect !== "fetch" && liesIn(path, target)),
        ),
      );
      if (hit) return hit.what;
    }
    return undefined;
  }
}

/** With links followed, and in one case and form, as some file systems ignore both. */
function comparable(path: string): string {
  return realPath(path).normalize("NFC").toLowerCase();
}

/** `isInside` for two `comparable` paths, which need no resolving. */
function liesIn(path: string, folder: string): boolean {
  return (path + sep).startsWith(folder.endsWith(sep) ? folder : folder + sep);
}
