import { stripVTControlCharacters } from "node:util";
import spawn from "cross-spawn";
import { errorCode } from "../../system/error.js";
import { killGroup, OWN_GROUP, startWatchdog } from "../../system/process.js";
import { truncate } from "../../system/visible.js";
import type { AgentInput } from "./driver.js";

export interface Program {
  readonly command: string;
  readonly args: readonly string[];
  /** Set if `command` is a line for the shell. */
  readonly shell?: boolean;
  readonly cwd: string;
  /** All of its environment. */
  readonly env: Readonly<Record<string, string>>;
}

export const MADE_UP_KEY = "holdfast-made-up-key";
const OUTPUT_KEPT = 4000;
const DRAIN_MS = 250;

/** Runs an agent's program with no terminal and no input, and ends all that it has started. Rejects if it fails. */
export async function runProgram({ command, args, ...options }: Program, { model, signal }: AgentInput): Promise<void> {
  signal.throwIfAborted();
  const child = spawn(command, [...args], {
    ...options,
    stdio: ["ignore", "pipe", "pipe"],
    detached: OWN_GROUP,
    windowsHide: true,
  });
  const { pid } = child;
  const watchdog = pid === undefined ? undefined : startWatchdog(pid);
  const kill = (): void => void (pid !== undefined && killGroup(pid, "SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name]?.setEncoding("utf8").on("data", (text: string) => {
      output[name] = (output[name] + text).slice(-OUTPUT_KEPT);
    });
  }
  signal.addEventListener("abort", kill);
  try {
    const ending = await new Promise<number | string>((resolve, reject) => {
      child.on("error", (error) =>
        reject(errorCode(error) === "ENOENT" ? new Error(`There is no ${command} in PATH. Install it.`) : error),
      );
      child.on("close", (code, by) => resolve(code ?? String(by)));
      child.on("exit", (code, by) => {
        kill();
        // A child that left the group may hold the pipes for good.
        setTimeout(resolve, DRAIN_MS, code ?? String(by)).unref();
      });
    });
    signal.throwIfAborted();
    // Some agents say by their exit code that they refused a call. One that heard the model out has not crashed.
    if (ending === 0 || (typeof ending === "number" && model.answer !== undefined)) return;
    const how = typeof ending === "number" ? `exited with code ${ending}` : `was ended by ${ending}`;
    throw new Error(`It ${how}. ${findComplaint(output.stderr.trim() || output.stdout)}`.trim());
  } finally {
    signal.removeEventListener("abort", kill);
    watchdog?.kill("SIGKILL");
    for (const stream of child.stdio) stream?.destroy();
  }
}

/** The last line that names an error, else the last line. */
function findComplaint(output: string): string {
  const lines = stripVTControlCharacters(output).trim().split(/\r?\n/);
  const complaint = lines.findLast((line) => /error|invalid|unknown/i.test(line) && !/^\s+at /.test(line));
  return truncate((complaint ?? lines.at(-1) ?? "").trim(), 300);
}

/** One word for a POSIX shell. */
export function quoteWord(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}
