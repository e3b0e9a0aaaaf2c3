import { sha256 } from "../system/data.js";
import { findProtected, type ProtectedFiles } from "../system/notes.js";
import { listActiveInCall } from "./changes/active.js";
import { planCall } from "./changes/planners.js";
import { listNames } from "./files/change.js";
import { commit } from "./files/commit.js";
import type { Folder } from "./files/folder.js";
import { History } from "./files/history.js";
import { withLock } from "./files/lock.js";
import type { Origin } from "./files/record.js";
import { recover } from "./files/recovery.js";
import { holdsAtMost } from "./files/walk.js";
import { Refusal } from "./refusal.js";
import { Inventory } from "./search/inventory.js";
import { parseQuery } from "./search/query.js";
import { describeNotices, settleFolder } from "./settle.js";
import type { Args, ChangingTool, ReadingTool, Result } from "./tools/definitions.js";
import { describeNotes } from "./tools/describing.js";
import { listLinks } from "./tools/linking.js";
import { countNotes, listNotes, listTags, listTasks } from "./tools/listing.js";
import type { InventorySource } from "./tools/reading.js";
import { findReference, readNote } from "./tools/reading.js";
import { searchNotes } from "./tools/searching.js";

export interface VaultOptions {
  readonly readOnly?: boolean;
  readonly home?: string;
  /** The server has a process to itself and will live long, so even a plain read may watch and index the folder. */
  readonly resident?: boolean;
  /** For a draft: the folder as it really is, in which an interrupted change is settled. */
  readonly disk?: Folder;
  /** For a draft: its own, which its changes are planned on too. */
  readonly inventory?: Inventory;
}

interface ChangeOptions {
  readonly origin: Origin;
  /** The files that the change must leave alone. */
  readonly ownFiles: ProtectedFiles;
  /** The hashes of the active content that it may add. Null if no gate stands before this server. */
  readonly approvedActive: readonly string[] | null;
  readonly signal: AbortSignal;
}

/** Up to this many notes, reading them all to find backlinks takes a few hundredths of a second. */
const SMALL_FOLDER = 1000;
const ASK_AGAIN = "Make the call again, so that the user is asked.";

/** What the tools do, on one folder. It takes one call at a time. */
export class Vault {
  private readonly history: History;
  private inventory: Inventory | undefined;
  private isSmall: boolean | undefined;
  /** The notices of interrupted changes that a result has already carried. */
  private readonly told = new Set<string>();

  constructor(
    private readonly folder: Folder,
    private readonly options: VaultOptions,
  ) {
    this.history = new History(options.home);
    this.inventory = options.inventory;
  }

  async read<T extends ReadingTool>(tool: T, args: Args<T>): Promise<Result<T>> {
    const { problem } = await settleFolder(this.options.disk ?? this.folder, this.history, this.options.readOnly);
    const result = await this.readers[tool](args);
    if (this.options.resident || tool !== "read_note") this.inventory?.indexIfNeeded();
    return this.addNotices(result, problem);
  }

  async change<T extends ChangingTool>(
    tool: T,
    args: Args<T>,
    { origin, ownFiles, approvedActive, signal }: ChangeOptions,
  ): Promise<Result<T>> {
    const { problem } = await settleFolder(this.folder, this.history);
    const apply = async (): Promise<Result<T>> => {
      recover(this.folder, this.history);
      // Under the lock, since a link that is missed now is broken for good.
      if (tool !== "append_note" && tool !== "set_task" && tool !== "delete_note") await this.inventory?.refresh();
      const inventory = (): Inventory => this.getInventory().open();
      const plan = planCall({ folder: this.folder, history: this.history, now: new Date(), inventory }, tool, args);
      const ownFile = findProtected(listNames(plan.files), ownFiles);
      if (ownFile) throw Refusal.because(`that would now touch Holdfast's own ${ownFile}`, ASK_AGAIN);
      const active = approvedActive ? listActiveInCall(plan.files, this.folder.encoding) : [];
      if (active.some((found) => !approvedActive?.includes(sha256(found))))
        throw Refusal.because("that would now add something that an editor fetches or runs", ASK_AGAIN);
      commit(this.folder, this.history, plan, origin);
      return plan.result;
    };
    return this.addNotices(await withLock(this.folder, apply, signal), problem);
  }

  /** Walks the folder and has it indexed, so that the first search finds that done. */
  async warmUp(): Promise<void> {
    if (this.inventory) return;
    this.getInventory().indexEarly();
    (await this.fresh()).indexIfNeeded();
  }

  close(): void {
    this.inventory?.close();
  }

  private readonly source: InventorySource = { fresh: () => this.fresh(), isAffordable: () => this.isAffordable() };

  private readonly readers: { [T in ReadingTool]: (args: Args<T>) => Promise<Result<T>> } = {
    list_notes: async (args) => listNotes(this.folder, args),
    count_notes: async () => countNotes(this.folder),
    describe_notes: async () => describeNotes(await this.fresh()),
    read_note: (args) => readNote(this.folder, this.source, args),
    list_links: async (args) => {
      const inventory = await this.fresh();
      const { name } = args;
      const file =
        !name || inventory.attachments.has(name)
          ? name
          : (await findReference(this.folder, this.source, name)).place.name;
      return listLinks(inventory, args, file || undefined);
    },
    search_notes: async (args) => {
      // A query past the limit is refused before a large folder is walked.
      const terms = parseQuery(args.query ?? "");
      return searchNotes(await this.fresh(), terms, args);
    },
    list_tags: async (args) => listTags(await this.fresh(), args),
    list_tasks: async (args) => listTasks(this.folder, await this.fresh(), args),
  };

  private getInventory(): Inventory {
    this.inventory ??= new Inventory(this.folder, this.options.home);
    return this.inventory;
  }

  private async fresh(): Promise<Inventory> {
    const inventory = this.getInventory();
    await inventory.refresh();
    return inventory;
  }

  private isAffordable(): boolean {
    if (this.options.resident || this.inventory) return true;
    this.isSmall ??= holdsAtMost(this.folder, SMALL_FOLDER);
    return this.isSmall;
  }

  private addNotices<R extends { notice?: string }>(result: R, problem: string | undefined): R {
    const untold = describeNotices(this.folder, this.history).filter((notice) => !this.told.has(notice));
    for (const notice of untold) this.told.add(notice);
    const notice = [problem, ...untold, result.notice].filter(Boolean).join(" ");
    return notice ? { ...result, notice } : result;
  }
}
