// What is stored, shown, applied and undone.

/** A file under one name. */
export interface Entry {
  /** From the root, with `/` between its parts. */
  readonly path: string;
  /** A `folder` is an empty one. It is only ever made or removed; any other comes and goes with its files. */
  readonly kind: "file" | "link" | "folder";
  /** Set only where the file must get this mode, or loses it. */
  readonly mode?: number;
  /** The bytes, a database's image, or the path that a link holds. A file that is only moved or removed needs none. */
  readonly content?: Buffer;
  /** Its name among the history's deleted files, where it lies while it is not in the folder. */
  readonly stored?: string;
}

/** One file made (no `before`), removed (no `after`), rewritten, moved, or both. A note is deleted by a move to the trash. */
export interface FileChange {
  readonly before?: Entry;
  readonly after?: Entry;
  /** Set if it takes another file's bytes, because they trade names. */
  readonly traded?: boolean;
}

/** Is made whole or not at all. A file that leaves a path stands before one that takes it. */
export interface Change {
  readonly root: string;
  readonly files: readonly FileChange[];
  /** Folders to remove afterwards, if they are empty. */
  readonly prune?: readonly string[];
  /** The modes of folders that it may have to make. */
  readonly modes?: Readonly<Record<string, number>>;
}

/** The paths alone, which a `FileChange` and its stored form share. */
export interface FilePaths {
  readonly before?: { readonly path: string };
  readonly after?: { readonly path: string };
}

export const NO_CONTENT: Buffer = Buffer.alloc(0);

export function invert({ before, after, traded }: FileChange): FileChange {
  return { before: after, after: before, traded };
}

export function contentOf(entry: Entry | undefined): Buffer {
  return entry?.content ?? NO_CONTENT;
}

export function isMove<File extends FilePaths>(file: File): file is File & Required<Pick<File, keyof FilePaths>> {
  return file.before !== undefined && file.after !== undefined && file.before.path !== file.after.path;
}

/** Whether a file that exists gets other bytes. */
export function isRewrite({ before, after }: FileChange): boolean {
  return before !== undefined && after !== undefined && !contentOf(before).equals(contentOf(after));
}

export function changesMode({ before, after }: { before?: { mode?: number }; after?: { mode?: number } }): boolean {
  return before?.mode !== undefined && after?.mode !== undefined && ((before.mode ^ after.mode) & 0o777) !== 0;
}

/** A mode that stays is left out, or the change would set it over one that the user has given the file since. */
export function withoutSameMode<File extends FileChange>(file: File): File {
  const { before, after } = file;
  if (before?.mode === undefined || after?.mode === undefined || changesMode(file)) return file;
  return { ...file, before: { ...before, mode: undefined }, after: { ...after, mode: undefined } };
}

export function isFolder({ before, after }: FileChange): boolean {
  return (before ?? after)?.kind === "folder";
}

/** The notes, and so their trash, may lie anywhere under the root. */
export function isTrashed(path: string): boolean {
  return path.startsWith(".trash/") || path.includes("/.trash/");
}

/** The same file with each path changed. */
export function mapPaths<File extends FilePaths>(file: File, map: (path: string) => string): File {
  const [before, after] = [file.before, file.after].map((side) => side && { ...side, path: map(side.path) });
  return { ...file, before, after };
}

/** Whether the file goes to the trash. */
export function isDelete({ before, after }: FilePaths): boolean {
  return before !== undefined && after !== undefined && isTrashed(after.path) && !isTrashed(before.path);
}

/** What several changes, made as one, do to folders. */
export function joinFolders(changes: readonly Pick<Change, "prune" | "modes">[]): Pick<Change, "prune" | "modes"> {
  return {
    prune: changes.flatMap(({ prune = [] }) => prune),
    modes: Object.fromEntries(changes.flatMap(({ modes = {} }) => Object.entries(modes))),
  };
}

/** Every path that the files leave or take, once. */
export function listPaths(files: readonly FilePaths[]): string[] {
  return [...new Set(files.flatMap(({ before, after }) => [before?.path, after?.path]))].filter(
    (path) => path !== undefined,
  );
}

/** The paths that people know the files by: those outside the trash. */
export function listNames(files: readonly FilePaths[]): string[] {
  return listPaths(files).filter((path) => !isTrashed(path));
}

/** The folders on the way to a path, outermost first. */
export function listParents(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** The same for paths that differ only in case or Unicode form, which many disks take for one. */
export function foldPath(path: string): string {
  return path.normalize().toLowerCase();
}
