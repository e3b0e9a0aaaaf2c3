// What a program needs of the user's environment to reach the network: the proxies, and the certificates to trust.

import { delimiter, resolve } from "node:path";
import { unescape as decode } from "node:querystring";

type Environment = Readonly<Record<string, string | undefined>>;

export interface Network {
  /** Lies under the entry's own `env`. It is no part of the address, so a new proxy voids no pin and no held call. */
  readonly env: Readonly<Record<string, string>>;
  /** How to give the program the proxy's password, if that is kept from it. */
  readonly advice?: string;
}

const PROXIES = ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"];
const CERTIFICATES = [
  "NODE_EXTRA_CA_CERTS",
  "SSL_CERT_FILE",
  "SSL_CERT_DIR",
  "REQUESTS_CA_BUNDLE",
  "CURL_CA_BUNDLE",
  "PIP_CERT",
  "GIT_SSL_CAINFO",
  "GIT_SSL_CAPATH",
];
const SWITCHES = ["NODE_USE_ENV_PROXY", "NODE_USE_SYSTEM_CA", "UV_SYSTEM_CERTS", "UV_NATIVE_TLS"];
const LEAST_TOKEN = 20;
const LOOPBACK = ["localhost", "127.0.0.1", "::1"];
// Not `URL`: people leave out the scheme, and write a password's `@`, `/` or `#` as it is.
const PROXY_PARTS = /^([a-z][\w+.-]*:\/\/)?(?:(.*)@)?(.*)$/is;

/** Those of the variables that are set, in the spelling that they have. */
export function listNetworkVariables(env: Environment): string[] {
  const names = [...[...PROXIES, "NO_PROXY"].flatMap(listSpellings), ...CERTIFICATES, ...SWITCHES];
  return Object.keys(env).filter((name) => names.includes(name) && env[name]);
}

/**
 * `own` is the entry's environment. A name in it, in either case and even with no value, is left to the entry.
 * A proxy goes without its password, which is often the user's login at work, and which a careless server would log.
 */
export function inheritNetwork(user: Environment, own: Environment): Network {
  const isFree = (name: string): boolean => !Object.keys(own).some((key) => key.toUpperCase() === name);
  const env: Record<string, string> = {};
  const setBoth = (name: string, value: string): void => {
    for (const spelling of listSpellings(name)) env[spelling] = value;
  };
  const withheld: string[] = [];
  for (const name of PROXIES.filter(isFree)) {
    const spelling = listSpellings(name).find((one) => user[one]?.trim());
    if (!spelling) continue;
    const { scheme, login, host } = splitProxy(user[spelling] ?? "");
    setBoth(name, scheme + host);
    if (login) withheld.push(`"${spelling}": "\${${spelling}}"`);
  }
  if (PROXIES.flatMap(listSpellings).some((name) => env[name] || own[name]) && isFree("NO_PROXY")) {
    const given = (user.no_proxy || user.NO_PROXY || "").split(/[\s,]+/).filter(Boolean);
    // As for Holdfast itself, this machine is reached directly. A `*` counts only if it stands alone.
    setBoth("NO_PROXY", given.includes("*") ? "*" : [...new Set([...given, ...LOOPBACK])].join(","));
  }
  for (const name of [...CERTIFICATES, ...SWITCHES].filter(isFree)) {
    const value = user[name];
    // The program starts in another folder.
    if (value) env[name] = CERTIFICATES.includes(name) ? resolveAll(value) : value;
  }
  if (isFree("NODE_USE_ENV_PROXY") && suitsNode({ ...env, ...own })) env.NODE_USE_ENV_PROXY ??= "1";
  const advice = `Holdfast gave this server the proxy without its password. If it needs the network, add ${withheld.join(", ")} to its "env" in the config.`;
  return withheld.length > 0 ? { env, advice } : { env };
}

/** The proxies' passwords, as they are written, as they are meant, and as a request's header has them. */
export function findProxySecrets(env: Environment): string[] {
  return PROXIES.flatMap(listSpellings).flatMap((name) => {
    const { login, password } = splitProxy(env[name] ?? "");
    if (!password) return [];
    const header = Buffer.from(decode(login)).toString("base64");
    // The whole login is for a password that is too short to be masked alone.
    return [password, decode(password), login, header];
  });
}

/** A long login with no colon is a token, and counts as the password. */
export function splitProxy(value: string): { scheme: string; login: string; password: string; host: string } {
  const [, scheme = "http://", login = "", host = ""] = PROXY_PARTS.exec(value.trim()) ?? [];
  const colon = login.indexOf(":");
  return { scheme, login, password: colon >= 0 || login.length >= LEAST_TOKEN ? login.slice(colon + 1) : "", host };
}

/** Node follows a proxy only when it is told to, and then dies at its start of one that it cannot read. */
function suitsNode(env: Environment): boolean {
  const proxies = ["HTTPS_PROXY", "HTTP_PROXY"].flatMap(listSpellings).flatMap((name) => env[name] || []);
  return proxies.length > 0 && proxies.every((proxy) => /^https?:\/\//.test(proxy) && URL.canParse(proxy));
}

/** Where both are set, the lower-case one wins. Some programs read only one. */
function listSpellings(name: string): string[] {
  return [name.toLowerCase(), name];
}

function resolveAll(paths: string): string {
  return paths
    .split(delimiter)
    .map((path) => path && resolve(path))
    .join(delimiter);
}
