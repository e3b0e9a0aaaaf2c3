import type { WrittenServer } from "../../config/config.js";
import { redactLaunch, type ServerSpec, serverSpec } from "../../config/servers.js";

/**
 * Resolves a server's config for a command that will not start it, so an unset variable or a missing folder
 * is no error. `unset` collects what could not be looked up.
 */
export function resolveWithoutStarting(written: WrittenServer, unset: Set<string> = new Set()): ServerSpec {
  const { name, entry } = written;
  const env = new Proxy(process.env, {
    get: (variables, key: string) => {
      if (variables[key] === undefined) unset.add(key);
      return variables[key] ?? "";
    },
  });
  // The parts that can fail are left out one by one. A web server's headers hold secrets just as variables do.
  const asProgram = {
    command: "-",
    url: undefined,
    cwd: undefined,
    folder: undefined,
    args: [...(entry.args ?? []), entry.url ?? ""],
  };
  const loose = { ...asProgram, env: { ...entry.env, ...entry.headers } };
  for (const change of [{}, loose, { ...loose, envFile: undefined }]) {
    try {
      const spec = serverSpec({ ...written, entry: { ...entry, ...change } }, { env });
      if ("envFile" in change && entry.envFile) unset.add(entry.envFile);
      return { ...spec, launch: redactLaunch(entry) };
    } catch {
      // The next attempt leaves out more.
    }
  }
  unset.add(`the server ${name}`);
  const address = { kind: "stdio", command: "", args: [], env: {} } as const;
  const effects = new Map(Object.entries(entry.effects ?? {}));
  return { name, address, launch: redactLaunch(entry), effects, own: false, secrets: [] };
}
