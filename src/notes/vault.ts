import { existsSync } from "node:fs";
import { join } from "node:path";
import { apply } from "../changes/apply.js";
import { History } from "../changes/history.js";
import type { Provenance } from "../changes/record.js";
import { exclusively, recover } from "../changes/recovery.js";
import { isAmong } from "../changes/tree.js";
import type { JsonObject } from "../system/json.js";
import { Refusal } from "../system/refusal.js";
import type { Attachments } from "./attachments/attachments.js";
import { attachmentsCachePath } from "./attachments/cache-path.js";
import { isReadable } from "./attachments/names.js";
import { mayBeAttachment, Withheld } from "./attachments/withheld.js";
import type { Folder } from "./files/folder.js";
import { holdsAtMost } from "./files/walk.js";
import { Interruptions } from "./interruptions.js";
import { resolveNames } from "./plans/naming.js";
import type { Plan, PlanContext } from "./plans/plan.js";
import { planCall } from "./plans/planners.js";
import { Inventory } from "./search/inventory.js";
import { choosePageSize, countJsonBytes, type PageSize, trimAsides } from "./serving/page-size.js";
import type { Args, ChangingTool, ReadingTool, Result } from "./tools/definitions.js";
import { describeNotes } from "./tools/describing.js";
import { listLinks } from "./tools/linking.js";
import { countNotes, listNotes, listTags, listTasks } from "./tools/listing.js";
import { readNote } from "./tools/reading.js";
import { readNotes } from "./tools/reading-many.js";
import { type InventorySource, NoteFinder } from "./tools/references.js";
import { parseSearch, searchNotes } from "./tools/searching.js";

export interface VaultOptions {
  readonly readOnly?: boolean;
  readonly home?: string;
  /** The server has a process to itself and will live long, so even a plain read may watch and index the folder. */
  readonly resident?: boolean;
}

/** Up to this many notes, reading them all to find backlinks takes a few hundredths of a second. */
const SMALL_FOLDER = 1000;
/** The tools that look for the notes which they change. */
const SEARCHING: readonly string[] = ["move_note", "move_section", "edit_notes", "rename_in_notes"];
/** The tools whose results say which links they have affected. */
const LINK_AWARE: readonly string[] = ["add_note", "restore_note", "edit_note"];

/** What the tools do, on a folder or on a draft of it. It takes one call at a time. */
export class Vault {
  private readonly history: History;
  private inventory: Inventory | undefined;
  private attachments: Attachments | undefined;
  private readonly withheld: Withheld;
  private readonly interruptions: Interruptions;
  private isSmall: boolean | undefined;

  constructor(
    private readonly folder: Folder,
    private readonly options: VaultOptions,
  ) {
    this.history = new History(options.home);
    this.withheld = new Withheld(folder, () => this.inventory?.touchAll());
    this.interruptions = new Interruptions(folder, this.history);
    if (folder.exclusions.patterns.length > 0) folder.withhold((name) => this.isWithheld(name));
  }

  /** `pageBytes` is the size that the caller asks for. */
  async read<T extends ReadingTool>(tool: T, args: Args<T>, pageBytes?: number): Promise<Result<T>> {
    const { problem } = await recover(this.folder.root, this.history, this.options.readOnly);
    this.expireWithheld();
    const size = choosePageSize(pageBytes, this.folder.pageBytes);
    const notices = this.interruptions.listUntold();
    const taken = problem || notices.length > 0 ? countJsonBytes({ notice: [problem, ...notices] }) : 0;
    const result = await this.readers[tool](args, { ...size, bytes: size.bytes - Math.min(taken, size.bytes / 2) });
    if (this.options.resident || tool !== "read_note") this.inventory?.indexIfNeeded();
    return trimAsides(this.interruptions.addTo(result, problem, notices), size);
  }

  /** Makes a change at once, for a client that has no gate of ours before it. */
  async change<T extends ChangingTool>(
    tool: T,
    args: Args<T>,
    origin: Provenance,
    signal: AbortSignal,
  ): Promise<Result<T>> {
    const { root, encoding } = this.folder;
    const { problem } = await recover(root, this.history);
    const planAndApply = async (): Promise<Result<T>> => {
      // Under the lock, since a link that is missed now is broken for good.
      await this.catchUp([tool]);
      const plan = this.plan(tool, await this.resolveNames(tool, args), { now: new Date() });
      apply({ root, ...plan }, this.history, { ...origin, encoding });
      return plan.result;
    };
    return this.interruptions.addTo(await exclusively(root, this.history, planAndApply, signal), problem);
  }

  /** Takes in what other programs have changed, as far as these tools need that. */
  async catchUp(tools: readonly string[]): Promise<void> {
    this.expireWithheld();
    if (tools.some((tool) => SEARCHING.includes(tool))) await this.fresh();
    else if (tools.some((tool) => LINK_AWARE.includes(tool))) await this.inventory?.refresh();
  }

  /** The arguments with each note under its real name. Throws if one could mean several. */
  async resolveNames<T extends ChangingTool>(tool: T, args: Args<T>): Promise<Args<T>> {
    return (await resolveNames(this.folder, this.source, tool, args as JsonObject)) as Args<T>;
  }

  /** Works out what a call would change, or throws its refusal. */
  plan<T extends ChangingTool>(tool: T, args: Args<T>, when: Pick<PlanContext, "now" | "only">): Plan<Result<T>> {
    if (tool === "rename_in_notes" && "kind" in args && args.kind === "attachment") this.checkAttachmentsAllowed();
    const inventory = (): Inventory => this.getInventory().open();
    return planCall({ folder: this.folder, history: this.history, inventory, ...when }, tool, args);
  }

  /** Has these names looked at again, since they have changed with no event on the disk. */
  touch(names: readonly string[]): void {
    this.inventory?.touch(names);
  }

  /** Walks the folder and has it indexed, so that the first search finds that done. */
  async warmUp(): Promise<void> {
    if (this.inventory) return;
    this.getInventory().indexEarly();
    (await this.fresh()).indexIfNeeded();
    // With attachments off, this only empties their cache.
    if (this.folder.searchesAttachments || !this.folder.allowsAttachments) (await this.findAttachments())?.update();
  }

  /** Has the search's code compiled, once the folder is indexed. */
  async warmUpSearch(whenIdle: (search: () => void) => Promise<void>): Promise<void> {
    const { warmUpSearch } = await import("./tools/warm-up.js");
    await warmUpSearch(this.getInventory(), whenIdle);
  }

  /** Has the excluded notes' links looked at again, when they are next needed. */
  expireWithheld(): void {
    this.withheld.expire();
  }

  close(): void {
    this.attachments?.close();
    this.inventory?.close();
  }

  private readonly source: InventorySource = { fresh: () => this.fresh(), isAffordable: () => this.isAffordable() };

  private readonly readers: { [T in ReadingTool]: (args: Args<T>, size: PageSize) => Promise<Result<T>> } = {
    list_notes: async (args, size) => {
      if (args.attachments) this.checkAttachmentsAllowed();
      return listNotes(this.folder, args, size);
    },
    count_notes: async () => countNotes(this.folder),
    describe_notes: async (_, size) => describeNotes(await this.fresh(), size),
    read_note: (args, size) => readNote(this.folder, this.source, args, size),
    read_notes: (args, size) => readNotes(this.folder, this.source, args, size),
    read_attachment: async (args, size) => {
      this.checkAttachmentsAllowed();
      await this.fresh();
      return (await this.openAttachments()).read(args, size);
    },
    list_links: async (args, size) => {
      const inventory = await this.fresh();
      const { name } = args;
      const file =
        !name || inventory.attachments.has(name)
          ? name
          : (await new NoteFinder(this.folder, this.source).find(name)).place.name;
      return listLinks(inventory, args, file || undefined, size);
    },
    search_notes: async (args, size) => {
      // A query past the limit is refused before a large folder is walked.
      const search = parseSearch(args);
      const inventory = await this.fresh();
      const isWanted = this.folder.searchesAttachments && search.terms.some(({ length }) => length > 0);
      const attachments = isWanted ? await this.findAttachments() : undefined;
      return searchNotes(inventory, search, args, size, await attachments?.search(search, args));
    },
    list_tags: async (args, size) => listTags(await this.fresh(), args, size),
    list_tasks: async (args, size) => listTasks(await this.fresh(), args, size),
  };

  private getInventory(): Inventory {
    this.inventory ??= new Inventory(this.folder, this.options.home);
    return this.inventory;
  }

  private async fresh(): Promise<Inventory> {
    const inventory = this.getInventory();
    // If other files are withheld by now, this has the inventory look at every name again.
    if (this.withheld.isInUse) this.withheld.get();
    await inventory.refresh();
    return inventory;
  }

  /** Whether an excluded note links to this name, or to the file that a draft has moved there. */
  private isWithheld(name: string): boolean {
    if (!mayBeAttachment(name)) return false;
    const [{ root, store }, withheld] = [this.folder, this.withheld.get()];
    return withheld.size > 0 && (withheld.has(join(root, name)) || isAmong(withheld, store, name));
  }

  /** Undefined for a folder that has none, and has left no text in the cache. */
  private async findAttachments(): Promise<Attachments | undefined> {
    const isNeeded =
      this.attachments ||
      [...this.getInventory().attachments].some(isReadable) ||
      existsSync(attachmentsCachePath(this.folder, this.options.home));
    return isNeeded ? this.openAttachments() : undefined;
  }

  private async openAttachments(): Promise<Attachments> {
    const { Attachments } = await import("./attachments/attachments.js");
    this.attachments ??= new Attachments(this.getInventory(), attachmentsCachePath(this.folder, this.options.home));
    return this.attachments;
  }

  private checkAttachmentsAllowed(): void {
    if (!this.folder.allowsAttachments)
      throw new Refusal(
        "The user has kept these tools to the Markdown notes, so attachments are out of reach. Tell the user.",
      );
  }

  private isAffordable(): boolean {
    if (this.options.resident || this.inventory) return true;
    this.isSmall ??= holdsAtMost(this.folder, SMALL_FOLDER);
    return this.isSmall;
  }
}
