import { chooseEncoding, decode, decodeAs, encodeAs, startsWithZero } from "./text-file.js";

export type Replacement =
  | { readonly kind: "replaced"; readonly bytes: Buffer }
  /** The file's encoding lacks a character of the new text. */
  | { readonly kind: "unencodable"; readonly encoding: string; readonly character: string }
  /** The file has bytes that the change would lose, or that would make the new text read as another. */
  | { readonly kind: "damaged" };

/**
 * The bytes of a file once its text, as `decode` gives it, is `text`. The encoding, the byte order mark and the bytes
 * of all that did not change stay as they are.
 */
export function replaceText(before: Buffer, text: string, legacy?: string): Replacement {
  if (startsWithZero(before) || startsWithZero(Buffer.from(text.slice(0, 2)))) return { kind: "damaged" };
  const encoding = chooseEncoding(before, legacy);
  const old = decodeAs(before, encoding);
  const now = (/^\ufeff+/.exec(old)?.[0] ?? "") + text;
  const roundTrips = encodeAs(old, encoding).equals(before);
  if (/^utf/i.test(encoding))
    return roundTrips ? { kind: "replaced", bytes: encodeAs(now, encoding) } : { kind: "damaged" };
  const bytes = roundTrips ? encodeAs(now, encoding) : spliceBytes(before, old, now, encoding);
  if (bytes && decode(bytes, legacy) === text) return { kind: "replaced", bytes };
  const isLacking = (one: string): boolean => !old.includes(one) && decodeAs(encodeAs(one, encoding), encoding) !== one;
  const character = [...new Set(text)].find(isLacking);
  return character ? { kind: "unencodable", encoding, character } : { kind: "damaged" };
}

/**
 * For a file that encoding its own text would change: Shift-JIS has two codes for some characters, and every
 * unassigned byte reads as U+FFFD. The bytes before the first change and after the last are copied. Between them, each
 * occurrence of a character gets the code that it had. Undefined if that cannot be told.
 */
function spliceBytes(before: Buffer, old: string, now: string, encoding: string): Buffer | undefined {
  const [lead, tail] = measureSharedEnds(old, now);
  const raw = before.toString("latin1");
  const usual = new Map<string, string>();
  const usualCode = (character: string): string => {
    if (!usual.has(character)) usual.set(character, encodeAs(character, encoding).toString("latin1"));
    return usual.get(character) ?? "";
  };
  let at = 0;
  const takeCode = (character: string): string => {
    const isCode = (length: number): boolean => decodeAs(before.subarray(at, at + length), encoding) === character;
    const isUsual = character !== "\ufffd" && raw.startsWith(usualCode(character), at);
    const length = isUsual ? usualCode(character).length : ([1, 2, 3, 4].find(isCode) ?? Number.NaN);
    at += length;
    return raw.slice(at - length, at);
  };

  for (const character of old.slice(0, lead)) takeCode(character);
  const start = at;
  const codes = new Map<string, { had: string[]; used: number }>();
  for (const character of old.slice(lead, old.length - tail)) {
    if (!codes.has(character)) codes.set(character, { had: [], used: 0 });
    codes.get(character)?.had.push(takeCode(character));
  }
  const middle = Array.from(now.slice(lead, now.length - tail), (character) => {
    const known = codes.get(character);
    return known?.had[known.used++] ?? known?.had[0] ?? usualCode(character);
  });
  const isAmbiguous = [...codes.values()].some(
    ({ had, used }) => used > 0 && used !== had.length && new Set(had).size > 1,
  );
  if (isAmbiguous || Number.isNaN(at)) return undefined;
  return Buffer.from(raw.slice(0, start) + middle.join("") + raw.slice(at), "latin1");
}

/** The lengths of what two texts share at their start and at their end, in whole characters. */
export function measureSharedEnds(a: string, b: string): [lead: number, tail: number] {
  const most = Math.min(a.length, b.length);
  let lead = 0;
  while (lead < most && a[lead] === b[lead]) lead++;
  if (/[\ud800-\udbff]/.test(a.charAt(lead - 1))) lead--;
  let tail = 0;
  while (tail < most - lead && a[a.length - 1 - tail] === b[b.length - 1 - tail]) tail++;
  if (/[\udc00-\udfff]/.test(a.charAt(a.length - tail))) tail--;
  return [lead, tail];
}
