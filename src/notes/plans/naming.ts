// A changing tool takes the names that a reading one does. They become real names once, before the call is judged or
// planned, so that a rule, the trace, the review and a later plan all mean the same note.

import { attempt } from "../../system/error.js";
import type { Json, JsonObject } from "../../system/json.js";
import { Refusal } from "../../system/refusal.js";
import { quoted } from "../../system/visible.js";
import { type Folder, isNoteName } from "../files/folder.js";
import { linkKey, unwrapLink } from "../markdown/links.js";
import { isDayName } from "../obsidian/daily.js";
import type { ChangingTool } from "../tools/definitions.js";
import { AmbiguousName, type InventorySource, NoteFinder } from "../tools/references.js";
import { OTHER_FILE } from "./destinations.js";

/** The tools with a `section`, which `Note#Heading` can give. */
const WITH_SECTION: readonly ChangingTool[] = ["append_note", "edit_note", "move_section"];

/** The arguments with each note under its real name. A day's name stays, and so does one that fits no note. */
export async function resolveNames(
  folder: Folder,
  source: InventorySource,
  tool: ChangingTool,
  args: JsonObject,
): Promise<JsonObject> {
  const finder = new NoteFinder(folder, source);
  const resolved: Record<string, Json> = { ...args };
  const exists = (name: string): boolean => attempt(() => folder.resolve(name).exists) === true;
  const find = async (name: string): Promise<{ name: string; part?: string } | undefined> => {
    if (exists(name) || isDayName(name)) return { name };
    const found = await finder.find(name).catch((error: unknown) => {
      // The plan refuses any other name in its own words.
      if (error instanceof AmbiguousName) throw error;
      return undefined;
    });
    return found && { name: found.place.name, part: found.part };
  };
  const take = (key: string, partKey: string | undefined, found: { name: string; part?: string } | undefined): void => {
    if (!found) return;
    if (found.part && (!partKey || args[partKey] !== undefined)) throw namesPart(String(args[key]), found.name);
    resolved[key] = found.name;
    if (found.part && partKey) resolved[partKey] = found.part;
  };

  // A title, an alias or another case is a guess, which must not aim a delete. A note in the trash has none of them.
  if (tool === "delete_note" || tool === "restore_note") {
    for (const key of ["name", "id"]) {
      const name = args[key];
      if (typeof name !== "string" || isNoteName(name) || isDayName(name)) continue;
      if (tool === "restore_note" ? !/\.\w+$/.test(name) : exists(`${name}.md`)) resolved[key] = `${name}.md`;
    }
    return resolved;
  }
  const { name, names, to } = args;
  if (typeof name === "string" && name)
    take("name", WITH_SECTION.includes(tool) ? "section" : undefined, await find(name));
  if (Array.isArray(names)) {
    const real: string[] = [];
    for (const one of names.map(String)) {
      const found = await find(one);
      if (found?.part) throw namesPart(one, found.name);
      real.push(found?.name ?? one);
    }
    resolved.names = real;
  }
  if (tool === "move_section" && typeof to === "string") {
    const [path = "", ...steps] = exists(to) ? [to] : (unwrapLink(to) ?? to).split("#").map((step) => step.trim());
    const found = path ? (await find(path))?.name : String(resolved.name);
    // A note's first heading is its title, so the name for that section's new note would lead back to it.
    const isOwnTitle = path && found === resolved.name && steps.length === 0 && args.under === undefined;
    const own = isOwnTitle && linkKey(found ?? "") !== linkKey(path) ? undefined : found;
    const fresh = isNoteName(path) || OTHER_FILE.test(path) || path.endsWith("/") ? path : `${path}.md`;
    take("to", "under", { name: own ?? fresh, part: steps.join(" > ") || undefined });
  }
  return resolved;
}

function namesPart(asked: string, name: string): Refusal {
  return new Refusal(`${quoted(asked)} names a part of ${name}. Give just the note's name.`);
}
