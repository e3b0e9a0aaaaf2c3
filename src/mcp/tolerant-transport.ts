import {
  type JSONRPCErrorResponse,
  type JSONRPCMessage,
  PROTOCOL_VERSION_META_KEY,
  type Transport,
  type TransportSendOptions,
} from "@modelcontextprotocol/client";
import { isObject } from "../system/json.js";
import { type LeftOut, repairEnvelope, repairResult } from "./repair.js";

/** Is told of each page of a list, with the items that were left out of it. */
export type OnPage = (method: string, leftOut: readonly LeftOut[], first: boolean) => void;

interface PendingRequest {
  readonly method: string;
  readonly modern: boolean;
  readonly firstPage: boolean;
}

/** Stands between the client and another transport, and repairs what the server sends before the SDK checks it. */
export class TolerantTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** The error that the server last answered with. The SDK does not pass on that of a probe. */
  refusal: JSONRPCErrorResponse["error"] | undefined;
  readonly #pending = new Map<string, PendingRequest>();

  constructor(
    protected readonly inner: Transport,
    private readonly onPage: OnPage,
  ) {
    inner.onclose = () => this.onclose?.();
    inner.onerror = (error) => this.onerror?.(error);
    inner.onmessage = (message) => this.receive(message);
  }

  get sessionId(): string | undefined {
    return this.inner.sessionId;
  }

  get hasPerRequestStream(): boolean | undefined {
    return this.inner.hasPerRequestStream;
  }

  setProtocolVersion(version: string): void {
    this.inner.setProtocolVersion?.(version);
  }

  start(): Promise<void> {
    return this.inner.start();
  }

  async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if (!("method" in message)) return this.inner.send(message, options);
    const { method, params } = message;
    if (method === "notifications/cancelled") this.#pending.delete(String(params?.requestId));
    if (!("id" in message)) return this.inner.send(message, options);
    const modern = params?._meta !== undefined && PROTOCOL_VERSION_META_KEY in params._meta;
    this.#pending.set(String(message.id), { method, modern, firstPage: params?.cursor === undefined });
    try {
      await this.inner.send(message, options);
    } catch (error) {
      this.#pending.delete(String(message.id));
      throw error;
    }
  }

  close(): Promise<void> {
    return this.inner.close();
  }

  protected receive(given: Record<string, unknown>): void {
    const message = repairEnvelope(given);
    if (message.error) {
      this.refusal = message.error as JSONRPCErrorResponse["error"];
      // A server that cannot read the handshake may refuse it with no id.
      const [id, only] = [...this.#pending][0] ?? [];
      if (only?.method === "initialize") message.id ??= Number(id);
    }
    const request = "method" in message ? undefined : this.#pending.get(String(message.id));
    if (request) this.#pending.delete(String(message.id));
    if (request && isObject(message.result)) {
      const { result, leftOut } = repairResult(request.method, message.result, request.modern);
      if (leftOut) this.onPage(request.method, leftOut, request.firstPage);
      message.result = result;
    }
    this.onmessage?.(message as JSONRPCMessage);
  }
}
