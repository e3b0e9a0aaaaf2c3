import spawn from "cross-spawn";
import { milliseconds } from "../../config/limits.js";
import { HoldfastError } from "../../system/error.js";
import type { Command } from "../../system/sandbox.js";
import { truncate, visible } from "../../system/visible.js";

/** What a command prints. `failed` is set unless it exits with 0. */
export function runProbe(
  { command, args, cwd, env }: Command,
  seconds: number,
): Promise<{ text: string; failed: boolean }> {
  return new Promise((resolve) => {
    const child = spawn(command, args, { cwd, env, timeout: milliseconds(seconds), killSignal: "SIGKILL" });
    const output = { stdout: "", stderr: "" };
    child.stdin?.end();
    for (const name of ["stdout", "stderr"] as const) {
      child[name]?.setEncoding("utf8").on("data", (text: string) => {
        output[name] += text;
      });
    }
    child.on("error", (error) => resolve({ text: error.message, failed: true }));
    child.on("close", (code, signal) => {
      const problem = `it ended with ${signal ?? `code ${code}`}. ${output.stderr.trim().slice(-300)}`;
      resolve(code === 0 ? { text: output.stdout, failed: false } : { text: problem, failed: true });
    });
  });
}

/** A probe that fails from the start would always give the same output, and so see nothing. */
export function checked(
  where: string,
  read: () => Promise<{ text: string; failed: boolean }>,
  advice = "Mend it.",
): () => Promise<string> {
  let first = true;
  return async () => {
    const { text, failed } = await read();
    if (failed && first) {
      throw new HoldfastError(
        `${where}: This probe fails on the untouched world: ${visible(truncate(text, 400))} ${advice}`,
      );
    }
    first = false;
    return text;
  };
}
