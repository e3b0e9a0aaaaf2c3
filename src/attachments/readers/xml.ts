import { checkCount, checkLength } from "./limits.js";
import { damaged, type NoText } from "./result.js";

/**
 * An element of a document that is read once, in order, with no tree in memory. Content that is not asked for before
 * the next sibling is skipped. Names have the prefixes of `findPrefix`, whichever the file uses.
 */
export interface Element {
  readonly name: string;
  readonly attributes: ReadonlyMap<string, string>;
  content(): Iterable<Element | string>;
}

/** Readers recurse, and real documents stay far below this. */
const MAX_DEPTH = 500;
const MAX_ELEMENTS = 5_000_000;
const MAX_ATTRIBUTES = 1_000;

const NAME = /[^\s<>/="']+/y;
const ATTRIBUTE = /\s+([^\s<>/="']+)\s*=\s*(?:"([^"<]*)"|'([^'<]*)')/y;
const TAG_END = /\s*(\/?)>/y;
const ENTITIES: Record<string, string> = { "&lt;": "<", "&gt;": ">", "&amp;": "&", "&quot;": '"', "&apos;": "'" };

/** By the path of the namespace, which without its year is the same in transitional and strict OOXML. */
const PREFIXES = new Map([
  ["wordprocessingml/main", "w"],
  ["spreadsheetml/main", "x"],
  ["presentationml/main", "p"],
  ["drawingml/main", "a"],
  ["officeDocument/math", "m"],
  ["officeDocument/relationships", "r"],
  ["package/relationships", "package"],
  ["markup-compatibility", "mc"],
]);

function findPrefix(namespace: string): string {
  const ooxml = /^http:\/\/(?:schemas\.openxmlformats\.org|purl\.oclc\.org\/ooxml)\/(.*)/.exec(namespace)?.[1];
  const odf = /^urn:oasis:names:tc:opendocument:xmlns:([\w-]{1,40}):/.exec(namespace)?.[1];
  return odf ?? PREFIXES.get(ooxml?.replace("/2006", "") ?? "") ?? "other";
}

/** The root element. No entity that the document defines is expanded, and nothing that it names is opened. */
export function parseXml(bytes: Buffer): Element {
  const scanner = new Scanner(decodeXml(bytes));
  for (;;) {
    const token = scanner.next();
    if (typeof token === "object") return token;
  }
}

/** The outermost elements below this one that have one of these names. */
export function* findAll(parent: Element, ...names: string[]): Generator<Element> {
  for (const child of listChildren(parent)) {
    if (names.includes(child.name)) yield child;
    else yield* findAll(child, ...names);
  }
}

export function* listChildren(parent: Element): Generator<Element> {
  for (const child of parent.content()) if (typeof child !== "string") yield child;
}

/** The text that stands directly in an element. */
export function ownText(element: Element): string {
  let text = "";
  for (const child of element.content()) {
    if (typeof child === "string") text += child;
    checkLength(text.length);
  }
  return text;
}

function decodeXml(bytes: Buffer): string {
  const start = bytes.toString("latin1", 0, 200);
  let encoding = /^<\?xml[^>]*encoding\s*=\s*["'](?!utf)([\w-]+)/i.exec(start)?.[1] ?? "utf-8";
  if (start.startsWith("\xff\xfe") || bytes[1] === 0) encoding = "utf-16le";
  if (start.startsWith("\xfe\xff") || bytes[0] === 0) encoding = "utf-16be";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw damaged("a part is not in the encoding that it names");
  }
}

function malformed(): NoText {
  return damaged("a part is not well-formed XML");
}

function expandEntities(text: string): string {
  checkLength(text.length);
  if (!text.includes("&")) return text;
  return text.replace(/&(?:#(\d+|x[\da-fA-F]+);|\w+;)?/g, (entity, digits?: string) => {
    const code = digits === undefined ? Number.NaN : Number(`0${digits}`);
    const character = code <= 0x10ffff ? String.fromCodePoint(code) : ENTITIES[entity];
    if (character === undefined) throw malformed();
    return character;
  });
}

interface OpenTag {
  readonly written: string;
  /** What the prefixes that it declares meant before. */
  readonly shadowed: [declared: string, prefix: string | undefined][];
}

class Scanner {
  readonly #open: OpenTag[] = [];
  readonly #prefixes = new Map<string, string | undefined>();
  #at = 0;
  #elements = 0;

  constructor(private readonly xml: string) {}

  /** The next element or text, or undefined for anything else. Throws at the end, which no reader has to pass. */
  next(): Element | string | undefined {
    const { xml } = this;
    if (xml[this.#at] !== "<") {
      const text = this.#takeUntil("<");
      this.#at--;
      return expandEntities(text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text);
    }
    if (this.#skip("</")) {
      if (this.#takeUntil(">").trimEnd() !== this.#open.at(-1)?.written) throw malformed();
      this.#close();
    } else if (this.#skip("<![CDATA[")) return this.#takeUntil("]]>");
    else if (this.#skip("<!--")) this.#takeUntil("-->");
    else if (this.#skip("<?")) this.#takeUntil("?>");
    else if (!this.#skip("<!DOCTYPE")) return this.#openElement();
    else if (this.#takeUntil(">").includes("[")) throw damaged("a part defines XML entities of its own");
    return undefined;
  }

  #openElement(): Element {
    checkCount(++this.#elements, MAX_ELEMENTS, "elements in one part");
    this.#at++;
    const written = this.#match(NAME)?.[0];
    const pairs: [string, string][] = [];
    const shadowed: OpenTag["shadowed"] = [];
    for (let pair = this.#match(ATTRIBUTE); pair; pair = this.#match(ATTRIBUTE)) {
      checkCount(pairs.length + shadowed.length, MAX_ATTRIBUTES, "attributes in one tag");
      const [name, value] = [pair[1] ?? "", expandEntities(pair[2] ?? pair[3] ?? "")];
      if (name === "xmlns" || name.startsWith("xmlns:")) {
        shadowed.push([name.slice(6), this.#prefixes.get(name.slice(6))]);
        this.#prefixes.set(name.slice(6), findPrefix(value));
      } else pairs.push([name, value]);
    }
    const end = this.#match(TAG_END);
    if (!written || !end) throw malformed();
    const name = this.#resolve(written);
    const attributes = new Map(pairs.map(([key, value]) => [key.includes(":") ? this.#resolve(key) : key, value]));
    const depth = this.#open.push({ written, shadowed });
    if (depth > MAX_DEPTH) throw damaged(`its content is nested over ${MAX_DEPTH} deep`);
    if (end[1]) this.#close();
    return { name, attributes, content: () => (end[1] ? [] : this.#readContent(depth)) };
  }

  *#readContent(depth: number): Generator<Element | string> {
    while (this.#open.length >= depth) {
      const isChild = this.#open.length === depth;
      const token = this.next();
      if (isChild && token !== undefined) yield token;
    }
  }

  #close(): void {
    for (const [declared, prefix] of this.#open.pop()?.shadowed.reverse() ?? []) this.#prefixes.set(declared, prefix);
  }

  #resolve(name: string): string {
    const colon = name.indexOf(":");
    return `${this.#prefixes.get(name.slice(0, Math.max(colon, 0))) ?? "other"}:${name.slice(colon + 1)}`;
  }

  #skip(start: string): boolean {
    const isThere = this.xml.startsWith(start, this.#at);
    if (isThere) this.#at += start.length;
    return isThere;
  }

  #takeUntil(end: string): string {
    const [from, to] = [this.#at, this.xml.indexOf(end, this.#at)];
    if (to < 0) throw malformed();
    checkLength(to - from);
    this.#at = to + end.length;
    return this.xml.slice(from, to);
  }

  #match(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    const match = pattern.exec(this.xml);
    if (match) this.#at = pattern.lastIndex;
    return match;
  }
}
