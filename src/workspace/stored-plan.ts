// A plan as a draft keeps it: the bytes that change, and what the folder was like.

import { isShownAsBinary } from "../changes/as-text.js";
import { contentOf } from "../changes/change.js";
import { diffFile, findStretches, withoutTrash } from "../changes/diff.js";
import { findSplices } from "../changes/splices.js";
import { hasContent, hashContent, isVersion, loadFile, readSplices, storeFile } from "../changes/stored.js";
import { findEntry, findOtherMode, findTaken, type Tree } from "../changes/tree.js";
import { isDatabase } from "../system/sqlite.js";
import { findUtf16 } from "../system/text-file.js";
import type { Plan, PlannedFile, StoredPlan } from "./planner.js";

export function storePlan({ files, prune, modes, summary, result, dependsOnAll }: Plan, basis: string): StoredPlan {
  const stored = files.map((file) => {
    const { before, after, follows, template } = file;
    const encoding = findUtf16(contentOf(after));
    const binary = isShownAsBinary(contentOf(after)) || isDatabase(contentOf(after)) || undefined;
    const splices = (binary ? findSplices : findStretches)(contentOf(before), contentOf(after));
    return { ...storeFile(file, splices), follows, template, encoding, binary };
  });
  return { basis, files: stored, prune, modes, summary, result, dependsOnAll };
}

/** The plan with its bytes again. Undefined if any file is not as the plan found it. */
export function loadPlan(stored: StoredPlan, tree: Tree): Plan | undefined {
  const files: PlannedFile[] = [];
  for (const file of stored.files) {
    const found = file.before && !file.folder ? findEntry(tree, file.before.path, hasContent(file)) : undefined;
    if (found && (typeof found === "string" || !isVersion(found, file, "before"))) return undefined;
    const change = loadFile(file, "before", found?.content);
    if (findTaken(tree, change) ?? findOtherMode(tree, change)) return undefined;
    files.push({ ...change, follows: file.follows, template: file.template });
  }
  return { ...stored, files };
}

/** The paths at which a new plan for the same call would take away lines that the stored one never saw. */
export function listOverlaps(stored: StoredPlan, plan: Plan): string[] {
  if (!plan.overwrites) return [];
  const earlier = new Map(stored.files.map((file) => [file.before?.path, file]));
  const splitLines = ({ removed }: { removed: Buffer }): string[] => removed.toString("latin1").split(/\r?\n/);
  return plan.files.flatMap((file) => {
    const { path = "", content } = file.before ?? {};
    const old = earlier.get(path);
    if (!content || hashContent(content).startsWith(old?.before?.sha256 ?? "absent")) return [];
    const seen = new Set(["", ...(old ? readSplices(old).flatMap(splitLines) : [])]);
    return diffFile(withoutTrash(file))
      .flatMap(splitLines)
      .every((line) => seen.has(line))
      ? []
      : path;
  });
}
