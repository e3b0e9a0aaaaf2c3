import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { Call } from "./jobs.js";

/** An OpenAI-compatible model on loopback that makes these calls, one a turn, and times the wait for each result. */
export async function startModel(calls: readonly Call[]) {
  const waits: number[] = [];
  const results: string[] = [];
  let sent = performance.now();
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(404).end();
    const { messages } = (await json(request)) as { messages: { content: string }[] };
    waits.push(performance.now() - sent);
    results.push(messages.at(-1)!.content);
    const call = calls[waits.length - 1];
    const made = call && { name: call.tool, arguments: JSON.stringify(call.args) };
    const delta = made ? { tool_calls: [{ index: 0, id: `c${waits.length}`, function: made }] } : { content: "Done." };
    const chunk = { choices: [{ index: 0, delta, finish_reason: made ? "tool_calls" : "stop" }] };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
    sent = performance.now();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    /** Until the first request, and then for each call. */
    waits,
    /** The task, and then each call's result. */
    results,
    close: () => server.close(),
  };
}
