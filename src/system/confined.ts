// Runs one of the machine's programs, such as git, on files that are not to be trusted.
import type { SpawnSyncReturns } from "node:child_process";
import { findInstallation, type Installation } from "./installation.js";
import { type Command, findSandbox, type Mount } from "./sandbox.js";

const TIMEOUT_MS = 120_000;

const installations = new Map<string, Installation>();

/** Runs a program on its working folder, and gives what it prints, or undefined if it fails. */
export function readOutput(program: Command, access: Mount["access"]): string | undefined {
  const { status, stdout } = runConfined(program, [{ path: program.cwd, access }]);
  return status === 0 ? stdout.toString() : undefined;
}

/** Files can tell a program what to run, so where there is a sandbox, it sees these folders and no other. */
export function runConfined(
  program: Command,
  folders: readonly Mount[],
  timeout = TIMEOUT_MS,
): SpawnSyncReturns<Buffer> {
  const sandbox = findSandbox();
  const { command, args, env, cwd } =
    sandbox.kind === "ready" ? sandbox.confine(program, findView(program, folders)) : program;
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  return spawnSync(command, args, { cwd, env, maxBuffer: 2 ** 29, timeout, windowsHide: true });
}

/** Only what it takes to find and start a program: none of the user's settings, and no secret. */
export function bareEnvironment(): Record<string, string> {
  const kept = Object.entries(process.env).filter(([name]) =>
    /^(?:PATH|PATHEXT|SYSTEMROOT|PYENV_VERSION)$/i.test(name),
  );
  return Object.fromEntries(kept) as Record<string, string>;
}

function findView({ command, env }: Command, folders: readonly Mount[]): Installation {
  const key = `${command} ${env.PATH}`;
  const found = installations.get(key) ?? findInstallation({ command, args: [], env, cwd: "/" });
  installations.set(key, found);
  return { ...found, mounts: [...found.mounts, ...folders] };
}
