// The records in a result, so that an id can be shown with the meeting or the file that it means.
import { splitWords } from "../../system/argument-names.js";
import { isObject, type Json, RawNumber } from "../../system/json.js";
import { truncate } from "../../system/visible.js";
import { MAX_QUOTE, quoteSpan } from "./text.js";

type Pair = readonly [key: string, value: string];

/** A value that a result holds under a key. */
export interface Field {
  readonly key: string;
  readonly value: string;
  /** Set for an id that only its place marks as one: the start of a line, or a key in a map. */
  readonly implied?: boolean;
  readonly quote: () => string;
}

const MAX_PAIRS = 40;
const MAX_VALUE = 60;
const TITLE = /(?:title|name|subject|summary)$/i;
const PAIR = /^( *(- )?)([\p{L}_][\p{L}\d_ -]{0,30}): +(\S.*)/u;
/** A number too short to search for, after "id" or "#", or at the start of a line. */
const SHORT_ID = /(?:(?<![a-z])id[\W_]{1,5}|#|^[ |*[(-]{0,8})(\d{1,2})(?!\w|[.:/-]\d)/gim;

/** Every field of JSON data, and of the records in its texts. */
export function listFields(data: Json): Field[] {
  if (typeof data === "string") return listTextFields(data);
  if (typeof data !== "object" || data === null) return [];
  if (Array.isArray(data)) return data.flatMap(listFields);
  let pairs: Pair[] | undefined;
  const quote = (pair: Pair): string => {
    pairs ??= listPairs(data);
    return quoteRecord(pair, pairs);
  };
  return Object.entries(data).flatMap(([key, item]): Field[] => {
    const inner = listFields(item);
    if (isObject(item)) {
      const quoteEntry = (): string => quoteRecord(["id", key], listPairs(item));
      return [{ key: "id", value: key, implied: true, quote: quoteEntry }, ...inner];
    }
    if (typeof item !== "string" && typeof item !== "number" && !(item instanceof RawNumber)) return inner;
    return [{ key, value: String(item), quote: () => quote([key, String(item)]) }, ...inner];
  });
}

/** Reads `key: value` lines, as in YAML. A dash, a blank line or a key that comes again starts the next record. */
function listTextFields(text: string): Field[] {
  const fields: Field[] = [];
  /** The records that are still open, by their indent. */
  const open: Pair[][] = [];
  let isAfterBlank = false;
  for (const line of text.split(/\r?\n/)) {
    const [, indent = "", dash, key, rest = ""] = PAIR.exec(line) ?? [];
    if (key) {
      const value = rest.trim().replace(/^(["'])(.*)\1$/, "$2");
      open.length = indent.length + 1;
      const last = dash || isAfterBlank ? undefined : open[indent.length];
      const goesOn = last && last.length < MAX_PAIRS && last.every(([other]) => other !== key);
      const record = goesOn ? last : [];
      open[indent.length] = record;
      record.push([key, value]);
      fields.push({ key, value, quote: () => quoteRecord([key, value], record) });
    }
    for (const { 0: found, 1: value = "", index } of line.length > 3 ? line.matchAll(SHORT_ID) : []) {
      const quote = (): string => quoteSpan(line, index, index + found.length);
      fields.push({ key: "id", value, implied: true, quote });
    }
    isAfterBlank = line.trim() === "";
  }
  return fields;
}

/** What a key or an argument holds, by its last word: "id" for `event_ids` and for `issueNumber`. */
export function findKeyKind(name: string): string {
  const word = listNouns(name).at(-1) ?? "";
  return /^(?:number|u?uid|key)$/.test(word) ? "id" : word;
}

/** The words of a name, less any plural ending. */
export function listNouns(name: string): string[] {
  return splitWords(name.slice(0, 200)).flatMap((word) => word.replace(/s$/, "") || []);
}

/** An object's first fields as text. One that is nested gives its own first values. */
function listPairs(record: object): Pair[] {
  const show = (item: unknown): string[] => (typeof item === "object" ? [] : [String(item)]);
  const flatten = (item: unknown): string[] =>
    typeof item === "object" ? Object.values(item ?? {}).flatMap(show) : show(item);
  const entries = Object.entries(record).slice(0, MAX_PAIRS);
  return entries.map(([key, item]) => [key, flatten(item).slice(0, 3).join(" ")]);
}

/** The field comes first and then whatever names the record, since the rest may be cut. */
function quoteRecord(field: Pair, record: readonly Pair[]): string {
  const rest = record.filter(([key, value]) => key !== field[0] && value !== "");
  const pairs = [field, ...rest.toSorted(([a], [b]) => Number(TITLE.test(b)) - Number(TITLE.test(a)))];
  const text = pairs.map(([key, value]) => `${truncate(key, MAX_VALUE)}: ${truncate(value, MAX_VALUE)}`).join(", ");
  return truncate(text.replace(/\s+/g, " "), MAX_QUOTE);
}
