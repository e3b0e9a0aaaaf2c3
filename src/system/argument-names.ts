// An argument's name hints at its part in a call. No suggested rule depends on these hints, and a verdict only in
// that they tell which patterns of the user's own rules stand for files.

const DESTINATION =
  /^(?:to|b?cc|recipients?|receivers?|e?mails?|address(?:es)?|urls?|uris?|links?|hosts?|domains?|endpoints?|webhooks?|phones?|channels?|accounts?|attendees?|participants?|invitees?|guests?|users?|dest(?:inations?)?|targets?|payees?|iban|rooms?)$/;
const CONTENT =
  /^(?:body|text|contents?|subject|title|message|description|summary|comment|find|replace|edits|properties|tags|section|version|line|done)$/;
const PATH = /^(?:(?:file)?(?:path|name)|file|folder|dir|directory|source|src|destination|dest|dst|target|from|to)s?$/;
const FILE = /^(?:files?|folders?|dirs?|director(?:y|ies))$/;
const FILE_VERB =
  /^(?:read|list|search|get|write|edit|append|create|make|save|update|replace|patch|move|rename|copy|delete|remove|trash|restore)$/;
/** Words that tell of a command or of another machine. */
const BEYOND_FILES =
  /^(?:run|exec|execute|eval|launch|open|install|shell|bash|script|command|cmd|args|argv|https?|api|request|ur[il]|endpoint|host|hostname|remote|ssh|scp|s?ftp|container|pod|bucket|owner|branch|send|upload|download|fetch|share|e?mail|and|then)s?$/;

/** The words of a name in snake, kebab or camel case. */
export function splitWords(name: string): string[] {
  return name.split(/[^A-Za-z]+|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase());
}

/** Whether the argument says where something goes. */
export function isDestination(name: string): boolean {
  return !isContent(name) && splitWords(name).some((word) => DESTINATION.test(word));
}

/** Whether the argument says what is written, and not where. */
export function isContent(name: string): boolean {
  return CONTENT.test(splitWords(name).at(-1) ?? "");
}

/** Whether the argument would name a file or a folder, if its tool works on files. */
export function isPath(name: string): boolean {
  const words = splitWords(name);
  const last = words.at(-1) ?? "";
  // `file_name` is one, and `user_name` is not.
  return PATH.test(last) && (!/^names?$/.test(last) || words.length === 1 || FILE.test(words.at(-2) ?? ""));
}

/** Whether the tool's name has a verb for files, and neither it nor an argument tells of a command or an address. */
export function handlesFiles(tool: string, argumentNames: readonly string[] = []): boolean {
  // The `run` of `dryRun` runs nothing.
  const names = [tool, ...argumentNames.filter((name) => !/^dry.?run$/i.test(name))];
  const goesBeyond = names.flatMap(splitWords).some((word) => BEYOND_FILES.test(word));
  return !goesBeyond && splitWords(tool).some((word) => FILE_VERB.test(word));
}

/** Whether the tool's name says that it is about files or folders. */
export function namesFiles(tool: string): boolean {
  return splitWords(tool).some((word) => FILE.test(word));
}
