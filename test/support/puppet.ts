import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { folderWith, jsonLines } from "./files.js";

const SERVER = fileURLToPath(new URL("puppet-server.js", import.meta.url));

export const READS = { readOnlyHint: true, openWorldHint: false };

/** A server that behaves as the spec says (see puppet-server.js). A tool's `effect` goes into the config entry. */
export function puppet(spec) {
  const file = join(folderWith(), "puppet.json");
  const become = (next) => writeFileSync(file, JSON.stringify(next));
  const events = () => (existsSync(`${file}.log`) ? jsonLines(readFileSync(`${file}.log`, "utf8")) : []);
  const effects = (spec.tools ?? []).filter(({ effect }) => effect).map(({ name, effect }) => [name, effect]);
  become(spec);
  return {
    entry: { command: process.execPath, args: [SERVER, file], effects: Object.fromEntries(effects) },
    become,
    events,
    calls: () => events().flatMap(({ call }) => call ?? []),
    /** The processes that it started and that still run. */
    survivors: () => events().flatMap(({ pid }) => (pid && isAlive(pid) ? pid : [])),
  };
}

/** Writes a config in a new folder. */
export function configWith(config) {
  return join(folderWith({ "holdfast.json": JSON.stringify(config, null, 2) }), "holdfast.json");
}

function isAlive(pid: number) {
  try {
    if (process.platform === "win32") return process.kill(pid, 0);
    // An orphan stays a zombie where nothing reaps it.
    const state = existsSync("/proc/self")
      ? readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]
      : execFileSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" });
    return !state?.startsWith("Z");
  } catch {
    return false;
  }
}
