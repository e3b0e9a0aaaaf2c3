import {
  type CallToolRequest,
  type CallToolResult,
  type JSONRPCMessage,
  type JSONRPCNotification,
  type JSONRPCResponse,
  type Progress,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  specTypeSchemas,
} from "@modelcontextprotocol/client";
import type { StartedCall } from "./call-timeout.js";
import { TolerantTransport } from "./tolerant-transport.js";

/** The SDK numbers its own requests from 0. Some servers take no id but a positive 32-bit number. */
const FIRST_ID = 1_000_000_000;

interface OpenCall {
  resolve(response: JSONRPCResponse): void;
  reject(error: Error): void;
  onProgress(progress: Progress): void;
}

/**
 * The way to a program. In the revisions before 2026-07-28 a call is one request and one response, and it makes those
 * itself: the SDK's general way takes a quarter of a step's time. Every other message is the SDK's.
 */
export class ProgramTransport extends TolerantTransport {
  readonly #calls = new Map<number, OpenCall>();
  #nextId = FIRST_ID;

  /** Its result fails with the errors that the SDK would give. */
  startCall(
    { name, arguments: args, _meta }: CallToolRequest["params"],
    onProgress: OpenCall["onProgress"],
  ): StartedCall<CallToolResult> {
    const id = this.#nextId++;
    const params = { name, arguments: args, _meta: { ..._meta, progressToken: id } };
    const response = new Promise<JSONRPCResponse>((resolve, reject) => {
      this.#calls.set(id, { resolve, reject, onProgress });
      this.send({ jsonrpc: "2.0", id, method: "tools/call", params }).catch(reject);
    });
    const cancel = (reason: unknown): void => {
      if (!this.#calls.delete(id)) return;
      const why = { requestId: id, reason: String(reason) };
      this.send({ jsonrpc: "2.0", method: "notifications/cancelled", params: why }).catch(() => {});
    };
    return { result: response.then(readResult), cancel };
  }

  protected override deliver(message: JSONRPCMessage): void {
    const isTaken = "method" in message ? this.#takeProgress(message) : this.#takeResponse(message);
    if (!isTaken) super.deliver(message);
  }

  protected override end(): void {
    super.end();
    for (const call of this.#calls.values())
      call.reject(new SdkError(SdkErrorCode.ConnectionClosed, "Connection closed"));
    this.#calls.clear();
  }

  #takeProgress({ method, params }: JSONRPCNotification): boolean {
    const call = method === "notifications/progress" && this.#calls.get(Number(params?.progressToken));
    if (!call) return false;
    const checked = specTypeSchemas.Progress["~standard"].validate(params);
    if (!checked.issues) call.onProgress(checked.value);
    return true;
  }

  #takeResponse(response: JSONRPCResponse): boolean {
    const id = Number(response.id);
    const call = this.#calls.get(id);
    if (!call || !("result" in response || response.error)) return false;
    this.#calls.delete(id);
    call.resolve(response);
    return true;
  }
}

function readResult(response: JSONRPCResponse): CallToolResult {
  if (!("result" in response)) {
    const { code, message, data } = response.error;
    throw ProtocolError.fromError(code, message, data);
  }
  const checked = specTypeSchemas.CallToolResult["~standard"].validate(response.result);
  if (checked.issues) {
    const faults = checked.issues.map(({ message }) => message).join(", ");
    throw new SdkError(SdkErrorCode.InvalidResult, `Invalid result for tools/call: ${faults}`);
  }
  // With this key, a later revision's client behind the proxy could take the result for a question of Holdfast's.
  if ("resultType" in checked.value) delete checked.value.resultType;
  return checked.value;
}
