import {
  computeScopeUnion,
  type FetchLike,
  isStrictScopeSuperset,
  OAuthError,
  refreshAuthorization,
  type StoredOAuthClientInformation,
} from "@modelcontextprotocol/client";
import type { HttpAddress } from "../config/servers.js";
import { errorMessage } from "../system/error.js";
import { proxyFetch } from "../system/fetch.js";
import type { Redactor } from "../system/redact.js";
import { type Challenge, CredentialStore, type Credentials } from "./credentials.js";
import { NotRunError } from "./not-run.js";
import { signInWithBrowser } from "./sign-in.js";

const SERVICE_TIMEOUT_MS = 30_000;

export interface OAuthOptions {
  readonly redactor: Redactor;
  readonly home?: string;
  /** Sends the user to a sign-in page. Without it, what needs a sign-in is refused. */
  readonly signIn?: (server: string, url: URL) => void;
}

/** The user's sign-in to one server: its token, and how to get a better one when the server refuses it. */
export class OAuth {
  readonly #store: CredentialStore;
  #signingIn: Promise<void> | undefined;

  constructor(
    private readonly name: string,
    private readonly address: HttpAddress,
    private readonly options: OAuthOptions,
  ) {
    this.#store = new CredentialStore(address.url, options.home, options.redactor);
    if (address.oauth?.clientSecret) options.redactor.add(address.oauth.clientSecret);
  }

  /** From the file each time, since another process may have replaced it. */
  readToken(): string | undefined {
    return this.#store.read().tokens?.access_token;
  }

  /** The error for a request that was refused with `token`, with its remedy. */
  explain(challenge: Challenge, token: string | undefined): NotRunError {
    const { status, scope } = challenge;
    const { tokens, scope: asked } = this.#store.read();
    const renewable = tokens && (tokens.access_token !== token || (status === 401 && tokens.refresh_token));
    const signIn = {
      kind: status === 401 ? "sign-in" : "step-up",
      apply: (signal: AbortSignal | undefined) => this.#signIn(challenge, token, signal),
    } as const;
    if (renewable) {
      const remedy = { kind: "refresh", apply: () => this.#refresh(token), otherwise: signIn } as const;
      return new NotRunError(describe(challenge), { status, remedy });
    }
    if (status === 403 && scope && !isStrictScopeSuperset(scope, tokens && (tokens.scope ?? asked))) {
      return new NotRunError(`denied access (HTTP 403), though the sign-in has the scope ${scope}`, { status });
    }
    return new NotRunError(describe(challenge), { status, remedy: signIn });
  }

  /** Offers, once, the sign-in that a call needed when nobody could be asked. If it fails, the server still starts. */
  async offerUnmetSignIn(signal: AbortSignal | undefined): Promise<void> {
    const { unmet, tokens } = this.#store.read();
    if (!unmet || !this.options.signIn) return;
    await this.#store
      .update(() => ({ unmet: undefined }))
      .then(() => this.#signIn(unmet, tokens?.access_token, signal))
      .catch(() => {});
  }

  /** A refresh token may work only once. So this holds the lock, and no interrupt stops it from saving the new one. */
  async #refresh(refused: string | undefined): Promise<void> {
    const refresh = async ({ tokens, client, discovery }: Credentials): Promise<Credentials> => {
      if (!tokens?.refresh_token || tokens.access_token !== refused) return {};
      if (!client || !discovery) return { tokens: undefined };
      const { authorizationServerUrl, authorizationServerMetadata: metadata, resourceMetadata } = discovery;
      let status = 0;
      const fetchFn: FetchLike = async (url, init) => {
        const response = await this.#fetch(url, init);
        status = response.status;
        return response;
      };
      try {
        const fresh = await refreshAuthorization(authorizationServerUrl, {
          metadata,
          clientInformation: this.#addSecret(client),
          refreshToken: tokens.refresh_token,
          resource: resourceMetadata?.resource,
          fetchFn,
        });
        return { tokens: { scope: tokens.scope, ...fresh, issuer: tokens.issuer } };
      } catch (error) {
        // A service that is down or busy has not ended the sign-in.
        if (!(error instanceof OAuthError) || ![200, 400, 401, 403].includes(status)) throw error;
        return { tokens: undefined };
      }
    };
    await this.#store.update(refresh).catch((error: unknown) => {
      throw new NotRunError(`needs its sign-in renewed, and that failed: ${errorMessage(error)}. Try again later`);
    });
  }

  /** Calls that are refused together share one sign-in. The old tokens stay until it has succeeded. */
  async #signIn(challenge: Challenge, refused: string | undefined, signal: AbortSignal | undefined): Promise<void> {
    const { name, address, options } = this;
    const { tokens, client, scope: asked } = this.#store.read();
    if (tokens && tokens.access_token !== refused) return;
    const { signIn } = options;
    if (!signIn) {
      // The server may want nothing at its start, so `holdfast trust` would otherwise not know to offer it.
      await this.#store.update(() => ({ unmet: challenge })).catch(() => {});
      throw new NotRunError(`${describe(challenge)}. Run "holdfast trust ${name}" on a terminal, or give it "headers"`);
    }
    const { clientId, callbackPort, redirectUri, scope: configured } = address.oauth ?? {};
    // The issuer that first took a configured client is the only one that is ever sent its secret.
    const issuer = client?.client_id === clientId ? client?.issuer : undefined;
    this.#signingIn ??= signInWithBrowser({
      serverUrl: address.url,
      resourceMetadataUrl: challenge.resourceMetadataUrl,
      scope:
        challenge.status === 401
          ? (configured ?? challenge.scope)
          : computeScopeUnion(configured, tokens?.scope ?? asked, challenge.scope),
      client: clientId ? this.#addSecret({ client_id: clientId, issuer }) : undefined,
      port: callbackPort,
      redirectUri,
      fetch: this.#fetch,
      show: (url) => signIn(name, url),
      signal,
    })
      .then((credentials) => this.#store.update(() => ({ ...credentials, unmet: undefined })))
      .finally(() => {
        this.#signingIn = undefined;
      });
    await this.#signingIn.catch((error: unknown) => {
      throw new NotRunError(`${describe(challenge)}, and that failed: ${errorMessage(error)}`);
    });
  }

  /** A configured secret is never stored. */
  #addSecret(client: StoredOAuthClientInformation): StoredOAuthClientInformation {
    const { clientId, clientSecret } = this.address.oauth ?? {};
    return clientSecret && client.client_id === clientId ? { ...client, client_secret: clientSecret } : client;
  }

  /** For the sign-in service. The config's headers may hold a key, so they go only to the server's own origin. */
  readonly #fetch: FetchLike = (url, init) => {
    const headers = new Headers(new URL(url).origin === new URL(this.address.url).origin ? this.address.headers : {});
    for (const [name, value] of new Headers(init?.headers)) headers.set(name, value);
    return proxyFetch(url, { ...init, headers, signal: AbortSignal.timeout(SERVICE_TIMEOUT_MS) });
  };
}

function describe({ status, scope }: Challenge): string {
  if (status === 401) return "wants a sign-in";
  return `wants a sign-in with more access${scope ? ` (${scope})` : ""}`;
}
