import { planCall } from "./changes/planners.js";
import { commit } from "./files/commit.js";
import type { Folder } from "./files/folder.js";
import { History } from "./files/history.js";
import { withLock } from "./files/lock.js";
import type { Origin } from "./files/record.js";
import { recover } from "./files/recovery.js";
import { holdsAtMost } from "./files/walk.js";
import { Inventory } from "./search/inventory.js";
import { parseQuery } from "./search/query.js";
import { describeNotices, settleFolder } from "./settle.js";
import type { Args, ChangingTool, ReadingTool, Result } from "./tools/definitions.js";
import { countNotes, listNotes, listTags, listTasks, searchNotes } from "./tools/finding.js";
import { readNote } from "./tools/reading.js";

export interface VaultOptions {
  readonly readOnly?: boolean;
  readonly home?: string;
  /** The server has a process to itself and will live long, so even a plain read may watch and index the folder. */
  readonly resident?: boolean;
  /** For a draft: the folder as it really is, in which an interrupted change is settled. */
  readonly disk?: Folder;
}

/** Up to this many notes, reading them all to find backlinks takes a few hundredths of a second. */
const SMALL_FOLDER = 1000;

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
    origin: Origin,
    signal: AbortSignal,
  ): Promise<Result<T>> {
    const { problem } = await settleFolder(this.folder, this.history);
    const apply = (): Result<T> => {
      recover(this.folder, this.history);
      const plan = planCall(this.folder, tool, args);
      commit(this.folder, this.history, plan, origin);
      return plan.result;
    };
    return this.addNotices(await withLock(this.folder, apply, signal), problem);
  }

  /** Takes the names that a draft has changed, which no watcher sees. */
  touch(names: readonly string[]): void {
    this.inventory?.touch(names);
  }

  close(): void {
    this.inventory?.close();
  }

  private readonly readers: { [T in ReadingTool]: (args: Args<T>) => Promise<Result<T>> } = {
    list_notes: async (args) => listNotes(this.folder, args),
    count_notes: async () => countNotes(this.folder),
    read_note: (args) =>
      readNote(this.folder, { fresh: () => this.fresh(), isAffordable: () => this.isAffordable() }, args),
    search_notes: async (args) => {
      // A query past the limit is refused before a large folder is walked.
      const terms = parseQuery(args.query ?? "");
      return searchNotes(this.folder, await this.fresh(), terms, args);
    },
    list_tags: async (args) => listTags(await this.fresh(), args),
    list_tasks: async (args) => listTasks(this.folder, await this.fresh(), args),
  };

  private async fresh(): Promise<Inventory> {
    this.inventory ??= new Inventory(this.folder, this.options.home);
    await this.inventory.refresh();
    return this.inventory;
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
