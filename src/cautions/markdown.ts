// The active content that another server's call would add to a Markdown file, as far as its arguments tell.
import { readFileSync } from "node:fs";
import { isBuiltIn, type ServerSpec } from "../config/servers.js";
import type { Call } from "../gate/call.js";
import { attempt } from "../system/error.js";
import { collectStrings, type Json } from "../system/json.js";
import { tryStat } from "../system/paths.js";
import { decode } from "../system/text-file.js";
import { listNames, listPaths, MAX_PATH } from "./arguments.js";

const MAX_COMPARED_BYTES = 8 * 2 ** 20;

/** The Markdown file that the arguments name, if any. */
function findMarkdownTarget(args: Json): string | undefined {
  return listNames(args).find((name) => name.length <= MAX_PATH && /\.(?:md|markdown)$/i.test(name));
}

/** What an editor would fetch or run if that file held the call's strings, and would not as it is now. */
export async function findActiveArguments(spec: ServerSpec, { effect, args }: Call): Promise<string[] | undefined> {
  const name = effect === "write" || effect === "destroy" ? findMarkdownTarget(args) : undefined;
  if (name === undefined || isBuiltIn(spec)) return undefined;
  const { findActiveContent } = await import("../notes/active/active.js");
  // Where the name fits several files, none of them vouches for what the call writes.
  const [file, other] = listPaths(spec, name).filter((path) => tryStat(path)?.isFile());
  const isKnown = file && !other && (tryStat(file)?.size ?? 0) < MAX_COMPARED_BYTES;
  const before = isKnown ? attempt(() => decode(readFileSync(file))) : undefined;
  const found = collectStrings(args).flatMap((after) => findActiveContent({ path: "any.md", before, after }));
  return found.length > 0 ? [...new Set(found)] : undefined;
}
