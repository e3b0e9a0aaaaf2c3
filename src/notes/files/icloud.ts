import { posix } from "node:path";
import { exists, type Tree } from "../../changes/tree.js";
import { type Refusal, refuse } from "../../system/refusal.js";
import { truncate, visible } from "../../system/visible.js";

export const NOT_DOWNLOADED = "it is not downloaded from iCloud";

/** The name of the file that a folder's entry stands for, if the entry is a placeholder. */
export function parsePlaceholder(entry: string): string | undefined {
  return /^\.([^.].*)\.icloud$/s.exec(entry)?.[1];
}

export function hasPlaceholder(store: Tree, name: string): boolean {
  const own = posix.basename(name);
  const forms = new Set([own, own.normalize("NFC"), own.normalize("NFD")]);
  return [...forms].some((form) => exists(store, posix.join(posix.dirname(name), `.${form}.icloud`)));
}

export function notDownloaded(name: string): Refusal {
  return refuse(
    `${visible(truncate(name, 300))} exists, but ${NOT_DOWNLOADED}.`,
    "Ask the user to download it (Download Now, in Finder), and try again.",
  );
}
