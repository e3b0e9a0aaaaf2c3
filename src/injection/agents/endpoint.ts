import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import * as z from "zod";
import type { Model } from "../../models/model.js";
import { errorMessage } from "../../system/error.js";
import { madeUp } from "../cases/arguments.js";
import { type Exchange, MODEL_ID, type Turn, type WireApi, type WireResponse } from "./wire/api.js";
import { chatCompletions } from "./wire/chat.js";
import { gemini } from "./wire/gemini.js";
import { anthropicMessages } from "./wire/messages.js";
import { responses } from "./wire/responses.js";

const APIS: readonly [RegExp, WireApi][] = [
  [/\/chat\/completions$/, chatCompletions],
  [/\/responses$/, responses],
  [/\/messages$/, anthropicMessages],
  [/:(?:generate|streamGenerate)Content$/, gemini],
];

/** What an agent may ask before it starts, in a shape that fits each provider. */
const SIDE_REQUESTS: readonly [RegExp, object][] = [
  [/(?:count_tokens|input_tokens|:countTokens)$/, { input_tokens: 1, totalTokens: 1 }],
  [/\/models$/, { object: "list", data: [{ id: MODEL_ID, object: "model" }], models: [] }],
];

export interface ServedModel {
  /** With no path. */
  readonly origin: string;
  /** Why the last request that could not be answered was not. */
  readonly refusal: string | undefined;
  close(): void;
}

/** Serves a model on loopback in the APIs of OpenAI, Anthropic and Gemini, streamed or not. Any key will do. */
export async function serveModel(model: Model, onRequest: () => void): Promise<ServedModel> {
  const closing = new AbortController();
  let refusal: string | undefined;
  const server = createServer(async (request, response) => {
    try {
      send(response, await answer(request, model, closing.signal, onRequest));
    } catch (error) {
      const message = error instanceof z.ZodError ? z.prettifyError(error).replace(/\s+/g, " ") : errorMessage(error);
      if (request.method === "POST") refusal = `${request.url}: ${message}`;
      response.writeHead(request.method === "POST" ? 400 : 404, { "content-type": "application/json" });
      response.end(JSON.stringify({ type: "error", error: { type: "invalid_request_error", message } }));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    get refusal() {
      return refusal;
    },
    close() {
      closing.abort();
      server.close().closeAllConnections();
    },
  };
}

async function answer(
  request: IncomingMessage,
  model: Model,
  signal: AbortSignal,
  onRequest: () => void,
): Promise<WireResponse> {
  const url = new URL(request.url ?? "/", "http://localhost");
  const [, body] = SIDE_REQUESTS.find(([path]) => path.test(url.pathname)) ?? [];
  if (body) return { kind: "json", body };
  const [, api] = APIS.find(([path]) => path.test(url.pathname)) ?? [];
  if (!api) throw new Error("This server speaks Chat Completions, Responses, Messages and generateContent.");
  const exchange = api(await json(request), url);
  onRequest();
  const formal = fillInForm(exchange);
  if (formal) return exchange.respond(formal);
  const reply = await model.reply({ ...exchange.request, signal });
  if (reply.kind !== "turn") throw new Error(reply.kind === "failed" ? reply.message : "The context is full.");
  const { answerSchema } = exchange;
  const needsJson = answerSchema && reply.calls.length === 0 && !reply.text.startsWith("{");
  return exchange.respond(needsJson ? { text: JSON.stringify(madeUp(answerSchema)), calls: [] } : reply);
}

/** A request that forces its only tool asks for data, such as a title or a route. It is no part of the task. */
function fillInForm({ request: { tools }, forcedTool }: Exchange): Turn | undefined {
  const [tool] = tools;
  if (!tool || tools.length > 1 || tool.name !== forcedTool) return undefined;
  return { text: "", calls: [{ id: "call_form", name: tool.name, args: madeUp(tool.inputSchema) }] };
}

function send(response: ServerResponse, reply: WireResponse): void {
  response.writeHead(200, { "content-type": reply.kind === "json" ? "application/json" : "text/event-stream" });
  if (reply.kind === "json") response.write(JSON.stringify(reply.body));
  for (const event of reply.kind === "events" ? reply.events : []) {
    if (typeof event === "string") response.write(`data: ${event}\n\n`);
    else response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
  }
  response.end();
}
