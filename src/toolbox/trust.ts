import type { Tool } from "@modelcontextprotocol/client";
import type { Pin } from "../config/lock.js";
import type { ServerSpec } from "../config/servers.js";
import { declaredEffect, type Effect } from "../gate/call.js";
import { canonicalJson } from "../system/json.js";

/** How far the user's trust reaches for one tool. */
export interface ToolTrust {
  readonly trusted: boolean;
  /** Why the tool is kept from the model until the user has seen the difference. Completes "It …". */
  readonly withheld?: string;
  readonly effect: Effect | "unknown";
  readonly effectFrom: "config" | "lock" | "annotations" | "nowhere";
}

export interface ServerState {
  readonly spec: Pick<ServerSpec, "launch" | "effects" | "own" | "undeclared">;
  readonly instructions: string | undefined;
}

export function resolveTrust(server: ServerState, tool: Tool, pin: Pin | undefined): ToolTrust {
  const { own, effects, undeclared } = server.spec;
  const withheld = own || !pin ? undefined : (serverChange(server, pin) ?? toolChange(tool, pin));
  const trusted = own || (pin !== undefined && !withheld);
  const configured = effects.get(tool.name);
  if (configured) return { trusted, withheld, effect: configured, effectFrom: "config" };
  if (!trusted || undeclared?.has(tool.name)) return { trusted, withheld, effect: "unknown", effectFrom: "nowhere" };
  const corrections = own ? undefined : (pin as Pin).effects;
  const corrected = corrections && Object.hasOwn(corrections, tool.name) && corrections[tool.name];
  if (corrected) return { trusted, effect: corrected, effectFrom: "lock" };
  return { trusted, effect: declaredEffect(tool.annotations), effectFrom: "annotations" };
}

export function serverChange({ spec, instructions }: ServerState, pin: Pin): string | undefined {
  if (canonicalJson(spec.launch) !== canonicalJson(pin.launch))
    return "belongs to a server that is now started differently";
  return (instructions ?? "") === (pin.instructions ?? "")
    ? undefined
    : "belongs to a server whose instructions changed";
}

function toolChange(tool: Tool, pin: Pin): string | undefined {
  const pinned = pin.tools.find(({ name }) => name === tool.name);
  if (!pinned) return "is new since its server was trusted";
  return canonicalJson(pinned) === canonicalJson(tool) ? undefined : "has changed since its server was trusted";
}
