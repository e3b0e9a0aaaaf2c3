// Evaluates a base's filter for one file. Where Obsidian's help leaves the answer open, there is none.

import { posix } from "node:path";
import { makeFolderFilter } from "../../files/folder.js";
import { parseTime } from "../../markdown/dates.js";
import { makeTagFilter, stripHash } from "../../markdown/tags.js";
import type { Expression } from "./expression.js";
import { LinkValue, type Row, type Value } from "./row.js";

/** Undefined if Holdfast cannot tell. */
export type Truth = boolean | undefined;

/** One way to decide what the help leaves open. A filter has an answer only if every way gives the same. */
interface Interpretation {
  readonly ignoresCase: boolean;
  /** Whether a note's `file.name` ends in `.md`. */
  readonly keepsEnding: boolean;
}

const INTERPRETATIONS = [true, false].flatMap((ignoresCase) =>
  [true, false].map((keepsEnding): Interpretation => ({ ignoresCase, keepsEnding })),
);

export function evaluate(expression: Expression, row: Row): Truth {
  return agree(
    INTERPRETATIONS.map((interpretation) => toTruth(new Evaluation(row, interpretation).evaluate(expression))),
  );
}

export function all(truths: readonly Truth[]): Truth {
  return truths.includes(false) ? false : truths.includes(undefined) ? undefined : true;
}

export function any(truths: readonly Truth[]): Truth {
  return not(all(truths.map(not)));
}

export function not(truth: Truth): Truth {
  return truth === undefined ? undefined : !truth;
}

function agree([first, ...others]: readonly Truth[]): Truth {
  return others.every((other) => other === first) ? first : undefined;
}

function toTruth(value: Value): Truth {
  return value === undefined || (isList(value) && value.length === 0) ? undefined : Boolean(value);
}

function isList(value: Value): value is readonly Value[] {
  return Array.isArray(value);
}

const OTHER_OBJECTS = ["file", "note", "formula", "this"];
const ABSENT = new LinkValue("");

class Evaluation {
  constructor(
    private readonly row: Row,
    private readonly interpretation: Interpretation,
  ) {}

  evaluate(expression: Expression): Value {
    if (expression.kind === "literal") return expression.value;
    const { name } = expression;
    if (expression.kind === "name") return OTHER_OBJECTS.includes(name) ? undefined : this.#getProperty(name);
    const { of } = expression;
    const object = of?.kind === "name" && of.name;
    if (expression.kind === "field") {
      if (object === "file") return this.#getField(name);
      if (object === "note") return this.#getProperty(name);
      const value = this.evaluate(expression.of);
      return name === "length" && (typeof value === "string" || isList(value)) ? value.length : undefined;
    }
    const args = expression.args.map((argument) => this.evaluate(argument));
    if (!of) return this.#callFunction(name, args);
    return object === "file" ? this.#askFile(name, args) : this.#callMethod(this.evaluate(of), name, args);
  }

  #getProperty(name: string): Value {
    const value = this.row.getProperty(name);
    if (name !== "tags" || value === null || value === undefined) return value;
    return (isList(value) ? value : [value]).map((tag) => (typeof tag === "string" ? toTag(tag) : tag));
  }

  #getField(field: string): Value {
    const { row } = this;
    const { dir, base, ext, name: stem } = posix.parse(row.name);
    if (field === "name") return this.interpretation.keepsEnding || ext !== ".md" ? base : stem;
    if (field === "basename") return stem;
    if (field === "path") return row.name;
    if (field === "ext") return ext.slice(1);
    // The top folder is "" or "/".
    if (field === "folder") return dir || (this.interpretation.keepsEnding ? "/" : "");
    if (field === "tags") return row.tags?.map(toTag);
    if (field === "links") return row.links;
    if (field === "size") return row.stats?.size;
    return field === "mtime" && row.stats ? new Date(row.stats.mtimeMs) : undefined;
  }

  #askFile(method: string, args: readonly Value[]): Truth {
    const { row } = this;
    const [first] = args;
    if (method === "hasLink" && args.length === 1)
      return this.#callMethod(row.links, "contains", [typeof first === "string" ? row.toLink(first) : first]);
    if (typeof first !== "string" || !args.every((argument) => typeof argument === "string")) return undefined;
    if (method === "hasTag") return row.tags && args.some((tag) => makeTagFilter(tag)(row.tags ?? []));
    if (args.length > 1) return undefined;
    if (method === "hasProperty") {
      const value = row.getProperty(first, ABSENT);
      return value === undefined ? undefined : value !== ABSENT;
    }
    const prefix = `${first.replace(/\/$/, "")}/`;
    if (method !== "inFolder" || prefix.startsWith("/")) return undefined;
    return this.interpretation.ignoresCase ? makeFolderFilter(prefix)(row.name) : row.name.startsWith(prefix);
  }

  #callFunction(name: string, args: readonly Value[]): Value {
    const [first, second] = args;
    if (name === "!") return not(toTruth(first));
    if (name === "&&") return all(args.map(toTruth));
    if (name === "||") return any(args.map(toTruth));
    if (name === "==") return this.#equals(first, second);
    if (name === "!=") return not(this.#equals(first, second));
    if (/^[<>]=?$/.test(name)) return compare(name, first, second);
    if (name === "now") return new Date();
    if (name === "today") return new Date(new Date().setHours(0, 0, 0, 0));
    if (name === "list" && args.length === 1 && first !== undefined) return isList(first) ? first : [first];
    if (name === "link" && typeof first === "string") return this.row.toLink(first);
    if (name !== "date") return undefined;
    const time = typeof first === "string" ? parseTime(first) : undefined;
    return first instanceof Date ? first : time === undefined ? undefined : new Date(time);
  }

  #callMethod(value: Value, method: string, args: readonly Value[]): Truth {
    if (value === undefined) return undefined;
    if (method === "isEmpty") {
      // The help does not say whether `list(x)` of an absent property holds an item.
      if (isList(value)) return value.length === 0 || (value.every((item) => item === null) ? undefined : false);
      return value === null || value === "";
    }
    const tests = args.map((sought) => this.#holds(value, method, sought));
    if (method === "containsAny") return any(tests);
    const takesOne = ["contains", "startsWith", "endsWith"].includes(method);
    return method === "containsAll" || (takesOne && args.length === 1) ? all(tests) : undefined;
  }

  #holds(value: Value, method: string, sought: Value): Truth {
    if (value === null) return false;
    if (isList(value) && method.startsWith("contains")) return any(value.map((item) => this.#equals(item, sought)));
    // A property's type can make a list of a single value, which then holds only itself.
    if (value instanceof LinkValue && sought instanceof LinkValue) return this.#equals(value, sought) && undefined;
    if (typeof value !== "string" || typeof sought !== "string") return undefined;
    const [text, part] = [this.#fold(value), this.#fold(sought)];
    return method === "startsWith" || method === "endsWith" ? text[method](part) : text.includes(part);
  }

  #equals(a: Value, b: Value): Truth {
    if (a === undefined || b === undefined) return undefined;
    if (isList(a) || isList(b)) return undefined;
    if (a === null || b === null) return a === "" || b === "" ? undefined : a === b;
    if (a instanceof TagValue && typeof b === "string") return a.equals(b, (text) => this.#fold(text));
    if (a instanceof LinkValue && b instanceof LinkValue) return this.#fold(a.to) === this.#fold(b.to);
    if (a instanceof Date && b instanceof Date) return a.getTime() === b.getTime();
    if (typeof a === typeof b && typeof a !== "object") return a === b;
    // Obsidian may convert one to the other's type.
    const [text, other] = typeof a === "string" ? [a, b] : [b, a];
    if (typeof text !== "string") return undefined;
    if (other instanceof LinkValue) return this.#equals(this.row.toLink(text), other) && undefined;
    return typeof other === "number" && Number(text) !== other ? false : undefined;
  }

  #fold(text: string): string {
    return this.interpretation.ignoresCase ? text.toLowerCase() : text;
  }
}

/** An item of `tags`. It is the same with its `#` as without. */
class TagValue extends LinkValue {
  /** The help does not say whether a nested tag counts here. */
  equals(sought: string, fold: (text: string) => string): Truth {
    return fold(this.to) === fold(stripHash(sought)) || (makeTagFilter(sought)([this.to]) ? undefined : false);
  }
}

function toTag(tag: string): TagValue {
  return new TagValue(stripHash(tag));
}

function compare(operator: string, a: Value, b: Value): Truth {
  if (a === undefined || b === undefined) return undefined;
  if (a === null || b === null) return false;
  const isComparable = [a, b].every((one) => typeof one === "number") || [a, b].every((one) => one instanceof Date);
  if (!isComparable) return undefined;
  const order = Number(a) - Number(b);
  return order === 0 ? operator.endsWith("=") : operator.startsWith(order < 0 ? "<" : ">");
}
