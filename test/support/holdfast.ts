import { spawn } from "node:child_process";
import { tmpdir } from "node:os";
import { fileURLToPath } from "node:url";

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

export function holdfast(args: string[], options?: Options) {
  return startHoldfast(args, options).ended;
}

/** The environment that makes a process meet a fault: see faults.cjs. */
export function withFault(fault: string) {
  return {
    FAULT: fault,
    NODE_OPTIONS: `--require ${JSON.stringify(fileURLToPath(new URL("faults.cjs", import.meta.url)))}`,
  };
}
