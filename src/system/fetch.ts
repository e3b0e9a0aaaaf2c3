import { BlockList, isIP } from "node:net";
import type { Dispatcher } from "undici";
import { HoldfastError } from "./error.js";

// Where both spellings are set, the lower-case one wins, as it does in curl.
const HTTP_VARIABLES = ["http_proxy", "HTTP_PROXY"];
const HTTPS_VARIABLES = ["https_proxy", "HTTPS_PROXY"];

let dispatcher: Promise<Dispatcher> | undefined;

/** `fetch`, through the proxy that the environment names for each address, if any. */
export const proxyFetch: typeof fetch = async (input, init) => {
  // Node's own fetch takes only the dispatchers of its own undici, and callers expect Node's own Response.
  const { default: undici } = await import("undici");
  const request = new Request(input, init);
  const response = await undici.fetch(request.url, {
    method: request.method,
    headers: [...request.headers],
    body: request.body && (await request.arrayBuffer()),
    redirect: request.redirect,
    signal: init?.signal ?? request.signal,
    dispatcher: await loadDispatcher(),
  });
  const { status, statusText, headers, body, url, redirected } = response;
  const result = new Response(body as ReadableStream | null, { status, statusText, headers: [...headers] });
  return Object.defineProperties(result, { url: { value: url }, redirected: { value: redirected } });
};

/** The dispatcher of every request. It routes each by `findProxy`, so a redirect is routed afresh. */
export function loadDispatcher(): Promise<Dispatcher> {
  // Not undici's EnvHttpProxyAgent: it prints a warning, proxies loopback, and knows no subdomains or ranges.
  dispatcher ??= import("undici").then(({ default: { Agent, ProxyAgent } }) => {
    const agents = new Map<string, Dispatcher>();
    return new Agent().compose((direct) => (options, handler) => {
      const uri = findProxy(new URL(String(options.origin)))?.href;
      if (!uri) return direct(options, handler);
      const agent = agents.get(uri) ?? new ProxyAgent({ uri, proxyTunnel: false });
      agents.set(uri, agent);
      return agent.dispatch(options, handler);
    });
  });
  return dispatcher;
}

/** The proxy for an address, by `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`. This machine is always reached directly. */
export function findProxy(url: URL): URL | undefined {
  const variable = findVariable(url.protocol === "https:" ? HTTPS_VARIABLES : HTTP_VARIABLES);
  if (!variable || isLoopback(url)) return undefined;
  const exceptions = findVariable(["no_proxy", "NO_PROXY"])?.value ?? "";
  if (exceptions.split(/[\s,]+/).some((entry) => entry && matchesException(url, entry.toLowerCase()))) return undefined;

  const address = variable.value.includes("://") ? variable.value : `http://${variable.value}`;
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address);
  // The value is left out, since it may hold a password.
  throw new HoldfastError(`${variable.name} is not an http or https address. Write it like http://proxy.example:3128.`);
}

/** Whether an address is this machine's own. Connecting to the unspecified address reaches it too. */
export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|\[::1?\]|127(\.\d+){3}|0\.0\.0\.0)$/.test(hostname);
}

function findVariable(names: readonly string[]): { name: string; value: string } | undefined {
  return names.map((name) => ({ name, value: process.env[name]?.trim() ?? "" })).find(({ value }) => value);
}

/** An entry of `NO_PROXY` is `*`, an IP address or range, or a domain with its subdomains. It may name a port. */
function matchesException(url: URL, entry: string): boolean {
  if (entry === "*") return true;
  const [, name = entry, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (port && port !== (url.port || (url.protocol === "https:" ? "443" : "80"))) return false;

  const host = url.hostname.replace(/^\[|[\].]$/g, "");
  const [network = "", bits] = name.replace(/[[\]]/g, "").split("/");
  if (!isIP(host)) return `.${host}`.endsWith(`.${name.replace(/^\*?\.|\.$/g, "")}`);
  const [family, width] = isIP(host) === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  const prefix = bits === undefined ? width : Number(/^\d+$/.exec(bits)?.[0]);
  if (isIP(network) !== isIP(host) || !(prefix <= width)) return false;
  const range = new BlockList();
  range.addSubnet(network, prefix, family);
  return range.check(host, family);
}
