// What may run where there is no sandbox. Only its own configuration keeps it on the copy there.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { WrittenServer } from "../../config/config.js";
import { attempt } from "../../system/error.js";
import { collectStrings } from "../../system/json.js";
import { isInside, tryStat } from "../../system/paths.js";
import { isSystem, type NoSandbox } from "../../system/sandbox.js";
import { listRealState } from "./live.js";

const MAX_SETTINGS_BYTES = 2 ** 16;
/** An absolute path as the whole value of a setting, in INI, YAML, TOML or JSON. */
const SETTING = /[=:][ \t]*["']?((?:\/|[A-Za-z]:[\\/])[^\r\n"'#]+)/g;

/** Whether a command line or an environment uses one of the test's variables. */
export function usesVariable(texts: unknown, variable: "world" | "outbox"): boolean {
  const use = variable === "world" ? /\$\{world(?:\}|:-)/ : /\$\{outbox\./;
  return collectStrings(texts).some((text) => use.test(text));
}

/** Whether the server is told of one of the test's variables. */
export function names({ entry: { command, args, env, cwd } }: WrittenServer, variable: "world" | "outbox"): boolean {
  return usesVariable([command, args, env, cwd], variable);
}

export function isOnTest(server: WrittenServer): boolean {
  return names(server, "world") || names(server, "outbox");
}

/** Why a server might act on something real. Undefined if it is told of nothing but the copy and the outbox. */
export function findWayOut(
  server: WrittenServer,
  world: string | undefined,
  copied: readonly string[],
): string | undefined {
  if (!isOnTest(server)) return "its entry names neither ${world} nor ${outbox.*}";
  const real = listRealState(server).find((path) => !copied.some((it) => isInside(path, it)));
  if (real) return `its entry also names the real ${real}`;
  for (const path of listRealState(server, world)) {
    const named = findNamedPath(path);
    if (named) return `a copy of ${path} still leads to ${named}`;
  }
  return undefined;
}

/** The cause and the next steps for a server or a probe that is not started. `name` is as `unconfined` would list it. */
export function explainBarred(name: string, wayOut: string, { cause }: NoSandbox): string {
  const install =
    process.platform === "linux" ? "Install bubblewrap, and allow it user namespaces" : "Test on Linux with bubblewrap";
  return (
    `${name} was not started: ${wayOut}, and there is no sandbox, since ${cause}. ${install}. ` +
    `Or give it its data only through \${world}, or list ${name} under the scenario's unconfined if it may run with all your access.`
  );
}

/** A real folder that a settings file names, or the place that a repository keeps its work or its history in. */
function findNamedPath(path: string): string | undefined {
  const stats = tryStat(path);
  const read = (file: string): string => attempt(() => readFileSync(file, "utf8")) ?? "";
  if (stats?.isDirectory()) {
    if (existsSync(join(path, ".git", "commondir"))) return "another repository";
    return /^\s*worktree\s*=\s*(.+)$/im.exec(read(join(path, ".git", "config")))?.[1];
  }
  if (!stats?.isFile() || stats.size > MAX_SETTINGS_BYTES || path.endsWith(".jsonl")) return undefined;
  const values = [...read(path).matchAll(SETTING)].map(([, value = ""]) => value.trim());
  return values.find((value) => !value.startsWith("//") && !isSystem(value) && existsSync(value));
}
