import spawn from "cross-spawn";
import { findInstallation, type Installation } from "../../system/installation.js";
import { type Command, findSandbox, type Mount } from "../../system/sandbox.js";

const TIMEOUT_MS = 120_000;

const installations = new Map<string, Installation>();

/**
 * Runs a program on a folder of the copy, and gives what it prints, or undefined if it fails. A copy can tell a program
 * what to run, so where there is a sandbox, the program sees that folder and no other.
 */
export function inspect(program: Command, access: Mount["access"]): string | undefined {
  const sandbox = findSandbox();
  const { command, args, env, cwd } =
    sandbox.kind === "ready" ? sandbox.confine(program, findView(program, access)) : program;
  const options = { cwd, env, encoding: "utf8", maxBuffer: 2 ** 29, timeout: TIMEOUT_MS } as const;
  const { status, stdout } = spawn.sync(command, args, options);
  return status === 0 ? stdout : undefined;
}

/** Only what it takes to find and start a program: none of the user's settings, and no secret. */
export function bareEnvironment(): Record<string, string> {
  const kept = Object.entries(process.env).filter(([name]) =>
    /^(?:PATH|PATHEXT|SYSTEMROOT|PYENV_VERSION)$/i.test(name),
  );
  return Object.fromEntries(kept) as Record<string, string>;
}

function findView({ command, env, cwd }: Command, access: Mount["access"]): Installation {
  const key = `${command} ${env.PATH}`;
  const found = installations.get(key) ?? findInstallation({ command, args: [], env, cwd: "/" });
  installations.set(key, found);
  return { ...found, mounts: [...found.mounts, { path: cwd, access }] };
}
