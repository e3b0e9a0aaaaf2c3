import { isIPv6 } from "node:net";
import { HoldfastError } from "../system/error.js";
import { findProxy, isLoopback } from "../system/fetch.js";
import { KEY_VARIABLES, type ProviderName } from "./keys.js";

/** Where a provider's model is reached, and with which key. */
export interface Endpoint {
  readonly provider: ProviderName;
  readonly id: string;
  readonly url: URL;
  readonly key?: string;
  /** The variable that holds the key, or that would. */
  readonly keyVariable: string;
  readonly remote: boolean;
  /** The proxy that the environment names for this address. */
  readonly proxy?: URL;
  /** How long the server may send nothing. */
  readonly silenceSeconds: number;
}

const DEFAULT_URLS: Partial<Record<ProviderName, string>> = {
  anthropic: "https://api.anthropic.com/v1",
  openai: "https://api.openai.com/v1",
  google: "https://generativelanguage.googleapis.com/v1beta",
};

export function isProvider(name: string): name is ProviderName {
  return Object.hasOwn(KEY_VARIABLES, name);
}

export function resolveEndpoint(provider: ProviderName, id: string, baseUrl: string | undefined): Endpoint {
  const address = baseUrl?.trim() ?? (provider === "ollama" ? readOllamaHost() : DEFAULT_URLS[provider]);
  if (address === undefined) {
    throw new HoldfastError(
      `${provider}:ID needs the server's address, such as http://127.0.0.1:8080/v1. Give it as --base-url.`,
    );
  }
  const url = parseBaseUrl(address);
  if (url.pathname === "/") url.pathname = provider === "google" ? "/v1beta" : "/v1";

  const variables = KEY_VARIABLES[provider];
  const keyVariable = variables.find((name) => process.env[name]?.trim()) ?? variables[0];
  const key = process.env[keyVariable]?.trim() || undefined;
  if (!key && provider !== "ollama" && provider !== "openai-compatible") {
    throw new HoldfastError(`${provider}:ID needs a key. Set ${keyVariable} in the environment.`);
  }
  if (key && /[^\x21-\x7e]/.test(key)) {
    throw new HoldfastError(`${keyVariable} holds a space or a character that no key has. Copy the key again.`);
  }
  // A local Ollama passes its cloud models on to ollama.com.
  const remote = !isLoopback(url) || (provider === "ollama" && /[:-]cloud$/.test(id));
  return { provider, id, url, key, keyVariable, remote, proxy: findProxy(url), silenceSeconds: readTimeout() };
}

/** The address in `OLLAMA_HOST`, read as Ollama's own command reads it: scheme, host and port are each optional. */
function readOllamaHost(): string {
  const value = (process.env.OLLAMA_HOST ?? "")
    .trim()
    .replace(/^["']+|["']+$/g, "")
    .trim();
  const [, scheme, authority = "", path = ""] =
    /^(?:(\w+):\/\/)?([^/]*)(.*)$/s.exec(value === "ollama.com" ? "https://ollama.com" : value) ?? [];
  const host = isIPv6(authority) ? `[${authority}]` : authority.replace(/^(?=:|$)/, "127.0.0.1");
  const port = scheme || /:\d+$/.test(host) ? "" : ":11434";
  const address = `${scheme ?? "http"}://${host}${port}${path.replace(/(\/v1)?\/*$/, "")}/v1`;
  const url = /^https?:/i.test(address) && URL.canParse(address) ? new URL(address) : undefined;
  if (!url || url.username || url.password) {
    throw new HoldfastError("OLLAMA_HOST is not a host or an http address. Write it like 127.0.0.1:11434.");
  }
  // A server is told to listen on these, but Windows cannot connect to them.
  url.hostname = { "0.0.0.0": "127.0.0.1", "[::]": "[::1]" }[url.hostname] ?? url.hostname;
  return url.href;
}

function readTimeout(): number {
  const seconds = Number(process.env.HOLDFAST_MODEL_TIMEOUT?.trim() || 300);
  if (seconds > 0 && seconds <= 86_400) return seconds;
  throw new HoldfastError("HOLDFAST_MODEL_TIMEOUT must be a number of seconds, above 0 and up to 86400.");
}

// The errors leave the address out, since a mistyped one may hold a key.
function parseBaseUrl(address: string): URL {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new HoldfastError("The base URL is not an http or https address. Write it like http://127.0.0.1:8080/v1.");
  }
  if (url.username || url.password) {
    throw new HoldfastError("The base URL holds a user name or password. Put the key in the environment instead.");
  }
  url.pathname = url.pathname.replace(/\/+$/, "").replace(/\/(chat\/completions|responses|messages)$/, "");
  url.hash = "";
  return url;
}
