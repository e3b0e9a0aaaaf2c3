// An argument's name hints at its part in a call. No verdict and no suggested rule depends on these hints.

const DESTINATION =
  /^(?:to|b?cc|recipients?|receivers?|e?mails?|address(?:es)?|urls?|uris?|links?|hosts?|domains?|endpoints?|webhooks?|phones?|channels?|accounts?|attendees?|participants?|invitees?|guests?|users?|dest(?:inations?)?|targets?|payees?|iban|rooms?)$/;
const CONTENT =
  /^(?:body|text|contents?|subject|title|message|description|summary|comment|find|replace|edits|properties|tags|section|version|line|done)$/;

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
