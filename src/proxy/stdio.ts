import type { Readable, Writable } from "node:stream";
import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type JSONRPCMessage,
  type Transport,
} from "@modelcontextprotocol/server";
import { LineFramer } from "../mcp/framing.js";
import type { Host } from "../mcp/host.js";
import { isObject, parseMessage, stringifyJson } from "../system/json.js";
import { pluralize, truncate } from "../system/visible.js";

const MAX_MESSAGE_BYTES = 64_000_000;
/** How long answers that are owed may take once the input has ended; longer for a script that waits for none. */
const GRACE_MS = { serving: 500, starting: 20_000 };

export interface Stdio {
  readonly stdin: Readable;
  readonly stdout: Writable;
}

/** What a host says of itself in its first message. */
export interface ClientInfo extends Pick<Host, "elicitation"> {
  readonly name: string;
  readonly hasRoots?: boolean;
  /** Set for a host of a revision before 2026-07-28. */
  readonly initializes?: boolean;
}

/**
 * The host's stdio, with a view of the messages that the SDK keeps from a server. The SDK's own transport checks each
 * message twice, and ends the whole session at one that is too long.
 */
export class HostTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** Undefined if the host leaves without a word. */
  readonly clientInfo: Promise<ClientInfo | undefined>;
  readonly ended: Promise<void>;
  /** Sees each message first. If it gives a promise, the message waits for that. */
  tap: (message: JSONRPCMessage) => Promise<void> | undefined = () => undefined;
  #onClientInfo: ((clientInfo?: ClientInfo) => void) | undefined;
  #end = (): void => {};

  #closed = false;
  /** The ids of the requests that still want an answer. */
  readonly #owed = new Set<unknown>();
  #phase: keyof typeof GRACE_MS = "starting";
  #grace: NodeJS.Timeout | undefined;

  constructor(
    private readonly onNotice: (notice: string) => void,
    private readonly stdio: Stdio = process,
  ) {
    this.clientInfo = new Promise((resolve) => {
      this.#onClientInfo = resolve;
    });
    this.ended = new Promise((resolve) => {
      this.#end = resolve;
    });
  }

  async start(): Promise<void> {
    const close = (): void => void this.close();
    const framer = new LineFramer(
      MAX_MESSAGE_BYTES,
      (line) => this.#deliver(line),
      () =>
        this.onNotice(`The client sent a message of over ${pluralize(MAX_MESSAGE_BYTES, "byte")}. It was not read.`),
    );
    this.stdio.stdin.on("data", (chunk: Buffer) => framer.push(chunk));
    this.stdio.stdin.on("error", close).on("end", () => {
      framer.push(Buffer.from("\n"));
      this.#grace = setTimeout(close, this.#owed.size > 0 ? GRACE_MS[this.#phase] : 0);
    });
    this.stdio.stdout.on("error", close);
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (this.#closed) return;
    this.stdio.stdout.write(`${stringifyJson(message)}\n`);
    this.#phase = "serving";
    if (!("method" in message) && this.#owed.delete(message.id) && this.#owed.size === 0 && this.#grace)
      await this.close();
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    clearTimeout(this.#grace);
    this.stdio.stdin.destroy();
    this.#onClientInfo?.();
    this.#end();
    this.onclose?.();
  }

  /** Passes over whatever is not a message. The server checks the rest. */
  #deliver(line: string): void {
    const message = parseLine(line);
    if (!message) {
      if (line.trim()) this.onNotice("The client sent a line that is not one JSON-RPC message. It was passed over.");
      return;
    }
    this.#onClientInfo?.(readClientInfo(message));
    this.#onClientInfo = undefined;
    if ("method" in message) {
      if (message.method === "notifications/cancelled") this.#owed.delete(message.params?.requestId);
      else if ("id" in message && message.method !== "subscriptions/listen") this.#owed.add(message.id);
    }
    const waiting = this.tap(message);
    if (waiting) void waiting.then(() => this.onmessage?.(message));
    else this.onmessage?.(message);
  }
}

function parseLine(line: string): JSONRPCMessage | undefined {
  try {
    const value: unknown = parseMessage(line.trimStart());
    const fits = isObject(value) && value.jsonrpc === "2.0" && (value.params === undefined || isObject(value.params));
    return fits ? (value as JSONRPCMessage) : undefined;
  } catch {
    return undefined;
  }
}

function readClientInfo(message: JSONRPCMessage): ClientInfo {
  const params: Record<string, unknown> = ("params" in message && message.params) || {};
  const meta = isObject(params._meta) ? params._meta : {};
  const info = params.clientInfo ?? meta[CLIENT_INFO_META_KEY];
  const name = isObject(info) && typeof info.name === "string" ? truncate(info.name, 100) : "unknown";
  const capabilities = params.capabilities ?? meta[CLIENT_CAPABILITIES_META_KEY];
  const initializes = "method" in message && message.method === "initialize";
  return { name, initializes, elicitation: readElicitation(capabilities), hasRoots: hasRoots(capabilities) };
}

export function hasRoots(capabilities: unknown): boolean {
  return isObject(capabilities) && isObject(capabilities.roots);
}

/** The kinds of question that a host's capabilities name. One that names no kind means forms. */
export function readElicitation(capabilities: unknown): Host["elicitation"] {
  if (!isObject(capabilities) || !isObject(capabilities.elicitation)) return undefined;
  const { form, url } = capabilities.elicitation;
  return { ...(form || !url ? { form: {} } : {}), ...(url ? { url: {} } : {}) };
}
