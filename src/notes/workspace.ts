// The notes tools on a draft.

import { createHash } from "node:crypto";
import { isTrashed } from "../changes/change.js";
import type { Tree } from "../changes/tree.js";
import { attempt } from "../system/error.js";
import { canonicalJson, type JsonObject } from "../system/json.js";
import type { NotesScope } from "../system/notes.js";
import { Refusal } from "../system/refusal.js";
import { quoted } from "../system/visible.js";
import type { Plan, Planner, TimedCall } from "../workspace/planner.js";
import { Folder, mayHoldLinks } from "./files/folder.js";
import { walk } from "./files/walk.js";
import { explainError, failure, success } from "./serving/results.js";
import { isChanging, parseArguments, type ReadingTool } from "./tools/definitions.js";
import { Vault } from "./vault.js";

/** `tree` is the notes' folder with the draft. */
export function createNotesPlanner(scope: NotesScope, tree: Tree, home?: string): Planner {
  const folder = new Folder(scope, tree);
  const vault = new Vault(folder, { ...scope, home, resident: true });
  // A file that an excluded note has come to link to is gone from the stamp, so a held move of it is planned again.
  const disk = new Folder(scope).withhold((name) => folder.hides(name));
  return new NotesPlanner(scope, disk, vault);
}

class NotesPlanner implements Planner {
  readonly stampsAll = true;

  /** `vault` reads the draft. */
  constructor(
    private readonly scope: NotesScope,
    private readonly disk: Folder,
    private readonly vault: Vault,
  ) {}

  catchUp(tools: readonly string[]): Promise<void> {
    // What is wrong with the folder is left for the plan to report.
    return this.vault.catchUp(tools).catch(() => {});
  }

  touch(paths: readonly string[]): void {
    this.vault.touch(paths.filter((path) => !isTrashed(path)));
  }

  async resolve({ tool, args }: TimedCall): Promise<JsonObject | string> {
    try {
      if (!isChanging(tool) || this.scope.readOnly) return args;
      return { ...args, ...((await this.vault.resolveNames(tool, parseArguments(tool, args))) as JsonObject) };
    } catch (error) {
      return explainError(error);
    }
  }

  plan(call: TimedCall, earlier?: ReadonlySet<string>): Plan | string {
    if (!earlier) return this.#plan(call);
    // A version and a line number were true when the call was made. An outside edit has since made them untrue.
    const { version: _, ...args } = call.args;
    const { line, ...anyLine } = args;
    const first = this.#plan({ ...call, args }, earlier);
    const plan =
      typeof first === "string" && line !== undefined ? this.#plan({ ...call, args: anyLine }, earlier) : first;
    // The rest of a refusal tells a model what to do next.
    return typeof plan === "string"
      ? plan.replace(/(?<=\.) (?:Call|Choose|Give|Name|Use|Add the|Did you mean) .*/s, "")
      : plan;
  }

  read(tool: string, args: JsonObject, pageBytes?: number): ReturnType<Planner["read"]> {
    const read = async (): Promise<object> =>
      this.vault.read(tool as ReadingTool, parseArguments(tool as ReadingTool, args), pageBytes);
    return read().then(success, failure);
  }

  stamp(): string {
    const { exclude, readOnly, encoding } = this.scope;
    const hash = createHash("sha256").update(canonicalJson([exclude ?? [], readOnly === true, encoding ?? ""]));
    if (this.scope.attachments === false) hash.update("no attachments\0");
    this.vault.expireWithheld();
    const file = (name: string, target: string): void => {
      const { size, mtimeMs, ctimeMs, ino } = (mayHoldLinks(name) && attempt(() => this.disk.store.stat(target))) || {};
      hash.update(`${name}\0${target}\0${size} ${mtimeMs} ${ctimeMs} ${ino}\0`);
    };
    attempt(() => walk(this.disk, { file, placeholder: (name) => hash.update(`${name}\0`) }));
    return hash.digest("hex").slice(0, 32);
  }

  close(): void {
    this.vault.close();
  }

  #plan({ tool, args, time }: TimedCall, only?: ReadonlySet<string>): Plan | string {
    try {
      if (!isChanging(tool)) throw new Refusal(`There is no tool ${quoted(tool)} that changes notes.`);
      if (this.scope.readOnly) throw new Refusal("The notes are read-only.");
      return this.vault.plan(tool, parseArguments(tool, args), { now: new Date(time), only }) as Plan;
    } catch (error) {
      return explainError(error);
    }
  }
}
