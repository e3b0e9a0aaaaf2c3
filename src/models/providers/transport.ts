import { Readable } from "node:stream";
import type { Dispatcher } from "undici";
import { loadDispatcher } from "../../system/fetch.js";
import type { Endpoint } from "../endpoint.js";
import { Failure } from "./failure.js";

const MAX_MEGABYTES = 64;
// JSON.stringify escapes only those surrogates that lack their other half, and providers refuse them.
const BACKSLASH_OR_SURROGATE = /\\(?:\\|ud[89a-f][0-9a-f]{2})/g;

export interface Outgoing {
  readonly headers?: RequestInit["headers"];
  /** JSON. Without it the request is a GET. */
  readonly body?: string;
  readonly signal?: AbortSignal | null;
}

/**
 * One request to the endpoint. Unlike `fetch`, it follows no redirect, which would take the key and the notes
 * elsewhere, and it can wait longer than five minutes, which a model on a CPU may need.
 */
export async function sendRequest(endpoint: Endpoint, address: string, outgoing: Outgoing): Promise<Response> {
  const url = new URL(address);
  if (url.origin !== endpoint.url.origin) throw new Failure("was about to be asked at another address");
  for (const [name, value] of endpoint.url.searchParams) url.searchParams.set(name, value);
  const body = outgoing.body?.replace(BACKSLASH_OR_SURROGATE, (match) => (match.length > 2 ? "\\ufffd" : match));

  const silenceMs = Math.ceil(endpoint.silenceSeconds * 1000);
  const incoming = await (await loadDispatcher()).request({
    origin: url.origin,
    path: url.pathname + url.search,
    method: body === undefined ? "GET" : "POST",
    headers: Object.fromEntries(new Headers(outgoing.headers)),
    body,
    signal: outgoing.signal,
    headersTimeout: silenceMs,
    bodyTimeout: silenceMs,
  });
  // A body that nobody reads can still fail. Its reader, if there is one, gets the error too.
  incoming.body.on("error", () => {});
  try {
    return createResponse(incoming);
  } catch (error) {
    incoming.body.destroy();
    throw error;
  }
}

/** The answer to a question about the model, or nothing: whatever is wrong, the turn's own request will report it. */
export async function queryJson(endpoint: Endpoint, address: string, outgoing: Outgoing): Promise<unknown> {
  try {
    const response = await sendRequest(endpoint, address, outgoing);
    const answer: unknown = await response.json();
    return response.ok ? answer : undefined;
  } catch {
    return undefined;
  }
}

function createResponse(incoming: Dispatcher.ResponseData): Response {
  const status = incoming.statusCode;
  if (status >= 300 && status < 400) {
    const advice = "If you trust that one, give it as --base-url.";
    throw new Failure("redirects to another address", { advice });
  }
  if (status < 300 && (status !== 200 || /^text\/html/.test(String(incoming.headers["content-type"])))) {
    throw new Failure("does not answer like a model's API", { advice: "Check --base-url." });
  }
  const headers = Object.entries(incoming.headers).map(([name, value]): [string, string] => [name, String(value)]);
  const body = Readable.toWeb(Readable.from(limitSize(incoming.body), { objectMode: false }));
  return new Response(body as ReadableStream, { status, headers });
}

async function* limitSize(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > MAX_MEGABYTES * 2 ** 20) throw new Failure(`sent more than ${MAX_MEGABYTES} MB in one reply`);
    yield chunk;
  }
}

/** The lines of a body as they arrive, each with its line end. */
export async function* readLines(body: Response["body"]): AsyncGenerator<string> {
  let line = "";
  for await (const text of body?.pipeThrough(new TextDecoderStream()) ?? []) {
    for (const piece of text.split(/(?<=\n)/)) {
      line += piece;
      if (!piece.endsWith("\n")) continue;
      yield line;
      line = "";
    }
  }
  if (line) yield line;
}
