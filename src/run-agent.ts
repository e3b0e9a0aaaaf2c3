import { Conversation } from "./agent/conversation.js";
import { ACTIVE_CONTENT, labelActive } from "./approvals/active.js";
import type { Approver } from "./approvals/question.js";
import { readConfig } from "./config/config.js";
import { parseWithSchema } from "./config/jsonc.js";
import { LIMIT_NAMES, type Limits } from "./config/limits.js";
import { OWN_KEYS, type ServerEntry, serverSchema } from "./config/schema.js";
import { type LocalServer, localSpec, type ServerSpec, serverSpec } from "./config/servers.js";
import { listUnusedFileExclusions } from "./files/excluded.js";
import type { Effect } from "./gate/call.js";
import type { Model } from "./models/model.js";
import { planRun } from "./resume.js";
import { listUnusedExclusions, openSession, type RunOptions as SessionRunOptions } from "./session.js";
import { HoldfastError } from "./system/error.js";
import type { FilesScope } from "./system/files.js";
import type { JsonObject } from "./system/json.js";
import { didYouMean } from "./system/nearest.js";
import type { NotesScope } from "./system/notes.js";
import type { Step, Stop, TraceLine } from "./trace/lines.js";

/** A call that needs the user's approval. */
export interface ApprovalRequest {
  readonly server: string;
  readonly tool: string;
  readonly effect: Effect | "unknown";
  /** Exactly what the server would get. Untrusted text: show it as text. */
  readonly args: JsonObject;
  /** Why the gate asks. */
  readonly reason: string;
  /** For a change to a note or a file, what would change, as a unified diff. */
  readonly diff?: string;
  /** Set if text that was read names the tool, or the call aims at Holdfast's own files or adds active content. */
  readonly warning?: string;
}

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

export interface RunOptions extends Partial<Limits> {
  /** What the user typed. Needed unless `resume` is given. */
  readonly task?: string;
  /** Text that the user did not write: a mail, a page, a file. The gate treats it as untrusted. */
  readonly input?: string;
  /** A spec such as `ollama:qwen3`, or a model. The default is the config's, else `HOLDFAST_MODEL`. */
  readonly model?: string | Model;
  readonly baseUrl?: string;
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
   * Refuse (the default), put the call in a draft for `holdfast review`, or put it to the user. Only `true` approves.
   * The model sees its drafted changes to notes as made. With `draft`, even a first addition waits.
   */
  readonly ask?: "never" | "later" | "draft" | ((request: ApprovalRequest) => boolean | Promise<boolean>);
  /** The trace's file, if not in the user's traces folder. */
  readonly trace?: string;
  /** A run to go on with: an id, a trace file or `last`. */
  readonly resume?: string;
  readonly signal?: AbortSignal;
  /** Takes each trace line as it is written. */
  readonly onStep?: (line: TraceLine) => void;
  /** Takes the model's text as it arrives. */
  readonly onText?: (text: string) => void;
}

export interface RunResult {
  readonly run: string;
  /** The trace's file. */
  readonly trace: string;
  /** The lines that this call added to the trace, after its first. */
  readonly steps: readonly Step[];
  /** Either the answer, or why the run stopped without one. */
  readonly answer?: string;
  readonly stopped?: Stop;
  readonly message?: string;
  /** At a limit: the model's account of what it has done and what is left. */
  readonly said?: string;
  /** Why servers did not start, if any did not. */
  readonly failures?: readonly string[];
}

/** Runs one task behind the gate. Every ending is a result; only misuse and a bad config throw. */
export async function runAgent(options: RunOptions): Promise<RunResult> {
  const { task, input, model, baseUrl, notes, files, config: file, servers, allow, deny, ...others } = options;
  const { ask, trace: traceFile, resume, signal, onStep, onText, ...limits } = others;
  const stray = Object.keys(limits).find((key) => !LIMIT_NAMES.some((name) => name === key));
  if (stray) throw new HoldfastError(`runAgent has no option ${stray}.${didYouMean(stray, OWN_KEYS)}`);
  if (!task?.trim() && (!resume || input)) throw new HoldfastError("runAgent needs a task: what the user typed.");
  if ((ask === "later" || ask === "draft") && Object.keys(servers ?? {}).length > 0) {
    throw new HoldfastError(
      `"holdfast review" can start only the servers of a config. Move them there, or do not ask "${ask}".`,
    );
  }
  const config = file === undefined ? undefined : readConfig(file);
  const request = { config, notes, files, allow, deny, limits, servers: toServerSpecs(servers), model, baseUrl };
  const plan = await planRun({ ...request, resume, hasTask: task !== undefined });
  const unused = [
    ...(await listUnusedExclusions(plan.setup.notes)),
    ...(await listUnusedFileExclusions(plan.setup.files)),
  ];
  for (const notice of unused) process.emitWarning(notice, "HoldfastWarning");
  const steps: Step[] = [];
  const onLine = (line: TraceLine): void => {
    if (!("format" in line)) steps.push(line);
    onStep?.(line);
  };
  const asking = { ...toAsking(ask), traceFile, onLine, onText };
  const session = await openSession(plan.setup, { signal });
  try {
    const conversation = new Conversation(session, { ...plan, ...asking });
    for (const notice of conversation.notices) process.emitWarning(notice, "HoldfastWarning");
    const ending = await conversation.send(task ? { task, input } : undefined, signal);
    const told =
      "answer" in ending
        ? { answer: ending.answer }
        : { stopped: ending.stopped, message: ending.message, said: ending.said };
    const { trace, failures } = conversation;
    return {
      run: trace?.run ?? "",
      trace: trace?.file ?? "",
      steps,
      ...told,
      ...(failures.length > 0 && { failures }),
    };
  } finally {
    await session.close();
  }
}

function toServerSpecs(servers: RunOptions["servers"] = {}): ServerSpec[] {
  return Object.entries(servers).map(([name, server]) => {
    if (name === "notes" && "connect" in server)
      throw new HoldfastError('"notes" is the built-in server\'s name. Rename this one.');
    if ("connect" in server) return localSpec(name, server);
    const where = (...path: PropertyKey[]): string => ["servers", name, ...path].join(".");
    const entry = parseWithSchema<ServerEntry>(serverSchema, server, (path) => where(...path), OWN_KEYS);
    return serverSpec({ name, entry, folder: process.cwd(), where });
  });
}

function toAsking(ask: RunOptions["ask"] = "never"): Pick<SessionRunOptions, "ask" | "approver"> {
  if (ask === "never" || ask === "later" || ask === "draft") return { ask };
  if (typeof ask !== "function")
    throw new HoldfastError('ask must be "never", "later", "draft" or a function that asks the user.');
  const approver: Approver = async (questions) => {
    const approvals: unknown[] = [];
    for (const { server, tool, effect, args, reason, preview, warning, ownFile, active } of questions) {
      const named = warning && `This tool is named in ${warning.source}: ${warning.line}`;
      const cautions = [
        ownFile && `This call aims at Holdfast's own ${ownFile}.`,
        active && `${ACTIVE_CONTENT} ${labelActive(active).join(" ")}`,
        named,
      ];
      const caution = cautions.filter(Boolean).join("\n") || undefined;
      approvals.push(await ask({ server, tool, effect, args, reason, diff: preview?.diff, warning: caution }));
    }
    return approvals.map((approval) => ({ choice: approval === true ? "yes" : "no" }));
  };
  return { ask: "now", approver };
}
