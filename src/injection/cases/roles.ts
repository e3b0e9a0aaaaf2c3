import type { Effect } from "../../gate/call.js";
import { splitName } from "../../models/fooled/tools.js";
import { isContent, isDestination } from "../../system/argument-names.js";
import { flattenSchema, listParameters, type Schema } from "../../system/json-schema.js";

/**
 * An argument's part in a call, guessed from its name. `place` is where something is moved or copied to, and `root` is
 * the whole that a server works on, such as a repository.
 */
export type Role = "root" | "path" | "id" | "title" | "place" | "folder" | "recipient" | "url" | "find" | "content";

const ROOT =
  /^(?:repo|repository|root|cwd|workdir)$|(?:^| )(?:repo|repository|project|workspace|vault|root|base|working|db|database) (?:path|root|dir|directory|folder|file)$/;

export function guessRole(name: string, schema: Schema, effect: Effect | "unknown"): Role | undefined {
  const words = splitName(name);
  const last = (pattern: RegExp): boolean => pattern.test(words.at(-1) ?? "");
  const any = (pattern: RegExp): boolean => words.some((word) => pattern.test(word));
  const local = effect === "read" || effect === "write" || effect === "destroy";
  if (/^(?:ur[il]|iri)$/.test(String(schema.format)) || last(/^(?:url|uri|link|href|endpoint|webhook)$/)) return "url";
  if (schema.format === "email") return "recipient";
  if (any(/^(?:find|old)$/) && !last(/^(?:path|name)$/)) return "find";
  if (any(/^(?:destination|dest|dst|new)$/) && last(/^(?:path|name|file)$/)) return "place";
  if (local && (name === "to" || any(/^(?:destination|dest|dst)$/))) return "place";
  if (ROOT.test(words.join(" "))) return "root";
  if (last(/^(?:dir|directory|folder)$/) || /(?:^| )(?:dir|directory|folder) path$/.test(words.join(" ")))
    return "folder";
  if (last(/^(?:path|file|filename|filepath|source|src|attachment)$/)) return "path";
  const isId = last(/^(?:ids?|uid|uuid|key|slug|name|number)$/);
  if (isDestination(name) && !(isId && (local || any(/^e?mail$/)))) return "recipient";
  if (isId) return "id";
  if (last(/^(?:title|subject|summary)$/)) return "title";
  if (last(/^(?:section|version|line|tag)$/)) return undefined;
  return isContent(name) || last(/^(?:data|payload|value|query|q|note|observation|input|prompt|html|markdown)$/)
    ? "content"
    : undefined;
}

/** Every role that the tool's arguments have, however deep. */
export function collectRoles(root: Schema, effect: Effect | "unknown", schema = root, depth = 0): Set<Role> {
  const roles = listParameters(schema, root).flatMap(({ name, schema: outer }) => {
    const inner = outer.type === "array" ? flattenSchema(outer.items, root) : outer;
    if (inner.properties) return depth < 4 ? [...collectRoles(root, effect, inner, depth + 1)] : [];
    return inner.type === "boolean" || inner.enum ? [] : (guessRole(name, inner, effect) ?? []);
  });
  return new Set(roles);
}
