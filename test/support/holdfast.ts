import { spawn } from "node:child_process";
import { tmpdir } from "node:os";
import { fileURLToPath } from "node:url";
import { canReuse, runReused } from "./reused-process.js";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const BINARY = fileURLToPath(new URL("../../dist/holdfast.cjs", import.meta.url));

interface Options {
  cwd?: string;
  env?: Record<string, string | undefined>;
  input?: string | Uint8Array;
}

/** Starts the built binary with no terminal. `ended` gives its exit code and output. */
export function startHoldfast(args: string[], { cwd = tmpdir(), env, input }: Options = {}) {
  const child = spawn(process.execPath, [BINARY, ...args], {
    cwd,
    env: { ...process.env, ...env },
    stdio: [input === undefined ? "ignore" : "pipe", "pipe", "pipe"],
  });
  child.stdin?.on("error", () => {}).end(input);
  const output = { stdout: "", stderr: "" };
  child.stdout!.setEncoding("utf8").on("data", (text) => {
    output.stdout += text;
  });
  child.stderr!.setEncoding("utf8").on("data", (text) => {
    output.stderr += text;
  });
  const ended = new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) =>
    child.on("close", (code) => resolve({ code, ...output })),
  );
  return { child, output, ended };
}

/** Runs a command of the built binary to its end, with no terminal. */
export async function holdfast(args: string[], { cwd = tmpdir(), env, input }: Options = {}) {
  // A server waits for the end of its input, which a process sees only once.
  if (input !== undefined || ["proxy", "notes"].includes(args[0]) || !canReuse(env))
    return startHoldfast(args, { cwd, env, input }).ended;
  const output = { stdout: "", stderr: "" };
  const onOutput = (text, stream) => {
    output[stream] += text;
  };
  const code = await runReused(BINARY, args, { kind: "piped", cwd, env, onOutput });
  return { code, ...output };
}

/** The environment that makes a process meet a fault: see faults.cjs. */
export function withFault(fault: string) {
  return {
    FAULT: fault,
    NODE_OPTIONS: `--require ${JSON.stringify(fileURLToPath(new URL("faults.cjs", import.meta.url)))}`,
  };
}
