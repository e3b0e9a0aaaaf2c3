import { setImmediate, setTimeout } from "node:timers/promises";
import {
  type FetchLike,
  type JSONRPCMessage,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type TransportSendOptions,
} from "@modelcontextprotocol/client";
import type { HttpAddress } from "../config/servers.js";
import { errorMessage } from "../system/error.js";
import { parseMessage } from "../system/json.js";
import { findNotRun, NotRunError } from "./not-run.js";
import { type OnPage, TolerantTransport } from "./tolerant-transport.js";

const GOODBYE_MS = 500;
// A stream that breaks is picked up again twice, soon, so that a dead server is known within a second.
const RECONNECTION = {
  initialReconnectionDelay: 150,
  maxReconnectionDelay: 1000,
  reconnectionDelayGrowFactor: 2,
  maxRetries: 2,
};
// Statuses that turn a request away. After 408, 409, 500, 502, 503 or 504 the work may have begun, or be done.
const REFUSALS = new Set([
  301, 307, 308, 400, 402, 404, 405, 406, 407, 410, 411, 413, 414, 415, 421, 422, 431, 451, 501,
]);

/** Streamable HTTP or HTTP+SSE. A request that the server turned away fails with a `NotRunError`. */
export class HttpTransport extends TolerantTransport {
  /** Why the last request was refused. The SDK's event stream keeps only the text of an error. */
  #refusal: NotRunError | undefined;

  constructor({ kind, url, headers }: HttpAddress, fetch: FetchLike, onPage: OnPage) {
    const watched: FetchLike = (target, init) =>
      fetch(target, init).catch((error: unknown) => {
        this.#refusal = findNotRun(error);
        throw error;
      });
    const options = { requestInit: { headers }, fetch: watched, reconnectionOptions: RECONNECTION };
    super(new (kind === "sse" ? SSEClientTransport : StreamableHTTPClientTransport)(new URL(url), options), onPage);
    this.inner.onerror = (error) => {
      this.onerror?.(error);
      // An HTTP+SSE session ends with its stream. The SDK would open another, and use it with no handshake.
      if (error instanceof SseError) void this.inner.close();
    };
  }

  override async start(): Promise<void> {
    await super.start().catch((error: unknown) => Promise.reject(this.#refusal ?? error));
  }

  override async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    const method = "method" in message ? message.method : undefined;
    // The SDK tells a server's protocol revision by how it refuses this request.
    if (method === "server/discover") return super.send(message, options);
    const sendOnce = (given?: TransportSendOptions): Promise<void> =>
      super.send(message, given).catch((error: unknown) => Promise.reject(this.#classify(error, method)));
    if (method !== "tools/call" || !this.hasPerRequestStream) return sendOnce(options);
    // Fails a call whose stream ends with no reply, where the SDK would wait for the timeout.
    await new Promise<void>((onRequestStreamEnd, reject) => sendOnce({ ...options, onRequestStreamEnd }).catch(reject));
    // If the reply came, the call has settled by now, and this error goes nowhere.
    await setImmediate();
    throw new Error("the connection ended before its reply");
  }

  override async close(): Promise<void> {
    if (this.inner instanceof StreamableHTTPClientTransport) {
      const goodbye = this.inner.terminateSession().catch(() => {});
      await Promise.race([goodbye, setTimeout(GOODBYE_MS, undefined, { ref: false })]);
    }
    await super.close();
  }

  /** Takes up the numbers that `protectMessages` has marked. */
  protected override receive(message: Record<string, unknown>): void {
    super.receive(parseMessage(JSON.stringify(message)) as Record<string, unknown>);
  }

  #classify(error: unknown, method: string | undefined): unknown {
    // The SDK's HTTP+SSE transport gives the status only in its message.
    const [, given, text = ""] =
      /^Error POSTing to endpoint(?: \(HTTP (\d+)\))?: (.*)/s.exec(errorMessage(error)) ?? [];
    const status = error instanceof SdkHttpError ? error.status : Number(given);
    if (!REFUSALS.has(status)) return error;
    const inSession = method !== "initialize" && (this.sessionId !== undefined || !this.hasPerRequestStream);
    // The protocol says 404. Servers that follow the SDK's examples say 400, "No valid session ID".
    const expired = inSession && (status === 404 || (status === 400 && /session|not initialized/i.test(text)));
    const message = `refused the request with HTTP ${status}${text.trim() && `: ${text.trim()}`}`;
    return new NotRunError(message, { status, remedy: expired ? { kind: "session" } : undefined });
  }
}
