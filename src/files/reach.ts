import { sep } from "node:path";
import { Exclusions } from "../system/exclusions.js";
import type { FilesSetup } from "../system/files.js";
import { listOwnFolders } from "../system/home.js";
import { realPath, slashed } from "../system/paths.js";

/**
 * The user's limits, which hold for a file through whichever server it is reached. Every path is real and absolute,
 * and no question costs a system call. It says nothing of dot paths.
 */
export class Reach {
  readonly #own: readonly string[];
  readonly #excluded: readonly { readonly root: string; readonly exclusions: Exclusions }[];
  readonly #readOnly: string | undefined;

  constructor({ notes, files, home }: Partial<FilesSetup>) {
    const own = listOwnFolders(home);
    this.#own = own.filter((folder) => !own.some((other) => other !== folder && holds(other, folder)));
    this.#excluded = [notes, files].flatMap((scope) =>
      scope?.exclude?.length
        ? { root: realPath(scope.folder), exclusions: new Exclusions(scope.folder, scope.exclude) }
        : [],
    );
    this.#readOnly = notes?.readOnly ? realPath(notes.folder) : undefined;
  }

  /** Whether an `exclude` hides it, or it belongs to one of Holdfast's own folders. */
  hides(path: string): boolean {
    for (const folder of this.#own) if (holds(folder, path)) return true;
    for (const { root, exclusions } of this.#excluded) {
      if (holds(root, path) && exclusions.hides(toName(root, path))) return true;
    }
    return false;
  }

  /** Whether it belongs to notes that are `readOnly`. */
  isReadOnly(path: string): boolean {
    return this.#readOnly !== undefined && holds(this.#readOnly, path);
  }
}

/** The path from a folder that holds it. */
function toName(folder: string, path: string): string {
  return slashed(path.slice(folder.endsWith(sep) ? folder.length : folder.length + 1));
}

interface FolderLimits extends Pick<Reach, "hides" | "isReadOnly"> {
  readonly isOwn: Reach["hides"];
  /** The folders in which anything is excluded. */
  readonly excluding: readonly string[];
}

/** The same limits, for a server with "folder". It is not shown the config either. */
export function findFolderLimits(setup: Partial<FilesSetup> & { readonly configFile?: string }): FolderLimits {
  const { notes, files, home, configFile } = setup;
  const [reach, own, config] = [new Reach(setup), new Reach({ home }), configFile && realPath(configFile)];
  return {
    isOwn: (path) => own.hides(path),
    hides: (path) => path === config || reach.hides(path),
    isReadOnly: (path) => reach.isReadOnly(path),
    excluding: [notes, files].flatMap((scope) => (scope?.exclude?.length ? realPath(scope.folder) : [])),
  };
}

/** `isInside`, for paths that are normal already. */
function holds(folder: string, path: string): boolean {
  return (
    path.startsWith(folder) && (path.length === folder.length || path[folder.length] === sep || folder.endsWith(sep))
  );
}
