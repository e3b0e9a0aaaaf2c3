import type { Json } from "../system/json.js";
import { visible } from "../system/visible.js";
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

/** A rule that names no server covers nothing: `bindRule` gives it one. `typed` holds the URLs that the user typed. */
export function covers(
  rule: Rule,
  { server, tool, args }: Pick<Call, "server" | "tool" | "args">,
  typed?: ReadonlySet<string>,
): boolean {
  if (rule.server !== server || rule.tool !== tool) return false;
  if (!rule.open && Object.keys(args).some((name) => !rule.patterns.has(name))) return false;
  return [...rule.patterns].every(
    ([name, pattern]) => Object.hasOwn(args, name) && matches(pattern, args[name] as Json, typed),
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
  /** With `typed`, its values are the URLs that the user typed, which only the gate knows. */
  | { readonly kind: "literal"; readonly values: readonly string[]; readonly typed?: true }
  | { readonly kind: "glob"; readonly text: string }
  | PathPattern;

/** A glob that stands for files. The syntax makes none: a glob becomes one when its rule is bound to a tool. */
interface PathPattern {
  readonly kind: "path";
  readonly text: string;
  /** The folder that `~` stands for, in the glob and in a value. Without it, `~` is only a character. */
  readonly home?: string;
  /** Whether `\` is a separator too, and `:` no part of a name. */
  readonly windows?: boolean;
}

const PLAIN = /(?!\p{Default_Ignorable_Code_Point})[\p{L}\p{M}\p{Nd}._+-]/u;
// Windows drops the dots and spaces that end a segment, so `.. ` climbs as well; so do `C:..` and a URL's `..?`.
const PARENT = /(?:^|[/\\:])\.\.[. ]*(?:$|[/\\?#])/;
/** A start that takes a path out of the server's folder: a home, a variable, a drive, a scheme or a host. */
const ROOT = /^(?:~[^/]*|[$%][^/]*\/|[^/]*:|\/\/)/;
/** What a server may decode or expand into a dot, a separator or several paths: `%2e`, `{a,b}`. */
const EXPANDS = /%(?:2[5ef]|5c|00)|\{[^{}]*,/i;

export function matches(pattern: Pattern, value: Json, typed?: ReadonlySet<string>): boolean {
  if (pattern.kind === "any") return true;
  const texts = toStrings(value);
  if (!texts) return false;
  if (pattern.kind === "literal") {
    const values = new Set(pattern.typed ? typed : pattern.values);
    return texts.every((text) => values.has(text));
  }
  return texts.every(
    (text) =>
      (!PARENT.test(text) && matchesGlob(pattern.text, text, spansPlain)) ||
      (pattern.kind === "path" && matchesPath(pattern, text)),
  );
}

/** Whether a wildcard, `*` or `**`, may stand for the character. */
type Spans = (wildcard: string, character: string) => boolean;

const spansPlain: Spans = (wildcard, character) =>
  PLAIN.test(character) || (wildcard !== "*" && "/ ".includes(character));

/** A wildcard stands for whatever can be seen in a file's name, but never for a way out of the glob's folder. */
function matchesPath({ text, home, windows }: PathPattern, value: string): boolean {
  const normalize = (path: string): string => (windows ? path.replaceAll("\\", "/") : path).normalize("NFC");
  const glob = normalize(text);
  const given = normalize(value);
  const path = home === undefined ? given : respellHome(given, glob, normalize(home));
  // Some programs read `．．` as `..`, and some trim each segment.
  const climbs = PARENT.test(given.normalize("NFKC").replaceAll(" ", ""));
  if (climbs || EXPANDS.test(given) || visible(given) !== given) return false;
  if (!glob.startsWith(ROOT.exec(path)?.[0] ?? "")) return false;
  const barred = windows ? "*:" : "*\\";
  return matchesGlob(glob, path, (wildcard, character) =>
    character === "/" ? wildcard !== "*" : !barred.includes(character),
  );
}

/** The path with the home folder written as the glob writes it. */
function respellHome(path: string, glob: string, home: string): string {
  const [from, to] = glob.startsWith("~") ? [home, "~"] : ["~", home];
  return `${path}/`.startsWith(`${from}/`) ? to + path.slice(from.length) : path;
}

/** The value, or each item of a list, as text. Nothing if it holds an object or an empty list. */
export function toStrings(value: Json): string[] | undefined {
  if (typeof value !== "object" || value === null) return [String(value)];
  if (!Array.isArray(value) || value.length === 0) return undefined;
  const items = value.map(toStrings);
  return items.every((item) => item !== undefined) ? items.flat() : undefined;
}

/** Follows every way through the glob at once, so that no value can make it slow. */
function matchesGlob(glob: string, text: string, spans: Spans): boolean {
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
        if (spans(token, character)) enter(next, place);
      } else if (token === character) enter(next, place + 1);
    }
    places = next;
  }
  return places.has(tokens.length);
}

export function deniesServer(denials: readonly Denial[], name: string): boolean {
  return denials.some(({ server, tool }) => server === name && tool === undefined);
}
