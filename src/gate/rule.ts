import type { Json } from "../system/json.js";
import type { Call, ToolName } from "./call.js";

/** An approval that the user gives in advance. */
export interface Rule {
  /** As the user wrote it. */
  readonly text: string;
  /** Where they wrote it, for errors: `holdfast.json:7`. */
  readonly source?: string;
  readonly server?: string;
  readonly tool: string;
  /** The arguments that a call must carry. */
  readonly patterns: ReadonlyMap<string, Pattern>;
  /** Whether it may carry others. */
  readonly open: boolean;
  /** How often the rule may be used in a run. */
  readonly cap?: number;
}

/** Hides a tool, or with no `tool` a whole server. With no `server` it holds for all servers. */
export interface Denial extends Partial<ToolName> {
  readonly text: string;
  readonly source?: string;
  /** The tools that can do the same as the one that it names, and that it therefore hides too. */
  readonly alike?: readonly ToolName[];
}

/** A rule that names no server covers nothing: `bindRule` gives it one. */
export function covers(rule: Rule, { server, tool, args }: Pick<Call, "server" | "tool" | "args">): boolean {
  if (rule.server !== server || rule.tool !== tool) return false;
  if (!rule.open && Object.keys(args).some((name) => !rule.patterns.has(name))) return false;
  return [...rule.patterns].every(
    ([name, pattern]) => Object.hasOwn(args, name) && matches(pattern, args[name] as Json),
  );
}

/** Whether a rule or a denial names this tool. */
export function namesTool(named: Partial<ToolName>, { server, tool }: ToolName): boolean {
  return (named.server ?? server) === server && (named.tool ?? tool) === tool;
}

export function findDenial(denials: readonly Denial[], tool: ToolName): Denial | undefined {
  return denials.find((denial) => [denial, ...(denial.alike ?? [])].some((named) => namesTool(named, tool)));
}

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
  if (pattern.kind === "glob") return texts.every((text) => !PARENT.test(text) && matchesGlob(pattern.text, text));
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
function matchesGlob(glob: string, text: string): boolean {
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

export function deniesServer(denials: readonly Denial[], name: string): boolean {
  return denials.some(({ server, tool }) => server === name && tool === undefined);
}
