import {
  type CallToolResult,
  type Client,
  type ClientOptions,
  LOG_LEVEL_META_KEY,
  type LoggingLevel,
  type Progress,
  ProtocolError,
  type RequestOptions,
  type Result,
  type ServerCapabilities,
  specTypeSchemas,
  type Tool,
} from "@modelcontextprotocol/client";
import { type Limits, milliseconds } from "../config/limits.js";
import type { ServerSpec } from "../config/servers.js";
import type { Call } from "../gate/call.js";
import type { Permit } from "../gate/gate.js";
import { errorMessage } from "../system/error.js";
import { canonicalJson } from "../system/json.js";
import type { Redactor } from "../system/redact.js";
import type { Command } from "../system/sandbox.js";
import { truncate } from "../system/visible.js";
import { explainTimeout, isTimeout, withCallTimeout, withLocalTimeout } from "./call-timeout.js";
import { type ConnectOptions, connectLocal, HandshakeError, type Listeners, newClient } from "./connect.js";
import { attachHost, type ConnectionEvent, type Host } from "./host.js";
import type { HttpServer } from "./http-server.js";
import { asToolResult, type LookupMethod } from "./lookups.js";
import { findNotRun, NotRunError, type Remedy, takeRemedy } from "./not-run.js";
import type { OAuthOptions } from "./oauth.js";
import { describeLeftOut, type LeftOut } from "./repair.js";
import { ResourceCache } from "./resource-cache.js";
import { Sessions } from "./sessions.js";
import { type StdioTransport, toCommand } from "./stdio-transport.js";

export interface ConnectionOptions extends OAuthOptions {
  readonly limits: Limits;
  readonly host?: Host<Connection>;
  /** Is told of a start before any call can reach the server. */
  readonly onStart?: (connection: Connection) => void;
  /** Set if the program runs in a sandbox, on a mirror. `advice` follows its failure to start. */
  readonly sandbox?: { readonly advice: string; confine(program: Command, connection: Connection): Command };
}

export interface CallOptions {
  readonly signal: AbortSignal;
  readonly meta: Readonly<Record<string, string | number | undefined>>;
  readonly onProgress?: (progress: Progress) => void;
}

/** What came of a call: the server's result, or why there is none. */
export type CallResponse =
  /** `reply` is a lookup's result as it came. */
  | { readonly kind: "result"; readonly result: CallToolResult; readonly reply?: Result }
  /** `fault` is the server's own protocol error. */
  | {
      readonly kind: "error";
      readonly outcome: "failed" | "unknown" | "not_run";
      readonly error: string;
      readonly fault?: ProtocolError;
    };

type Sender = (client: Client, _meta: CallOptions["meta"], options: RequestOptions) => Promise<CallResponse>;

/** One server, from its start to its end. Nothing here throws because of what a server does. */
export class Connection {
  tools: readonly Tool[] = [];
  instructions: string | undefined;
  capabilities: ServerCapabilities = {};
  /** Its resources and prompts. Each start brings a new one. */
  cache: ResourceCache | undefined;
  running = false;
  /** Why the server cannot be used, if it cannot: a sentence that names it, with its stderr. */
  failure: string | undefined;
  /** Set when the server says that its tools have changed. */
  outdated = false;
  readonly #sessions = new Sessions((signal) => this.#reopen(signal));
  readonly #limits: Limits;
  #closed = false;
  #starting: Promise<void> | undefined;
  #program: StdioTransport | undefined;
  #web: HttpServer | undefined;
  /** The tools that the lists in the server's entry do not keep. */
  #unlisted: readonly string[] = [];
  /** By the method that lists them. */
  readonly #leftOut = new Map<string, LeftOut[]>();

  constructor(
    readonly spec: ServerSpec,
    private readonly options: ConnectionOptions,
  ) {
    const { limits } = options;
    const { startTimeout = limits.startTimeout, callTimeout = limits.callTimeout } = spec;
    this.#limits = { ...limits, startTimeout, callTimeout };
  }

  /** A sentence for each tool, resource or prompt that the server lists and that cannot be used. */
  get warnings(): readonly string[] {
    return describeLeftOut(this.spec.name, [...this.#leftOut.values()].flat(), this.options.redactor);
  }

  /** The names of the tools that are left out. A rule may still name one. */
  get leftOutTools(): string[] {
    return [...this.#unlisted, ...(this.#leftOut.get("tools/list")?.flatMap(({ name }) => name ?? []) ?? [])];
  }

  get pid(): number | undefined {
    return this.#program?.pid;
  }

  /** Also starts a server again that has ended, or that failed to start. */
  start(signal?: AbortSignal): Promise<void> {
    this.#starting ??= (this.running ? Promise.resolve() : this.#start(signal)).finally(() => {
      this.#starting = undefined;
    });
    return this.#starting;
  }

  /** Ends the program on purpose, which is no failure. It can be started again. */
  async stop(): Promise<void> {
    await this.#starting;
    this.running = false;
    await this.close();
  }

  async #start(signal: AbortSignal | undefined): Promise<void> {
    this.#closed = false;
    try {
      await this.#open(signal);
      await this.#web?.oauth?.offerUnmetSignIn(signal);
    } catch (error) {
      const first = error instanceof HandshakeError ? error.first : error;
      this.failure = this.#report(
        `did not start: it ${signal?.aborted ? "was interrupted" : (this.#program?.ending ?? this.#explain(first))}`,
      );
      if (error instanceof HandshakeError) this.failure += `\n${this.options.redactor.text(error.message)}`;
      const hasRun = this.#program?.pid !== undefined;
      const advice = this.options.sandbox?.advice ?? (hasRun && this.spec.network?.advice);
      if (advice) this.failure += `\n${advice}`;
      await this.close();
      this.#emit("ended");
      return;
    }
    this.cache = new ResourceCache((send) => this.#sessions.send(send), milliseconds(this.#limits.startTimeout));
    this.failure = undefined;
    this.running = true;
    this.#announceStart();
  }

  /** Lists the tools again. A server that cannot is left with none. */
  async relist(): Promise<void> {
    const client = this.#sessions.current;
    try {
      this.tools = await this.#sessions.send((current) => this.#listTools(current, undefined));
    } catch {
      this.outdated = false;
      if (this.running && client === this.#sessions.current) this.tools = [];
    }
  }

  call(permit: Permit, definition: Tool, options: CallOptions): Promise<CallResponse> {
    const { tool, args } = this.#spend(permit);
    const { address } = this.spec;
    const local = address.kind === "local" && address.call;
    if (local) return this.#attemptLocal(options.signal, (context) => local(tool, args, context));
    // With no output schema the SDK passes on every result. To reject one would hide that the effect happened.
    const toolDefinition = { name: tool, inputSchema: definition.inputSchema };
    return this.#attempt(options, definition, async (client, _meta, request) => {
      const params = { name: tool, arguments: args, _meta };
      // Only HTTP from revision 2026-07-28 on needs the headers that `callTool` works out, in a tenth of a call's time.
      const result =
        this.#web && client.getProtocolEra() === "modern"
          ? await client.callTool(params, { ...request, toolDefinition })
          : await client.request({ method: "tools/call", params }, specTypeSchemas.CallToolResult, request);
      const advice = result.isError && this.#adviseOnNetwork(JSON.stringify(result.content));
      if (advice) result.content = [...result.content, { type: "text", text: advice }];
      return { kind: "result", result };
    });
  }

  lookUp(permit: Permit, options: CallOptions): Promise<CallResponse> {
    const { tool, args } = this.#spend(permit);
    const method = tool as LookupMethod;
    return this.#attempt(options, undefined, async (client, _meta, request) => {
      const reply =
        method === "resources/subscribe"
          ? await (this.cache as ResourceCache).subscribe(client, String(args.uri), request)
          : await client.request({ method, params: { ...args, _meta } }, request);
      return { kind: "result", result: asToolResult(method, reply), reply };
    });
  }

  /** A server of revision 2026-07-28 or later is told with each call instead. */
  setLogLevel(level: LoggingLevel | undefined): void {
    if (!level || !this.running || !this.capabilities.logging || this.#sessions.current?.getProtocolEra() === "modern")
      return;
    this.#sessions.current?.setLoggingLevel(level).catch(() => {});
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled([this.#sessions.close(), this.#program?.close()]);
  }

  #spend(permit: Permit): Call {
    const call = permit.spend(this.options.sandbox ? permit.target : "server");
    if (call.server !== this.spec.name) throw new Error("The permit is for another server.");
    return call;
  }

  async #attemptLocal(
    signal: AbortSignal,
    call: Parameters<typeof withLocalTimeout<CallToolResult>>[2],
  ): Promise<CallResponse> {
    if (!this.running || signal.aborted)
      return { kind: "error", outcome: "not_run", error: "Not run: the run has ended." };
    try {
      return { kind: "result", result: await withLocalTimeout(this.#limits, signal, call) };
    } catch {
      const cause = signal.aborted
        ? "The call was interrupted."
        : `The function did not answer in ${this.#limits.callTimeout} s (callTimeout raises that).`;
      return { kind: "error", outcome: "unknown", error: `${OUTCOME_UNKNOWN} ${cause}` };
    }
  }

  /** Makes the permitted call. It is retried only when the server is known not to have run it. */
  async #attempt(options: CallOptions, definition: Tool | undefined, send: Sender): Promise<CallResponse> {
    const { signal, meta } = options;
    const [limits, { host }] = [this.#limits, this.options];
    const [first, instructions] = [this.#sessions.current, this.instructions];
    if (!this.running) return { kind: "error", outcome: "not_run", error: `Not run. ${this.failure}` };
    try {
      return await this.#sessions.send((client) => {
        if (signal.aborted) throw new NotRunError("was not sent the call, which was interrupted");
        // The gate judged the tool as the old session described it.
        if (client !== first && !this.#stillOffers(definition, instructions)) {
          throw new NotRunError("began a new session, in which this tool or its instructions have changed");
        }
        const logLevel = host && client.getProtocolEra() === "modern" && (host.logLevel ?? "debug");
        const _meta = logLevel ? { ...meta, [LOG_LEVEL_META_KEY]: logLevel } : meta;
        return withCallTimeout(limits, options, (request) => send(client, _meta, request));
      }, signal);
    } catch (error) {
      if (error instanceof ProtocolError) {
        const lines = [error.message, this.#adviseOnNetwork(error.message)].filter(Boolean);
        return { kind: "error", outcome: "failed", error: lines.join("\n"), fault: error };
      }
      if (findNotRun(error))
        return { kind: "error", outcome: "not_run", error: `Not run. ${this.#report(this.#explain(error))}` };
      const late = explainTimeout(error, limits);
      if (!late && !signal.aborted) this.#checkSession();
      const cause = signal.aborted
        ? "The call was interrupted."
        : late || this.failure || this.#report(this.#explain(error));
      return { kind: "error", outcome: "unknown", error: `${OUTCOME_UNKNOWN} ${cause}` };
    }
  }

  /** A server tells of a proxy's refusal in its own words, often with no status. */
  #adviseOnNetwork(error: string): string | undefined {
    return !this.options.sandbox && NETWORK_TROUBLE.test(error) ? this.spec.network?.advice : undefined;
  }

  #stillOffers(definition: Tool | undefined, instructions: string | undefined): boolean {
    const now = definition && this.tools.find(({ name }) => name === definition.name);
    return instructions === this.instructions && canonicalJson(now) === canonicalJson(definition);
  }

  async #reopen(signal: AbortSignal | undefined): Promise<void> {
    await this.#open(signal).catch((error: unknown) => {
      throw new NotRunError(`ended its session, and then ${this.#explain(error)}`);
    });
    for (const list of ["resources", "prompts"] as const) this.cache?.forget(list);
    this.#announceStart();
  }

  /** Opens a session and lists its tools, after a sign-in if need be. Nothing is taken up unless all that succeeds. */
  async #open(signal: AbortSignal | undefined): Promise<void> {
    for (const tried = new Set<Remedy["kind"]>(); ; ) {
      try {
        const client = await this.#connect(signal);
        const tools = await this.#listTools(client, signal);
        if (!client.transport) throw new Error("it closed the connection");
        const instructions = client.getInstructions();
        this.instructions = instructions && this.options.redactor.text(instructions);
        this.capabilities = client.getServerCapabilities() ?? {};
        this.tools = tools;
        client.onclose = () => this.#lose(client);
        return this.#sessions.adopt(client);
      } catch (error) {
        const remedy = takeRemedy(error, tried);
        if (!remedy) throw error;
        if (remedy.kind !== "session") await remedy.apply(signal);
      }
    }
  }

  async #connect(signal: AbortSignal | undefined): Promise<Client> {
    const { name, address, network } = this.spec;
    const connecting: ConnectOptions = {
      request: { signal, timeout: milliseconds(this.#limits.startTimeout) },
      newClient: (options) => this.#newClient(options),
      onProgram: (program) => {
        this.#program = program;
      },
      onPage: (method, leftOut, first) => {
        this.#leftOut.set(method, first ? [...leftOut] : [...(this.#leftOut.get(method) ?? []), ...leftOut]);
      },
    };
    const { sandbox } = this.options;
    if (address.kind === "stdio" && sandbox)
      return connectLocal({ kind: "stdio", ...sandbox.confine(toCommand(address), this) }, connecting);
    if (address.kind === "stdio")
      return connectLocal({ ...address, env: { ...network?.env, ...address.env } }, connecting);
    if (address.kind === "local") return connectLocal(address, connecting);
    this.#web ??= new (await import("./http-server.js")).HttpServer(name, address, this.options);
    return this.#web.connect(connecting);
  }

  #announceStart(): void {
    this.options.onStart?.(this);
    this.setLogLevel(this.options.host?.logLevel);
    this.#emit("started");
  }

  /** Some web servers that have dropped a session do not say so, and only fail every request. */
  #checkSession(): void {
    const client = this.#sessions.current;
    if (!this.#web || !client || client.getProtocolEra() === "modern") return;
    client.ping().catch((error: unknown) => {
      if (!(error instanceof ProtocolError)) this.#sessions.expire(client);
    });
  }

  #lose(client: Client): void {
    if (!this.running || client !== this.#sessions.current) return;
    if (this.#web && !this.#closed) {
      this.#sessions.expire(client);
      return;
    }
    this.running = false;
    this.failure = this.#report(this.#program?.ending ?? "closed the connection");
    this.#emit("ended");
  }

  #emit(event: ConnectionEvent): void {
    this.options.host?.onEvent(this, event);
  }

  #newClient(options?: ClientOptions): Client {
    if (this.#closed) throw new Error("Holdfast has closed the connection");
    const { host } = this.options;
    const listeners: Listeners = {
      lists: host ? ["tools", "resources", "prompts"] : ["tools"],
      onChange: (list) => {
        if (list === "tools") this.outdated = true;
        else this.cache?.forget(list);
        this.#emit(list);
      },
    };
    const client = newClient(listeners, options);
    if (host) attachHost(host, client, this);
    this.#sessions.track(client);
    return client;
  }

  async #listTools(client: Client, signal: AbortSignal | undefined): Promise<Tool[]> {
    this.outdated = false;
    if (!client.getServerCapabilities()?.tools) return [];
    const timeout = milliseconds(this.#limits.startTimeout);
    const { tools: all } = await client.listTools(undefined, { signal, timeout, cacheMode: "refresh" });
    const { keeps = () => true } = this.spec;
    const tools = all.filter(({ name }) => keeps(name));
    this.#unlisted = all.flatMap(({ name }) => (keeps(name) ? [] : name));
    // Of two definitions under one name, nobody could tell which the server means; the first counts.
    return [
      ...new Map(tools.toReversed().map((tool) => [tool.name, redactDefinition(tool, this.options.redactor)])).values(),
    ].reverse();
  }

  #explain(error: unknown): string {
    const refusal = findNotRun(error);
    if (refusal) return truncate(this.options.redactor.text(refusal.message), 500);
    if (isTimeout(error)) return `did not answer in ${this.#limits.startTimeout} s (--start-timeout raises that)`;
    const cause = error instanceof Error && error.cause instanceof Error ? ` (${error.cause.message})` : "";
    return `failed: ${truncate(errorMessage(error) + cause, 500)}`;
  }

  #report(what: string): string {
    const log = this.#program?.log.trim();
    const sentence = `The server ${this.spec.name} ${what.replace(/\.$/, "")}.`;
    return this.options.redactor.text(log ? `${sentence} Its stderr ends:\n${log}` : sentence);
  }
}

export const OUTCOME_UNKNOWN =
  "The outcome is unknown: the call may or may not have taken effect. Check before you try it again.";

const NETWORK_TROUBLE = /\b407\b|proxy|tunnel|connect|network|fetch/i;

const PROSE = new Set(["description", "title", "default", "examples", "_meta", "icons"]);

/**
 * A definition goes to the model and into a lock that may be committed, so its words must hold no secret.
 * Its names and types stay, since a password may be an ordinary word.
 */
function redactDefinition(tool: Tool, redactor: Redactor): Tool {
  const json = JSON.stringify(tool);
  if (redactor.text(json) === json) return tool;
  const clean = (key: string, value: unknown): unknown => (PROSE.has(key) ? JSON.parse(redactor.json(value)) : value);
  return JSON.parse(json, clean) as Tool;
}
