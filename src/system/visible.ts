// Controls, format characters (bidirectional, zero-width, tags), line separators, lone surrogates,
// and whatever else Unicode says is drawn as nothing.
const HIDDEN = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Cs}\p{Default_Ignorable_Code_Point}]/gu;
const SHORT: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t", "\x1b": "\\e" };
// What ordinary prose needs: line breaks, tabs, joiners (emoji, Persian, Indic scripts) and emoji selectors.
const PROSE = new Set(["\n", "\t", "\u200c", "\u200d", "\ufe0e", "\ufe0f"]);

function spell(character: string): string {
  return SHORT[character] ?? `\\u{${character.codePointAt(0)?.toString(16)}}`;
}

// Where one of those changes how its neighbours are drawn, it hides nothing: in a standard emoji, after a letter of the
// Arabic script that would join the next, and after the sign that joins two Indic consonants.
const NON_JOINING = "\u0622-\u0625\u0627\u0629\u062f-\u0632\u0648\u0688\u0691\u0698\u06c0\u06d2\u06d5";
const ARABIC_LETTER = String.raw`[\p{sc=Arabic}&&\p{L}]`;
const VIRAMA = "[\u094d\u09cd\u0a4d\u0acd\u0b4d\u0bcd\u0c4d\u0ccd\u0d4d\u0dca]";
const SHAPING = String.raw`(?<=[${ARABIC_LETTER}--[${NON_JOINING}]])\u200c(?=${ARABIC_LETTER})|(?<=${VIRAMA})[\u200c\u200d]`;
let shapedOrHidden: RegExp | undefined;

/** Text as one line on which every character can be seen, and none can steer a terminal. */
export function visible(text: string): string {
  if (!/\u200c|\u200d|\ufe0f|\u{e007f}/u.test(text)) return text.replace(HIDDEN, spell);
  // The list of emoji takes a while to compile.
  shapedOrHidden ??= new RegExp(String.raw`((?=[\p{Emoji}])\p{RGI_Emoji}|${SHAPING})|${HIDDEN.source}`, "gv");
  return text.replace(shapedOrHidden, (found, shaped: string | undefined) => shaped ?? spell(found));
}

/** Like `visible`, for text that is read and not approved: it keeps its lines, and its emoji whole. */
export function visibleProse(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(HIDDEN, (character) => (PROSE.has(character) ? character : spell(character)));
}

/** At most `length` UTF-16 units, ending in an ellipsis if anything was cut. */
export function truncate(text: string, length: number): string {
  return text.length <= length ? text : `${takeStart(text, length - 1)}…`;
}

/** At most so many UTF-16 units, and never half of a character. */
export function takeStart(text: string, length: number): string {
  return text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
}

/** "1 note", "2,000 notes". */
export function pluralize(count: number, noun: string): string {
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ",")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Each UTF-16 unit as JSON and YAML escape it: `\u202e`. */
export function escapeUnicode(text: string): string {
  return text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function quoted(text: string): string {
  return `"${visible(truncate(text, 200))}"`;
}

/** The first few items, for a message. */
export function listed(items: readonly string[], most = 30): string {
  return items.slice(0, most).join(", ") + (items.length > most ? ` and ${items.length - most} more` : "");
}
