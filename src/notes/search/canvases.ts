// The files that canvases use: those on their file cards, and those that their text cards link to.

import { attempt } from "../../system/error.js";
import { isObject } from "../../system/json.js";
import { decode } from "../../system/text-file.js";
import { mayHoldLinks } from "../files/folder.js";
import { isSameStamp, makeStamp, type Stamp } from "../files/stamp.js";
import { explainUnreadable, type Skipped } from "../files/walk.js";
import { findLinks, type Link } from "../markdown/links.js";
import type { Resolver } from "../markdown/resolve.js";
import type { Inventory } from "./inventory.js";

type Path = Pick<Link, "path" | "style">;

interface Canvas {
  readonly stamp?: Stamp;
  readonly paths: readonly Path[];
  /** Why its links are unknown. */
  readonly problem?: string;
  /** Where its paths led, among the files of that resolver and version. */
  resolved?: { readonly resolver: Resolver; readonly version: number; readonly targets: Set<string> };
}

const known = new WeakMap<Inventory, Map<string, Canvas>>();

/** For each canvas, the files that it uses. One that cannot be read is entered in `skipped`. */
export function listCanvasTargets(inventory: Inventory, skipped?: Skipped): Map<string, Set<string>> {
  const canvases = new Map<string, Canvas>();
  const targets = new Map<string, Set<string>>();
  for (const name of inventory.attachments) {
    if (!mayHoldLinks(name)) continue;
    const canvas = readCanvas(inventory, name, known.get(inventory)?.get(name));
    canvases.set(name, canvas);
    if (canvas.problem) skipped?.set(name, canvas.problem);
    targets.set(name, resolveAll(inventory.resolver, name, canvas));
  }
  known.set(inventory, canvases);
  return targets;
}

function resolveAll(resolver: Resolver, name: string, canvas: Canvas): Set<string> {
  if (canvas.resolved?.resolver !== resolver || canvas.resolved.version !== resolver.version) {
    const targets = new Set(canvas.paths.flatMap((path) => resolver.resolve(name, path)?.name ?? []));
    canvas.resolved = { resolver, version: resolver.version, targets };
  }
  return canvas.resolved.targets;
}

function readCanvas({ folder }: Inventory, name: string, old: Canvas | undefined): Canvas {
  try {
    const stats = folder.store.stat(name);
    const stamp = stats && makeStamp(stats, Date.now());
    if (stamp && old?.stamp && isSameStamp(old.stamp, stamp)) return old;
    const paths = parsePaths(decode(folder.store.read(name).bytes, folder.encoding));
    // The copy lets go of the cards' text, which V8 would keep alive behind each slice of it.
    return paths ? { stamp, paths: structuredClone(paths) } : { stamp, paths: [], problem: "it is not a valid canvas" };
  } catch (error) {
    return { paths: [], problem: explainUnreadable(error) };
  }
}

function parsePaths(json: string): Path[] | undefined {
  const canvas: unknown = attempt(() => JSON.parse(json.trim() || "{}"));
  const nodes = isObject(canvas) ? (canvas.nodes ?? []) : undefined;
  if (!Array.isArray(nodes)) return undefined;
  return nodes.filter(isObject).flatMap(({ file, background, text }): Path[] => [
    // A card names its file from the top of the vault.
    ...[file, background].flatMap((path) =>
      typeof path === "string" ? { path: `/${path}`, style: "wiki" as const } : [],
    ),
    ...(typeof text === "string" ? findLinks(text).map(({ path, style }) => ({ path, style })) : []),
  ]);
}
