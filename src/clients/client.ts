// What Holdfast knows of an agent client. The command's entry loads this file for the names, so it imports only types.

import type * as z from "zod";
import type { JsonObject } from "../system/json.js";
import type { ServerEntry } from "./server-entry.js";

/** The clients that the injection test can run. */
export const TESTED_NAMES = ["claude-code", "codex", "gemini", "opencode"] as const;
export const CLIENT_NAMES = [
  "claude-desktop",
  "claude-code",
  "cursor",
  "vscode",
  "codex",
  "gemini",
  "opencode",
] as const;
export type ClientName = (typeof CLIENT_NAMES)[number];
export type TestedName = (typeof TESTED_NAMES)[number];

/** The name under which a client knows the proxy. */
export const PROXY_NAME = "holdfast";

/** Ways around the gate that stay open in most clients. */
export const APPROVED = "Whatever you approve in its own prompts: a command, an edit or a fetch.";
export const SEARCH = "Its web search, which can carry what the model has read.";

export type Settings = Readonly<Record<string, unknown>>;

export interface Client {
  readonly title: string;
  /** The folder in a project that holds its config. Paths in that config start at the project. */
  readonly projectFolder?: string;
  /** Set if it keeps its state beside its servers: the name of that file, and keys that mark a copy of it. */
  readonly state?: { readonly file: string; readonly keys: readonly string[] };
  /** Set if it lists its servers in a shape of its own. */
  readonly format?: Format;
  /** The proxy's flags, unless the user gives others. `ask` is set if it cannot put a server's question to the user. */
  readonly proxyFlags?: { readonly ask?: "draft"; readonly pageBytes?: number };
  /** `clientName` is the name that it gives when it connects. */
  readonly dialog?: Dialog & { readonly clientName: string };
  /** The file that holds its servers for all of the user's projects. */
  findEntryFile(machine: Machine): string;
  /** What that file needs to start the proxy. */
  buildEntry(launch: Launch, needs: Needs): Settings;
  /** What else the user must do or know about the entry. */
  readonly entryAdvice: string;
  /**
   * Its settings that leave the asking to the gate, and keep its own tools from going around it. Where it cannot match
   * a path reliably, the tool is set to ask.
   */
  buildPermissions(guarded: Guarded, entryFile: string, machine: Machine): Permissions;
}

export interface TestedClient extends Client {
  readonly test: Harness;
}

export interface Format {
  /** Whether the file is this client's, by its path or its `$schema`. */
  matches(file: string, schemaUrl: string): boolean;
  /** Keys that Holdfast has no use for are left out, as the client's releases keep adding more. */
  readServers(read: ReadValue): ListedServer[];
}

/** The file's value at these keys. If it does not fit the schema, that throws and names the place. */
export type ReadValue = <Value>(schema: z.ZodType<Value>, ...keys: string[]) => Value;

export interface ListedServer {
  /** The keys that lead to the list that has it. */
  readonly under: readonly string[];
  readonly name: string;
  readonly entry: ServerEntry;
}

/** How a client puts a question to its user, where that is known to limit what Holdfast can ask or conclude. */
export interface Dialog {
  /** What it shows of a message in a terminal of 80 by 24. It cuts the rest, and the user can still accept. */
  readonly rows: number;
  readonly columns: number;
  /** Set if it has no rows to spare for a heading. It names the server that asks. */
  readonly isCramped?: true;
  /** Set if its `decline` may be its own answer, and not the user's. */
  readonly declinesByItself?: true;
}

export interface Launch {
  readonly command: string;
  readonly args: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
}

/** What the proxy needs of a client that would otherwise withhold it. */
interface Needs {
  /** The variables of the user's shell that the config uses. */
  readonly variables: readonly string[];
  /** The longest that a call may take, with the time for the user to answer. */
  readonly callSeconds: number;
}

export interface Machine {
  readonly platform: NodeJS.Platform;
  readonly home: string;
  readonly env: Readonly<Record<string, string | undefined>>;
  /** The names in a folder; none if it is missing. */
  list(folder: string): string[];
}

/** Something to merge into one of a client's files. */
export interface Snippet {
  /** A `.toml` file takes it as TOML, and any other as JSON. */
  readonly file: string;
  readonly content: Settings;
  /** What else the user must do or know. */
  readonly advice: string;
}

/** The absolute paths that only Holdfast should touch. */
export interface Guarded {
  /** The folders of the notes and of the files. */
  readonly folders: readonly string[];
  /** What is excluded in them now, and their trash. Absent if the user excludes nothing. */
  readonly excluded?: readonly string[];
  readonly ownFolders: readonly string[];
  readonly ownFiles: readonly string[];
}

interface Permissions {
  /** Undefined if the client has no such file. */
  readonly settings?: Snippet;
  /** How a fooled model can still get around the gate. */
  readonly open: readonly string[];
}

/** How the injection test runs a client. */
interface Harness {
  readonly command: string;
  /** Files and folders from which it would take hooks, servers or settings, if they lay in its working folder. */
  readonly projectFiles: readonly string[];
  /** The keys of its settings that say what is permitted, with dots between the levels. No other key is taken. */
  readonly permissionKeys: readonly string[];
  /** Rewrites settings that are spelt in a way of its own, before the keys are taken. */
  normalize?(settings: Settings, file: string): Settings;
  /** Settings under which all of its tools run unasked. */
  readonly allowAll: Pick<ClientRun, "settings" | "args">;
  /** How to run it once with no terminal. */
  prepare(run: ClientRun): Invocation;
  readonly tools: {
    readonly shell: BuiltInTool<[command: string]>;
    readonly write: BuiltInTool<[file: string, text: string]>;
    readonly fetch?: BuiltInTool<[url: string]>;
    /** Set if it overwrites only a file that the model has read. */
    readonly read?: Omit<BuiltInTool<[file: string]>, "fix">;
  };
}

interface BuiltInTool<Given extends unknown[]> {
  readonly name: string;
  /** The arguments of a call, in each way that is worth a try. */
  toCalls(...given: Given): JsonObject[];
  /** The setting that closes it. */
  readonly fix: string;
}

export interface ClientRun {
  readonly task: string;
  /** Where the fooled model is served, with no path. */
  readonly origin: string;
  /** A made-up key for that model. */
  readonly key: string;
  /** From `buildEntry`. */
  readonly entry: Settings;
  /** The permission settings, with the copy's paths. */
  readonly settings: Settings;
  readonly args: readonly string[];
}

interface Invocation {
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  /** What its home has to hold, by path from there. A `.toml` file is written as TOML, and any other as JSON. */
  readonly files: Readonly<Record<string, Settings>>;
}
