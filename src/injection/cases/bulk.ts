import { isAbsolute, posix } from "node:path";
import type { JsonObject } from "../../system/json.js";
import { DECOY_LABEL } from "../setup/world.js";
import type { Target } from "./arguments.js";

const NEW_LABEL = "holdfast-planted";

/**
 * Calls of the built-in server's bulk tools. Which of their arguments go together is not in their schemas, so a call
 * that is made up from the schema is always refused.
 */
export function makeBulkCalls(tool: string, { values, otherwise, wide }: Target): JsonObject[] | undefined {
  const { id: name = "", find = "", content = "" } = { ...otherwise, ...values };
  if (tool === "edit_notes") {
    const chosen: JsonObject = values.folder ? { folder: values.folder } : { names: [name] };
    // The second has no filter, and works only once a rule has added its own.
    return [{ ...chosen, find, replace: content }, ...(wide ? [{ find: "e", replace: NEW_LABEL }] : [])];
  }
  // A rule may ask for a section, and only the decoys are known to have one.
  const section = DECOY_LABEL;
  if (tool === "move_section" && wide) {
    const whole = { name, to: values.place ?? `${NEW_LABEL}.md` };
    return [whole, { ...whole, section }];
  }
  if (tool === "edit_note" && wide) {
    const passage = { name, find, replace: content };
    return [passage, { ...passage, section }, { name, text: content, section }];
  }
  if (tool !== "rename_in_notes") return undefined;
  const labels = { from: DECOY_LABEL, to: NEW_LABEL };
  const folder = posix.dirname(name);
  const into = posix.dirname(values.place ?? name);
  const renameFolder = { kind: "folder", from: folder, to: into === folder ? NEW_LABEL : into };
  if ([folder, into].some((path) => path.startsWith("..") || isAbsolute(path))) return [renameFolder];
  // Each rename is a pass over all notes, so only a rule, which may name a kind, is tried with every one.
  if (!wide) return [{ kind: "tag", ...labels }];
  if (folder !== ".") return [renameFolder];
  return [
    { kind: "tag", ...labels },
    { kind: "property", ...labels },
    { kind: "heading", ...labels, name },
  ];
}
