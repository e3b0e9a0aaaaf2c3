import { closeSync, fdatasyncSync, ftruncateSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { attempt, errorCode, HoldfastError } from "../system/error.js";
import { isRunning } from "../system/process.js";
import type { CallLine, Unnumbered } from "./lines.js";

/**
 * A run's calls that are under way and are not reads, on disk before they start. The trace has one line a step, written when the
 * result is known, so after a crash only this file can tell that such a call may have happened.
 * Its first line is the id of the process that has the run open.
 */
export class InFlight {
  readonly #file: string;
  readonly #descriptor: number;
  readonly #head = `${process.pid}\n`;
  #count = 0;

  constructor(file: string) {
    this.#file = file;
    rmSync(file, { force: true });
    this.#descriptor = openSync(file, "ax", 0o600);
    writeFileSync(this.#descriptor, this.#head);
  }

  add(json: string, sync: boolean): void {
    writeFileSync(this.#descriptor, `${json}\n`);
    if (sync) fdatasyncSync(this.#descriptor);
    this.#count++;
  }

  /** Says that one of the effects has its line in the trace. */
  clear(): void {
    if (--this.#count === 0) ftruncateSync(this.#descriptor, this.#head.length);
  }

  close(): void {
    closeSync(this.#descriptor);
    if (this.#count === 0) rmSync(this.#file, { force: true });
  }
}

/** The lines to record for the effects that were under way when the run's process died. */
export function leftInFlight(file: string): Unnumbered<CallLine>[] {
  const pid = findOwnerProcess(file);
  if (pid === process.pid)
    throw new HoldfastError(`That run is still open in process ${pid}, which is this one. Close its gate first.`);
  if (pid) {
    throw new HoldfastError(`That run is still open in process ${pid}. End it first; if it has ended, delete ${file}.`);
  }
  return readWholeLines(file)
    .slice(1)
    .map((line) => {
      const call = attempt(() => JSON.parse(line) as Unnumbered<CallLine>);
      if (!call)
        throw new HoldfastError(`${file} is damaged. It lists calls that may have run: read it, then delete it.`);
      return call;
    });
}

/** The process that has the run open, if it still lives. */
export function findOwnerProcess(file: string): number | undefined {
  const pid = Number(readWholeLines(file)[0]);
  return isRunning(pid) ? pid : undefined;
}

/** What follows the last line break was cut short, so that effect never started. */
function readWholeLines(file: string): string[] {
  try {
    return readFileSync(file, "utf8").split("\n").slice(0, -1);
  } catch (error) {
    if (errorCode(error) === "ENOENT") return [];
    throw error;
  }
}
