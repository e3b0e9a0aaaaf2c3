// What a name means to the tools that read.

import { groupBy, once } from "../../system/data.js";
import { Refusal } from "../../system/refusal.js";
import { listed, quoted } from "../../system/visible.js";
import { isReadable, resolveLink } from "../attachments/names.js";
import { checkName, type Folder, isNoteName, type Place, UnknownNote } from "../files/folder.js";
import { NOT_DOWNLOADED, notDownloaded } from "../files/icloud.js";
import { offerNearest } from "../files/nearest.js";
import { noteNames, type Skipped } from "../files/walk.js";
import { LIMITS } from "../limits.js";
import { pathKey, unwrapLink } from "../markdown/links.js";
import { isDayName, resolveDayName } from "../obsidian/daily.js";
import type { Inventory } from "../search/inventory.js";
import { foldNames, match } from "../search/match.js";
import { parseTerm } from "../search/query.js";

export interface InventorySource {
  /** The inventory, up to date. */
  fresh(): Promise<Inventory>;
  /** Whether a plain read may open it. */
  isAffordable(): boolean;
}

/** A note, or with `part` a section or a block of it. */
export interface Reference {
  readonly place: Pick<Place, "name" | "target">;
  readonly part?: string;
}

/** A name that fits several notes. */
export class AmbiguousName extends Refusal {}

/** Each compares a wrong name with that of every note. */
const MAX_SUGGESTIONS = 5;

/** Finds the notes that one call names. It lists the folder at most once for them, however many they are. */
export class NoteFinder {
  private titlesSought = 0;
  private suggestions = 0;
  private readonly getInventory = once(() => this.source.fresh());
  private readonly getListing = once(() => {
    const skipped: Skipped = new Map();
    return { byKey: groupBy(noteNames(this.folder, skipped), pathKey), skipped };
  });

  constructor(
    private readonly folder: Folder,
    private readonly source: InventorySource,
  ) {}

  /** What a name means: a note that is called so or, failing that, a link, a part of a note, or a day. */
  async find(asked: string): Promise<Reference> {
    const { folder } = this;
    try {
      return { place: await this.findPlace(/^today$/i.test(asked) ? findDay(folder, asked) : asked) };
    } catch (error) {
      if (!(error instanceof UnknownNote)) throw error;
      if (isDayName(asked)) return { place: folder.find(findDay(folder, asked)) };
      const link = unwrapLink(asked);
      const [path = "", ...steps] = (link ?? asked).split("#").map((step) => step.trim());
      if (!path || (link === undefined && steps.length === 0))
        throw this.suggestions++ < MAX_SUGGESTIONS ? offerNearest(error, folder) : new Refusal(error.reason);
      const linked = (await this.getInventory()).resolver.resolve("", { path, style: "wiki" })?.name;
      const { place } = await this.find(linked ?? path);
      return { place, part: steps.join(" > ") || undefined };
    }
  }

  /** The note with this name or, failing that, the one whose name, title or alias is much like it. */
  private async findPlace(name: string): Promise<Place> {
    const { folder } = this;
    const path = isNoteName(name) ? name : `${name}.md`;
    const isLegal = !checkName(path);
    // An excluded name goes the way of one that no note has, so that the two get the same answer.
    const place = (isLegal ? !folder.hides(path) : isNoteName(name)) ? folder.locate(path) : undefined;
    if (place?.exists) return place;
    const listing = isLegal ? this.getListing() : undefined;
    const alike = listing?.byKey.get(pathKey(path)) ?? (isNoteName(name) ? [] : await this.listTitled(name));
    if (alike.length > 1)
      throw new AmbiguousName(`${quoted(name)} could be ${listed(alike)}. Give one of those names.`);
    if (alike[0]) return folder.find(alike[0]);
    const isMeant = (other: string): boolean => `/${pathKey(other)}`.endsWith(`/${pathKey(path)}`);
    const missing = [...(listing?.skipped ?? [])].find(([other, why]) => why === NOT_DOWNLOADED && isMeant(other));
    if (missing) throw notDownloaded(missing[0]);
    if (isLegal && !/\.\w+$/.test(name)) throw new UnknownNote(name);
    if (isLegal && !isNoteName(name) && folder.allowsAttachments) await this.refuseAttachment(name);
    return folder.find(name);
  }

  private async refuseAttachment(asked: string): Promise<void> {
    const { name } = resolveLink(await this.getInventory(), asked);
    if (!name || !isReadable(name)) return;
    // All that the server learns of a denial of read_attachment is that its search is off.
    const advice = this.folder.searchesAttachments
      ? "Call read_attachment."
      : "If none of your tools reads attachments, tell the user.";
    throw new Refusal(`${quoted(name)} is not a note. ${advice}`);
  }

  private async listTitled(title: string): Promise<string[]> {
    const term = parseTerm(title.slice(0, LIMITS.queryLength));
    if (term.folded.length === 0) return [];
    const inventory = await this.getInventory();
    // A search is the cheapest way to one title, but it may read every note. The titles are read once, and then kept.
    const entries = this.titlesSought++ === 0 ? match(inventory, [term]).entries : inventory.newestFirst;
    const wanted = term.folded.toString();
    return entries
      .filter((entry) => foldNames(inventory, entry).includes(wanted))
      .map(({ name }) => name)
      .sort();
  }
}

function findDay(folder: Folder, asked: string): string {
  const name = resolveDayName(folder, asked, new Date());
  if (folder.locate(name).exists) return name;
  const whose = asked.charAt(0).toUpperCase() + asked.slice(1).toLowerCase();
  throw new Refusal(`${whose}'s note, ${name}, does not exist yet. append_note creates it.`);
}
