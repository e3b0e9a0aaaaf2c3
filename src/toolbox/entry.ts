import type { Tool } from "@modelcontextprotocol/client";
import { redactLaunch } from "../config/servers.js";
import type { ToolName } from "../gate/call.js";
import type { Denial } from "../gate/rule.js";
import type { Connection } from "../mcp/connection.js";
import type { LookupMethod } from "../mcp/lookups.js";
import { digest } from "../system/json.js";
import type { ToolTrust } from "./trust.js";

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
  // A program's schema may work a default out anew each time, as it would an id or a date.
  const stable: unknown = spec.check ? JSON.parse(JSON.stringify(definition, omitDefault)) : definition;
  return digest([stable, spec.launch, own || address.kind === "local" ? null : redactLaunch(address)]);
}

function omitDefault(this: Record<string, unknown>, key: string, value: unknown): unknown {
  return key === "default" && typeof this.type === "string" ? undefined : value;
}
