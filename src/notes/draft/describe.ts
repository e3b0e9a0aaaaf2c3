import { groupBy } from "../../system/data.js";
import { isObject, type Json, type JsonObject } from "../../system/json.js";
import { decode } from "../../system/text-file.js";
import { type FileChange, type FileState, isTrashed } from "../files/change.js";
import { mayHoldLinks } from "../files/folder.js";
import { findLinks, linkKey } from "../markdown/links.js";
import { readHeader } from "../markdown/metadata.js";
import type { NoteCall, TrackedFile } from "./draft.js";
import { diffWords, type Hunk, type Segment } from "./word-diff.js";

/** What an item does to one note, as a review shows it. */
export interface NoteChange {
  readonly kind: "add" | "edit" | "move" | "delete" | "restore";
  /** Its name afterwards; for a delete, the name that it had. */
  readonly name: string;
  /** For a move: its name before, and how many other notes' links follow it. */
  readonly from?: string;
  readonly relinked?: number;
  /** For the move of a folder: how many files it holds. */
  readonly files?: number;
  readonly hunks: readonly Hunk[];
  /** Set if the change only sets these properties. `value` is null for one that is removed. */
  readonly properties?: readonly { readonly key: string; readonly old?: string; readonly value: Json }[];
  readonly removesMost?: boolean;
  /** What it adds that an editor would fetch or run, as written. */
  readonly active?: readonly string[];
  /** The names that it adds links to, as `linkKey` gives them. */
  readonly links: readonly string[];
  /** What a link to it would name, if it has this name only through this change. */
  readonly creates?: string;
}

/** A note of this many characters can be reworded whole without counting as deleted. */
const SHORT_NOTE = 40;

/** The files that only move with their folder are shown as that folder's move. */
export function describeChanges(
  net: readonly { change: FileChange; file: TrackedFile }[],
  active: ReadonlyMap<TrackedFile, readonly string[]>,
  encoding?: string,
): NoteChange[] {
  const described = net.flatMap(({ change, file }) => {
    const shown = describeChange(change, file, active.get(file) ?? [], encoding);
    if (!shown) return [];
    const { from = "", to = "" } = file.movedFolder ?? {};
    const isWithFolder =
      shown.hunks.length === 0 &&
      !shown.active &&
      from &&
      shown.from?.startsWith(from) &&
      shown.name === to + shown.from.slice(from.length);
    return { shown, key: isWithFolder ? file.movedFolder : shown };
  });
  return [...groupBy(described, ({ key }) => key)].map(([key, group]) => {
    const changes = group.map(({ shown }) => shown);
    if (!key || "kind" in key) return changes[0] as NoteChange;
    const relinked = changes.reduce((sum, change) => sum + (change.relinked ?? 0), 0);
    return { kind: "move", name: key.to, from: key.from, files: changes.length, relinked, hunks: [], links: [] };
  });
}

/** Undefined for a note in which only links follow a move, since the move's line counts those. */
function describeChange(
  change: FileChange,
  file: TrackedFile,
  found: readonly string[],
  encoding?: string,
): NoteChange | undefined {
  const { before, after } = change as { before?: FileState; after: FileState };
  const isText = mayHoldLinks(after.name);
  const old = before && isText && !isTrashed(before.name) ? decode(before.bytes, encoding) : "";
  const now = isTrashed(after.name) || !isText ? "" : decode(after.bytes, encoding);
  if (before && isTrashed(after.name))
    return { kind: "delete", name: before.name, hunks: diffWords(old, ""), links: [] };
  const active = found.length > 0 ? found : undefined;
  if (file.calls.length === 0 && !active) return undefined;

  const kind = !before ? "add" : isTrashed(before.name) ? "restore" : before.name === after.name ? "edit" : "move";
  const isOnlyMoved = kind === "move" && file.calls.every(isMove) && !active;
  const hunks = isOnlyMoved ? [] : diffWords(old, now);
  const count = (wanted: Segment["kind"]): number =>
    hunks
      .flatMap(({ segments }) => segments)
      .reduce((sum, one) => sum + (one.kind === wanted ? measure(one.text) : 0), 0);
  const isReworded = measure(old) <= SHORT_NOTE && 2 * count("added") >= count("removed");
  const known = new Set(listLinks(old));
  const isAlone = kind === "edit" && !active && !file.isRelinked;
  const properties = isAlone ? listProperties(file.calls, before?.name ?? "", old) : undefined;
  return {
    kind,
    name: after.name,
    ...(kind === "move" && { from: before?.name }),
    relinked: file.relinked.size,
    hunks,
    properties,
    removesMost: 2 * count("removed") > measure(old) && !isReworded,
    active,
    links: listLinks(now).filter((key) => !known.has(key)),
    creates: kind === "edit" ? undefined : linkKey(after.name),
  };
}

function isMove({ tool, args }: NoteCall): boolean {
  return tool === "move_note" || (tool === "rename_in_notes" && (args.kind === "folder" || args.kind === "attachment"));
}

function measure(text: string): number {
  return text.replace(/\s+/g, "").length;
}

function listLinks(text: string): string[] {
  return findLinks(text).map(({ path }) => linkKey(path));
}

/** The properties that the calls set, if they do nothing else. */
function listProperties(calls: readonly NoteCall[], name: string, old: string): NoteChange["properties"] {
  if (!calls.every(({ tool, args }) => tool !== "add_note" && isObject(args.properties) && args.find === undefined))
    return undefined;
  const values = new Map(calls.flatMap(({ args }) => Object.entries(args.properties as JsonObject)));
  const had = readHeader(name, old).properties;
  return [...values].map(([key, value]) => {
    // A property that holds others is listed by those, as `key.inner`.
    const found = had.filter(([other]) => other === key || other.startsWith(`${key}.`));
    return { key, value, old: found.length > 0 ? found.flatMap(([, items]) => items).join(", ") : undefined };
  });
}
