// One file, as a base's filters see it.

import { isMap, isScalar, isSeq } from "yaml";
import { once } from "../../../system/data.js";
import { attempt } from "../../../system/error.js";
import { decode } from "../../../system/text-file.js";
import { parseTime } from "../../markdown/dates.js";
import { findFrontMatter, parseYaml } from "../../markdown/front-matter.js";
import { pathKey } from "../../markdown/links.js";
import type { Entry, Inventory } from "../../search/inventory.js";
import { listEdges } from "../../search/links.js";

/** A link, by the file that it leads to, or else by its text. */
export class LinkValue {
  constructor(readonly to: string) {}
}

/** Undefined stands for what Holdfast cannot tell. */
export type Value = string | number | boolean | null | Date | LinkValue | readonly Value[] | undefined;

export class Row {
  readonly #entry: Entry | undefined;
  /** The front matter with its types, which the index does not keep. A base sees no inline fields. */
  readonly #parse = once(() => {
    const bytes = this.#entry && this.inventory.readBytes(this.#entry);
    const text = bytes && decode(bytes, this.inventory.folder.encoding);
    if (text === undefined) return undefined;
    const block = findFrontMatter(text);
    const document = attempt(() => parseYaml(block ? text.slice(block.start, block.end) : ""));
    return document && (isMap(document.contents) ? document.contents.items : []);
  });

  constructor(
    private readonly inventory: Inventory,
    readonly name: string,
  ) {
    this.#entry = inventory.get(name);
  }

  get tags(): readonly string[] | undefined {
    return this.#entry ? this.inventory.readMetadata(this.#entry)?.tags : [];
  }

  get links(): readonly LinkValue[] | undefined {
    if (!this.#entry) return /\.canvas$/i.test(this.name) ? undefined : [];
    if (!this.inventory.readMetadata(this.#entry)) return undefined;
    return listEdges(this.inventory, this.#entry).map(({ path, target }) => new LinkValue(target ?? path));
  }

  get stats(): { readonly size: number; readonly mtimeMs: number } | undefined {
    return attempt(() => this.inventory.folder.store.stat(this.#entry?.target ?? this.name));
  }

  /** `absent` is the value if the file lacks it. */
  getProperty(key: string, absent: Value = null): Value {
    const isKey = (other: string): boolean => pathKey(other) === pathKey(key);
    const known = this.#entry ? this.inventory.readMetadata(this.#entry)?.properties : [];
    if (known?.every(([other]) => !isKey(other))) return absent;
    const pairs = this.#parse()?.filter((pair) => isScalar(pair.key) && isKey(String(pair.key.value)));
    if (!pairs || pairs.length === 0) return pairs && absent;
    // Obsidian's help does not say whether the case of a name counts.
    const [pair] = pairs;
    return pairs.length === 1 && String(pair?.key) === key ? this.#toValue(pair?.value) : undefined;
  }

  toLink(text: string): LinkValue {
    const path = (/^\[\[(.*)\]\]$/.exec(text)?.[1] ?? text).split(/[|#]/, 1)[0]?.trim() ?? "";
    return new LinkValue(this.inventory.resolver.resolve(this.name, { path, style: "wiki" })?.name ?? path);
  }

  #toValue(node: unknown): Value {
    if (isSeq(node)) return node.items.map((item) => (isSeq(item) ? undefined : this.#toValue(item)));
    if (!isScalar(node)) return node === null ? null : undefined;
    const text = String(node.value);
    if (node.type === "PLAIN") {
      if (/^(?:|~|null|Null|NULL)$/.test(text)) return null;
      if (/^(?:true|false)$/i.test(text)) return text.toLowerCase() === "true";
      if (!Number.isNaN(Number(text))) return Number(text);
    }
    if (/^\[\[[^[\]]+\]\]$/.test(text)) return this.toLink(text);
    const time = parseTime(text);
    return time === undefined ? text : new Date(time);
  }
}
