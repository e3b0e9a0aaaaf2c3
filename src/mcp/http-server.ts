import { type Client, extractWWWAuthenticateParams, type FetchLike } from "@modelcontextprotocol/client";
import type { HttpAddress } from "../config/servers.js";
import { errorCode, listCauses } from "../system/error.js";
import { proxyFetch } from "../system/fetch.js";
import { withDeadline } from "./call-timeout.js";
import type { ConnectOptions } from "./connect.js";
import { protectMessages } from "./http-body.js";
import { HttpTransport } from "./http-transport.js";
import { findNotRun, NotRunError } from "./not-run.js";
import { OAuth, type OAuthOptions } from "./oauth.js";

// Failures of the name look-up, the connection or the TLS handshake, before any byte of the request was sent.
const UNSENT =
  /^(?:ECONNREFUSED|ENOTFOUND|EAI_\w+|UND_ERR_CONNECT_TIMEOUT|ERR_SSL_WRONG_VERSION_NUMBER)$|CERT|^UNABLE_TO_/;

/** A server that is reached over HTTP, and the user's sign-in to it, which outlasts a session. */
export class HttpServer {
  /** Undefined if the config gives an `Authorization` header. */
  readonly oauth: OAuth | undefined;
  #address: HttpAddress;

  constructor(name: string, address: HttpAddress, options: OAuthOptions) {
    this.#address = address;
    const hasHeader = Object.keys(address.headers).some((header) => /^authorization$/i.test(header));
    this.oauth = hasHeader ? undefined : new OAuth(name, address, options);
  }

  /** Opens a session. */
  async connect({ newClient, request, onPage }: ConnectOptions): Promise<Client> {
    const attempt = async (address: HttpAddress, mode: "auto" | "legacy"): Promise<Client> => {
      const client = newClient({ versionNegotiation: { mode } });
      const transport = new HttpTransport(address, this.#fetch, onPage);
      await withDeadline(client.connect(transport, request), request).catch(async (error: unknown) => {
        await transport.close();
        throw error;
      });
      this.#address = address;
      return client;
    };
    if (this.#address.kind === "sse") return attempt(this.#address, "legacy");
    try {
      return await attempt(this.#address, "auto");
    } catch (error) {
      const status = findNotRun(error)?.status;
      // A server that is open until `tools/call` may still guard the methods that it does not know, such as the probe.
      if (status === 401 || status === 403) return attempt(this.#address, "legacy").catch(() => Promise.reject(error));
      // Some clients' files do not say that a server still uses HTTP+SSE.
      if (status !== 400 && status !== 404 && status !== 405) throw error;
      return attempt({ ...this.#address, kind: "sse" }, "legacy").catch((second: unknown) =>
        Promise.reject(findNotRun(second)?.status === 401 ? second : error),
      );
    }
  }

  /** Every request to the server goes through here. */
  readonly #fetch: FetchLike = async (url, init) => {
    try {
      return await this.#fetchOnce(url, init);
    } catch (error) {
      const remedy = findNotRun(error)?.remedy;
      // Only the connection knows whether a call is still wanted after the wait, so it sends that again itself.
      if (remedy?.kind !== "refresh" || init?.method === "DELETE" || isToolCall(init?.body)) throw error;
      await remedy.apply(undefined);
      return this.#fetchOnce(url, init).catch((second: unknown) => {
        const refusal = findNotRun(second);
        if (refusal?.remedy?.kind !== "refresh") throw second;
        // A token that is refused when new needs a sign-in, not one more refresh.
        throw new NotRunError(refusal.message, { status: refusal.status, remedy: refusal.remedy.otherwise });
      });
    }
  };

  async #fetchOnce(url: string | URL, init: RequestInit | undefined): Promise<Response> {
    const token = this.oauth?.readToken();
    const headers = new Headers(init?.headers);
    if (token) headers.set("authorization", `Bearer ${token}`);
    const response = await proxyFetch(url, { ...init, headers }).catch((error: unknown) => {
      throw explainUnsent(error) ?? error;
    });
    const { status } = response;
    if (status !== 401 && status !== 403 && status !== 429) return protectMessages(response);

    const text = (await response.text().catch(() => "")).trim();
    const said = `(HTTP ${status}${text && `: ${text.slice(0, 200)}`})`;
    if (status === 429) {
      const wait = response.headers.get("retry-after");
      const when = wait ? (/^\d+$/.test(wait) ? `in ${wait} s` : `after ${wait}`) : "later";
      throw new NotRunError(`is getting too many requests ${said}. Try again ${when}`, { status });
    }
    const { error, scope, resourceMetadataUrl } = extractWWWAuthenticateParams(response);
    if (this.oauth && (status === 401 || error === "insufficient_scope")) {
      throw this.oauth.explain({ status, scope, resourceMetadataUrl: resourceMetadataUrl?.href }, token);
    }
    const advice = this.oauth
      ? ""
      : `. Check the token in its "headers"${scope ? `, which needs the scope ${scope}` : ""}`;
    throw new NotRunError(`denied access ${said}${advice}`, { status });
  }
}

function isToolCall(body: unknown): boolean {
  return typeof body === "string" && (JSON.parse(body) as { method?: string }).method === "tools/call";
}

function explainUnsent(error: unknown): NotRunError | undefined {
  const cause = listCauses(error)
    .flatMap((one): Error[] => (one instanceof AggregateError ? one.errors : [one]))
    .find((one) => UNSENT.test(errorCode(one) ?? "") || ("syscall" in one && one.syscall === "connect"));
  return cause && new NotRunError(`could not be reached: ${cause.message}. Check that it runs at its "url"`);
}
