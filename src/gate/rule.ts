import type { Json } from "../system/json.js";
import type { Call, ToolName } from "./call.js";
import { matches, type Pattern } from "./pattern.js";

/** The user's word, given in advance. */
export interface Rule {
  /** As the user wrote it. */
  readonly text: string;
  /** Where they wrote it, for errors: `holdfast.json:7`. */
  readonly source?: string;
  readonly server?: string;
  readonly tool: string;
  /** The arguments that a call must carry. */
  readonly patterns: ReadonlyMap<string, Pattern>;
  /** Whether it may carry others. */
  readonly open: boolean;
  /** How often the rule may be used in a run. */
  readonly cap?: number;
}

/** Hides a tool, or with no `tool` a whole server. With no `server` it holds for all servers. */
export interface Denial extends Partial<ToolName> {
  readonly text: string;
  readonly source?: string;
}

/** A rule that names no server covers nothing: `bind` gives it one. */
export function covers(rule: Rule, { server, tool, args }: Pick<Call, "server" | "tool" | "args">): boolean {
  if (rule.server !== server || rule.tool !== tool) return false;
  if (!rule.open && Object.keys(args).some((name) => !rule.patterns.has(name))) return false;
  return [...rule.patterns].every(
    ([name, pattern]) => Object.hasOwn(args, name) && matches(pattern, args[name] as Json),
  );
}

export function findDenial(denials: readonly Denial[], { server, tool }: ToolName): Denial | undefined {
  return denials.find((denial) => (denial.server ?? server) === server && (denial.tool ?? tool) === tool);
}
