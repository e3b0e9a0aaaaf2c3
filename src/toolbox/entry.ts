import type { Tool } from "@modelcontextprotocol/client";
import type { Pin } from "../config/lock.js";
import { redactLaunch } from "../config/servers.js";
import type { ToolName } from "../gate/call.js";
import { type Denial, findDenial } from "../gate/rule.js";
import type { Connection } from "../mcp/connection.js";
import { CAPABILITY_OF, type LookupMethod } from "../mcp/lookups.js";
import { digest, isObject, type Json } from "../system/json.js";
import { serverChange, type ToolTrust } from "./trust.js";

/** One tool of one server. An entry is replaced, never changed, so that an old one can be told from the current. */
export interface CatalogTool extends ToolName, ToolTrust {
  /** Its name on the wire. */
  readonly name: string;
  readonly definition: Tool;
  readonly connection: Connection;
  readonly denial?: Denial;
  /** Set if it stands for a lookup, and not for a tool. Such an entry is in no list. */
  readonly method?: LookupMethod;
}

/** Changes if the tool's definition does, or the way in which its server is started. A new token is no change. */
export function fingerprint({ definition, connection: { spec } }: CatalogTool): string {
  // With the variables as they are now, since one may say which mailbox or database is meant.
  const { address, own } = spec;
  return digest([definition, spec.launch, own || address.kind === "local" ? null : redactLaunch(address)]);
}

/** A request for a resource, a prompt or a completion. */
export interface Lookup {
  readonly connection: Connection;
  readonly method: LookupMethod;
}

/** The lookups that a server takes, as rules name them. */
export function lookupNames({ spec, capabilities }: Connection): ToolName[] {
  return Object.entries(CAPABILITY_OF).flatMap(([tool, capability]) =>
    capabilities[capability] ? [{ server: spec.name, tool }] : [],
  );
}

/** A lookup as a tool. It is a `read` only if it says nothing that the server did not itself list. */
export function lookupEntry(lookup: Lookup, args: Json, pin: Pin | undefined, deny: readonly Denial[]): CatalogTool {
  const { connection, method } = lookup;
  const names = { server: connection.spec.name, tool: method };
  const withheld = connection.spec.own || !pin ? undefined : serverChange(connection, pin);
  return {
    ...names,
    name: method,
    method,
    definition: { name: method, inputSchema: { type: "object" } },
    connection,
    denial: findDenial(deny, names),
    trusted: connection.spec.own || (pin !== undefined && !withheld),
    withheld,
    effect: isListed(lookup, args) ? "read" : "fetch",
    effectFrom: "nowhere",
  };
}

function isListed({ connection: { cache }, method }: Lookup, args: Json): boolean {
  if (!cache || !isObject(args) || Object.keys(args).length !== 1) return false;
  if (method === "prompts/get") return cache.prompts.some(({ name }) => name === args.name);
  return method !== "completion/complete" && typeof args.uri === "string" && cache.resources.listed.has(args.uri);
}
