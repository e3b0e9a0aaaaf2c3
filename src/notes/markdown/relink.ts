import { posix } from "node:path";
import { Refusal } from "../../system/refusal.js";
import { quoted } from "../../system/visible.js";
import { listCanvasFields, setCanvasField } from "./canvas.js";
import { findFrontMatter, readProperties } from "./front-matter.js";
import { applySplices, type Splice } from "./lines.js";
import { encodeLinkPath, findLinks, type Link, pathKey } from "./links.js";
import type { Resolved, Resolver } from "./resolve.js";

/** Rewrites the links that a move would break, or lead to another file. */
export class Relinker {
  private readonly after: Resolver;

  /**
   * `moves` gives the new name of each file that moves. `exists` tells of a path that the resolver does not know: a
   * folder, or something outside. `folder` is set if that one moves whole, and ends in a slash.
   */
  constructor(
    private readonly before: Resolver,
    private readonly moves: ReadonlyMap<string, string>,
    private readonly exists: (path: string) => boolean,
    private readonly folder?: string,
  ) {
    this.after = before.withMoves(moves);
  }

  /** The new text of the note that is called `source` before the move. */
  note(source: string, text: string): string {
    const links = findLinks(text);
    const splices = links.flatMap((link): Splice[] => {
      const path = this.choosePath(source, link);
      if (path === undefined || path === link.path) return [];
      const written = encodeLinkPath(link, path, text.slice(link.start, link.end));
      if (written === undefined) throw this.unlinkable(source);
      return [{ start: link.start, end: link.end, text: written }];
    });
    if (splices.length === 0) return text;
    return applyLinkSplices(text, [...splices, ...labels(text, splices)], () => this.unlinkable(source));
  }

  /** The same for a canvas, whose JSON names files and holds Markdown. Its layout stays. */
  canvas(source: string, json: string): string {
    const splices = listCanvasFields(json).flatMap((field) => {
      const { key, value } = field;
      if (key === "subpath") return [];
      return setCanvasField(field, key === "text" ? this.note(source, value) : this.movedInAnyForm(value));
    });
    return applySplices(json, splices);
  }

  private moved(name: string): string {
    return this.moves.get(name) ?? name;
  }

  private movedInAnyForm(name: string): string {
    return (
      this.moves.get(name) ?? this.moves.get(name.normalize("NFC")) ?? this.moves.get(name.normalize("NFD")) ?? name
    );
  }

  private choosePath(source: string, link: Link): string | undefined {
    const old = this.before.resolve(source, link);
    return this.redirect(link, source, this.moved(source), old && this.moved(old.name));
  }

  /** The path for a link of `source` that will stand in `newSource`, and must lead to `target`. Undefined if its own will do. */
  redirect(link: Link, source: string, newSource: string, target: string | undefined): string | undefined {
    const old = this.before.resolve(source, link);
    if (!old || !target) return this.rebased(source, newSource, link);
    const leads = (path: string): boolean => {
      const now = this.after.resolve(newSource, { ...link, path });
      // Other programs read a Markdown link from the note's own folder only.
      return now?.name === target && (link.style === "wiki" || old.how !== "relative" || now.how === "relative");
    };
    const isRespelt = old.name !== target && pathKey(old.name) === pathKey(target);
    if (leads(link.path) && !isRespelt) return undefined;
    const hasExtension = /\.md$/i.test(link.path) || !/\.md$/i.test(target);
    const paths = this.spellings(newSource, link, old, target);
    const path = [...(hasExtension ? [] : paths.map((full) => full.slice(0, -3))), ...paths].find(leads);
    if (path === undefined) throw this.unlinkable(source);
    return path;
  }

  /** The ways to name the target, those most like the old link first. */
  private spellings(source: string, link: Link, old: Resolved, target: string): string[] {
    const relative = relativePath(source, target);
    const dotted = relative.startsWith("../") ? relative : `./${relative}`;
    if (link.path.startsWith("/")) return [`/${target}`];
    if (link.path.startsWith("./")) return [dotted];
    if (link.style === "wiki" && link.path.startsWith("../")) return [dotted];
    if (link.style !== "wiki" && old.how === "relative") return [relative];
    const short = !link.path.includes("/") && this.after.isUnique(target) ? [posix.basename(target)] : [];
    return [...short, target, dotted];
  }

  /** A relative link of the moved note to something that is no file of ours still leads to the same place. */
  private rebased(source: string, to: string, { path, style }: Link): string | undefined {
    if (path.startsWith("/") || posix.dirname(source) === posix.dirname(to)) return undefined;
    const target = posix.join(posix.dirname(source), path);
    if (this.folder && `${target}/`.startsWith(this.folder)) return undefined;
    if (!/^\.\.?\//.test(path) && (style === "wiki" || !this.exists(target))) return undefined;
    const relative = (relativePath(to, target) || ".") + (path.endsWith("/") ? "/" : "");
    return /^\.\.?(?:\/|$)/.test(relative) ? relative : `./${relative}`;
  }

  private unlinkable(source: string): Refusal {
    const [to = ""] = this.moves.values();
    return cannotFollow(source, to);
  }
}

export function cannotFollow(source: string, to: string): Refusal {
  return new Refusal(`A link in ${source} could not follow to ${quoted(to)}. Choose a plainer name.`);
}

/** The path from a note to a name, which may start with `../`. */
export function relativePath(source: string, target: string): string {
  const base = "/\0".repeat(target.split("../").length);
  return posix.relative(posix.join(base, posix.dirname(source)), posix.join(base, target));
}

/** Foam pairs `[[old]]` with a definition `[old]: old.md`. The label follows, unless another link uses it. */
function labels(text: string, splices: readonly Splice[]): Splice[] {
  if (!text.includes("]:")) return [];
  const wiki = splices.filter(({ start, end }) => text.startsWith("[[", start - 2) && text.startsWith("]]", end));
  const uses = new Map<string, number>();
  const definitions = new Map<string, number>();
  for (const { 0: whole, 1: label = "", index } of text.matchAll(/\[([^[\]\r\n]+)\]/g)) {
    const next = text[index + whole.length];
    if (next === ":") definitions.set(label, index + 1);
    if (text[index - 1] !== "[" || next !== "]") uses.set(label, (uses.get(label) ?? 0) + 1);
  }
  const renames = new Map(wiki.map((splice) => [text.slice(splice.start, splice.end), splice.text]));
  return [...renames].flatMap(([old, now]) => {
    const start = definitions.get(old) ?? 0;
    const follows = text[start - 2] === "\n" && uses.get(old) === 1 && !definitions.has(now);
    return follows ? [{ start, end: start + old.length, text: now }] : [];
  });
}

/** The note with its links rewritten. Throws `refuse()` if that would break its front matter. */
export function applyLinkSplices(text: string, splices: readonly Splice[], refuse: () => Refusal): string {
  const result = applySplices(text, splices);
  if (splices.length > 0 && isYamlBroken(result) && !isYamlBroken(text)) throw refuse();
  return result;
}

function isYamlBroken(text: string): boolean {
  const block = findFrontMatter(text);
  return block !== undefined && readProperties(text.slice(block.start, block.end)).broken;
}
