// A URL starts a word, and runs to a space, a quote, a Markdown link's middle or the punctuation of East Asian prose.
const WHOLE_URL = /(?<![\w@./-])(?:https?:\/\/|www\.)[\p{L}\p{N}[][^\s<>"`“”«»、。「」（），！？；]*/giu;
const MAX_PUNCTUATION = 4;

/**
 * The whole URLs in what the user typed. Each is a list of its readings, since a final `.` or `)` may be prose,
 * and a tool needs the scheme that people leave out before `www.`.
 */
export function findUrls(typed: string): string[][] {
  return Array.from(typed.replaceAll("](", " ").matchAll(WHOLE_URL), ([url]) => {
    const schemes = url.toLowerCase().startsWith("www.") ? ["", "https://", "http://"] : [""];
    return schemes.flatMap((scheme) => readings(scheme + url, MAX_PUNCTUATION));
  });
}

function readings(url: string, depth: number): string[] {
  return depth > 0 && ".,;:!?)]'’".includes(url.slice(-1)) ? [url, ...readings(url.slice(0, -1), depth - 1)] : [url];
}
