import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type {
  OAuthDiscoveryState,
  StoredOAuthClientInformation,
  StoredOAuthTokens,
} from "@modelcontextprotocol/client";
import { writeFileAtomic } from "../system/durable.js";
import { attempt } from "../system/error.js";
import { makePrivateFolder, userFolder } from "../system/home.js";
import { digest } from "../system/json.js";
import { withFileLock } from "../system/lock.js";
import type { Redactor } from "../system/redact.js";

const FORMAT = 1;
/** Longer than the request to the sign-in service that the lock's holder may be waiting for. */
const LOCK_TIMEOUT_MS = 45_000;

/** A server's demand for a sign-in (401), or for one with more scope (403). */
export interface Challenge {
  readonly status: 401 | 403;
  readonly scope?: string;
  readonly resourceMetadataUrl?: string;
}

export interface Credentials {
  readonly redirectUrl?: string;
  readonly client?: StoredOAuthClientInformation;
  readonly tokens?: StoredOAuthTokens;
  readonly discovery?: OAuthDiscoveryState;
  /** What the sign-in asked for. A service names the tokens' scope only if it differs. */
  readonly scope?: string;
  /** A demand that came when nobody could be asked. */
  readonly unmet?: Challenge;
}

/** One server's OAuth registration and tokens, in a file that only the user can read and that processes share. */
export class CredentialStore {
  readonly #file: string;

  constructor(
    url: string,
    home: string | undefined,
    private readonly redactor: Redactor,
  ) {
    this.#file = join(userFolder("state", home), "oauth", `${digest(url)}.json`);
  }

  read(): Credentials {
    // A missing or damaged file only means a new sign-in.
    const stored = attempt(() => JSON.parse(readFileSync(this.#file, "utf8")) as Credentials & { format?: number });
    if (stored?.format !== FORMAT) return {};
    this.#hide(stored);
    return stored;
  }

  /** Saves the fields that `change` returns. No other process changes the file between the read and the write. */
  async update(change: (stored: Credentials) => Promise<Credentials> | Credentials): Promise<void> {
    makePrivateFolder(dirname(this.#file));
    const action = async (): Promise<void> => {
      const changes = await change(this.read());
      if (Object.keys(changes).length === 0) return;
      this.#hide(changes);
      writeFileAtomic(this.#file, JSON.stringify({ ...this.read(), ...changes, format: FORMAT }), 0o600);
    };
    await withFileLock(`${this.#file}.lock`, action, { timeout: LOCK_TIMEOUT_MS });
  }

  #hide({ tokens, client }: Credentials): void {
    for (const secret of [tokens?.access_token, tokens?.refresh_token, client?.client_secret]) {
      if (secret) this.redactor.add(secret);
    }
  }
}
