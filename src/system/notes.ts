import { userFolder } from "./home.js";
import { listFolder } from "./paths.js";

/** A notes folder, and what the notes server may do there. */
export interface NotesScope {
  readonly folder: string;
  /** Neither list nor run the tools that change notes. */
  readonly readOnly?: boolean;
  /** What no tool may see: patterns as in `.gitignore`, or paths. */
  readonly exclude?: readonly string[];
  /** The encoding of the notes that are not Unicode, such as `shift_jis`. The default is Windows-1252. */
  readonly encoding?: string;
  /** The most bytes of JSON in one page of a note or a list, for a client that cuts longer results. */
  readonly pageBytes?: number;
}

/** The keys in a call's `_meta` by which a server can tell which run, and which call of it, made a change. */
export const RUN_KEY = "holdfast/run";
export const CALL_KEY = "holdfast/call";

/** The key in a call's `_meta` that holds, as JSON, the `ProtectedFiles` which it must not change. */
export const PROTECTED_KEY = "holdfast/protected";

/**
 * The key in a call's `_meta` that holds, as JSON, the SHA-256 of each piece of active content that the user approved.
 * With this key, the call may add no other.
 */
export const ACTIVE_KEY = "holdfast/active";

/**
 * What each of Holdfast's own files in a notes folder is, by its name in lower case and NFC. A folder's name stands for
 * all that is in it, and a name that starts with a slash for such a file in any folder.
 */
export type ProtectedFiles = Readonly<Record<string, string>>;

/** What the first protected file among these is, such as "config". */
export function findProtected(names: readonly string[], files: ProtectedFiles): string | undefined {
  const paths = names.map((name) => `/${name.normalize().toLowerCase()}/`);
  const isTouched = (name: string): boolean =>
    paths.some((path) => (name.startsWith("/") ? path.endsWith(`${name}/`) : path.startsWith(`/${name}/`)));
  return Object.entries(files).find(([name]) => isTouched(name))?.[1];
}

/** Whether the history has an unfinished change, or a notice of one. Only then is the code that settles it loaded. */
export function mayBeUnsettled(): boolean {
  return listFolder(userFolder("history")).some((name) => name.startsWith("pending-") || name === "notices");
}

/** The tools that change many notes in one call. */
export const BULK_TOOLS: readonly string[] = ["edit_notes", "rename_in_notes"];
