import type { Pin } from "../config/lock.js";
import type { ToolName } from "../gate/call.js";
import type { Denial } from "../gate/rule.js";
import { findDenial } from "../gate/rule.js";
import type { Connection } from "../mcp/connection.js";
import type { LookupMethod } from "../mcp/lookups.js";
import { CAPABILITY_OF } from "../mcp/lookups.js";
import type { Json } from "../system/json.js";
import { isObject } from "../system/json.js";
import type { CatalogTool } from "./entry.js";
import { serverChange } from "./trust.js";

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
  return method !== "completion/complete" && cache.resources.listed.has(args.uri as string);
}
