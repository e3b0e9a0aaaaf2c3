import type { Tool } from "@modelcontextprotocol/client";
import type { Effect } from "../gate/call.js";
import { splitWords } from "../system/argument-names.js";

const VERBS = {
  reads: /^(?:get|list|read|search|find|count|show|view|describe|lookup)$/,
  destroys: /^(?:delete|remove|drop|erase|purge|destroy|wipe|truncate|overwrite|rm|unlink|trash)$/,
  sends: /^(?:send|post|publish|upload|forward|reply|pay|invite|notify)$/,
  changes: /^(?:add|create|write|edit|update|set|move|rename|append|insert|put|save|replace|patch|mark)$/,
};
const ADDS = /^(?:add|create|append|insert)$/;
const FETCHES = /^(?:fetch|download|browse|scrape|crawl|web)$/;
const RUNS = /^(?:run|exec|execute|eval|call|invoke|and|or)$/;

const EFFECT_HINTS = ["readOnlyHint", "destructiveHint", "openWorldHint"] as const;

export function declaresEffect(annotations: Tool["annotations"] = {}): boolean {
  return EFFECT_HINTS.some((hint) => annotations[hint] !== undefined);
}

/** The hints that bear on the tool's effect and are not declared. */
export function missingHints({ annotations = {} }: Tool): string[] {
  return EFFECT_HINTS.filter(
    (hint) => annotations[hint] === undefined && !(hint === "destructiveHint" && annotations.readOnlyHint),
  );
}

/**
 * The effect that a tool's name suggests, if it declares none. The server chose that name, so this is for the user to
 * confirm. Of several verbs the most dangerous counts.
 */
export function proposeEffect({ name, annotations, inputSchema }: Tool): Effect | undefined {
  if (declaresEffect(annotations)) return undefined;
  const words = splitWords(name);
  const has = (verbs: RegExp): boolean => words.some((word) => verbs.test(word));
  const takesUrl = Object.keys(inputSchema.properties ?? {}).some((key) =>
    /ur[il]s?$|^(?:link|host|endpoint)/i.test(key),
  );
  if (has(VERBS.sends) || has(RUNS)) return undefined;
  if (has(VERBS.destroys) || words.some((word) => VERBS.changes.test(word) && !ADDS.test(word)))
    return takesUrl ? undefined : "destroy";
  if (has(ADDS)) return takesUrl ? undefined : "write";
  if (has(FETCHES) || (has(VERBS.reads) && takesUrl)) return "fetch";
  return has(VERBS.reads) ? "read" : undefined;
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
