import { foldPath } from "../changes/change.js";

/**
 * What each of Holdfast's own files in a folder is, by its path in lower case and NFC. A folder's path stands for all
 * that is in it, and a name that starts with a slash for such a file in any folder.
 */
export type ProtectedFiles = Readonly<Record<string, string>>;

/** What the first protected file among these is, such as "config". */
export function findProtected(names: readonly string[], files: ProtectedFiles): string | undefined {
  const paths = names.map((name) => `/${foldPath(name)}/`);
  const isTouched = (name: string): boolean =>
    paths.some((path) => (name.startsWith("/") ? path.endsWith(`${name}/`) : path.startsWith(`/${name}/`)));
  return Object.entries(files).find(([name]) => isTouched(name))?.[1];
}
