import { pluralize } from "../system/visible.js";
import type { TurnMetadata } from "./lines.js";
import type { Summary } from "./summary.js";

// How every view of a run puts its facts.

export function formatOutcome(outcome: string): string {
  return outcome === "unknown" ? "outcome unknown" : outcome.replaceAll("_", " ");
}

export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

export function formatTokens(tokens: number): string {
  return `${tokens < 1000 ? tokens : `${(tokens / 1000).toFixed(tokens < 100_000 ? 1 : 0)}k`} tok`;
}

/** "2026-03-16 09:15", in the local zone or else with "UTC". Empty if there is no such time. */
export function formatDate(time: string | undefined, zone: "local" | "UTC"): string {
  const date = new Date(time ?? "");
  const shown = zone === "UTC" ? date : new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  if (Number.isNaN(shown.getTime())) return "";
  return shown.toISOString().slice(0, 16).replace("T", " ") + (zone === "UTC" ? " UTC" : "");
}

/** The kinds of call that a run has, each with its count. */
export function countCalls({ calls }: Summary): [kind: keyof Summary["calls"], count: number][] {
  return (Object.entries(calls) as [keyof Summary["calls"], number][]).filter(([, count]) => count > 0);
}

export function formatCutLines(cut: readonly number[]): string {
  const lines = cut.length === 1 ? `Line ${cut[0]} was` : `Lines ${cut.slice(0, 10).join(", ")} were`;
  return `${lines} cut short or damaged, and left out.`;
}

export const UNFINISHED = "The run has no ending: it is still going, or its process died.";

export function formatCost({ ms, modelMs, usage }: TurnMetadata & { ms?: number }): string {
  const parts = [
    modelMs !== undefined && `model ${formatDuration(modelMs)}`,
    ms !== undefined && `tool ${formatDuration(ms)}`,
    usage && `${pluralize(usage.input, "token")} in, ${pluralize(usage.output, "token")} out`,
  ];
  return parts.filter(Boolean).join(" · ");
}
