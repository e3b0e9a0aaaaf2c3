import type { Json } from "../system/json.js";

/** What a rule accepts as the value of one argument. */
export type Pattern =
  | { readonly kind: "any" }
  | { readonly kind: "literal"; readonly values: readonly string[] }
  | { readonly kind: "glob"; readonly text: string };

const PLAIN = /(?!\p{Default_Ignorable_Code_Point})[\p{L}\p{M}\p{Nd}._+-]/u;
// Windows drops the dots and spaces that end a segment, so `.. ` climbs as well; so do `C:..` and a URL's `..?`.
const PARENT = /(?:^|[/\\:])\.\.[. ]*(?:$|[/\\?#])/;

export function matches(pattern: Pattern, value: Json): boolean {
  if (pattern.kind === "any") return true;
  const texts = toStrings(value);
  if (!texts) return false;
  if (pattern.kind === "glob") return texts.every((text) => !PARENT.test(text) && fits(pattern.text, text));
  const values = new Set(pattern.values);
  return texts.every((text) => values.has(text));
}

/** The value, or each item of a list, as text. Nothing if it holds an object or an empty list. */
export function toStrings(value: Json): string[] | undefined {
  if (typeof value !== "object" || value === null) return [String(value)];
  if (!Array.isArray(value) || value.length === 0) return undefined;
  const items = value.map(toStrings);
  return items.every((item) => item !== undefined) ? items.flat() : undefined;
}

/** Follows every way through the glob at once, so that no value can make it slow. */
function fits(glob: string, text: string): boolean {
  const tokens = Array.from(glob.matchAll(/\*+|./gsu), ([token]) => token);
  const enter = (places: Set<number>, place: number): void => {
    places.add(place);
    if (tokens[place]?.includes("*")) places.add(place + 1);
  };
  let places = new Set<number>();
  enter(places, 0);
  for (const character of text) {
    const next = new Set<number>();
    for (const place of places) {
      const token = tokens[place];
      if (token?.includes("*")) {
        if (PLAIN.test(character) || (token !== "*" && "/ ".includes(character))) enter(next, place);
      } else if (token === character) enter(next, place + 1);
    }
    places = next;
  }
  return places.has(tokens.length);
}
