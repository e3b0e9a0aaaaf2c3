// What `runAgent` and `openGate` both take.

import { readConfig } from "../config/config.js";
import { parseWithSchema } from "../config/jsonc.js";
import { checkLists } from "../config/library-options.js";
import { type Limits, pickLimits } from "../config/limits.js";
import { OWN_KEYS, type ServerEntry, serverSchema } from "../config/schema.js";
import { checkServerName, type LocalServer, localSpec, type ServerSpec, serverSpec } from "../config/servers.js";
import { resolveLimits, type SetupOptions } from "../config/setup.js";
import { functionsSpec } from "../functions/server.js";
import type { FunctionTools } from "../functions/tools.js";
import type { Effect } from "../gate/call.js";
import { HoldfastError } from "../system/error.js";
import type { FilesScope } from "../system/files.js";
import type { NotesScope } from "../system/notes.js";
import { testHome } from "../system/test-home.js";
import type { TraceLine } from "../trace/lines.js";
import type { Ask } from "./questions.js";

/** A program on stdio, or a web address, as in a config. */
interface ServerOptions {
  readonly command?: string;
  readonly args?: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  readonly cwd?: string;
  readonly folder?:
    | string
    | { readonly path: string; readonly skip?: readonly string[]; readonly read?: readonly string[] };
  readonly url?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly effects?: Readonly<Record<string, Effect>>;
}

export interface SharedOptions<Schemas = Record<string, unknown>> {
  /** The program's own functions, by name. */
  readonly tools?: FunctionTools<Schemas>;
  readonly notes?: string | NotesScope;
  /** A folder of any files, for the built-in server `files`. */
  readonly files?: string | FilesScope;
  /** A config file. None is read unless it is named here. */
  readonly config?: string;
  /** More servers, by name: entries as in a config, or `McpServer` objects, whose annotations are trusted. */
  readonly servers?: Readonly<Record<string, ServerOptions | LocalServer>>;
  readonly allow?: readonly string[];
  readonly deny?: readonly string[];
  /**
   * Refuse (the default), put the call in a draft for a review, or put it to the user. Only `true` approves.
   * The model sees its drafted changes to notes as made. With `draft`, even a first addition waits.
   */
  readonly ask?: "never" | "later" | "draft" | Ask;
  /** The trace's file, if not in the user's traces folder. */
  readonly trace?: string;
  readonly signal?: AbortSignal;
  /** Takes each trace line as it is written. */
  readonly onStep?: (line: TraceLine) => void;
}

export const SHARED_KEYS = "task resume tools notes files config servers allow deny ask trace signal onStep".split(" ");

export function readSharedOptions<Schemas>(options: SharedOptions<Schemas> & Partial<Limits>): SetupOptions {
  const limits = pickLimits(options);
  const { tools, notes, files, allow, deny } = options;
  checkLists({ allow, deny });
  if (options.signal !== undefined && typeof options.signal?.addEventListener !== "function")
    throw new HoldfastError("signal must be an AbortSignal, such as controller.signal.");
  const config = options.config === undefined ? undefined : readConfig(options.config);
  const functions =
    tools === undefined ? [] : [functionsSpec(tools as FunctionTools, resolveLimits({ config, limits }).maxResult)];
  const servers = [...functions, ...toServerSpecs(options.servers)].map((spec) => ({ ...spec, inCode: true }));
  return { config, notes, files, allow, deny, limits, servers, home: testHome.getStore() };
}

function toServerSpecs(servers: SharedOptions["servers"] = {}): ServerSpec[] {
  return Object.entries(servers).map(([name, server]) => {
    const where = (...path: PropertyKey[]): string => ["servers", name, ...path].join(".");
    checkServerName({ name, where });
    if ("connect" in server) return localSpec(name, server);
    const entry = parseWithSchema<ServerEntry>(serverSchema, server, (path) => where(...path), OWN_KEYS);
    return serverSpec({ name, entry, folder: process.cwd(), where });
  });
}
