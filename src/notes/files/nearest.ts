import { distance } from "fastest-levenshtein";
import { listParents } from "../../changes/change.js";
import { Refusal } from "../../system/refusal.js";
import { quoted, visible } from "../../system/visible.js";
import { linkKey, pathKey } from "../markdown/links.js";
import type { Folder } from "./folder.js";
import { makeFolderFilter, UnknownNote } from "./folder.js";
import { noteNames } from "./walk.js";

const MOST = 3;

/** The few names that are most like one that leads nowhere: misspelt, in another folder, or cut short. */
function listNearest(asked: string, names: readonly string[]): string[] {
  const whole = pathKey(asked.slice(0, 300)).replace(/\.md$|\/+$/, "");
  const own = linkKey(whole.replaceAll("\\", "/"));
  const scored = names.flatMap((name) => {
    const key = linkKey(name);
    const isPart = Math.min(own.length, key.length) > 2 && (key.includes(own) || own.includes(key));
    const apart = distance(own, key) / Math.max(own.length, key.length);
    if (apart > 0.4 && !isPart) return [];
    return { name, score: Math.min(apart, 0.4) + distance(whole, pathKey(name)) / 1000 };
  });
  scored.sort((a, b) => a.score - b.score || (a.name < b.name ? -1 : 1));
  return scored.slice(0, MOST).map(({ name }) => visible(name));
}

/** " Did you mean a or b?", or nothing. */
export function suggestNearest(asked: string, names: readonly string[]): string {
  const nearest = listNearest(asked, names);
  return nearest.length > 0 ? ` Did you mean ${nearest.join(" or ")}?` : "";
}

/** The refusal of an unknown note with the nearest names added. Any other error is returned as it is. */
export function offerNearest(error: unknown, folder: Folder): unknown {
  const hint = error instanceof UnknownNote && suggestNearest(error.asked, noteNames(folder));
  return hint ? new Refusal(error.reason + hint, error.reason) : error;
}

/** Why nothing was found, if that is because no file is in this folder. */
export function explainFolder(prefix: string, names: readonly string[]): string | undefined {
  if (!prefix || names.some(makeFolderFilter(prefix))) return undefined;
  const hint = suggestNearest(prefix, [...new Set(names.flatMap(listParents))]) || " describe_notes lists the folders.";
  return `Nothing is in a folder ${quoted(prefix.slice(0, -1))}.${hint}`;
}
