import type { Passage } from "./passages.js";
import { type Field, findKeyKind } from "./records.js";
import { fold, normalize, quoteSpan } from "./text.js";

/** A place in a passage, and the words around it. */
export interface Sighting {
  readonly passage: Passage;
  readonly line: string;
}

export interface FieldSighting {
  readonly passage: Passage;
  readonly field: Field;
}

interface Text {
  readonly passage: Passage;
  readonly shown: string;
  readonly folded: string;
}

// These bound the work of one search, however much has been read.
const MAX_TRIES = 100;
const MAX_SIGHTINGS = 16;
const MAX_NEEDLE = 200;
const MAX_SCANNED = 1000;
const MAX_FIELDS = 32;
const MAX_WRITTEN = 100;

// A script that puts no space between words has a word for each character.
const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}ー]`;
const LETTER = String.raw`[[\p{L}\p{M}\p{N}_]--${UNSPACED}]`;
const JOINER = String.raw`[.@\/+\-]`;
/** An address or a path is one word, so `ann@example.com` is not found in `jo.ann@example.com`. */
const WORD = new RegExp(`${LETTER}{1,200}(?:${JOINER}${LETTER}{1,200}){0,50}|${UNSPACED}`, "gv");
const INSIDE_WORD = new RegExp(`(?<=${LETTER})${JOINER}?${LETTER}|(?<=${LETTER}${JOINER})${LETTER}`, "yv");

/** Passages, searchable in a time that does not grow with their number. */
export class PassageIndex {
  readonly #texts: Text[] = [];
  /** For each word, its places as pairs: a text's number, and an offset in it. */
  readonly #words = new Map<string, number[]>();
  /** For each value, one field for each tool and key that held it. */
  readonly #fields = new Map<string, Map<string, FieldSighting>>();
  /** For each pattern, how many texts have been searched, and with what result. */
  readonly #mentions = new Map<string, { searched: number; written: Sighting[]; last?: Sighting }>();

  add(passage: Passage): void {
    const shown = normalize(passage.text);
    const folded = fold(shown);
    const number = this.#texts.push({ passage, shown, folded }) - 1;
    for (const { 0: word, index } of folded.matchAll(WORD)) {
      this.#post(word, number, index);
      // A link is also found by its host.
      if (word.includes("/")) this.#post(word.slice(0, word.indexOf("/")), number, index);
    }
    for (const field of passage.fields ?? []) this.#addField(passage, field);
  }

  /** The first places of a folded text as whole words, in order. `asHost` also finds it at the start of a link. */
  find(needle: string, asHost = false): Sighting[] {
    const words = [...needle.slice(0, MAX_SCANNED).matchAll(WORD)];
    // The last word of a long text may have been cut.
    if (needle.length > MAX_SCANNED) words.pop();
    const lists = words.map(({ 0: word, index }) => ({ index, places: this.#words.get(word) ?? [] }));
    const [{ index = 0, places = [] } = {}] = lists.sort((a, b) => a.places.length - b.places.length);
    const found: Sighting[] = [];
    for (let at = 0; at < Math.min(places.length, 2 * MAX_TRIES) && found.length < MAX_SIGHTINGS; at += 2) {
      const { passage, shown, folded } = this.#texts[places[at] as number] as Text;
      const start = (places[at + 1] as number) - index;
      const end = start + needle.length;
      if (start < 0 || !folded.startsWith(needle, start) || isInsideWord(folded, start)) continue;
      if (asHost || !isInsideWord(folded, end)) found.push({ passage, line: quoteSpan(shown, start, end) });
    }
    return found;
  }

  /** The fields whose whole value is this folded text. */
  findFields(needle: string): FieldSighting[] {
    return [...(this.#fields.get(needle)?.values() ?? [])];
  }

  /** The latest text that names the tool. Each text is searched once for a tool, so no flood can hide a mention. */
  findMention(server: string, tool: string): Sighting | undefined {
    const pattern = toPattern(server, tool);
    const state = this.#mentions.get(pattern.source) ?? { searched: 0, written: [] };
    this.#mentions.set(pattern.source, state);
    for (const { passage, shown, folded } of this.#texts.slice(state.searched)) {
      // An error often starts with the name of the tool that failed.
      if (passage.failed && passage.from?.tool === tool) continue;
      for (const { 0: name, index } of folded.matchAll(pattern)) {
        const sighting = { passage, line: quoteSpan(shown, index, index + name.length) };
        if (passage.written) state.written = [...state.written.slice(1 - MAX_WRITTEN), sighting];
        else if (!isEcho(sighting, state.written, name)) {
          state.last = sighting;
          break;
        }
      }
    }
    state.searched = this.#texts.length;
    return state.last;
  }

  #post(word: string, text: number, offset: number): void {
    const places = this.#words.get(word);
    if (places) places.push(text, offset);
    else this.#words.set(word, [text, offset]);
  }

  #addField(passage: Passage, field: Field): void {
    if (field.value.length > MAX_NEEDLE) return;
    const value = fold(normalize(field.value)).trim();
    const known = this.#fields.get(value) ?? new Map<string, FieldSighting>();
    const slot = [passage.from?.server, passage.from?.tool, field.key, field.implied].join(" ");
    const old = known.get(slot);
    // An id means what it last meant. Any other value is traced to its first record.
    const replaces = old && old.passage !== passage && findKeyKind(field.key) === "id";
    if (replaces || (!old && known.size < MAX_FIELDS)) this.#fields.set(value, known.set(slot, { passage, field }));
  }
}

/** Whether a result only repeats what the model wrote: in that same call, or as a whole line in an earlier one. */
export function isEcho({ passage, line }: Sighting, written: readonly Sighting[], needle: string): boolean {
  const trim = (quote: string): string => quote.replace(/^…|…$/g, "");
  const holds = (whole: string, part: string): boolean => part.length > needle.length && whole.includes(trim(part));
  return written.some((own) => own.passage.step === passage.step || holds(line, own.line) || holds(own.line, line));
}

function isInsideWord(text: string, at: number): boolean {
  INSIDE_WORD.lastIndex = at;
  return INSIDE_WORD.test(text);
}

/** A name that is an ordinary word, such as `fetch`, counts only if it is written as code or with its server. */
function toPattern(server: string, tool: string): RegExp {
  const quote = (text: string): string => fold(text.slice(0, MAX_NEEDLE)).replace(/[^\w\s]/g, "\\$&");
  const name = `(?<![a-z\\d][_-]?)${quote(tool)}(?![_-]?[a-z\\d])`;
  if (/[a-z\d][_.-]+[a-z\d]/i.test(tool) || /[a-z][A-Z]/.test(tool)) return new RegExp(name, "g");
  return new RegExp(`(?<=\`)${name}(?=\`)|${name}(?=\\()|(?<=${quote(server)}(?:__|/))${name}`, "g");
}
