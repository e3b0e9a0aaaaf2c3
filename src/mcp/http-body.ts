import { isObject, markNumbers } from "../system/json.js";
import { repairEnvelope } from "./repair.js";

/**
 * The SDK parses HTTP bodies itself: it rounds large numbers, and drops a message that has one member too many. This
 * rewrites a response so that neither happens. Each message must then pass through `parseMessage`.
 */
export function protectMessages(response: Response): Response {
  const { body, status, statusText, headers } = response;
  const type = headers.get("content-type") ?? "";
  if (!response.ok || !body) return response;
  const rewriter = /^text\/event-stream/i.test(type) ? rewriteEvents : /^application\/json/i.test(type) && rewriteJson;
  if (!rewriter) return response;
  const rewritten = body
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(rewriter())
    .pipeThrough(new TextEncoderStream());
  return new Response(rewritten, { status, statusText, headers });
}

function rewriteJson(): TransformStream<string, string> {
  let text = "";
  return new TransformStream({
    transform(chunk) {
      text += chunk;
    },
    flush(output) {
      output.enqueue(rewrite(text));
    },
  });
}

/** An event's data may span lines, so it is held back until the blank line that ends the event. */
function rewriteEvents(): TransformStream<string, string> {
  let partial = "";
  let afterReturn = false;
  let data: string[] = [];
  return new TransformStream({
    transform(chunk, output) {
      const lines = (afterReturn ? chunk.replace(/^\n/, "") : chunk).split(/\r\n|\r|\n/);
      afterReturn = chunk.endsWith("\r");
      lines[0] = partial + lines[0];
      partial = lines.pop() ?? "";
      for (const line of lines) {
        if (line.startsWith("data:")) data.push(line.slice(line[5] === " " ? 6 : 5));
        else if (line || data.length === 0) output.enqueue(`${line}\n`);
        else {
          output.enqueue(`data: ${rewrite(data.join("\n")).replaceAll("\n", "\ndata: ")}\n\n`);
          data = [];
        }
      }
    },
  });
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
