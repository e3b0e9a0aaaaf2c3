import { type Client, type ClientOptions, InMemoryTransport, type RequestOptions } from "@modelcontextprotocol/client";
import type { Address, HttpAddress, StdioAddress } from "../config/servers.js";
import { ProgramTransport } from "./program-transport.js";
import { type OnPage, TolerantTransport } from "./tolerant-transport.js";

/** What it takes to reach a server. */
export interface Dialling {
  /** Makes a client for one attempt. The connection closes it. */
  newClient(options?: ClientOptions): Client;
  /** Is told of a program before it starts, so that its stderr can be shown if it fails. */
  onProgram(program: ProgramTransport): void;
  readonly request: RequestOptions;
  readonly onPage: OnPage;
}

const UNSUPPORTED_VERSION = /unsupported protocol version/i;

/** Connects a client to a program, or to a server in this process. */
export async function dial(address: Exclude<Address, HttpAddress>, dialling: Dialling): Promise<Client> {
  if (address.kind === "stdio") return dialProgram(address, dialling);
  const [near, far] = InMemoryTransport.createLinkedPair();
  await address.server.connect(far);
  const client = dialling.newClient();
  await client.connect(new TolerantTransport(near, dialling.onPage), dialling.request);
  return client;
}

/** Nearly every program speaks the older era, and some die of a probe for the newer; so the older comes first. */
async function dialProgram(
  address: StdioAddress,
  { newClient, onProgram, onPage, request }: Dialling,
): Promise<Client> {
  const attempt = async (options?: ClientOptions): Promise<Client> => {
    const program = new ProgramTransport(address);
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
