import { createHash } from "node:crypto";
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { errorCode, HoldfastError } from "../../system/error.js";
import { makePrivateFolder, userFolder } from "../../system/home.js";
import { isObject } from "../../system/json.js";
import { LIMITS } from "../limits.js";
import type { FileChange, FileState } from "./change.js";
import { rename, syncFolder, writeSynced } from "./durable.js";

const FORMAT = 1;
const RECORD_NAME = /^\d{16}-([\da-f]{16})-[\da-f]{12}\.json$/;

/** Which call made a change. */
export interface Origin {
  readonly run: string;
  readonly call?: string;
  readonly tool: string;
}

export interface ChangeRecord extends Origin {
  readonly id: string;
  /** Milliseconds since 1970. */
  readonly time: number;
  readonly folder: string;
  readonly files: readonly FileChange[];
  /** The folders that the change made, outermost first. */
  readonly made: readonly string[];
}

/** The record of changes, one file each. A record is pending while its change is made, and is then the journal. */
export class History {
  private readonly path: string;
  private bytesSincePrune = Number.POSITIVE_INFINITY;

  constructor(
    home?: string,
    private readonly bounds: { historyBytes: number; historyChanges: number } = LIMITS,
  ) {
    this.path = userFolder("history", home);
  }

  begin(record: ChangeRecord): void {
    const pack = (file?: FileState): unknown => file && { name: file.name, base64: file.bytes.toString("base64") };
    const files = record.files.map((file) => ({ ...file, before: pack(file.before), after: pack(file.after) }));
    const bytes = Buffer.from(`${JSON.stringify({ format: FORMAT, ...record, files })}\n`);
    makePrivateFolder(this.path);
    if (this.bytesSincePrune > this.bounds.historyBytes / 32) this.prune();
    this.bytesSincePrune += Math.max(bytes.length, this.bounds.historyBytes / this.bounds.historyChanges);
    writeSynced(this.pendingPath(record.folder), bytes, { mode: 0o600 });
    syncFolder(this.path);
  }

  finish({ folder, time, run, id }: ChangeRecord): void {
    const order = String(Math.round(time * 1000)).padStart(16, "0");
    rename(this.pendingPath(folder), join(this.path, `${order}-${digest(run)}-${id}.json`));
    syncFolder(this.path);
  }

  abandon(folder: string): void {
    if (this.hasPending(folder)) rmSync(this.pendingPath(folder));
  }

  hasPending(folder: string): boolean {
    try {
      return statSync(this.pendingPath(folder)).isFile();
    } catch {
      return false;
    }
  }

  /** The change that a killed server left. One whose record is cut short never touched the folder. */
  pending(folder: string): ChangeRecord | undefined {
    return parse(this.pendingPath(folder));
  }

  /** A run's changes, oldest first. */
  of(run: string): ChangeRecord[] {
    return (this.byRun().get(digest(run)) ?? []).map((path) => {
      const record = parse(path);
      if (!record) throw new HoldfastError(`The history file ${path} is damaged. Remove it to go on without it.`);
      return record;
    });
  }

  /** The last change of each run, newest first. */
  *latest(): Generator<ChangeRecord> {
    for (const paths of [...this.byRun().values()].reverse()) {
      const record = parse(paths.at(-1) ?? "");
      if (record) yield record;
    }
  }

  /** The records of each run, the runs in the order of their last change. */
  private byRun(): Map<string, string[]> {
    const runs = new Map<string, string[]>();
    let names: string[] = [];
    try {
      names = readdirSync(this.path).sort();
    } catch (error) {
      if (errorCode(error) !== "ENOENT") throw error;
    }
    for (const name of names) {
      const run = RECORD_NAME.exec(name)?.[1];
      if (!run) continue;
      const paths = runs.get(run) ?? [];
      paths.push(join(this.path, name));
      runs.delete(run);
      runs.set(run, paths);
    }
    return runs;
  }

  /** Old runs go whole, so that none is half undone; only a newest run that alone passes the bounds is cut. */
  private prune(): void {
    this.bytesSincePrune = 0;
    let bytes = 0;
    let count = 0;
    for (const [age, paths] of [...this.byRun().values()].reverse().entries()) {
      const over = paths.reverse().filter((path) => {
        bytes += statSync(path, { throwIfNoEntry: false })?.size ?? 0;
        return ++count > this.bounds.historyChanges || bytes > this.bounds.historyBytes;
      });
      for (const path of age > 0 && over.length > 0 ? paths : over) rmSync(path, { force: true });
    }
  }

  private pendingPath(folder: string): string {
    return join(this.path, `pending-${digest(folder)}.json`);
  }
}

function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}

function parse(path: string): ChangeRecord | undefined {
  let json: unknown;
  try {
    json = JSON.parse(readFileSync(path, "utf8"));
  } catch (error) {
    if (error instanceof SyntaxError || errorCode(error) === "ENOENT") return undefined;
    throw error;
  }
  if (isObject(json) && typeof json.format === "number" && json.format > FORMAT)
    throw new HoldfastError(`The history file ${path} has format ${json.format}. Upgrade Holdfast to open it.`);
  if (!isObject(json) || json.format !== FORMAT || !Array.isArray(json.files) || !Array.isArray(json.made))
    return undefined;
  const states = json.files.flatMap((file) => [file?.before, file?.after].filter(Boolean));
  const texts = [
    json.run,
    json.tool,
    json.folder,
    ...json.made,
    ...states.flatMap(({ name, base64 }) => [name, base64]),
  ];
  if (!/^[\da-f]{12}$/.test(String(json.id)) || texts.some((text) => typeof text !== "string")) return undefined;
  const unpack = (file?: { name: string; base64: string }): FileState | undefined =>
    file && { name: file.name, bytes: Buffer.from(file.base64, "base64") };
  const files = json.files.map((file) => ({ ...file, before: unpack(file?.before), after: unpack(file?.after) }));
  return { ...(json as unknown as ChangeRecord), files };
}
