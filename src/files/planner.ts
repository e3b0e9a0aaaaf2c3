// The files tools on a tree: the disk, or a draft of it.

import { listPaths } from "../changes/change.js";
import type { Tree } from "../changes/tree.js";
import { choosePageSize, type PageSize } from "../notes/serving/page-size.js";
import { explainKnownError, failure, success } from "../notes/serving/results.js";
import { sha256 } from "../system/data.js";
import { errorCode } from "../system/error.js";
import type { FilesSetup } from "../system/files.js";
import { canonicalJson } from "../system/json.js";
import { explainSystemError, Refusal, refuse, Unreadable } from "../system/refusal.js";
import { quoted } from "../system/visible.js";
import type { Plan, Planner, TimedCall } from "../workspace/planner.js";
import { type Args, type ChangingTool, parseArguments, type ReadingTool, type Result } from "./definitions.js";
import { FilesFolder } from "./folder.js";
import { planDelete, planMove } from "./moving.js";
import { FileReader } from "./reader.js";
import { listFiles, searchFiles } from "./reading.js";
import { planEdit, planWrite } from "./writing.js";

type Earlier = ReadonlySet<string> | undefined;

const PLANNERS: { [T in ChangingTool]: (folder: FilesFolder, args: Args<T>, earlier: Earlier) => Plan } = {
  write_file: planWrite,
  edit_file: planEdit,
  move_file: planMove,
  delete_file: planDelete,
};

/** Paths are relative to the files' real folder. It keeps no listing between calls, so it is never out of date. */
export function createFilesPlanner(
  setup: FilesSetup,
  tree: Tree,
): Pick<Planner, "catchUp" | "touch" | "plan" | "read" | "stamp" | "close"> {
  const { files, notes } = setup;
  const folder = new FilesFolder(setup, tree);
  const reader = new FileReader(folder);
  const readers: { [T in ReadingTool]: (args: Args<T>, size: PageSize) => Promise<Result<T>> } = {
    list_files: async (args, size) => listFiles(folder, args, size),
    search_files: async (args, size) => searchFiles(folder, args, size),
    read_file: (args, size) => reader.read(args, size),
  };
  const read = <T extends ReadingTool>(tool: T, args: unknown, pageBytes: number | undefined): Promise<object> =>
    readers[tool](parseArguments(tool, args), choosePageSize(pageBytes, files.pageBytes));
  const planTool = <T extends ChangingTool>(tool: T, args: unknown, earlier: Earlier): Plan =>
    PLANNERS[tool](folder, parseArguments(tool, args), earlier);

  function plan({ tool, args }: TimedCall, earlier: Earlier): Plan {
    if (!Object.hasOwn(PLANNERS, tool)) throw new Refusal(`There is no tool ${quoted(tool)} that changes files.`);
    if (files.readOnly) throw new Refusal("The files are read-only.");
    const planned = planTool(tool as ChangingTool, args, earlier);
    const locked = listPaths(planned.files).find((path) => folder.isReadOnly(path));
    if (locked) throw refuse(`${quoted(locked)} is among the notes, which are read-only.`, "Tell the user.");
    return planned;
  }

  return {
    async catchUp() {},
    touch() {},
    close: () => reader.close(),
    plan(call, earlier) {
      try {
        return plan(call, earlier);
      } catch (error) {
        return earlier ? explainToUser(error) : explainToModel(error);
      }
    },
    async read(tool, args, pageBytes) {
      try {
        if (!Object.hasOwn(readers, tool)) throw new Refusal(`There is no tool ${quoted(tool)} that reads files.`);
        return success(await read(tool as ReadingTool, args, pageBytes));
      } catch (error) {
        return failure(error, explainToModel);
      }
    },
    stamp() {
      const limits = [files, notes].map((scope) => [scope?.exclude ?? [], scope?.readOnly === true]);
      const hidden = notes?.attachments === false ? ["attachments"] : folder.listWithheld();
      return sha256(canonicalJson([limits, notes?.folder ?? "", notes?.encoding ?? "", ...hidden])).slice(0, 32);
    },
  };
}

/** The server shares the user's terminal, so it logs nothing. A system's message would hold an absolute path. */
export function explainToModel(error: unknown): string {
  return explainKnownError(error) ?? `${explainToUser(error)} Tell the user.`;
}

function explainToUser(error: unknown): string {
  if (error instanceof Unreadable) return `The file cannot be read: ${error.reason}.`;
  if (error instanceof Refusal) return error.reason;
  const name = errorCode(error) ?? (error instanceof Error ? error.name : "unknown");
  return `The call failed, because ${explainSystemError(error) ?? `of an unexpected error (${name})`}.`;
}
