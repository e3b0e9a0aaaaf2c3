// What a workspace needs of one of our own servers.

import type { CallToolResult } from "@modelcontextprotocol/client";
import * as z from "zod/mini";
import type { Change, FileChange } from "../changes/change.js";
import { storedFile } from "../changes/stored.js";
import type { JsonObject } from "../system/json.js";

/** `time` is when the call was made, in milliseconds since 1970. It decides what `today` means. */
export interface TimedCall {
  readonly server: string;
  readonly tool: string;
  readonly args: JsonObject;
  readonly time: number;
}

export interface PlannedFile extends FileChange {
  /** Set if only its links change, to follow a file that moves. */
  readonly follows?: boolean;
  /** For a new file: the user's own template that it starts from. */
  readonly template?: string;
}

/** What a call would do. */
export interface Plan extends Omit<Change, "root"> {
  readonly files: readonly PlannedFile[];
  /** One sentence, for the person who approves. */
  readonly summary: string;
  /** What the tool answers. */
  readonly result: JsonObject;
  /** Set if a change to any other file could change the plan, as a new link does for a move. */
  readonly dependsOnAll?: boolean;
  /** Set if it takes away text that the call does not spell out, so that it could undo a later edit unseen. */
  readonly overwrites?: boolean;
  /** For a call that ran in the sandbox: what the server answered, which the model gets in place of `result`. */
  readonly response?: CallToolResult;
}

/** What the model gets: the tool's own result, or why the call fails. */
export interface Reply {
  readonly result?: JsonObject;
  readonly response?: CallToolResult;
  readonly error?: string;
}

/** A plan as a draft keeps it. */
export const storedPlan = z.object({
  /** A hash of the folder that the plan was made on. A plan without one is always made again. */
  basis: z.optional(z.string()),
  files: z.array(
    z.extend(storedFile, {
      follows: z.optional(z.boolean()),
      template: z.optional(z.string()),
      /** Set for UTF-16, which a splice alone does not show. */
      encoding: z.optional(z.string()),
      /** Set if it is not text, which a splice alone does not show either. */
      binary: z.optional(z.boolean()),
    }),
  ),
  prune: z.optional(z.readonly(z.array(z.string()))),
  modes: z.optional(z.record(z.string(), z.number())),
  summary: z.string(),
  result: z.custom<JsonObject>(),
  dependsOnAll: z.optional(z.boolean()),
});

export type StoredPlan = z.infer<typeof storedPlan>;

/** A text's structure. Lines count from 1. */
export interface Outline {
  /** The first line after its properties. */
  readonly bodyLine: number;
  /** The last heading at this line or above it. `text` has those that it lies under too, and `line` is as written. */
  findHeading(line: number): { readonly text: string; readonly line: string; readonly isTitle: boolean } | undefined;
}

/** A server's tools, on the tree that the workspace has given it. It writes nothing. */
export interface Planner {
  /** Takes in what other programs have changed, as far as these tools need that. */
  catchUp(tools: readonly string[]): Promise<void>;
  /** Is told of the paths that have changed in its tree. */
  touch(paths: readonly string[]): void;
  /** A new call's arguments with the real names of what they mean, or why that cannot be told. */
  resolve?(call: TimedCall): Promise<JsonObject | string>;
  /** Gives the reason, for the model, if the call would fail. With `earlier`, it is a held call that changed those paths. */
  plan(call: TimedCall, earlier?: ReadonlySet<string>): Plan | string;
  /** Answers a tool that only reads. With `pageBytes`, the result's JSON has up to that many bytes, and no more. */
  read(tool: string, args: JsonObject, pageBytes?: number): Promise<CallToolResult>;
  /** Differs once anything has changed that a plan can depend on, apart from the files that the plan names. */
  stamp(): string;
  /** Set if the stamp also stands for those files. */
  readonly stampsAll?: boolean;
  close(): void;
}

/** What a review knows of the kinds of file under a workspace's root. */
export interface Formats {
  /** For each of the files of one change, what an editor would newly fetch or run. */
  findActive(files: readonly PlannedFile[]): string[][];
  /** For each of the files of one change, what stops working, a sentence each. It may name files that a model must not know of. */
  findBreaks(files: readonly FileChange[]): string[][];
  outline(path: string, text: string): Outline;
  isNote(path: string): boolean;
  /** Whether it is excluded or read-only. */
  isOffLimits(path: string): boolean;
  /** The names that the change adds links to. */
  listNewLinks(file: FileChange): string[];
  /** The name by which `listNewLinks` gives a link to this path. */
  toLinkName(path: string): string;
}
