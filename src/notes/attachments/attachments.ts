// What the notes tools do with attachments. It is loaded only for a folder that has some.

import { attempt } from "../../system/error.js";
import { listClutterTests, readLayout } from "../obsidian/settings.js";
import { makePlaceFilter } from "../search/filters.js";
import type { Inventory } from "../search/inventory.js";
import type { Term } from "../search/query.js";
import type { PageSize } from "../serving/page-size.js";
import type { Args, Result } from "../tools/definitions.js";
import type { ParsedSearch } from "../tools/searching.js";
import { isReadable } from "./names.js";
import { readAttachment } from "./reading.js";
import { type FoundAttachments, searchAttachments, toRankedWord, type Word } from "./searching.js";
import { Texts } from "./texts.js";

const USUAL_HITS = 5;
/** More than fit in a page. */
const MAX_HITS = 1000;

export class Attachments {
  readonly #texts: Texts;

  constructor(
    private readonly inventory: Inventory,
    cacheFolder: string,
  ) {
    this.#texts = new Texts(inventory.folder.store, cacheFolder);
  }

  /** Starts to read what is new, and forgets what is no longer in reach. Gives the names that a search looks at. */
  update(): string[] {
    const { folder, attachments } = this.inventory;
    const names = folder.allowsAttachments ? [...attachments].filter(isReadable) : [];
    this.#texts.update(names);
    return names;
  }

  read(args: Args<"read_attachment">, size: PageSize): Promise<Result<"read_attachment">> {
    return readAttachment(this.inventory, this.#texts, args, size);
  }

  async search({ terms, questions }: ParsedSearch, args: Args<"search_notes">): Promise<FoundAttachments> {
    const { folder } = this.inventory;
    const isPlaced = makePlaceFilter(folder, args);
    const names = this.update();
    await this.#texts.waitBriefly();
    const needsAll = questions.length === 0;
    const clutter = needsAll ? [] : listClutterTests(readLayout(folder), folder.prefix(args.folder));
    const isForNotes = Boolean(args.tag) || Object.keys(args.where ?? {}).length > 0;
    const isDated = Boolean(args.modified_after || args.modified_before);
    const keeps = (name: string): boolean => {
      const modified = isDated ? (attempt(() => folder.store.stat(name))?.mtimeMs ?? Number.NaN) : 0;
      return !isForNotes && (isPlaced?.({ name, modified }) ?? true) && !clutter.some((isClutter) => isClutter(name));
    };
    const phrasings = needsAll
      ? terms.filter(({ length }) => length > 0).map((phrasing) => phrasing.map(toWord))
      : questions.map(({ words }) => words.map(toRankedWord));
    const limit = args.cursor ? 0 : Math.min(args.limit ?? USUAL_HITS, MAX_HITS);
    return searchAttachments(this.#texts, names, { phrasings, needsAll, keeps, limit });
  }

  close(): void {
    this.#texts.close();
  }
}

function toWord({ written, folded }: Term): Word {
  return { written, needle: { bytes: folded, startsWord: false, endsWord: false } };
}
