// The notes that a tool works on, when it is given the filters of a search.

import type { Folder } from "../files/folder.js";
import { stripHash } from "../markdown/tags.js";
import { type Filters, filterNotes } from "./filters.js";
import type { Entry, Inventory } from "./inventory.js";
import { match } from "./match.js";
import { parseQuery } from "./query.js";

export interface Selection extends Filters {
  readonly query?: string;
}

/** An empty value is no filter, since some models fill in every argument. */
export function hasFilter(folder: Folder, selection: Selection): boolean {
  const { query = "", tag = "", where = {}, modified_after, modified_before } = selection;
  return [
    parseQuery(query).length,
    stripHash(tag),
    folder.prefix(selection.folder),
    Object.keys(where).length,
    modified_after,
    modified_before,
  ].some(Boolean);
}

/** Newest first. */
export function selectNotes(inventory: Inventory, selection: Selection): readonly Entry[] {
  return filterNotes(inventory, match(inventory, parseQuery(selection.query ?? "")).entries, selection);
}
