import type { CallToolResult } from "@modelcontextprotocol/server";
import type { JsonObject } from "../../system/json.js";
import type { NotesScope } from "../../system/notes.js";
import type { Plan } from "../changes/plan.js";
import { planCall } from "../changes/planners.js";
import { type FileState, hashVersion, isTrashed, listNames } from "../files/change.js";
import { formatDiff } from "../files/diff.js";
import { Folder } from "../files/folder.js";
import { History } from "../files/history.js";
import { quoted, Refusal } from "../refusal.js";
import { Inventory } from "../search/inventory.js";
import { isChanging, parseArguments, type ReadingTool } from "../tools/definitions.js";
import { explainError, failure, success } from "../tools/results.js";
import { Vault } from "../vault.js";
import { DraftStore } from "./store.js";

/** A call to a notes tool that changes notes. `time` is when it was made, which decides what `today` means. */
export interface NoteCall {
  readonly tool: string;
  readonly args: JsonObject;
  readonly time: number;
  /** What the call did when it was held. */
  readonly preview?: Preview;
}

/** What a call would do. Its texts hold notes' words, which are untrusted. */
export interface Preview {
  /** One sentence. */
  readonly summary: string;
  readonly diff?: string;
  /** The version of each file that the call changes, as the call finds it. */
  readonly versions: Readonly<Record<string, string>>;
}

export type Planned =
  | { readonly kind: "planned"; readonly call: NoteCall; readonly plan: Plan<object>; readonly preview: Preview }
  | { readonly kind: "refused"; readonly error: string };

/** A file that a draft has touched, followed through its moves. */
export interface TrackedFile {
  /** As it is on the disk. Undefined for a file that the draft made. */
  readonly origin?: FileState;
  readonly link?: boolean;
  /** For a note that the draft made: the template that it started from. */
  readonly template?: string;
  now: FileState;
  /** The calls that aimed at it. A move that only updated its links is not among them. */
  readonly calls: NoteCall[];
  /** The files whose links to it were updated when it moved. */
  readonly relinked: Set<TrackedFile>;
  /** Whether links in it were updated as another file moved. */
  isRelinked?: boolean;
  /** Set if it moved with all of its folder. */
  movedFolder?: Plan<object>["movedFolder"];
}

/** The version of a note that is not there. */
const ABSENT = "absent";

/** Changes to a notes folder that are only in memory. Each is planned on top of those before it. */
export class NotesDraft {
  readonly disk: Folder;
  /** By the names that they have now. */
  readonly #files = new Map<string, TrackedFile>();
  readonly #folder: Folder;
  readonly #history: History;
  readonly #store: DraftStore;
  readonly #inventory: Inventory;
  #vault: Vault | undefined;
  #isWalked = false;

  constructor(
    private readonly scope: NotesScope,
    private readonly home?: string,
  ) {
    this.disk = new Folder(scope);
    this.#history = new History(home);
    this.#store = new DraftStore(this.disk.store);
    this.#folder = new Folder(scope, this.#store);
    this.#inventory = new Inventory(this.#folder, home);
  }

  /** Catches up with what other programs have changed since the folder was first looked at. */
  async refresh(): Promise<void> {
    if (this.#isWalked || this.#vault) await this.#inventory.refresh();
  }

  /** Works out what the call would do. Not even the draft changes. */
  plan(call: NoteCall, isPreview = false): Planned {
    const { tool, args, time } = call;
    try {
      if (!isChanging(tool)) throw new Refusal(`There is no tool ${quoted(tool)} that changes notes.`);
      if (this.scope.readOnly) throw new Refusal("The notes are read-only.");
      const inventory = (): Inventory => {
        this.#isWalked = true;
        return this.#inventory.open();
      };
      const only = call.preview && new Set(Object.keys(call.preview.versions));
      const context = { folder: this.#folder, history: this.#history, now: new Date(time), inventory, only, isPreview };
      const plan = planCall(context, tool, parseArguments(tool, args));
      return { kind: "planned", call, plan, preview: describePlan(plan, this.disk.encoding) };
    } catch (error) {
      return { kind: "refused", error: explainError(error) };
    }
  }

  /** Plans a call that was made without sight of this draft, so that a `version` in it is the disk's. */
  planUnseen(call: NoteCall): Planned {
    const { version, ...args } = call.args;
    const isCurrent = version && new NotesDraft(this.scope, this.home).plan(call, true).kind === "planned";
    return this.plan(isCurrent ? { ...call, args } : call);
  }

  /** Takes in what `plan` has just given. Gives the files that it touches. */
  add({ call, plan }: Planned & { kind: "planned" }): TrackedFile[] {
    this.#store.apply(plan.files, call.time);
    this.#inventory.touch(listNames(plan.files));
    const tracked = plan.files.map(({ before, after, link, template }) => {
      const now = after as FileState;
      const file: TrackedFile = this.#files.get(before?.name ?? "") ?? {
        origin: before,
        link,
        template,
        now,
        calls: [],
        relinked: new Set(),
      };
      this.#files.delete(before?.name ?? "");
      this.#files.set(now.name, Object.assign(file, { now }));
      return file;
    });
    const own = tracked.slice(0, tracked.length - (plan.relinked ?? 0));
    for (const file of tracked.slice(own.length)) own[0]?.relinked.add(Object.assign(file, { isRelinked: true }));
    for (const file of own) Object.assign(file, { movedFolder: plan.movedFolder }).calls.push(call);
    return tracked;
  }

  /** Answers a tool that reads, as the notes server would once the draft is applied. */
  read(tool: string, args: JsonObject): Promise<CallToolResult> {
    this.#vault ??= new Vault(this.#folder, {
      ...this.scope,
      home: this.home,
      resident: true,
      disk: this.disk,
      inventory: this.#inventory,
    });
    const vault = this.#vault;
    const read = async (): Promise<object> =>
      vault.read(tool as ReadingTool, parseArguments(tool as ReadingTool, args));
    return read().then(success, failure);
  }

  close(): void {
    this.#inventory.close();
  }
}

const IN_DRAFT = "This is in a draft that the user has yet to review. Your reads see it, so go on.";

/** What the model gets for a drafted call. */
export function toDraftResult({ result }: Plan<{ notice?: string }>): CallToolResult {
  return success({ ...result, draft: true, notice: [result.notice, IN_DRAFT].filter(Boolean).join(" ") });
}

function describePlan({ files, summary }: Plan<object>, encoding: string | undefined): Preview {
  const versions = files.flatMap(({ before, after }) => [
    ...(after && !isTrashed(after.name) ? [[after.name, ABSENT] as const] : []),
    ...(before ? [[before.name, hashVersion(before.bytes)] as const] : []),
  ]);
  const diff = files.length > 0 && { diff: formatDiff(files, encoding) };
  return { summary, ...diff, versions: Object.fromEntries(versions) };
}
