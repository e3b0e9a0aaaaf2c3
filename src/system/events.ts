import { createParser, type EventSourceParser } from "eventsource-parser";

/** Passes on a stream of server-sent events, with each event's data rewritten. Comments are dropped. */
export function rewriteEvents(response: Response, rewrite: (data: string) => string): Response {
  let parser: EventSourceParser;
  const events = new TransformStream<string, string>({
    start(output) {
      parser = createParser({
        onRetry: (ms) => output.enqueue(`retry: ${ms}\n`),
        onEvent({ id, event, data }) {
          if (id !== undefined) output.enqueue(`id: ${id}\n`);
          if (event) output.enqueue(`event: ${event}\n`);
          output.enqueue(`data: ${rewrite(data).replaceAll("\n", "\ndata: ")}\n\n`);
        },
      });
    },
    transform: (chunk) => parser.feed(chunk),
  });
  const text = response.body?.pipeThrough(new TextDecoderStream()).pipeThrough(events);
  return new Response(text?.pipeThrough(new TextEncoderStream()), response);
}
