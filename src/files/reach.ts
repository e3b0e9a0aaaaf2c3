import { sep } from "node:path";
import { mayBeAttachment, Withheld } from "../notes/attachments/withheld.js";
import { isNoteName } from "../notes/files/folder.js";
import { Exclusions } from "../system/exclusions.js";
import type { FilesSetup } from "../system/files.js";
import { listOwnFolders } from "../system/home.js";
import { hidesAny } from "../system/notes.js";
import { realPath, slashed, tryStat } from "../system/paths.js";

const NONE: ReadonlySet<string> = new Set();

/**
 * The user's limits, which hold for a file through whichever server it is reached. Every path is real and absolute.
 * It says nothing of dot paths.
 */
export class Reach {
  readonly #own: readonly string[];
  readonly #excluded: readonly { readonly root: string; readonly exclusions: Exclusions }[];
  readonly #readOnly: string | undefined;
  /** The notes' folder, if the model is kept to its Markdown. */
  readonly #markdownOnly: string | undefined;
  readonly #withholding: { readonly root: string; readonly withheld: Withheld } | undefined;

  constructor({ notes, files, home }: Partial<FilesSetup>) {
    const own = listOwnFolders(home);
    this.#own = own.filter((folder) => !own.some((other) => other !== folder && contains(other, folder)));
    this.#excluded = [notes, files].flatMap((scope) =>
      scope?.exclude?.length
        ? { root: realPath(scope.folder), exclusions: new Exclusions(scope.folder, scope.exclude) }
        : [],
    );
    this.#readOnly = notes?.readOnly ? realPath(notes.folder) : undefined;
    this.#markdownOnly = notes?.attachments === false ? realPath(notes.folder) : undefined;
    const ofNotes = notes?.exclude?.length ? this.#excluded[0] : undefined;
    this.#withholding = ofNotes && { ...ofNotes, withheld: new Withheld({ ...ofNotes, encoding: notes?.encoding }) };
  }

  /** Whether `exclude` or `attachments` hides it, an excluded note links to it, or it is one of Holdfast's own. */
  hides(path: string): boolean {
    for (const folder of this.#own) if (contains(folder, path)) return true;
    for (const { root, exclusions } of this.#excluded) {
      if (contains(root, path) && exclusions.hides(toName(root, path))) return true;
    }
    if (this.#markdownOnly && contains(this.#markdownOnly, path) && isOtherFile(path)) return true;
    const root = this.#withholding?.root;
    return root !== undefined && contains(root, path) && mayBeAttachment(path) && this.listWithheld().has(path);
  }

  /** The files that excluded notes link to. They are looked for anew once the caller has yielded. */
  listWithheld(): ReadonlySet<string> {
    const withheld = this.#withholding?.withheld;
    if (withheld && !withheld.isCurrent) queueMicrotask(() => withheld.expire());
    return withheld?.get() ?? NONE;
  }

  /** Whether it belongs to notes that are `readOnly`. */
  isReadOnly(path: string): boolean {
    return this.#readOnly !== undefined && contains(this.#readOnly, path);
  }
}

/** Whether it is neither a note nor a folder. What is not there yet goes by its ending. */
function isOtherFile(path: string): boolean {
  if (isNoteName(path)) return false;
  const stats = tryStat(path);
  return stats ? !stats.isDirectory() : mayBeAttachment(slashed(path));
}

/** The path from a folder that holds it. */
function toName(folder: string, path: string): string {
  return slashed(path.slice(folder.endsWith(sep) ? folder.length : folder.length + 1));
}

interface FolderLimits extends Pick<Reach, "hides" | "isReadOnly" | "listWithheld"> {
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
    listWithheld: () => reach.listWithheld(),
    excluding: [notes, files].flatMap((scope) => (scope && hidesAny(scope) ? realPath(scope.folder) : [])),
  };
}

/** `isInside`, for paths that are normal already. */
function contains(folder: string, path: string): boolean {
  return (
    path.startsWith(folder) && (path.length === folder.length || path[folder.length] === sep || folder.endsWith(sep))
  );
}
