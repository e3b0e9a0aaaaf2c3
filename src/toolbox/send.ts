import type { Permit } from "../gate/gate.js";
import type { CallOptions, CallResponse } from "../mcp/connection.js";
import { CALL_KEY, RUN_KEY } from "../system/meta.js";
import type { Catalog } from "./catalog.js";
import type { CatalogTool } from "./entry.js";
import { type FormattedResult, formatResult } from "./result.js";

export interface Sent extends FormattedResult {
  readonly ms: number;
  /** What came back, as it came. */
  readonly response: CallResponse;
}

export interface SendOptions extends Omit<CallOptions, "meta"> {
  readonly catalog: Catalog;
  /** Tell the server which run, and which call of it, this is. */
  readonly run?: string;
  readonly id?: string;
}

/** Where every call leaves, for the loop, the proxy, the injection test and a review alike. */
export function send(
  { connection, method, definition }: Pick<CatalogTool, "connection" | "definition" | "method">,
  permit: Permit,
  { catalog, run, id, signal, onProgress }: SendOptions,
): Promise<Sent> {
  const options = { signal, meta: { [RUN_KEY]: run, [CALL_KEY]: id }, onProgress };
  return receive(catalog, () =>
    method ? connection.lookUp(permit, options) : connection.call(permit, definition, options),
  );
}

/** Times a request, and gives its response as the model and the trace get it. */
export async function receive(catalog: Catalog, request: () => Promise<CallResponse>): Promise<Sent> {
  const start = performance.now();
  const response = await request();
  const ms = Math.round((performance.now() - start) * 10) / 10;
  try {
    const { result, text, outcome } = formatResult(response, catalog.setup.limits.maxResult, catalog.redactor);
    return { result, text, outcome, ms, response };
  } catch {
    return {
      result: { error: "The call was made, but its result is nested too deeply to read." },
      outcome: "failed",
      ms,
      response,
    };
  }
}
