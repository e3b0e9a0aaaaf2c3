// A server that runs in the sandbox, on a mirror. It can change and send nothing, so its calls run at once.

import { statfsSync } from "node:fs";
import type { CallToolResult } from "@modelcontextprotocol/client";
import { changesMode, type FileChange, isMove, listNames } from "../../changes/change.js";
import { Disk, type Tree } from "../../changes/tree.js";
import { groupBy } from "../../system/data.js";
import { attempt, errorMessage } from "../../system/error.js";
import { listDescendants } from "../../system/process.js";
import { findReason, Refusal } from "../../system/refusal.js";
import type { Command, Sandbox } from "../../system/sandbox.js";
import { listed } from "../../system/visible.js";
import type { Plan } from "../planner.js";
import type { MirroredFolder } from "./folder.js";
import { GROWTH, Mirror, OVERFULL } from "./mirror.js";
import { confine, SANDBOX_ADVICE } from "./view.js";

/** The server's program, as a connection runs it. */
export interface Program {
  readonly running: boolean;
  readonly failure: string | undefined;
  readonly pid: number | undefined;
  /** Ends it, with all that it has started. */
  stop(): Promise<void>;
  start(signal?: AbortSignal): Promise<void>;
}

export interface SandboxedCall {
  readonly signal: AbortSignal;
  /** Makes the call. It gives the reason if there is no result. */
  readonly send: () => Promise<CallToolResult | string>;
  /** Whether the user trusts the tool to only read. */
  readonly isTrustedRead: boolean;
  /** Whether a rule could apply what it writes, unseen. */
  readonly hasRule: boolean;
}

const WATCH_MS = 200;
/** How long a process that a call has started may take to end, once the call has returned. */
const CHILD_GRACE = { tries: 20, ms: 50 };

export class SandboxedServer {
  readonly kind = "sandboxed";
  readonly advice = SANDBOX_ADVICE;
  readonly mirror: Mirror;
  #program: Program | undefined;
  #needsReset = false;
  /** Set once it has had a call that nobody approved, which it could act on later. */
  #mayRemember = false;
  #isOverfull = false;
  #hasRun = false;
  #watch: NodeJS.Timeout | undefined;

  /** Makes the first mirror. */
  constructor(
    readonly folder: MirroredFolder,
    private readonly sandbox: Sandbox,
    private readonly configFile: string | undefined,
  ) {
    this.mirror = new Mirror(folder);
    try {
      this.mirror.reset(new Disk(folder.path));
    } catch (error) {
      this.mirror.copy.discard();
      throw error;
    }
  }

  /** The command that starts the program on the mirror. */
  confine(command: Command, program: Program): Command {
    this.#program = program;
    this.#watch ??= this.#watchGrowth();
    const { sandbox, configFile } = this;
    return confine(command, this.folder, { sandbox, configFile, mirror: this.mirror.copy.path });
  }

  /** Makes a call on the tree, which is the folder plus the draft. Gives what it wrote, or why that cannot be kept. */
  async run(tree: Tree, trial: SandboxedCall): Promise<Plan | string> {
    try {
      await this.#prepare(tree, trial.signal, this.#mayRemember && trial.hasRule);
      const plan = await this.#try(tree, trial);
      this.#mayRemember ||= plan.files.length === 0 && !trial.isTrustedRead;
      return plan;
    } catch (error) {
      this.#needsReset = true;
      await this.#program?.stop();
      const why = this.#isOverfull ? OVERFULL : (findReason(error) ?? errorMessage(error));
      return `The call to ${this.folder.server} failed, and nothing was changed: ${why.replace(/\.$/, "")}.`;
    }
  }

  /** Is told of a call that was refused or held. The mirror need not show that, since a later call may have cleaned up. */
  markUnapproved(): void {
    this.#mayRemember = true;
  }

  /** Readies it for a request that is not rehearsed, as that for a resource is not. */
  async prepareLookup(tree: Tree, signal: AbortSignal): Promise<void> {
    await this.#prepare(tree, signal);
    this.#mayRemember = true;
  }

  /** Brings the mirror up to the tree, and starts the server again if it may know of more than that. */
  async #prepare(tree: Tree, signal: AbortSignal, mustForget = false): Promise<void> {
    const program = this.#program as Program;
    if (program.running && !this.#needsReset && !mustForget && this.mirror.holds(tree)) return;
    await program.stop();
    this.#isOverfull = false;
    this.mirror.reset(tree);
    [this.#needsReset, this.#mayRemember] = [false, false];
    await program.start(signal);
    if (!program.running) throw new Refusal(program.failure ?? "it did not start again");
  }

  /** The program must have ended. */
  close(): void {
    clearInterval(this.#watch);
    const late = this.#needsReset || !this.#hasRun ? [] : this.mirror.listLateWrites();
    if (late.length > 0) {
      const what = `The server ${this.folder.server} changed ${listed(late, 5)} after its last call had returned`;
      this.folder.onNotice(`${what}. That is in no draft. A server with "folder" must save before it answers.`);
    }
    this.mirror.copy.discard();
  }

  async #try(tree: Tree, { send, isTrustedRead }: SandboxedCall): Promise<Plan> {
    const earlier = new Set(listDescendants(this.#program?.pid));
    this.#hasRun = true;
    const response = await send();
    if (typeof response === "string") throw new Refusal(response);
    // A read may leave a helper running for the next one. Whatever that writes is found after a later call.
    if (!isTrustedRead) await this.#awaitChildren(earlier);
    const { files, prune, modes } = this.mirror.findChange(tree);
    // What a failed call has half done is wiped, when the mirror is next brought up to the draft.
    if (response.isError) return { files: [], summary: "", result: {}, response };
    return {
      files,
      prune,
      modes,
      summary: summarize(files),
      result: { changed: listNames(files).slice(0, 50) },
      response,
    };
  }

  async #awaitChildren(earlier: ReadonlySet<number>): Promise<void> {
    for (let tries = 0; listDescendants(this.#program?.pid).some((pid) => !earlier.has(pid)); tries++) {
      if (tries === CHILD_GRACE.tries)
        throw new Refusal(
          'it left a process running, whose work no draft could hold. A server with "folder" must finish before it answers',
        );
      await new Promise((resolve) => setTimeout(resolve, CHILD_GRACE.ms));
    }
  }

  /** The disk's free space is cheap to ask for, and tells when to measure the mirror. */
  #watchGrowth(): NodeJS.Timeout {
    const measure = (): { bytes: number; entries: number } => {
      const { bavail = 0, bsize = 0, ffree = 0 } = attempt(() => statfsSync(this.mirror.copy.path)) ?? {};
      return { bytes: bavail * bsize, entries: ffree };
    };
    let free = measure();
    return setInterval(() => {
      const now = measure();
      const isLess = free.bytes - now.bytes > GROWTH.bytes / 2 || free.entries - now.entries > GROWTH.entries / 2;
      free = isLess ? now : { bytes: Math.max(free.bytes, now.bytes), entries: Math.max(free.entries, now.entries) };
      if (!isLess || !this.#program?.running || !this.mirror.isOverfull()) return;
      [this.#isOverfull, this.#needsReset] = [true, true];
      void this.#program.stop();
    }, WATCH_MS).unref();
  }
}

/** "Changes a.txt, and deletes b.txt." */
function summarize(files: readonly FileChange[]): string {
  const toVerb = (file: FileChange): string => {
    if (!file.before || !file.after) return file.after ? "makes" : "deletes";
    return isMove(file) ? "moves" : changesMode(file) ? `gives mode ${file.after.mode?.toString(8)} to` : "changes";
  };
  const parts = [...groupBy(files, toVerb)].map(
    ([verb, same]) =>
      `${verb} ${listed(
        same.map(({ before, after }) => (before ?? after)?.path ?? ""),
        5,
      )}`,
  );
  return `It ${parts.join("; it ")}.`;
}
