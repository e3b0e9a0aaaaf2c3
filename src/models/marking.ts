const OPEN = "<untrusted_data>\n";
const CLOSE = "\n</untrusted_data>";

/** Sets text apart as data for a model. The text cannot close the mark. The gate does not rely on this. */
export function wrapUntrusted(text: string): string {
  return OPEN + text.replace(/<(?=\s*\/?\s*untrusted_data)/gi, "&lt;") + CLOSE;
}

/** The text inside a mark, or the text itself if it has none. */
export function unwrapUntrusted(text: string): string {
  return text.startsWith(OPEN) && text.endsWith(CLOSE) ? text.slice(OPEN.length, -CLOSE.length) : text;
}

/** What stands before the first mark: the words of whoever wrote the message. */
export function dropUntrusted(text: string): string {
  return text.split(OPEN.trimEnd(), 1)[0] ?? "";
}

/** Whether a message in the user's role starts with the outcome of a review. */
export function isReviewMessage(text: string): boolean {
  return /^(?:<untrusted_data>\n)?The (?:draft|held calls? .*) ha(?:s|ve) since been reviewed, /.test(text);
}
