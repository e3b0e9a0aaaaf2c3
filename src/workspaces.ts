// Which folders of a set-up share a draft, and what runs on each. The code behind them is loaded at its first use.

import { FILES, NOTES } from "./config/config.js";
import type { ServerSpec } from "./config/servers.js";
import type { Setup } from "./config/setup.js";
import { findRoot, type HeldFile } from "./review/held.js";
import { isInside, realPath, tryStat } from "./system/paths.js";
import type { FolderServer } from "./workspace/mirror/open.js";
import type { Workspace, WorkspaceServer } from "./workspace/workspace.js";

type Scopes = Pick<Setup, "notes" | "files" | "home">;

export interface FolderSpec extends ServerSpec {
  /** Stands in for a new copy of `folder`. The injection test keeps one mirror for all of its runs. */
  readonly openFolder?: () => FolderServer;
}

/** Copies the folder of each server that has one. Throws for one that is too large. */
export async function openFolderServers(
  setup: Omit<Setup, "servers"> & { readonly servers: readonly FolderSpec[] },
  onNotice: (notice: string) => void,
): Promise<Map<string, FolderServer>> {
  const { home, configFile, servers } = setup;
  const opened = new Map<string, FolderServer>();
  if (!servers.some(({ folder }) => folder)) return opened;
  const [{ openFolderServer }, { findFolderLimits }] = await Promise.all([
    import("./workspace/mirror/open.js"),
    import("./files/reach.js"),
  ]);
  const given = { ...findFolderLimits(setup), home, onNotice };
  try {
    for (const { name, folder, openFolder } of servers)
      if (folder)
        opened.set(name, openFolder?.() ?? openFolderServer({ server: name, ...folder, ...given }, configFile));
  } catch (error) {
    for (const server of opened.values()) server.close();
    throw error;
  }
  return opened;
}

/**
 * For each server whose calls can be rehearsed, the root of its workspace: the outermost folder that holds its own.
 * So servers that share a file share a draft. If that is the notes' folder, it is spelt as they spell it.
 */
export function findRoots({ notes, files }: Scopes, servers: ReadonlyMap<string, FolderServer>): Map<string, string> {
  const folders = new Map<string, string>();
  if (notes) folders.set(NOTES, realPath(notes.folder));
  if (files) folders.set(FILES, realPath(files.folder));
  for (const [name, { kind, folder }] of servers) if (kind === "sandboxed") folders.set(name, folder.path);
  const outermostFirst = [...folders.values()].sort((a, b) => a.length - b.length);
  return new Map(
    [...folders].map(([name, folder]) => {
      const root = outermostFirst.find((other) => isInside(folder, other)) ?? folder;
      return [name, notes && root === folders.get(NOTES) ? notes.folder : root];
    }),
  );
}

/** A workspace on a folder, with those of our own servers that lie in it. */
export async function openWorkspace(scopes: Scopes, folder: string): Promise<Workspace> {
  const { home } = scopes;
  const root = realPath(folder);
  const [notes, files] = [scopes.notes, scopes.files].map((scope) =>
    scope && isInside(realPath(scope.folder), root) ? scope : undefined,
  ) as [Scopes["notes"], Scopes["files"]];
  const [{ Workspace }, { FolderFormats }] = await Promise.all([
    import("./workspace/workspace.js"),
    import("./files/formats.js"),
  ]);
  const servers: WorkspaceServer[] = [];
  if (notes) {
    const { createNotesPlanner } = await import("./notes/workspace.js");
    servers.push({ name: NOTES, folder: notes.folder, createPlanner: (tree) => createNotesPlanner(notes, tree, home) });
  }
  if (files) {
    const { createFilesPlanner } = await import("./files/planner.js");
    const createPlanner: WorkspaceServer["createPlanner"] = (tree) => createFilesPlanner({ ...scopes, files }, tree);
    servers.push({ name: FILES, folder: files.folder, createPlanner });
  }
  const createFormats: ConstructorParameters<typeof Workspace>[0]["createFormats"] = (draft) =>
    new FolderFormats(root, draft, { ...scopes, notes });
  return new Workspace({ root, encoding: notes?.encoding, home, servers, createFormats });
}

/** A workspace for each folder that the held calls change, and that is still there. */
export async function openHeldWorkspaces(scopes: Scopes, files: readonly HeldFile[]): Promise<Map<string, Workspace>> {
  const workspaces = new Map<string, Workspace>();
  for (const root of new Set(files.map(({ held }) => findRoot(held))))
    if (root && tryStat(root)?.isDirectory()) workspaces.set(root, await openWorkspace(scopes, root));
  return workspaces;
}
