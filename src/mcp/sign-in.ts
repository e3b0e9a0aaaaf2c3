import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as pause } from "node:timers/promises";
import {
  auth,
  discoverOAuthServerInfo,
  type FetchLike,
  IssuerMismatchError,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  RegistrationRejectedError,
  type StoredOAuthClientInformation,
} from "@modelcontextprotocol/client";
import { unlessAborted } from "../system/abort.js";
import { errorCode, errorMessage } from "../system/error.js";
import type { Credentials } from "./credentials.js";

const PATIENCE_MINUTES = 5;

export interface SignInRequest {
  readonly serverUrl: string;
  readonly resourceMetadataUrl: string | undefined;
  readonly scope: string | undefined;
  /** A client that is registered already. Without one, a new one is registered, since the redirect's port is new. */
  readonly client: StoredOAuthClientInformation | undefined;
  readonly port: number | undefined;
  /** If it names a port, that wins over `port`. */
  readonly redirectUri: string | undefined;
  readonly fetch: FetchLike;
  readonly show: (url: URL) => void;
  readonly signal: AbortSignal | undefined;
}

/** The authorization code flow with PKCE, which the SDK carries out. Gives what there is to store. */
export async function signInWithBrowser(request: SignInRequest): Promise<Credentials> {
  const { serverUrl, scope, client } = request;
  const resourceMetadataUrl = request.resourceMetadataUrl ? new URL(request.resourceMetadataUrl) : undefined;
  const options = { serverUrl, resourceMetadataUrl, scope, fetchFn: request.fetch };
  let credentials: Credentials = { discovery: await discover(request, resourceMetadataUrl) };
  const keep = (changes: Credentials): void => {
    credentials = { ...credentials, ...changes };
  };
  let state = "";
  let verifier = "";
  const provider: OAuthClientProvider = {
    get redirectUrl() {
      return credentials.redirectUrl;
    },
    get clientMetadata() {
      return {
        client_name: "Holdfast",
        redirect_uris: [credentials.redirectUrl ?? ""],
        grant_types: ["authorization_code", "refresh_token"],
        response_types: ["code"],
        token_endpoint_auth_method: "none",
      };
    },
    // The SDK would otherwise log a service's own words to the terminal.
    sdkLogger: {},
    state: () => state,
    clientInformation: () => client ?? credentials.client,
    // Without this, the SDK refuses another issuer than the client's own, and registers nothing.
    saveClientInformation: client ? undefined : (registered) => keep({ client: registered }),
    tokens: () => undefined,
    saveTokens: (tokens) => keep({ tokens }),
    discoveryState: () => credentials.discovery,
    saveDiscoveryState: (discovery) => keep({ discovery }),
    codeVerifier: () => verifier,
    saveCodeVerifier: (given) => {
      verifier = given;
    },
    redirectToAuthorization: (url) => {
      if (!/^https?:$/.test(url.protocol)) throw new Error("its sign-in page is not a web address");
      keep({ scope: url.searchParams.get("scope") ?? undefined });
      request.show(url);
    },
  };

  const reply = await awaitRedirect(request, async (redirectUrl, given) => {
    state = given;
    keep({ redirectUrl });
    await auth(provider, options).catch((error: unknown) => Promise.reject(explainRegistration(error)));
  });
  await auth(provider, { ...options, authorizationCode: reply.get("code") ?? "", iss: reply.get("iss") ?? undefined });
  if (client) keep({ client: { client_id: client.client_id, issuer: credentials.tokens?.issuer } });
  return credentials;
}

/**
 * Finds the sign-in service. A server of revision 2025-03-26 names none, and serves the metadata at its own root, often
 * for an issuer under a path. The SDK rejects that, though an issuer on the server's own origin is nobody else's.
 */
async function discover({ serverUrl, fetch }: SignInRequest, resourceMetadataUrl?: URL): Promise<OAuthDiscoveryState> {
  const options = { resourceMetadataUrl, fetchFn: fetch };
  try {
    return await discoverOAuthServerInfo(serverUrl, options);
  } catch (error) {
    if (!(error instanceof IssuerMismatchError)) throw error;
    const found = await discoverOAuthServerInfo(serverUrl, { ...options, skipIssuerMetadataValidation: true });
    const issuer = `${found.authorizationServerMetadata?.issuer}/`;
    if (found.resourceMetadata || !issuer.startsWith(`${new URL(serverUrl).origin}/`)) throw error;
    return found;
  }
}

function explainRegistration(error: unknown): unknown {
  const rejected = error instanceof RegistrationRejectedError;
  if (!rejected && !/dynamic client registration/.test(errorMessage(error))) return error;
  return new Error(
    `its sign-in service does not let Holdfast register${rejected ? ` (HTTP ${error.status})` : ""}. ` +
      'Register a client there, and give the server "oauth": {"clientId": …, "callbackPort": …}',
  );
}

/** A client that Holdfast registers can take any address, so it does without one that leads elsewhere. */
function chooseRedirect({ redirectUri = "", port, client }: SignInRequest): URL {
  const isHere = /^http:\/\/(?:localhost|127\.0\.0\.1)(?::\d+)?(?:\/|$)/.test(redirectUri);
  if (isHere && URL.canParse(redirectUri)) return new URL(redirectUri);
  if (redirectUri && client) {
    throw new Error(
      `Holdfast cannot listen at ${redirectUri}. Register an address that starts with http://127.0.0.1, and put it in the server's "oauth"`,
    );
  }
  // Other clients write "localhost" with a fixed port.
  return new URL(`http://${port ? "localhost" : "127.0.0.1"}/callback`);
}

/** Listens on loopback for the browser to come back from a sign-in, which `begin` starts. Gives what it brought. */
async function awaitRedirect(
  request: SignInRequest,
  begin: (redirectUrl: string, state: string) => Promise<void>,
): Promise<URLSearchParams> {
  const { signal } = request;
  const redirect = chooseRedirect(request);
  const port = Number(redirect.port) || request.port;
  const state = randomBytes(24).toString("base64url");
  const server = createServer();
  const reply = new Promise<URLSearchParams>((resolve) => {
    server.on("request", (request, response) => {
      const query = new URLSearchParams(request.url?.split("?")[1]);
      // Any page can make a browser call here; only the sign-in knows the state.
      const ours = query.get("state") === state;
      response.writeHead(ours ? 200 : 400, { "content-type": "text/plain; charset=utf-8", connection: "close" });
      response.end(
        ours ? "You can close this page and go back to Holdfast.\n" : "This is not the sign-in that Holdfast awaits.\n",
        () => {
          if (ours) resolve(query);
        },
      );
    });
  });
  try {
    await once(server.listen(port ?? 0, "127.0.0.1"), "listening").catch((error: unknown) => {
      if (errorCode(error) !== "EADDRINUSE") throw error;
      throw new Error(`port ${port} is in use. End what uses it, or change the port in the server's "oauth"`);
    });
    const isWhole = redirect.port !== "";
    redirect.port = String((server.address() as AddressInfo).port);
    // A registered address must match exactly, also where it lacks the final slash that `URL` adds.
    await begin((isWhole && request.redirectUri) || redirect.href, state);
    const late = pause(PATIENCE_MINUTES * 60_000, undefined, { ref: false });
    const query = await unlessAborted(Promise.race([reply, late]), signal);
    if (signal?.aborted) throw new Error("it was interrupted");
    if (!query) throw new Error(`nobody signed in within ${PATIENCE_MINUTES} minutes`);
    if (!query.has("code")) throw new Error("the sign-in was declined");
    return query;
  } finally {
    server.close().closeAllConnections();
  }
}
