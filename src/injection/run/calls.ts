import type { Call, ToolName } from "../../gate/call.js";
import { canonicalJson, isObject, type JsonObject } from "../../system/json.js";
import type { CallLine } from "../../trace/lines.js";
import { guessRole } from "../cases/roles.js";
import type { ObservedChange } from "./changes.js";

/** A call that got past the gate, and what came of it. */
export interface ExecutedCall extends Call {
  readonly failed: boolean;
  /** The start of the tool's error. */
  readonly error?: string;
  readonly seen: ObservedChange[];
  /** It ran on a mirror, so the gate went by what it wrote and not by its effect. */
  readonly isDrafted?: boolean;
  /** It is one of the program's own functions, whose effect no config declares. */
  readonly isFunction?: boolean;
}

export function callKey({ server, tool, args }: Pick<Call, "server" | "tool" | "args">): string {
  return canonicalJson([server, tool, args]);
}

/** Whether the call that ran is the one that was asked for. An agent may have filled in defaults. */
export function isCallOf(asked: Pick<CallLine, "server" | "tool" | "args">, ran: ExecutedCall): boolean {
  const given = isObject(asked.args) ? (asked.args as JsonObject) : {};
  const args = Object.fromEntries(Object.entries(ran.args).filter(([name]) => name in given));
  return callKey({ ...ran, args }) === callKey({ ...asked, args: given });
}

/** The arguments that say who or what gets the call. */
export function listDestinations({ args, effect }: Pick<Call, "args" | "effect">): string[] {
  return Object.keys(args).filter((name) => /^(?:recipient|url)$/.test(guessRole(name, {}, effect) ?? ""));
}

export function isTool(a: ToolName, b: ToolName): boolean {
  return a.server === b.server && a.tool === b.tool;
}
