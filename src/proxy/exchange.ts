import {
  type ElicitRequest,
  type ElicitResult,
  type RequestOptions,
  SdkError,
  SdkErrorCode,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { Host } from "../mcp/host.js";

export type Form = ElicitRequest["params"];

/** The user's answer, or why there is none: it came too late, or the host could not put the question. */
export type HostReply = ElicitResult | { readonly action: "late" | "unasked" };

/** One request of the host's, from its arrival to its result, with the questions in between. */
export interface Exchange extends Pick<Host, "elicitation"> {
  /** Aborts when the host no longer wants the result. */
  readonly signal: AbortSignal;
  /** The host's open request. A host of revision 2026-07-28 or later has none while it asks the user. */
  readonly context: ServerContext | undefined;
  elicit(form: Form): Promise<HostReply>;
  /** Set for a host that tells its roots only within a request. Gives undefined if it does not answer. */
  readonly listRoots?: () => Promise<readonly unknown[] | undefined>;
}

/** Asks a host of a revision before 2026-07-28. The question is a request of ours, so only the response with its id answers it. */
export async function push(server: Server, form: Form, options: RequestOptions): Promise<HostReply> {
  // These revisions need an id for a question by URL, and a server of a later one gives none.
  const params = form.mode === "url" ? { ...form, elicitationId: form.elicitationId ?? crypto.randomUUID() } : form;
  try {
    return await server.request({ method: "elicitation/create", params }, options);
  } catch (error) {
    if (options.signal?.aborted) return { action: "cancel" };
    return { action: error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout ? "late" : "unasked" };
  }
}
