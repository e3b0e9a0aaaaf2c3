// What came of a review, file by file.

import { listNames } from "../changes/change.js";
import { formatTool } from "../gate/syntax.js";
import { groupBy } from "../system/data.js";
import { truncate } from "../system/visible.js";
import { hasFailed, resultText } from "../trace/lines.js";
import { findRoot, type HeldCall } from "./held.js";
import type { Item } from "./items.js";
import type { ReviewOutcome } from "./log.js";

/** The files, or calls to other servers, that came to the same end. */
interface Result {
  readonly isApplied: boolean;
  readonly why?: string;
  readonly names: readonly string[];
}

export interface ReviewSummary {
  /** The sum, and what to do next. */
  readonly lines: readonly string[];
  readonly drafts: readonly { readonly run: string; readonly folder?: string; readonly results: readonly Result[] }[];
}

export interface Ended {
  readonly held: HeldCall;
  readonly outcome: Exclude<ReviewOutcome, { kind: "kept" }>;
  readonly item?: Item;
}

const MAX_REASON = 300;
const CORRECTED = "With your corrections.";

export function listResults(calls: readonly Ended[]): ReviewSummary["drafts"] {
  return [...groupBy(calls, ({ held }) => held.run)].map(([run, own]) => {
    const firsts = [...groupBy(own, ({ item, held }) => item ?? held).values()].map(([first]) => first as Ended);
    const named = firsts.flatMap((ended) => {
      const failure = explain(ended);
      const left = failure ? [] : (ended.item?.leftOut ?? []);
      const why = failure ?? (ended.item?.leftOut && CORRECTED);
      return [
        ...listItemNames(ended).map((name) => ({ why, name })),
        ...left.map((name) => ({ why: "You left it out.", name })),
      ];
    });
    const results = [...groupBy(named, ({ why }) => why)].map(([why, same]) => ({
      isApplied: why === undefined || why === CORRECTED,
      why,
      names: [...new Set(same.map(({ name }) => name))],
    }));
    return {
      run,
      folder: own.map(({ held }) => findRoot(held)).find(Boolean) ?? own[0]?.held.notes?.folder,
      results: results.sort((a, b) => Number(b.isApplied) - Number(a.isApplied)),
    };
  });
}

/** The files of the call's item, or else its tool. */
export function listItemNames({ held, item }: Pick<Ended, "held" | "item">): string[] {
  if (item?.changes?.length) return item.changes.map(({ name }) => name);
  if (item?.leftOut && !item.conflict) return [];
  return held.plan?.files.length ? listNames(held.plan.files) : [formatTool(held.question)];
}

function explain({ outcome }: Ended): string | undefined {
  if (outcome.kind === "taken") return "Another review has decided it.";
  if (outcome.kind === "waiting") return `It is still held. ${outcome.why ?? "You gave no answer."}`;
  const { line } = outcome;
  if (!hasFailed(line)) return undefined;
  if (line.gate.code === "declined") return "You rejected it.";
  return line.gate.verdict === "held" ? "You sent it back to the model." : truncate(resultText(line), MAX_REASON);
}
