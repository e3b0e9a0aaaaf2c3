// Links follow text that moves from one note to another.

import { posix } from "node:path";
import { exists } from "../../changes/tree.js";
import { groupBy } from "../../system/data.js";
import { tryParseJson } from "../../system/json.js";
import { Refusal } from "../../system/refusal.js";
import { quoted } from "../../system/visible.js";
import { getStem } from "../files/folder.js";
import { resolveFragment, toLinkText } from "../markdown/anchors.js";
import { listCanvasFields, setCanvasField } from "../markdown/canvas.js";
import { applySplices, type Range, type Splice, startsIn } from "../markdown/lines.js";
import { encodeLinkPath, findAllLinks, type Link, readFragment } from "../markdown/links.js";
import { applyLinkSplices, cannotFollow, Relinker } from "../markdown/relink.js";
import type { Section } from "../markdown/sections.js";
import type { Inventory } from "../search/inventory.js";
import type { OpenNote } from "./plan.js";

/** One of the two notes, with its headings before the move and after it. */
export interface Side {
  readonly note: OpenNote;
  readonly before: readonly Section[];
  readonly after: readonly Section[];
}

export interface TextMove {
  readonly from: Side;
  /** The same as `from` for a move within a note. */
  readonly to: Side;
  /** What becomes of each heading of the two. */
  readonly headings: ReadonlyMap<Section, { readonly side: Side; readonly section: Section }>;
  /** The ids of the blocks that move, in lower case. */
  readonly blocks: ReadonlySet<string>;
  /** Set if the whole body moves, so that links to the note itself follow. */
  readonly isWhole: boolean;
}

/** Where a link must lead. `steps` are set if its own fragment would lead to another heading there. */
interface Aim {
  readonly name: string;
  readonly steps?: readonly string[];
}

export class LinkFollower {
  readonly #relinker: Relinker;

  constructor(
    private readonly notes: Inventory,
    private readonly move: TextMove,
  ) {
    const { name } = move.to.note;
    this.#relinker = new Relinker(notes.resolver, new Map([[name, name]]), (path) => exists(notes.folder.store, path));
  }

  /** The new text of a note. `arrived` is the part of it that comes from the source. */
  note(name: string, text: string, arrived?: Range): string {
    const splices = findAllLinks(text).flatMap((link) => {
      const hasArrived = arrived && startsIn(arrived, link);
      return this.#follow(link, text, hasArrived ? this.move.from.note.name : name, name);
    });
    return applyLinkSplices(text, splices, () => cannotFollow(name, this.move.to.note.name));
  }

  /** The same for a canvas, whose cards hold Markdown, or show a file from a `subpath` on. Its layout stays. */
  canvas(name: string, json: string): string {
    const cards = groupBy(tryParseJson(json) ? listCanvasFields(json) : [], ({ card }) => card);
    const splices = [...cards.values()].flatMap((fields) => {
      const [text, file, subpath] = ["text", "file", "subpath"].map((one) => fields.findLast(({ key }) => key === one));
      const shown = file && this.notes.resolver.resolve("", { path: `/${file.value}`, style: "wiki" })?.name;
      const aim = shown ? this.#aim(shown, subpath?.value.replace(/^#/, "") ?? "") : undefined;
      return [
        ...(text ? setCanvasField(text, this.note(name, text.value)) : []),
        ...(file && aim && aim.name !== shown ? setCanvasField(file, aim.name) : []),
        ...(subpath && aim?.steps ? setCanvasField(subpath, `#${aim.steps.join("#")}`) : []),
      ];
    });
    return applySplices(json, splices);
  }

  /** `origin` is the note that held the link, and `home` the one that will. */
  #follow(link: Link, text: string, origin: string, home: string): Splice[] {
    const old = this.notes.resolver.findTarget(origin, link);
    const aim = old === undefined ? undefined : this.#aim(old, readFragment(link));
    const splices: Splice[] = [];
    const put = (start: number, end: number, parts: readonly string[]): void => {
      const written = parts.map((part) => encodeLinkPath(link, part, text.slice(start, end)));
      if (written.includes(undefined)) throw cannotFollow(home, this.move.to.note.name);
      splices.push({ start, end, text: written.join("#") });
    };
    if (link.path ? origin !== home || aim?.name !== old : aim?.name !== home) {
      const own = link.path || (link.style === "wiki" ? getStem(origin) : posix.basename(origin));
      const path = this.#relinker.redirect({ ...link, path: own }, origin, home, aim?.name) ?? own;
      if (path !== link.path) put(link.start, link.end, [path]);
    }
    if (link.fragment && aim?.steps)
      put(link.fragment.start, link.fragment.start + link.fragment.written.length, aim.steps);
    return splices;
  }

  #aim(name: string, fragment: string): Aim {
    const { from, to, headings, blocks, isWhole } = this.move;
    const target = this.notes.get(name)?.target ?? name;
    const side = [from, to].find(({ note }) => note.target === target);
    if (!side) return { name };
    const old = fragment ? resolveFragment(side.before, fragment) : undefined;
    const now = old && headings.get(old);
    if (!now) {
      const hasMoved = isWhole || (fragment.startsWith("^") && blocks.has(fragment.slice(1).toLowerCase()));
      return { name: side === from && side !== to && hasMoved ? to.note.name : name };
    }
    const newName = now.side === side ? name : now.side.note.name;
    const leads = (steps: readonly string[]): boolean =>
      resolveFragment(now.side.after, steps.join("#")) === now.section;
    if (leads([fragment])) return { name: newName };
    const path = now.section.path.map(toLinkText);
    const steps = path.map((_, index) => path.slice(-1 - index)).find(leads);
    if (steps) return { name: newName, steps };
    throw new Refusal(
      `${now.side.note.name} would have two headings ${quoted(now.section.title)}, and links could not tell them apart. Rename one with rename_in_notes first.`,
    );
  }
}
