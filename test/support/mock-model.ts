import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";
import { stringifyJson } from "../../src/system/json.js";
import { errorBody, eventsOf, type MockTurn, type Provider } from "./model-wire.js";

export const PROVIDERS: Provider[] = ["anthropic", "openai", "google", "ollama", "openai-compatible"];
export const MOCK_KEY = "sk-mock-0123456789abcdef";

const IDS = { anthropic: "claude-sonnet-5-6", openai: "gpt-6.2-sol", google: "gemini-3.8-flash" };
const KEYS = {
  anthropic: "ANTHROPIC_API_KEY",
  openai: "OPENAI_API_KEY",
  google: "GEMINI_API_KEY",
  ollama: "OLLAMA_API_KEY",
  "openai-compatible": "OPENAI_COMPATIBLE_API_KEY",
};

export type MockReply =
  /** With a fault, the turn lacks its ending: the socket is `reset`, the stream is `cut`, or it goes on to `stall`. */
  | (MockTurn & { fault?: "reset" | "cut" | "stall" })
  | { status: number; message?: string; headers?: Record<string, string> }
  /** `hang` never answers, `flood` streams text without end, `overflow` is the provider's error for a long history. */
  | "hang"
  | "flood"
  | "overflow"
  | ((response: ServerResponse) => void);

/** The state of a mock Ollama, for a test to set and read. Sizes are in tokens. */
interface MockOllama {
  maximum: number;
  serverDefault: number;
  modelfile?: number;
  capabilities?: string[];
  /** The context with which the model is loaded now. */
  loaded?: number;
  loads: number;
  /** Requests that were refused as too long. They take no reply, and are not among `requests`. */
  overflows: number;
}

const OVERFLOWS = {
  anthropic: "prompt is too long: 212000 tokens > 200000 maximum",
  openai: "Your input exceeds the context window of this model. Please adjust your input and try again.",
  google: "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
  ollama: "the input length exceeds the context length",
  "openai-compatible": "request (4476 tokens) exceeds the available context size (4096 tokens)",
};

/**
 * A provider on loopback that gives these replies in order, and repeats the last. It closes when the test ends.
 *
 *     const mock = await mockModel("anthropic", [{ status: 429 }, { calls: [{ name: "list_notes" }] }, { text: "Hi." }]);
 *     await holdfast(["run", "Go.", ...mock.args], { env: mock.env });
 */
export async function mockModel(provider: Provider, replies: MockReply[], finished = onTestFinished) {
  const requests: { url: string; headers: IncomingHttpHeaders; text: string; body: ReturnType<typeof JSON.parse> }[] =
    [];
  const ollama: MockOllama = { maximum: 131_072, serverDefault: 4096, loads: 0, overflows: 0 };
  /** What a GET of each path gives, for a test to set. Any other path is a 404. These are not among `requests`. */
  const pages: Record<string, object | ((response: ServerResponse) => void)> = {};
  const lookups: { url: string; headers: IncomingHttpHeaders }[] = [];
  const server = createServer(async (request, response) => {
    const text = Buffer.concat(await request.toArray().catch(() => [])).toString() || "{}";
    const body = JSON.parse(text);
    if (provider === "ollama" && answerAsOllama(ollama, request.url!, body, response)) return;
    if (request.method === "GET") {
      lookups.push({ url: request.url!, headers: request.headers });
      const page = pages[request.url!];
      if (typeof page === "function") return void page(response);
      return void response.writeHead(page ? 200 : 404).end(JSON.stringify(page));
    }
    if (provider !== "ollama" && /^\/api\/\w+$/.test(request.url!)) return void response.writeHead(404).end();
    requests.push({ url: request.url!, headers: request.headers, text, body });
    respond(provider, replies[requests.length - 1] ?? replies.at(-1)!, response, requests.length);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  finished(() => {
    server.close().closeAllConnections();
  });

  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const spec = `${provider}:${IDS[provider] ?? "mock"}`;
  const args = ["--model", spec, "--base-url", baseUrl];
  return { spec, baseUrl, args, env: { [KEYS[provider]]: MOCK_KEY }, requests, server, ollama, pages, lookups };
}

/** Answers what Ollama answers without running the model. False for a chat request that the model would get. */
function answerAsOllama(ollama: MockOllama, url: string, body, response: ServerResponse): boolean {
  const route = url.split("/api/").at(-1)!;
  if (route === "chat" || route === "generate") {
    const size = Math.min(body.options?.num_ctx ?? ollama.modelfile ?? ollama.serverDefault, ollama.maximum);
    if (size !== ollama.loaded) ollama.loads++;
    ollama.loaded = size;
  }
  if (route === "chat") {
    const tokens = body.messages.reduce((sum, { content }) => sum + content.split(/\W+/).length * 1.3, 0);
    if (tokens <= ollama.loaded! || body.truncate !== false) return false;
    ollama.overflows++;
    respond("ollama", "overflow", response, 0);
    return true;
  }
  const answers = {
    generate: { done: true, done_reason: "load" },
    ps: { models: ollama.loaded ? [{ name: "mock:latest", context_length: ollama.loaded }] : [] },
    show: {
      capabilities: ollama.capabilities,
      parameters: `stop "<end>"\n${ollama.modelfile ? `num_ctx          ${ollama.modelfile}` : ""}`,
      model_info: { "general.architecture": "llama", "llama.context_length": ollama.maximum },
    },
  };
  response.writeHead(answers[route] ? 200 : 404).end(JSON.stringify(answers[route]));
  return true;
}

export function respond(provider: Provider, reply: MockReply, response: ServerResponse, serial: number): void {
  if (reply === "hang") return;
  if (typeof reply === "function") return void reply(response);
  if (reply === "overflow") return void respond(provider, { status: 400, message: OVERFLOWS[provider] }, response, 0);
  if (reply !== "flood" && "status" in reply) {
    response.writeHead(reply.status, {
      "content-type": "application/json",
      ...(reply.headers ?? { "retry-after": "0" }),
    });
    response.end(JSON.stringify(errorBody(provider, reply.status, reply.message ?? "Something went wrong")));
    return;
  }

  const turn = reply === "flood" ? { text: "flood ".repeat(20_000), fault: undefined } : reply;
  const { body, ending } = eventsOf(provider, turn, serial);
  const [before, after, type] =
    provider === "ollama" ? ["", "\n", "application/x-ndjson"] : ["data: ", "\n\n", "text/event-stream"];
  const frames = (events: object[]) => events.map((event) => before + stringifyJson(event) + after).join("");
  response.writeHead(200, { "content-type": type });
  if (reply === "flood") {
    const more = frames(body.filter((event) => JSON.stringify(event).includes("flood flood")));
    response.on("drain", () => response.write(more)).write(frames(body.slice(0, -1)) + more);
  } else if (turn.fault === "reset") response.write(frames(body), () => response.destroy());
  else if (turn.fault === "stall") response.write(frames(body));
  else response.end(frames(turn.fault === "cut" ? body : [...body, ...ending]));
}
