import { posix } from "node:path";
import { attempt } from "../../system/error.js";
import { damaged } from "./result.js";
import { type Element, findAll, parseXml } from "./xml.js";
import type { Archive } from "./zip.js";

/** A part of an OOXML package, and its links to others. Links to anything outside the package are left out. */
export class Part {
  #links: Map<string, { type: string; path: string }> | undefined;

  /** The package itself has the path "". */
  constructor(
    private readonly archive: Archive,
    readonly path = "",
  ) {}

  parse(): Element {
    return parseXml(this.archive.read(this.path));
  }

  /** The part that an element's `r:id` names. */
  follow(element: Element): Part {
    const link = this.#readLinks().get(element.attributes.get("r:id") ?? "");
    if (!link) throw damaged("a part is missing");
    return new Part(this.archive, link.path);
  }

  /** The linked parts of a type, such as "footnotes", each once. */
  list(type: string): Part[] {
    const paths = [...this.#readLinks().values()].filter((link) => link.type === type).map(({ path }) => path);
    return [...new Set(paths)].map((path) => new Part(this.archive, path));
  }

  #readLinks(): Map<string, { type: string; path: string }> {
    if (this.#links) return this.#links;
    this.#links = new Map();
    const folder = posix.dirname(this.path);
    const list = posix.join(folder, "_rels", `${posix.basename(this.path)}.rels`);
    if (!this.archive.has(list)) return this.#links;
    for (const { attributes } of findAll(parseXml(this.archive.read(list)), "package:Relationship")) {
      if (attributes.get("TargetMode") === "External") continue;
      const target = attributes.get("Target")?.replaceAll("\\", "/") ?? "";
      const written = posix.join(target.startsWith("/") ? "/" : folder, target);
      const path = this.archive.has(written) ? written : (attempt(() => decodeURIComponent(written)) ?? written);
      this.#links.set(attributes.get("Id") ?? "", { type: posix.basename(attributes.get("Type") ?? ""), path });
    }
    return this.#links;
  }
}
