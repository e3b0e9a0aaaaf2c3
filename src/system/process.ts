import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { attempt, errorCode } from "./error.js";
import { tryListEntries, tryReadText } from "./paths.js";

/** Whether a process of this id exists on this machine, whoever owns it. */
export function isRunning(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === "EPERM";
  }
}

// A server leads a process group of its own, so that a wrapper's children end with it. It thereby also loses the
// terminal, where it could fake a prompt.
export const OWN_GROUP = process.platform !== "win32";

export function killGroup(pid: number, signal: "SIGTERM" | "SIGKILL"): void {
  // The group may have ended already.
  if (OWN_GROUP) attempt(() => process.kill(-pid, signal));
  else spawnSync("taskkill", ["/pid", String(pid), "/t", "/f"], { stdio: "ignore", windowsHide: true });
}

/** Ends the group if this process dies, even by SIGKILL: a shell waits for our end of a pipe to close. */
export function startWatchdog(pid: number): ChildProcess | undefined {
  if (!OWN_GROUP) return undefined;
  const script = `read _; kill -s TERM -- -${pid} && sleep 1 && kill -s KILL -- -${pid}`;
  return spawn("/bin/sh", ["-c", script], { detached: true, stdio: ["pipe", "ignore", "ignore"] }).on(
    "error",
    () => {},
  );
}

/** The living processes under one, on Linux. */
export function listDescendants(pid: number | undefined): number[] {
  const threads = pid === undefined ? [] : tryListEntries(`/proc/${pid}/task`);
  const children = threads.flatMap(({ name }) => tryReadText(`/proc/${pid}/task/${name}/children`).match(/\d+/g) ?? []);
  const living = children.filter((child) => /\) [^ZX] [^)]*$/.test(tryReadText(`/proc/${child}/stat`))).map(Number);
  return [...living, ...living.flatMap(listDescendants)];
}
