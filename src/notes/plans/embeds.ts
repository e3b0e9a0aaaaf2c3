// Embeds that a move of text leaves showing their own note.

import { once } from "../../system/data.js";
import { attempt } from "../../system/error.js";
import { listed, quoted } from "../../system/visible.js";
import { resolveFragment } from "../markdown/anchors.js";
import { listBlocks } from "../markdown/blocks.js";
import { type Range, startsIn } from "../markdown/lines.js";
import { findAllLinks, type Link, linkKey, pathKey, quoteLink, readFragment } from "../markdown/links.js";
import { listSections } from "../markdown/sections.js";
import { type OpenNote, openNote, type PlanContext } from "./plan.js";

interface Embed {
  readonly link: Link;
  readonly written: string;
  /** The file of the note that it shows. */
  readonly target: string;
}

interface ParsedNote {
  readonly embeds: Embed[];
  /** The part that a link to the note shows. */
  findPart(link: Link): Range | undefined;
}

/**
 * A notice if `to` will embed itself, also by way of other notes, or a part of itself. `planned` has the new text of
 * each file that changes.
 */
export function describeOwnEmbeds(
  context: PlanContext,
  to: OpenNote,
  planned: ReadonlyMap<string, string>,
): string | undefined {
  const graph = new EmbedGraph(context, to, planned);
  const embeds = graph.listIn(to.target);
  const loop = embeds.find((embed) => graph.showsItself(embed));
  if (loop) return `${to.name} embeds itself through ${quoted(loop.written)}. Remove that embed with edit_note.`;
  const twice = embeds
    .filter(({ link, target, written }) => link.path && target === to.target && !to.text.includes(written))
    .map(({ written }) => quoted(written));
  if (twice.length === 0) return undefined;
  return `${to.name} shows text twice, as it both holds and embeds it: ${listed(twice, 5)}. Remove the embed with edit_note.`;
}

/** The embeds of notes as they will be after the move. Each note is read once, when an embed leads to it. */
class EmbedGraph {
  readonly #notes = new Map<string, ParsedNote>();
  readonly #shown = new Map<Embed, Embed[]>();

  constructor(
    private readonly context: PlanContext,
    private readonly to: OpenNote,
    private readonly planned: ReadonlyMap<string, string>,
  ) {}

  listIn(name: string): Embed[] {
    return this.#read(name).embeds;
  }

  showsItself(embed: Embed): boolean {
    const reached = new Set(this.#listShown(embed));
    for (const one of reached) {
      if (one === embed) return true;
      for (const next of this.#listShown(one)) reached.add(next);
    }
    return false;
  }

  #listShown(embed: Embed): Embed[] {
    const known = this.#shown.get(embed);
    if (known) return known;
    const { embeds, findPart } = this.#read(embed.target);
    const part = embeds.length > 0 ? findPart(embed.link) : undefined;
    const shown = part ? embeds.filter(({ link }) => startsIn(part, link)) : [];
    this.#shown.set(embed, shown);
    return shown;
  }

  #read(name: string): ParsedNote {
    const known = this.#notes.get(name);
    if (known) return known;
    const { folder, now } = this.context;
    const text = this.planned.get(name) ?? attempt(() => openNote(folder, name, now).text) ?? "";
    const embeds = findAllLinks(text).flatMap((link) => {
      const written = quoteLink(text, link);
      const target = written.startsWith("!") ? this.#resolve(name, link) : undefined;
      return target ? { link, written, target } : [];
    });
    const note = { embeds, findPart: makePartFinder(text) };
    this.#notes.set(name, note);
    return note;
  }

  #resolve(origin: string, link: Link): string | undefined {
    if (!link.path) return origin;
    const notes = this.context.inventory();
    const name = notes.resolver.resolve(origin, link)?.name;
    if (name) return notes.get(name)?.target;
    // The inventory does not know a note that the move makes.
    return !this.to.bytes && linkKey(link.path) === linkKey(this.to.name) ? this.to.target : undefined;
  }
}

function makePartFinder(text: string): ParsedNote["findPart"] {
  const [blocks, sections] = [once(() => listBlocks(text)), once(() => listSections(text))];
  return (link) => {
    const fragment = readFragment(link);
    if (!fragment) return { start: 0, end: text.length };
    if (fragment.startsWith("^")) return blocks().find(({ id }) => pathKey(`^${id}`) === pathKey(fragment));
    return resolveFragment(sections(), fragment);
  };
}
