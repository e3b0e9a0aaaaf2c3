import {
  Client,
  type ClientOptions,
  InMemoryTransport,
  type ListChangedHandlers,
  METHOD_NOT_FOUND,
} from "@modelcontextprotocol/client";
import type { Address, HttpAddress, StdioAddress } from "../config/servers.js";
import { VERSION } from "../system/package.js";
import { truncate } from "../system/visible.js";
import { type Deadline, isTimeout, withDeadline } from "./call-timeout.js";
import { StdioTransport } from "./stdio-transport.js";
import { type OnPage, TolerantTransport } from "./tolerant-transport.js";

/** What it takes to reach a server. */
export interface ConnectOptions {
  /** Makes a client for one attempt. The connection closes it. */
  newClient(options?: ClientOptions): Client;
  /** Is told of a program before it starts, so that its stderr can be shown if it fails. */
  onProgram(program: StdioTransport): void;
  readonly request: Deadline;
  readonly onPage: OnPage;
}

const MODERN_REVISION = "2026-07-28";
/** Of the time for a start, what the probe for that revision gets besides twice the first attempt's. */
const PROBE_SHARE = 0.1;

/** Connects a client to a program, or to a server in this process. */
export async function connectLocal(
  address: Exclude<Address, HttpAddress>,
  connecting: ConnectOptions,
): Promise<Client> {
  if (address.kind === "stdio") return connectStdio(address, connecting);
  const [near, far] = InMemoryTransport.createLinkedPair();
  await address.server.connect(far);
  const client = connecting.newClient();
  await client.connect(new TolerantTransport(near, connecting.onPage), connecting.request);
  return client;
}

/** A program that took neither handshake. The message tells of the second, and `first` is how the usual one failed. */
export class HandshakeError extends Error {
  constructor(
    readonly first: unknown,
    message: string,
  ) {
    super(message);
  }
}

interface FailedAttempt {
  readonly kind: "failed";
  readonly error: unknown;
  readonly program: StdioTransport;
  readonly refusal: TolerantTransport["refusal"];
}

/**
 * Nearly every program speaks a revision before 2026-07-28, and some die when probed for a later one. So that is tried
 * last, after any refusal: no wording or code tells a newer program from a broken one.
 */
async function connectStdio(address: StdioAddress, connecting: ConnectOptions): Promise<Client> {
  const { request, onProgram } = connecting;
  const start = performance.now();
  const first = await attemptStdio(address, connecting);
  if (first.kind === "connected") return first.client;
  if (first.program.pid === undefined || isTimeout(first.error) || request.signal?.aborted) throw first.error;

  // It has shown how long it takes to start. An older program may never answer the probe.
  const timeout = Math.min(request.timeout, 2 * (performance.now() - start) + request.timeout * PROBE_SHARE);
  const probing = { ...connecting, request: { ...request, timeout } };
  const second = await attemptStdio(address, probing, { versionNegotiation: { mode: { pin: MODERN_REVISION } } });
  if (second.kind === "connected") return second.client;
  onProgram(first.program);
  const more = describeProbe(second, first);
  throw more ? new HandshakeError(first.error, `Asked in revision ${MODERN_REVISION}, it ${more}`) : first.error;
}

async function attemptStdio(
  address: StdioAddress,
  { newClient, onProgram, onPage, request }: ConnectOptions,
  options?: ClientOptions,
): Promise<{ readonly kind: "connected"; readonly client: Client } | FailedAttempt> {
  const program = new StdioTransport(address);
  const transport = new TolerantTransport(program, onPage);
  onProgram(program);
  try {
    const client = newClient(options);
    await withDeadline(client.connect(transport, request), request);
    return { kind: "connected", client };
  } catch (error) {
    const ending = program.ending;
    await program.close();
    program.ending = ending;
    return { kind: "failed", error, program, refusal: transport.refusal };
  }
}

/** What the probe adds to the first failure. Nothing if it failed alike, or as any older program does. */
function describeProbe({ error, program, refusal }: FailedAttempt, first: FailedAttempt): string | undefined {
  if (refusal) {
    const isNew = refusal.code !== METHOD_NOT_FOUND && refusal.message !== first.refusal?.message;
    return isNew ? `failed: ${truncate(refusal.message, 500)}` : undefined;
  }
  if (isTimeout(error)) return "did not answer in time (--start-timeout raises that).";
  if (!program.ending || program.ending === first.program.ending) return undefined;
  const log = program.log.trim();
  return `${program.ending}.${log && log !== first.program.log.trim() ? ` Its stderr then ends:\n${log}` : ""}`;
}

const MAX_PAGES = 1000;

export type List = "tools" | "resources" | "prompts";

export interface Listeners {
  /** The lists whose changes matter. */
  readonly lists: readonly List[];
  onChange(list: List): void;
}

/** An MCP client that only tells of changes. What to list again, and when, is the caller's choice. */
export function newClient({ lists, onChange }: Listeners, options: ClientOptions = {}): Client {
  const listChanged: ListChangedHandlers = Object.fromEntries(
    lists.map((list) => [list, { autoRefresh: false, debounceMs: 0, onChanged: () => onChange(list) }]),
  );
  return new Client({ name: "holdfast", version: VERSION }, { listChanged, listMaxPages: MAX_PAGES, ...options });
}
