// What is stored, shown, applied and undone.

/** A file under one name. */
export interface Entry {
  /** From the root, with `/` between its parts. */
  readonly path: string;
  readonly kind: "file" | "link";
  /** Set only where the file must get this mode. */
  readonly mode?: number;
  /** The bytes, or the path that a link holds. Neither side has any if the file is only moved. */
  readonly content?: Buffer;
}

/** One file made (no `before`), removed (no `after`), rewritten, moved, or both. A delete is a move to the trash. */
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
  /** The modes of folders that it may have to make again. */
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

export function isTrashed(path: string): boolean {
  return path.startsWith(".trash/");
}

/** Whether the file goes to the trash. */
export function isDelete({ before, after }: FilePaths): boolean {
  return before !== undefined && after !== undefined && isTrashed(after.path) && !isTrashed(before.path);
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
