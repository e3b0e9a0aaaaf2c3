import { attempt } from "../system/error.js";
import type { NotesScope } from "../system/notes.js";
import { planCall } from "./changes/planners.js";
import { hashVersion, inspect, isTrashed } from "./files/change.js";
import { formatDiff } from "./files/diff.js";
import { Folder } from "./files/folder.js";
import { explainSystemError, Refusal } from "./refusal.js";
import { isChanging, parseArguments } from "./tools/definitions.js";

export interface Preview {
  /** One sentence: what the call would do, or why it would be refused. It holds untrusted text. */
  readonly summary: string;
  readonly diff?: string;
  /** The version now of each file that the call would change. */
  readonly versions: Record<string, string>;
}

/** The version of a note that is not there. */
export const ABSENT = "absent";

/** Tells what a call would do, and changes nothing. Undefined for a tool that changes no note. */
export function previewCall(scope: NotesScope, tool: string, args: unknown): Preview | undefined {
  if (!isChanging(tool)) return undefined;
  const folder = new Folder(scope);
  try {
    if (scope.readOnly) throw new Refusal("The notes are read-only.");
    const { files, summary } = planCall(folder, tool, parseArguments(tool, args));
    const versions = files.flatMap(({ before, after }) => [
      ...(after && !isTrashed(after.name) ? [[after.name, ABSENT] as const] : []),
      ...(before ? [[before.name, hashVersion(before.bytes)] as const] : []),
    ]);
    return {
      summary,
      ...(files.length > 0 && { diff: formatDiff(files, folder.encoding) }),
      versions: Object.fromEntries(versions),
    };
  } catch (error) {
    const cause = error instanceof Refusal ? error.message : explainSystemError(error);
    if (!cause) throw error;
    // If the note that it names changes, the call may no longer be refused.
    return { summary: `Would be refused: ${cause}`, versions: versionsOf(scope, namedIn(folder, args)) };
  }
}

export function versionsOf(scope: NotesScope, names: readonly string[]): Record<string, string> {
  const folder = new Folder(scope);
  const versionNow = (name: string): string => {
    const found = folder.hides(name) ? "absent" : inspect(folder, name);
    return typeof found === "object" ? hashVersion(found.bytes) : found === "absent" ? ABSENT : "unreadable";
  };
  return Object.fromEntries(names.map((name) => [name, versionNow(name)]));
}

function namedIn(folder: Folder, args: unknown): string[] {
  const names = Object.entries(args ?? {}).filter(([key]) => ["name", "id", "to"].includes(key));
  return names.flatMap(([, name]) => attempt(() => folder.locate(name).target) ?? []);
}
