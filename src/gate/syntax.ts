import { HoldfastError } from "../system/error.js";
import { tryParseJson } from "../system/json.js";
import { escapeUnicode, truncate, visible } from "../system/visible.js";
import type { ToolName } from "./call.js";
import type { Denial, Pattern, Rule } from "./rule.js";

const BARE_NAME = /[^\s/(),="*]+/y;
const QUOTED = /"[^"\\]*(?:\\.[^"\\]*)*"/y;

/** Reads `[server/]tool[(arg=pattern, …)][ xN]`. */
export function parseRule(text: string, source?: string): Rule {
  const reader = new Reader(text, source);
  const first = reader.name("a tool's name");
  const names = reader.take(/\//y) ? { server: first, tool: reader.name("a tool's name") } : { tool: first };
  const patterns = new Map<string, Pattern>();
  const open = reader.take(/\(/y) ? readArguments(reader, patterns) : true;
  const cap = reader.take(/x[1-9]\d*/y);
  reader.end("the end, or a cap such as x3");
  return { text: text.trim(), source, ...names, patterns, open, cap: cap ? Number(cap.slice(1)) : undefined };
}

/** Reads `tool`, `server/tool` or `server/*`. */
export function parseDenial(text: string, source?: string): Denial {
  const reader = new Reader(text, source);
  const first = reader.name("a tool's name, or server/*");
  const names = reader.take(/\//y)
    ? { server: first, tool: reader.take(/\*/y) ? undefined : reader.name("a tool's name, or *") }
    : { tool: first };
  reader.end("the end, since deny takes whole tools");
  return { text: text.trim(), source, ...names };
}

/** A string as a rule quotes it, with nothing in it that a reader cannot see. */
export function quote(text: string): string {
  return JSON.stringify(text).replace(/[^ -~]/gu, (character) =>
    visible(character) === character ? character : escapeUnicode(character),
  );
}

/** The name of a server, tool or argument as a rule writes it. */
export function formatName(name: string): string {
  return /^\w[\w.-]*$/.test(name) ? name : quote(name);
}

export function formatTool({ server, tool }: ToolName): string {
  return `${formatName(server)}/${formatName(tool)}`;
}

/** Fills `patterns`, and tells whether the list ended in `...`. */
function readArguments(reader: Reader, patterns: Map<string, Pattern>): boolean {
  if (reader.take(/\)/y)) return false;
  do {
    if (reader.take(/(?:\.\.\.|…)\s*\)/y)) return true;
    const name = reader.name("an argument's name, or ... as the last item");
    if (patterns.has(name)) reader.fail(`each argument once, but ${name} came before`);
    reader.expect(/=/y, `= and a pattern after ${name}`);
    patterns.set(name, readPattern(reader));
  } while (reader.take(/,/y));
  reader.expect(/\)/y, "a comma or )");
  return false;
}

function readPattern(reader: Reader): Pattern {
  const first = reader.quoted();
  if (first === undefined) {
    // Other quotes, or a bar, would be read as part of the value, and the rule would silently cover nothing.
    const text = reader.expect(/(?!['‘“])[^,()"|]+/y, 'a pattern, or a value in double quotes (")').trim();
    if (reader.take(/\|/y)) reader.fail('each choice in double quotes, as in "a"|"b"');
    if (text === "<typed>") return { kind: "literal", values: [], typed: true };
    return text === "*" ? { kind: "any" } : { kind: "glob", text };
  }
  const values = [first];
  while (reader.take(/\|/y)) values.push(reader.quoted() ?? reader.fail("a value in double quotes"));
  return { kind: "literal", values };
}

class Reader {
  #place = 0;

  constructor(
    private readonly text: string,
    private readonly source: string | undefined,
  ) {}

  /** Passes any spaces, then the token if it comes next. */
  take(token: RegExp): string | undefined {
    while (/\s/.test(this.text.charAt(this.#place))) this.#place++;
    token.lastIndex = this.#place;
    const found = token.exec(this.text)?.[0];
    this.#place += found?.length ?? 0;
    return found;
  }

  expect(token: RegExp, what: string): string {
    return this.take(token) ?? this.fail(what);
  }

  quoted(): string | undefined {
    const found = this.take(QUOTED);
    if (found === undefined) return undefined;
    return (
      (tryParseJson(found) as string) ?? this.fail("a JSON string before this, in which a backslash is written twice")
    );
  }

  name(what: string): string {
    return this.quoted() ?? this.expect(BARE_NAME, what);
  }

  end(what: string): void {
    if (this.take(/$/y) === undefined) this.fail(what);
  }

  fail(expected: string): never {
    const rule = `'${visible(truncate(this.text, 200))}'`;
    const where = this.source ? `${this.source}: ` : "";
    throw new HoldfastError(
      `${where}Cannot read the rule ${rule}: at character ${this.#place + 1}, write ${expected}.`,
    );
  }
}
