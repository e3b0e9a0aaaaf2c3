import type { Tool } from "@modelcontextprotocol/client";
import { splitWords } from "../approvals/warning/arguments.js";

const VERBS = {
  reads: /^(?:get|list|read|search|find|count|show|view|describe|lookup)$/,
  destroys: /^(?:delete|remove|drop|erase|purge|destroy|wipe|truncate|overwrite|rm|unlink|trash)$/,
  sends: /^(?:send|post|publish|upload|forward|reply|pay|invite|notify)$/,
  changes: /^(?:add|create|write|edit|update|set|move|rename|append|insert|put|save|replace|patch|mark)$/,
};

/** The hints that bear on the tool's effect and are not declared. */
export function missingHints({ annotations = {} }: Tool): string[] {
  const needed = ["readOnlyHint", "destructiveHint", "openWorldHint"] as const;
  return needed.filter(
    (hint) => annotations[hint] === undefined && !(hint === "destructiveHint" && annotations.readOnlyHint),
  );
}

/** How the tool's name and its annotations disagree, if they do. */
export function contradiction({ name, annotations = {} }: Tool): string | undefined {
  const { readOnlyHint, destructiveHint, openWorldHint } = annotations;
  const words = splitWords(name);
  const verbs = words.filter((word) => Object.values(VERBS).some((kind) => kind.test(word)));
  const [verb] = verbs;
  if (!verb) return undefined;
  const says = (hint: string): string => `"${verb}", but ${hint}`;
  if (VERBS.reads.test(verb)) {
    const onlyReads = verbs.every((word) => VERBS.reads.test(word));
    return onlyReads && readOnlyHint === false ? says("readOnlyHint is false") : undefined;
  }
  // In `post_list` the first word is the thing and the last is the verb; in `delete_list` it is the other way round.
  if (VERBS.reads.test(words.at(-1) ?? "") && /^(?:post|reply|invite|trash|patch|upload)$/.test(verb)) return undefined;
  if (readOnlyHint === true) return says("readOnlyHint is true");
  if (VERBS.destroys.test(verb) && destructiveHint === false) return says("destructiveHint is false");
  return VERBS.sends.test(verb) && openWorldHint === false ? says("openWorldHint is false") : undefined;
}
