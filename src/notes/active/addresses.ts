// Whether a piece of text leads off this machine, read as leniently as a browser would.

const SCHEME = /^[a-z][a-z\d+.-]*:/i;
/** A browser needs no slashes after the schemes that it knows, and takes a backslash for a slash. */
const ADDRESS = /\b(?:https?|ftp|wss?|file|data|blob|javascript|vbscript):\S|(?<![\w/\\])[/\\]{2,}[^\s/\\]/i;

/** A browser drops tabs and line breaks anywhere in an address, and spaces and control characters before it. */
function clean(text: string): string {
  return text.replace(/[\t\r\n]/g, "").replace(/^[\p{Cc}\s]+/u, "");
}

/** Whether an address stands anywhere in the text. */
export function holdsAddress(text: string): boolean {
  return ADDRESS.test(text) || ADDRESS.test(clean(text));
}

/** Whether the destination of a link or an embed is a path on this machine. */
export function isLocal(destination: string): boolean {
  const text = clean(destination);
  return !SCHEME.test(text) && !/^(?:[/\\]|%2f|%5c){2}/i.test(text);
}

/** Whether this link leads to a file, a page or a new mail, or cites a paper, and hands nothing to another program. */
export function isPlainLink(destination: string): boolean {
  return isLocal(destination) || /^(?:https?|mailto|doi|arxiv|isbn):/i.test(clean(destination));
}

/** Properties and inline fields of these names say where a note came from, and nothing shows them as a picture. */
export function isSourceKey(key: string): boolean {
  return /^(?:source|url)$/i.test(key);
}
