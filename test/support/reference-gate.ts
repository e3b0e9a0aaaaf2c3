// The rule language once more, written from the manual and as plainly as can be. It shares no code with the gate.

/** Tries every length for each star. Only for ASCII. */
function fits(glob: string, text: string): boolean {
  const stars = /^\*+/.exec(glob)?.[0].length;
  if (!stars) return glob === "" ? text === "" : glob[0] === text[0] && fits(glob.slice(1), text.slice(1));
  const allowed = stars === 1 ? /^[A-Za-z0-9._+-]/ : /^[A-Za-z0-9._+/ -]/;
  return fits(glob.slice(stars), text) || (allowed.test(text) && fits(glob, text.slice(1)));
}

/** A pattern is `*`, a glob, or a list of literal values. */
export function accepts(pattern: string | string[], value: unknown): boolean {
  if (pattern === "*") return true;
  if (Array.isArray(value)) return value.length > 0 && value.every((item) => accepts(pattern, item));
  if (value !== null && typeof value === "object") return false;
  const text = `${value}`;
  if (Array.isArray(pattern)) return pattern.includes(text);
  return !text.split(/[/\\]/).some((segment) => /^\.\.[. ]*$/.test(segment)) && fits(pattern, text);
}

/** A glob that stands for files, on a system with `/`. Only for ASCII, and for a home folder of `/h`. */
export function acceptsPath(glob: string, value: string): boolean {
  if (accepts(glob, value)) return true;
  const spell = (path: string) => (/^[~/]/.test(glob) ? path.replace(/^~(?=\/|$)/, "/h") : path);
  const [first = ""] = spell(value).split("/");
  const climbs = value.split(/[/:]/).some((segment) => /^\.{2,}(?:$|[?#\\])/.test(segment.replaceAll(" ", "")));
  const leaves = first.startsWith("~") || first.includes(":") || spell(value).startsWith("//");
  const source = spell(glob).replace(/\*+|\./g, (token) => ({ ".": "\\.", "*": "[^/*\\\\]*" })[token] ?? "[^*\\\\]*");
  return !climbs && !leaves && /^[ -~]*$/.test(value) && new RegExp(`^${source}$`).test(spell(value));
}

export interface PlainRule {
  server: string;
  tool: string;
  patterns: Record<string, string | string[]>;
  open: boolean;
  cap?: number;
}

export function permits({ server, tool, patterns, open }: PlainRule, call) {
  const named = Object.keys(patterns);
  return (
    server === call.server &&
    tool === call.tool &&
    named.every((name) => name in call.args && accepts(patterns[name], call.args[name])) &&
    (open || Object.keys(call.args).length === named.length)
  );
}

export function written({ server, tool, patterns, open, cap }: PlainRule) {
  const items = Object.entries(patterns).map(
    ([name, pattern]) =>
      `${name}=${Array.isArray(pattern) ? pattern.map((one) => JSON.stringify(one)).join("|") : pattern}`,
  );
  return `${server}/${tool}(${[...items, ...(open ? ["..."] : [])].join(", ")})${cap ? ` x${cap}` : ""}`;
}
