import { errorCode } from "./error.js";

/** Whether a process of this id exists on this machine, whoever owns it. */
export function isRunning(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === "EPERM";
  }
}
