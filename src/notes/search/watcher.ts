import { type FSWatcher, statfsSync, statSync, watch } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { errorCode } from "../../system/error.js";
import type { Folder } from "../files/folder.js";
import { parsePlaceholder } from "../files/icloud.js";

/** By their magic numbers: ext2 to 4, Btrfs, XFS, ZFS, F2FS, bcachefs, tmpfs and overlayfs. */
const LOCAL_DISKS = new Set([
  0xef53, 0x9123683e, 0x58465342, 0x2fc12fc1, 0xf2f52010, 0xca451a4e, 0x01021994, 0x794c7630,
]);
/** The kernel drops events, and Node does not tell, once its queue is full. That takes far more than this. */
const MAX_EVENTS = 1000;

/**
 * Tells which names changed. It is believed only where an event is sure to be queued by the time that the write
 * returns: on Linux, on a local disk. macOS and Windows report late, and network disks not at all.
 */
export class Watcher {
  private readonly watchers = new Map<string, FSWatcher>();
  private readonly changed = new Set<string>();
  private events = 0;
  private isReliable = process.platform === "linux";
  private rootInode: number | undefined;

  constructor(private readonly folder: Folder) {}

  /** Watches one folder, and not those in it. Call it before the folder is listed. */
  add(name: string): void {
    if (!this.isReliable) return;
    const path = this.folder.path(name);
    try {
      if (!LOCAL_DISKS.has(statfsSync(path).type)) throw new Error("not a local disk");
      if (!name) this.rootInode = statSync(path).ino;
      const watcher = watch(path, { persistent: false }, (_event, entry) => {
        const file = entry && (parsePlaceholder(entry) ?? entry);
        // An event on the top folder itself comes under that folder's name, and may mean that it was replaced.
        if (!file || (!name && path.endsWith(`/${file}`))) this.events = MAX_EVENTS;
        else if (++this.events < MAX_EVENTS && !file.startsWith(".")) this.changed.add(name ? `${name}/${file}` : file);
      });
      this.watchers.get(name)?.close();
      this.watchers.set(
        name,
        watcher.on("error", () => this.close()),
      );
    } catch (error) {
      // A folder that is gone or closed to us has no notes, and its parent tells when that changes.
      if (!name || !/^E(NOENT|ACCES)$/.test(errorCode(error) ?? "")) this.close();
    }
  }

  /** Stops watching a folder and those in it; true if it was one. */
  remove(name: string): boolean {
    if (!this.watchers.has(name)) return false;
    for (const [other, watcher] of this.watchers) {
      if (name && other !== name && !other.startsWith(`${name}/`)) continue;
      watcher.close();
      this.watchers.delete(other);
    }
    return true;
  }

  /** The names changed since the last call, up to this very moment; undefined if anything may have. */
  async take(): Promise<string[] | undefined> {
    if (!this.watchers.has("")) return undefined;
    // After two turns the event loop has polled once from start to end, so every queued event is in.
    await setImmediate();
    await setImmediate();
    const isSameRoot = statSync(this.folder.root, { throwIfNoEntry: false })?.ino === this.rootInode;
    const names = this.isReliable && isSameRoot && this.events < MAX_EVENTS ? [...this.changed] : undefined;
    this.changed.clear();
    this.events = 0;
    return names;
  }

  close(): void {
    this.isReliable = false;
    this.remove("");
  }
}
