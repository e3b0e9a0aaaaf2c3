import {
  Client,
  type ClientOptions,
  InMemoryTransport,
  type ListChangedHandlers,
  type RequestOptions,
} from "@modelcontextprotocol/client";
import type { Address, HttpAddress, StdioAddress } from "../config/servers.js";
import { VERSION } from "../system/package.js";
import { StdioTransport } from "./stdio-transport.js";
import { type OnPage, TolerantTransport } from "./tolerant-transport.js";

/** What it takes to reach a server. */
export interface ConnectOptions {
  /** Makes a client for one attempt. The connection closes it. */
  newClient(options?: ClientOptions): Client;
  /** Is told of a program before it starts, so that its stderr can be shown if it fails. */
  onProgram(program: StdioTransport): void;
  readonly request: RequestOptions;
  readonly onPage: OnPage;
}

const UNSUPPORTED_VERSION = /unsupported protocol version/i;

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

/** Nearly every program speaks a revision before 2026-07-28, and some die when probed for a later one. So that is tried last. */
async function connectStdio(
  address: StdioAddress,
  { newClient, onProgram, onPage, request }: ConnectOptions,
): Promise<Client> {
  const attempt = async (options?: ClientOptions): Promise<Client> => {
    const program = new StdioTransport(address);
    onProgram(program);
    try {
      const client = newClient(options);
      await client.connect(new TolerantTransport(program, onPage), request);
      return client;
    } catch (error) {
      const ending = program.ending;
      await program.close();
      program.ending = ending;
      throw error;
    }
  };
  try {
    return await attempt();
  } catch (error) {
    if (!UNSUPPORTED_VERSION.test(String(error))) throw error;
    return attempt({ versionNegotiation: { mode: "auto" } });
  }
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
