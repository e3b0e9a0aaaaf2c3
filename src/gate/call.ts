import type { JsonObject } from "../system/json.js";

/** A tool by its real names, never the one on the wire. */
export interface ToolName {
  readonly server: string;
  readonly tool: string;
}

/** Why a call needs a question of its own, if it does. No rule covers it, nor an answer that is given for several. */
export interface Cautions {
  /** One of Holdfast's own files that the call aims at. */
  readonly ownFile?: string;
  /** What the call adds that an editor would fetch or run. */
  readonly active?: readonly string[];
  /** A file that it rewrites, and that has other names. */
  readonly hardLink?: string;
  /** Set for a program's own function that names no effect. */
  readonly undeclared?: boolean;
}

/** All that a verdict may depend on, besides the rules and what the run has seen. */
export interface Call extends ToolName, Cautions {
  readonly effect: Effect | "unknown";
  readonly args: JsonObject;
  /** Set if its sandboxed server has made a change that is not approved. It may be acting on that, so no rule covers the call. */
  readonly followsUnapproved?: boolean;
}

export function alwaysAsks({ ownFile, active, hardLink, undeclared }: Cautions): boolean {
  return ownFile !== undefined || active !== undefined || hardLink !== undefined || undeclared === true;
}

export const EFFECTS = ["read", "write", "fetch", "destroy", "send"] as const;

/** What calling a tool does to the world. */
export type Effect = (typeof EFFECTS)[number];

/** The hints of an MCP tool that bear on its effect. */
export interface ToolHints {
  readonly readOnlyHint?: boolean;
  readonly destructiveHint?: boolean;
  readonly openWorldHint?: boolean;
}

/** The effect that a server declares. A missing hint counts as the more dangerous value. */
export function declaredEffect({ readOnlyHint, destructiveHint, openWorldHint }: ToolHints = {}): Effect {
  const local = openWorldHint === false;
  if (readOnlyHint === true) return local ? "read" : "fetch";
  if (!local) return "send";
  return destructiveHint === false ? "write" : "destroy";
}

/** Whether nothing leaves through a tool with this effect. */
export function isLocal(effect: Effect | "unknown"): boolean {
  return effect === "read" || effect === "write" || effect === "destroy";
}

/** Whether a call with this effect changes something, so that its result can wait for a review. */
export function isChange(effect: Effect | "unknown"): boolean {
  return effect === "write" || effect === "destroy" || effect === "send";
}

/** Completes "This tool …". */
export const EFFECT_DESCRIPTIONS: Readonly<Record<Effect | "unknown", string>> = {
  read: "only reads",
  write: "adds something",
  fetch: "looks at the outside, so its arguments leave",
  destroy: "deletes or overwrites",
  send: "acts on the outside",
  unknown: "has an unknown effect, as its server is not trusted",
};
