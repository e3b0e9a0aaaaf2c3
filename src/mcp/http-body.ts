import { rewriteEvents } from "../system/events.js";
import { isObject, markNumbers } from "../system/json.js";
import { repairEnvelope } from "./repair.js";

/**
 * The SDK parses HTTP bodies itself: it rounds large numbers, and drops a message that has one member too many. This
 * rewrites a response so that neither happens. Each message must then pass through `parseMessage`.
 */
export function protectMessages(response: Response): Response {
  const type = response.headers.get("content-type") ?? "";
  if (!response.ok || !response.body) return response;
  if (/^text\/event-stream/i.test(type)) return rewriteEvents(response, rewrite);
  if (!/^application\/json/i.test(type)) return response;
  // Read on demand: the SDK does not wait for the body of every response.
  async function* read(): AsyncGenerator<Buffer> {
    yield Buffer.from(rewrite(await response.text()));
  }
  return new Response(read(), response);
}

function rewrite(text: string): string {
  const repair = (message: unknown): unknown => (isObject(message) ? repairEnvelope(message) : message);
  try {
    const parsed: unknown = JSON.parse(markNumbers(text));
    if (typeof parsed !== "object") return text;
    return JSON.stringify(Array.isArray(parsed) ? parsed.map(repair) : repair(parsed));
  } catch {
    // Not a message: the `endpoint` event of HTTP+SSE holds an address.
    return text;
  }
}
