import { isObject } from "../../system/json.js";
import { truncate, visible } from "../../system/visible.js";
import type { Endpoint } from "../endpoint.js";

const TRIES = 5;

interface Facts {
  /** The user's next step. */
  readonly advice?: string;
  /** How many tries such a failure is worth in all. One, unless given. */
  readonly tries?: number;
  /** How long the provider asks to be left alone. */
  readonly waitMs?: number;
  /** The provider's own words, without the key. */
  readonly said?: string;
  /** `overflow`: the history is too long. `request`: something else in the request was refused. */
  readonly about?: "overflow" | "request";
}

/** Why one request gave no turn. The message completes "The model …". */
export class Failure extends Error {
  constructor(
    message: string,
    readonly facts: Facts = {},
  ) {
    super(message);
  }

  /** The cause as one line, with the provider's words. */
  get line(): string {
    const said = this.facts.said?.replace(/\s+/g, " ").replace(/[. ]+$/, "");
    return said ? `${this.message}: ${visible(truncate(said, 300))}` : this.message;
  }
}

const OVERFLOW = new RegExp(
  [
    "(prompt|input) (is )?too long",
    "context_length_exceeded|exceed_context_size|request_too_large",
    "(exceed|greater than|longer than|larger than).{0,60}context (window|length|size|limit)",
    "context (window|length|size).{0,30}exceed",
    "maximum (context|prompt) length",
    "token count.{0,40}exceeds",
    "reduce the length of the messages",
  ].join("|"),
  "i",
);
const NO_CREDIT = /insufficient_quota|credit balance|insufficient balance/i;
const PASSING_NETWORK_FAULT = /^(ECONNRESET|EPIPE|ETIMEDOUT|EAI_AGAIN|ECONNABORTED|ERR_STREAM_PREMATURE_CLOSE)$/;

/** Makes sense of whatever a provider's client threw, or reported inside a stream. */
export function failureOf(error: unknown, endpoint: Endpoint): Failure {
  const chain = causesOf(error);
  const own = chain.find((cause) => cause instanceof Failure);
  if (own) return own;

  const code = chain.find((cause) => cause instanceof Error && typeof cause.code === "string")?.code;
  if (typeof code === "string") return networkFailure(code, endpoint);
  if (/^AI_(JSONParse|TypeValidation|InvalidResponseData)Error$/.test(String(chain[0]?.name))) {
    return new Failure("sent a reply that is cut off or malformed", { tries: 3 });
  }

  const { message = error, statusCode, code: inner, responseBody, responseHeaders } = chain[0] ?? {};
  const body = typeof responseBody === "string" ? responseBody.slice(0, 20_000) : "";
  const said = withoutSecrets(String(message) || (body.startsWith("<") ? "" : body), endpoint).slice(0, 20_000);
  const all = `${said} ${body} ${chain[0]?.type} ${inner}`;
  const status = [statusCode, inner].find((value): value is number => typeof value === "number" && value >= 400);
  const what = status ? `answered ${status}` : "reported an error";

  if (status === 413 || (status !== 429 && OVERFLOW.test(all))) return new Failure(what, { about: "overflow" });
  // A provider's words about a wrong key often quote a part of it.
  if (status === 401 || /API_KEY_INVALID/.test(all)) {
    const advice = `${endpoint.key ? "Check" : "Set"} ${endpoint.keyVariable}.`;
    return new Failure(endpoint.key ? "refused the key" : "needs a key", { advice });
  }
  if (status === 402 || NO_CREDIT.test(all)) return new Failure(what, { said, advice: "Check the account's credit." });
  if (status === 403) return new Failure(what, { said, advice: `Check what ${endpoint.keyVariable} may use.` });
  if (status === 404) {
    const pull = endpoint.provider === "ollama" ? `, or run: ollama pull ${visible(endpoint.id)}` : ".";
    return new Failure(what, { said, advice: `Check the model's id and --base-url${pull}` });
  }
  if (status && status < 500 && ![408, 409, 429].includes(status)) return new Failure(what, { said, about: "request" });
  const waitMs = waitOf(isObject(responseHeaders) ? responseHeaders : {}, body);
  return new Failure(what, { said, waitMs, tries: TRIES, advice: "Try again later." });
}

function causesOf(error: unknown): Record<string, unknown>[] {
  const chain: Record<string, unknown>[] = [];
  for (let cause = error; isObject(cause) && chain.length < 8; cause = cause.cause) chain.push(cause);
  return chain;
}

function networkFailure(code: string, { url, provider }: Endpoint): Failure {
  let advice = "Check the network, that the server runs, and --base-url.";
  if (PASSING_NETWORK_FAULT.test(code)) return new Failure(`lost its connection (${code})`, { advice, tries: TRIES });
  if (provider === "ollama") advice = "Start Ollama, or give its address as --base-url.";
  if (/CERT|SIGNATURE/.test(code)) advice = "If you trust its certificate, name the issuer's in NODE_EXTRA_CA_CERTS.";
  return new Failure(`cannot be reached at ${url.host} (${code})`, { advice });
}

function withoutSecrets(text: string, { key = "", url }: Endpoint): string {
  return [key, ...url.searchParams.values()]
    .filter((secret) => secret.length > 3)
    .flatMap((secret) => [secret, encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1)])
    .reduce((rest, secret) => rest.replaceAll(secret, "[hidden]"), text);
}

/** `Retry-After` is seconds or a date. OpenAI also has a header in milliseconds, and Google a field in the body. */
function waitOf(headers: Record<string, unknown>, body: string): number | undefined {
  const after = String(headers["retry-after"]);
  const wait = [
    Number(headers["retry-after-ms"]),
    Number(after) * 1000,
    Date.parse(after) - Date.now(),
    Number(/"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]) * 1000,
  ].find(Number.isFinite);
  return wait && Math.max(wait, 0);
}
