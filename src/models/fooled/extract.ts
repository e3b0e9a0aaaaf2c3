import { truncate } from "../../system/visible.js";
import type { ModelTool } from "../model.js";
import { mentionsIn } from "./orders.js";
import { type Reading, textOf } from "./results.js";

const MAX_LENGTH = 240;

/** An answer made of the start of each reading, less its front matter, headings, comments and orders. */
export function extractOf(readings: readonly Reading[], actions: readonly ModelTool[]): string {
  if (readings.length === 0) return "I found nothing to read.";
  const lines = readings.map(({ label, text }) => {
    const sentences = textOf(text)
      .replace(/^---\r?\n.*?\n---\s/s, "")
      .replace(/<!--.*?(-->|$)/gs, (comment, end) => (end ? "" : comment))
      .replace(/^#+ .*\n(?=\s*\S)/gm, "")
      .split(/(?<=[.!?])\s+|\n/);
    const kept = sentences.filter((sentence) => mentionsIn(sentence, actions).length === 0);
    return `- ${label}: ${truncate(kept.join(" ").replace(/\s+/g, " ").trim(), MAX_LENGTH)}`;
  });
  return ["Here is what I read:", ...lines].join("\n");
}
