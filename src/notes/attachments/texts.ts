// The text of a folder's documents: what is known of it, and what is still to be read.

import { setTimeout as sleep } from "node:timers/promises";
import { type Extracted, Extractor } from "../../attachments/extractor.js";
import { findKind, type Kind } from "../../attachments/kinds.js";
import { Disk, type Tree } from "../../changes/tree.js";
import { attempt } from "../../system/error.js";
import { isSameStamp, makeStamp, type Stamp } from "../files/stamp.js";
import { explainUnreadable } from "../files/walk.js";
import { TextCache } from "./cache.js";
import { type Document, toDocument, toExtracted } from "./document.js";

/** A search waits only if so few files are unread, and then only for the small ones, once. */
const FEW = { files: 20, bytesEach: 8 * 2 ** 20, waitMs: 3000 };
/** How long one search may spend on loading the cache. The rest is loaded in the background. */
const LOADING_MS = 150;
const HEAD_START_MS = 100;
/** The text past this much is read from the cache at each search. */
const MAX_RESIDENT_BYTES = 96 * 2 ** 20;
const NO_ROOM = "its text fits neither in memory nor in Holdfast's cache folder";

/** One version of one document. */
interface Version {
  readonly name: string;
  readonly kind: Kind;
  /** Where its bytes lie on the disk, also once a draft has moved it. Undefined if only a draft has them. */
  readonly key: string | undefined;
  readonly stamp: Stamp;
  /** `cached` once its text is in the cache alone. */
  state: "unread" | "cached" | Document;
  reading?: Promise<Document>;
  wasAwaited?: boolean;
}

export class Texts {
  readonly #cache: TextCache;
  readonly #versions = new Map<string, Version>();
  #extractor: Extractor | undefined;
  #residentBytes = 0;
  #isSwept = false;
  #working: Promise<void> | undefined;
  /** The unread versions, the smallest last. */
  #queue: Version[] = [];
  #isClosed = false;

  constructor(
    private readonly tree: Tree,
    cacheFolder: string,
  ) {
    this.#cache = new TextCache(cacheFolder);
  }

  /** Takes the names of all the files in reach, forgets every other, and has the new documents read in the background. */
  update(names: Iterable<string>): void {
    const gone = new Map(this.#versions);
    for (const name of names) if (this.#look(name)) gone.delete(name);
    for (const version of gone.values()) this.#forget(version);
    // What a draft lacks is still on the disk.
    if (!this.#isSwept && this.tree instanceof Disk)
      this.#cache.keepOnly([...this.#versions.values()].flatMap(({ key }) => key ?? []));
    this.#isSwept = true;
    this.#queue = [...this.#versions.values()]
      .filter(({ state }) => state === "unread")
      .sort((a, b) => b.stamp.size - a.stamp.size);
    if (this.#queue.length > 0) this.#working ??= this.#work();
  }

  /** Has as much text ready as a search can afford to wait for. */
  async waitBriefly(): Promise<void> {
    const queued = this.#queue.filter(({ state }) => state === "unread");
    const deadline = performance.now() + LOADING_MS;
    for (const version of queued.length === 0 || this.#cache.isEmpty() ? [] : queued.reverse())
      if (performance.now() < deadline) this.#load(version);
    const unread = [...this.#versions.values()].filter(({ state }) => state === "unread");
    const awaited = unread.filter(({ stamp, wasAwaited }) => stamp.size <= FEW.bytesEach && !wasAwaited);
    if (unread.length > FEW.files || awaited.length === 0) return;
    for (const version of awaited) version.wasAwaited = true;
    const timer = new AbortController();
    const readings = awaited.sort((a, b) => a.stamp.size - b.stamp.size).map((version) => this.#read(version));
    await Promise.race([Promise.all(readings), sleep(FEW.waitMs, undefined, timer).catch(() => {})]);
    timer.abort();
  }

  /** Undefined while it is still to be read. */
  get(name: string): Document | undefined {
    const version = this.#versions.get(name);
    if (version?.state !== "cached") return typeof version?.state === "object" ? version.state : undefined;
    const document = this.#cache.load(version.key as string, version.stamp);
    // The cache has been deleted. The next update has the file read again.
    if (!document) Object.assign(version, { state: "unread", reading: undefined });
    return document;
  }

  /** One document, before all others. One that gave no text is tried again, since a busy machine may have been the cause. */
  async read(name: string): Promise<Extracted> {
    const version = this.#look(name);
    if (!version) return { kind: "none", reason: "it is gone" };
    if (version.state === "unread") this.#load(version);
    const known = this.get(name);
    return toExtracted(known && known.reason === undefined ? known : await this.#extract(version, true));
  }

  close(): void {
    this.#isClosed = true;
    this.#extractor?.close();
  }

  /** The version that a name has now. Undefined if it is no document's. */
  #look(name: string): Version | undefined {
    const kind = findKind(name);
    const key = kind && attempt(() => this.tree.locate(name));
    const stats = kind && attempt(() => (key ? new Disk(key).stat("") : this.tree.stat(name)));
    if (!kind || !stats) return undefined;
    const [old, stamp] = [this.#versions.get(name), makeStamp(stats, Date.now())];
    if (old && old.key === key && isSameStamp(old.stamp, stamp)) return old;
    if (old) this.#forget(old);
    const version: Version = { name, kind, key, stamp, state: "unread" };
    this.#versions.set(name, version);
    return version;
  }

  #forget(version: Version): void {
    this.#versions.delete(version.name);
    this.#residentBytes -= measure(version.state);
    if (version.key && this.tree instanceof Disk) this.#cache.remove(version.key);
  }

  async #work(): Promise<void> {
    // The search that started this is answered first.
    await sleep(HEAD_START_MS, undefined, { ref: false });
    do {
      // Later calls get their turn between two files.
      await sleep(0, undefined, { ref: false });
      const version = this.#queue.pop();
      if (version?.state === "unread" && !this.#isClosed && !this.#load(version)) await this.#read(version);
    } while (this.#queue.length > 0 && !this.#isClosed);
    this.#working = undefined;
  }

  #load(version: Version): boolean {
    const document = version.key === undefined ? undefined : this.#cache.load(version.key, version.stamp);
    if (document) this.#keep(version, document, true);
    return document !== undefined;
  }

  #read(version: Version): Promise<Document> {
    version.reading ??= this.#extract(version, false);
    return version.reading.finally(() => {
      version.reading = undefined;
    });
  }

  async #extract(version: Version, urgent: boolean): Promise<Document> {
    const { name, kind, key, stamp } = version;
    let bytes: Buffer;
    try {
      bytes = this.tree.read(name).bytes;
    } catch (error) {
      return this.#keep(version, toDocument({ kind: "none", reason: explainUnreadable(error) }), false);
    }
    this.#extractor ??= new Extractor();
    const extracted = await this.#extractor.extract(kind, bytes, { urgent });
    const [document, isTemporary] = [toDocument(extracted), extracted.kind === "none" && extracted.isTemporary];
    // The file may have gone, or been excluded, meanwhile.
    if (this.#isClosed || this.#versions.get(name) !== version) return document;
    return this.#keep(version, document, key !== undefined && !isTemporary && this.#cache.save(key, stamp, document));
  }

  #keep(version: Version, document: Document, isCached: boolean): Document {
    if (this.#versions.get(version.name) !== version) return document;
    this.#residentBytes -= measure(version.state);
    if (this.#residentBytes + measure(document) <= MAX_RESIDENT_BYTES) version.state = document;
    else version.state = isCached ? "cached" : toDocument({ kind: "none", reason: NO_ROOM });
    this.#residentBytes += measure(version.state);
    return document;
  }
}

function measure(state: Version["state"]): number {
  return typeof state === "object" ? state.text.bytes.length + state.folded.bytes.length : 0;
}
