// What a sandboxed server sees: the system, its own code, the mirror at the folder's path, and the paths under `read`.

import { join } from "node:path";
import { findInstallation } from "../../system/installation.js";
import { isInside, realPath, tryListEntries } from "../../system/paths.js";
import type { Command, Mount, Sandbox } from "../../system/sandbox.js";
import type { MirroredFolder } from "./folder.js";

interface Confinement {
  readonly sandbox: Sandbox;
  readonly mirror: string;
  readonly configFile: string | undefined;
}

/** Follows the failure of a server to start there. */
export const SANDBOX_ADVICE =
  'It ran in the sandbox, where it has no network and sees only its own code and its "folder". List what else it ' +
  'needs under that key\'s "read". For npx or uvx, run it once by hand, to fill the cache.';

export function confine(
  program: Command,
  folder: MirroredFolder,
  { sandbox, mirror, configFile }: Confinement,
): Command {
  const read = [...folder.skip, ...folder.read].filter((path) => !folder.hides(path));
  const installation = findInstallation(program, { hidden: configFile ? [realPath(configFile)] : [], read });
  // Code that lies in the folder is in the mirror too.
  const shown = installation.mounts.filter(({ path }) => {
    const real = realPath(path);
    if (folder.hides(real)) return false;
    return !isInside(real, folder.path) || read.some((part) => part !== folder.path && isInside(real, part));
  });
  const mounts: Mount[] = [...shown, { path: mirror, at: folder.path, access: "write" }];
  const hidden = [
    ...installation.hidden,

    ...shown.flatMap(({ path }) => listExcluded(realPath(path), folder)),
  ];
  // Python would else add its caches to the draft.
  const env = { PYTHONDONTWRITEBYTECODE: "1", ...installation.env, ...program.env };
  return sandbox.confine({ ...program, env }, { mounts, hidden });
}

/** What a mount would show of the excluded files, of their trash and of their history. */
function listExcluded(mount: string, { excluding, hides, path: mirrored, read }: MirroredFolder): string[] {
  const visit = (folder: string): string[] =>
    tryListEntries(folder).flatMap((entry) => {
      const path = join(folder, entry.name);
      if (hides(path) || entry.name === ".trash" || (entry.name === ".git" && !read.includes(path))) return path;
      return entry.isDirectory() && path !== mirrored ? visit(path) : [];
    });
  return excluding.flatMap((root) => (isInside(root, mount) ? visit(root) : isInside(mount, root) ? visit(mount) : []));
}
