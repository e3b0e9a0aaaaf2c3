import { listCauses } from "../../system/error.js";
import { getField, getObject, getText } from "../../system/fields.js";
import { tryParseJson } from "../../system/json.js";
import { Redactor } from "../../system/redact.js";
import { truncate, visible } from "../../system/visible.js";
import type { Endpoint } from "../endpoint.js";
import { condenseQuotas, findSpentQuota } from "./quota.js";

const TRIES = 5;

interface FailureDetails {
  /** The user's next step. */
  readonly advice?: string;
  /** How many tries such a failure is worth in all. One, unless given. */
  readonly tries?: number;
  /** How long the provider asks us to wait. */
  readonly waitMs?: number;
  /** The provider's own words, without the key. */
  readonly said?: string;
  /** The history is too long, or something else in the request was refused. */
  readonly kind?: "overflow" | "request";
}

/** Why one request gave no turn. The message completes "The model …". */
export class Failure extends Error {
  constructor(
    message: string,
    readonly details: FailureDetails = {},
  ) {
    super(message);
  }

  /** The cause as one line, with the provider's words. */
  get line(): string {
    const said = this.details.said?.replace(/\s+/g, " ").replace(/[. ]+$/, "");
    return said ? `${this.message}: ${visible(truncate(said, 600))}` : this.message;
  }
}

export function malformedReply(): Failure {
  return new Failure("sent a reply that is cut off or malformed", { tries: 3 });
}

/** Ollama's words for a model that has not been pulled. */
const MISSING_MODEL = /\bmodel\b.{0,300}not found/;

const OVERFLOW = new RegExp(
  [
    "(prompt|input) (is )?too long",
    "context_length_exceeded|exceed_context_size|request.too.large",
    "(exceed|greater than|longer than|larger than).{0,60}context (window|length|size|limit)",
    "context (window|length|size).{0,30}exceed",
    "maximum (context|prompt) length",
    "token count.{0,40}exceeds",
    "reduce the length of the messages",
    // LM Studio has several wordings.
    "context (the )?overflow|larger context length|n_keep.{0,20}>=? ?n_ctx|reached context length",
  ].join("|"),
  "i",
);
// A temporary rate limit may also advise a shorter prompt, so a 429 is an overflow only in these words.
const REQUEST_TOO_LARGE =
  /request.too.large|context_length_exceeded|(prompt|input) (is )?too long|maximum context length/i;
/** The words of llama.cpp, with the status 500, and of vLLM. */
const TOOLS_ARE_OFF = /requires --(jinja|enable-auto-tool-choice)/;
const TRANSIENT_NETWORK_ERROR =
  /^(ECONNRESET|EPIPE|ETIMEDOUT|EAI_AGAIN|ECONNABORTED|UND_ERR_(SOCKET|RES_CONTENT_LENGTH_MISMATCH))$/;
const MILLISECONDS: Record<string, number> = { ms: 1, mil: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** Classifies whatever a provider's client threw, or reported inside a stream. A model that the caller made has no `endpoint`. */
export function classifyFailure(error: unknown, endpoint?: Endpoint): Failure {
  const chain = listCauses(error);
  const own = chain.find((cause) => cause instanceof Failure);
  if (own) return own;

  const code = chain.find((cause) => cause instanceof Error && typeof cause.code === "string")?.code;
  if (typeof code === "string") return networkFailure(code, endpoint);
  if (/^AI_(JSONParse|TypeValidation|InvalidResponseData)Error$/.test(String(chain[0]?.name))) {
    return malformedReply();
  }

  const { message = error, statusCode, code: inner, responseBody, responseHeaders } = Object(error);
  const body = typeof responseBody === "string" ? responseBody.slice(0, 20_000) : "";
  const redactor = new Redactor(endpoint ? [endpoint.key ?? "", ...endpoint.url.searchParams.values()] : []);
  const words = redactor.text(describeError(String(message), body)).slice(0, 20_000);
  const said = condenseQuotas(words);
  const all = `${words} ${body} ${chain[0]?.type} ${inner}`;
  const status = [statusCode, inner].find((value): value is number => typeof value === "number" && value >= 400);
  const what = status ? `answered ${status}` : "reported an error";
  const waitMs = readWait(getObject(responseHeaders), body, words);

  const quota = findSpentQuota(status, all, waitMs !== undefined);
  if (quota) return new Failure(quota.cause, { said, advice: quota.advice });
  if (status === 429 && exceedsRateLimit(all)) return new Failure(what, { said, kind: "overflow" });
  if (status === 413 || (status !== 429 && OVERFLOW.test(all))) return new Failure(what, { kind: "overflow" });
  const ollamaFailure = endpoint?.provider === "ollama" && classifyOllamaFailure(status, said, endpoint);
  if (ollamaFailure) return ollamaFailure;
  // A provider's words about a wrong key often quote a part of it.
  if (status === 401 || /API_KEY_INVALID/.test(all)) {
    if (!endpoint) return new Failure("refused the key", { advice: "Check the key that its provider was made with." });
    const advice = `${endpoint.key ? "Check" : "Set"} ${endpoint.keyVariable}.`;
    return new Failure(endpoint.key ? "refused the key" : "needs a key", { advice });
  }
  if (TOOLS_ARE_OFF.test(said)) return new Failure(what, { said, advice: "Restart the server with what it asks for." });
  if (status === 403)
    return new Failure(what, { said, advice: `Check what ${endpoint?.keyVariable ?? "the key"} may use.` });
  if (status === 404) {
    return new Failure(what, {
      said,
      advice: `Check ${endpoint ? "--base-url" : "the address"} and the model's id. It may have been retired.`,
    });
  }
  if (status && status < 500 && ![408, 409, 429].includes(status)) return new Failure(what, { said, kind: "request" });
  return new Failure(what, { said, waitMs, tries: TRIES, advice: "Try again later." });
}

/** The provider's words. A gateway's are only "Provider returned error", so the error that it wraps is added. */
function describeError(message: string, body: string): string {
  const parsed = parseError(body);
  const outer = message || findMessage(parsed) || (body.startsWith("<") ? "" : body);
  const metadata = getField(parsed, "error", "metadata");
  const raw = getField(metadata, "raw");
  if (!raw) return outer;
  const inner = typeof raw === "string" ? findMessage(parseError(raw)) || raw : findMessage(raw) || JSON.stringify(raw);
  return [outer, getText(metadata, "provider_name"), inner].filter(Boolean).join(": ");
}

/** Google wraps an error in a list when it streams. */
function parseError(body: string): unknown {
  return [tryParseJson(body)].flat()[0];
}

function findMessage(body: unknown): string {
  return getText(body, "error", "message") || getText(body, "error") || getText(body, "message");
}

/** Whether this one request is more than the rate limit ever admits, so that no wait would help. */
function exceedsRateLimit(text: string): boolean {
  const [, limit, requested] = /tokens.{0,40}Limit:? (\d+),.{0,40}Requested:? ~?(\d+)/i.exec(text) ?? [];
  return REQUEST_TOO_LARGE.test(text) || Number(requested) > Number(limit);
}

function classifyOllamaFailure(status: number | undefined, said: string, { id }: Endpoint): Failure | undefined {
  if (MISSING_MODEL.test(said)) return new Failure("is not installed", { advice: `Run: ollama pull ${visible(id)}` });
  if (status === 404 || status === 405 || status === 501) {
    const advice = `Check --base-url. For a gateway that serves only /v1, use --model openai-compatible:${visible(id)}`;
    return new Failure(`answered ${status} at /api/chat`, { said, advice });
  }
  if (/does not support (tools|chat)/.test(said)) {
    return new Failure("cannot call tools", { advice: "Choose a model that can, such as ollama:qwen3." });
  }
  if (!/requires more system memory|out of memory/i.test(said)) return undefined;
  return new Failure("does not fit in memory", { said, advice: "Lower --context-tokens, or choose a smaller model." });
}

function networkFailure(code: string, endpoint: Endpoint | undefined): Failure {
  const tries = TRANSIENT_NETWORK_ERROR.test(code) ? TRIES : 1;
  if (!endpoint)
    return new Failure(`cannot be reached (${code})`, { advice: "Check the network and its address.", tries });
  const { url, provider, proxy } = endpoint;
  if (/^UND_ERR_(HEADERS|BODY)_TIMEOUT$/.test(code)) {
    const advice = "If it is only slow, set HOLDFAST_MODEL_TIMEOUT to more seconds.";
    return new Failure(`sent nothing for ${endpoint.silenceSeconds} s`, { advice, tries: 2 });
  }
  let advice = "Check the network, that the server runs, and --base-url.";
  if (tries > 1) return new Failure(`lost its connection (${code})`, { advice, tries });
  if (provider === "ollama") advice = "Start Ollama (ollama serve), or give its address as OLLAMA_HOST or --base-url.";
  if (proxy) advice = "Check the proxy and its password, or list the host in NO_PROXY.";
  if (/CERT|SIGNATURE/.test(code)) advice = "If you trust its certificate, name the issuer's in NODE_EXTRA_CA_CERTS.";
  const route = proxy ? ` through the proxy ${proxy.host}` : "";
  return new Failure(`cannot be reached at ${url.host}${route} (${code})`, { advice });
}

/**
 * `Retry-After` is seconds or a date. OpenAI also has a header in milliseconds, and Google a field in the body. An
 * error inside a stream has no headers of its own, and names the wait only in its words.
 */
function readWait(headers: Record<string, unknown>, body: string, said: string): number | undefined {
  const after = String(headers["retry-after"]);
  const stated = [
    Number(headers["retry-after-ms"]),
    Number(after) * 1000,
    Date.parse(after) - Date.now(),
    Number(/"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]) * 1000,
  ].find(Number.isFinite);
  const waits = [stated, parseWait(said)].filter((wait) => wait !== undefined);
  return waits.length > 0 ? Math.max(0, ...waits) : undefined;
}

/** Reads "try again in 1m3.5s" or "retry after 20 seconds". */
function parseWait(said: string): number | undefined {
  const duration = /(?:try again|retry) (?:in|after) ((?:\d+(?:\.\d+)? ?[a-z]+ ?)+)/i.exec(said)?.[1] ?? "";
  const terms = [...duration.toLowerCase().matchAll(/([\d.]+) ?(ms|mil|s|m|h)/g)];
  if (terms.length === 0) return undefined;
  return terms.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (MILLISECONDS[unit] ?? 0), 0);
}
