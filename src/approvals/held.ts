import { readdirSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Call } from "../gate/call.js";
import { removeIfEmpty, writeFileAtomic } from "../system/durable.js";
import { errorCode, HoldfastError } from "../system/error.js";
import { makePrivateFolder, userFolder } from "../system/home.js";
import { digest } from "../system/json.js";
import type { NotesScope, ProtectedFiles } from "../system/notes.js";
import { listFolder } from "../system/paths.js";
import { isRunning } from "../system/process.js";
import type { CallLine } from "../trace/lines.js";
import type { Question } from "./question.js";

// A held call is the file held/RUN/DIGEST.json in the user's own folder. A reviewer takes it by renaming it to
// DIGEST.PID, which only one can do, and removes that once the outcome is in the trace.

const HELD_FORMAT = 1;
const MAX_HELD = 1000;
const FILE_NAME = /^[\da-f]+\.(json|\d+)$/;

export interface HeldCall {
  readonly format: number;
  readonly run: string;
  /** The id of its line in the trace. */
  readonly id: string;
  /** Its place among the run's held calls. */
  readonly order: number;
  readonly trace: string;
  readonly config?: string;
  readonly notes?: NotesScope;
  /** The run's denials, which still hold. */
  readonly deny: readonly string[];
  /** Of the tool's definition and its server's launch. */
  readonly fingerprint: string;
  readonly question: Question;
  /** When the call was made, in milliseconds since 1970. */
  readonly time: number;
  /** Set if it was held in draft mode, where later changes wait behind it. */
  readonly draft?: true;
  /** The rule that covers it, if it only waits behind other calls. */
  readonly rule?: string;
  /** For a change to the notes: Holdfast's own files among them, as the run knew them. */
  readonly ownFiles?: ProtectedFiles;
}

export interface HeldFile {
  readonly file: string;
  readonly held: HeldCall;
  /** Set if a reviewer took it and died, so that its outcome is unknown. */
  readonly abandoned: boolean;
}

/** Stores a call for review. Gives it as it is stored, and its file's name. */
export function hold(call: Omit<HeldCall, "format">, home: string | undefined): [HeldCall, string] {
  const folder = makePrivateFolder(join(userFolder("held", home), call.run));
  const file = join(folder, `${digest([call.id, call.order]).slice(0, 32)}.json`);
  if (readdirSync(folder).length >= MAX_HELD) throw new Error(`${MAX_HELD} calls are already held`);
  const held = { format: HELD_FORMAT, ...call };
  writeFileAtomic(file, JSON.stringify(held), 0o600);
  return [held, basename(file)];
}

/** The names of a run's files, also of those that a reviewer has taken. They change whenever its held calls do. */
export function listHeldFiles(run: string, home: string | undefined): string[] {
  return listFolder(join(userFolder("held", home), run)).filter((name) => FILE_NAME.test(name));
}

/** The calls that wait, of one run or of all, oldest first. */
export function listHeldCalls(run?: string, home?: string): HeldFile[] {
  const root = userFolder("held", home);
  const runs = listFolder(root).filter((name) => name === (run ?? name));
  return runs.flatMap((name) =>
    listFolder(join(root, name))
      .flatMap((entry) => {
        const ending = FILE_NAME.exec(entry)?.[1];
        if (!ending || isRunning(Number(ending))) return [];
        const file = join(root, name, entry);
        const held = read(file);
        return held ? [{ file, held, abandoned: ending !== "json" }] : [];
      })
      .sort((a, b) => a.held.order - b.held.order),
  );
}

/** Drops the run's held copies of a call that is now being made, so that a review does not make it again. */
export function dropHeld(run: string, call: Call, home: string | undefined): void {
  for (const file of listHeldCalls(run, home)) {
    if (!file.abandoned && callDigest(file.held.question) === callDigest(call)) claim(file)?.release();
  }
}

export function callDigest({ server, tool, args }: Pick<CallLine, "server" | "tool" | "args">): string {
  return digest([server, tool, args]);
}

/** A held call that this process has taken. */
export interface Claim {
  /** Lets go of it for good. */
  release(): void;
  /** Leaves it held, as it has not run. */
  putBack(): void;
}

/** Takes a held call for this process. Undefined if another was first. */
export function claim({ file }: HeldFile): Claim | undefined {
  const claimed = file.replace(/\w+$/, String(process.pid));
  try {
    renameSync(file, claimed);
  } catch (error) {
    if (errorCode(error) === "ENOENT") return undefined;
    throw error;
  }
  return {
    release() {
      rmSync(claimed, { force: true });
      removeIfEmpty(dirname(file));
    },
    putBack: () => renameSync(claimed, file.replace(/\w+$/, "json")),
  };
}

function read(file: string): HeldCall | undefined {
  let held: HeldCall;
  try {
    // The first release stored no time. Its file's is as good.
    held = { time: statSync(file).mtimeMs, ...JSON.parse(readFileSync(file, "utf8")) };
  } catch (error) {
    if (errorCode(error) === "ENOENT") return undefined;
    throw new HoldfastError(`The held call ${file} is damaged. Delete that file; the call has not run.`);
  }
  if (held.format !== HELD_FORMAT) throw new HoldfastError(`${file} was held by a newer Holdfast. Upgrade this one.`);
  // The first release stored the warning under this key.
  const { alarm, ...question } = held.question as Question & { alarm?: Question["warning"] };
  return { ...held, question: { warning: alarm, ...question } };
}
