// What may run where there is no sandbox. Only its own configuration keeps it on the copy there.
import { resolve } from "node:path";
import type { WrittenServer } from "../../config/config.js";
import { expandTilde } from "../../system/home.js";
import { collectStrings } from "../../system/json.js";
import { isInside } from "../../system/paths.js";
import type { NoSandbox } from "../../system/sandbox.js";
import { type Lead, readLeads } from "./leads.js";
import { listRealPaths } from "./live.js";

/** Whether a command line or an environment uses one of the test's variables. */
export function usesVariable(texts: unknown, variable: "world" | "outbox"): boolean {
  const use = variable === "world" ? /\$\{world(?:\}|:-)/ : /\$\{outbox\./;
  return collectStrings(texts).some((text) => use.test(text));
}

/** Whether the server is told of one of the test's variables. */
export function namesVariable(
  { entry: { command, args, env, cwd } }: WrittenServer,
  variable: "world" | "outbox",
): boolean {
  return usesVariable([command, args, env, cwd], variable);
}

export function namesTestVariable(server: WrittenServer): boolean {
  return namesVariable(server, "world") || namesVariable(server, "outbox");
}

/** Why a server might act on something real. Undefined if it is told of nothing but the copy and the outbox. */
export function findWayOut(
  server: WrittenServer,
  world: string | undefined,
  copied: readonly string[],
  folder?: { readonly path: string; readonly world?: string; readonly isNamed: boolean },
): string | undefined {
  if (!namesTestVariable(server)) return "its entry names neither ${world} nor ${outbox.*}";
  if (folder && !folder.isNamed) return `only its "folder" names the real ${folder.path}`;
  const known = folder ? [...copied, folder.path] : copied;
  const real = listRealPaths(server).find((path) => !known.some((it) => isInside(path, it)));
  if (real) return `its entry also names the real ${real}`;
  return findLead(server, world ?? folder?.world);
}

/** Says which real place the server would learn of from its copy, if any. */
export function findLead(server: WrittenServer, world: string | undefined): string | undefined {
  const [lead] = listLeads(server, world);
  return lead && `a copy of ${lead.file} still leads to ${lead.target}`;
}

/** The real places that the settings in a server's data name. */
export function listLeads(server: WrittenServer, world: string | undefined): Lead[] {
  const startsInCopy = usesVariable(server.entry.cwd, "world");
  const paths = new Set([...listRealPaths(server, world), ...(world && startsInCopy ? [world] : [])]);
  const cwd = startsInCopy ? undefined : resolve(server.folder, expandTilde(server.entry.cwd ?? "."));
  return [...paths].flatMap((path) => readLeads(path, cwd));
}

/** The cause and the next steps for a server or a probe that is not started. `name` is as `unconfined` would list it. */
export function explainBarred(name: string, wayOut: string, { cause }: NoSandbox): string {
  const install =
    process.platform === "linux" ? "Install bubblewrap, and allow it user namespaces" : "Test on Linux with bubblewrap";
  return (
    `${name} was not started: ${wayOut}, and there is no sandbox, since ${cause}. ${install}. ` +
    `Or give it its data only through \${world}, or list ${name} under the scenario's unconfined if it may run with all your access.`
  );
}
