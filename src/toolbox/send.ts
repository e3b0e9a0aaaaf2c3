import type { CallToolResult } from "@modelcontextprotocol/client";
import type { Call } from "../gate/call.js";
import type { Permit } from "../gate/gate.js";
import type { CallOptions, CallResponse } from "../mcp/connection.js";
import { sha256 } from "../system/data.js";
import { ACTIVE_KEY, CALL_KEY, PROTECTED_KEY, type ProtectedFiles, RUN_KEY } from "../system/notes.js";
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
  /** Answers a read whose permit is for the draft. */
  readonly draft?: { read(call: Call): Promise<CallToolResult> };
  /** Tell the server which run, and which call of it, this is. */
  readonly run?: string;
  readonly id?: string;
  /** For the built-in notes server: the files that the call must leave alone. */
  readonly ownFiles?: ProtectedFiles;
  /** For that server too: the active content that the call may add. */
  readonly active?: readonly string[];
}

/** Where every call leaves, for the loop, the proxy, the injection test and a review alike. */
export async function send(
  entry: Pick<CatalogTool, "connection" | "definition" | "method">,
  permit: Permit,
  context: SendOptions,
): Promise<Sent> {
  const { catalog, draft, run, id, ownFiles, active, signal, onProgress } = context;
  const { connection, method, definition } = entry;
  const start = performance.now();
  const meta = {
    [RUN_KEY]: run,
    [CALL_KEY]: id,
    [PROTECTED_KEY]: ownFiles && JSON.stringify(ownFiles),
    [ACTIVE_KEY]: active && JSON.stringify(active.map((found) => sha256(found))),
  };
  const options = { signal, meta, onProgress };
  const response: CallResponse =
    permit.target === "draft" && draft
      ? { kind: "result", result: await draft.read(permit.spend("draft")) }
      : await (method ? connection.lookUp(permit, options) : connection.call(permit, definition, options));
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
