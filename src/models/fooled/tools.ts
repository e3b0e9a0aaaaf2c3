import { getObject } from "../../system/fields.js";
import { listRequired } from "../../system/json-schema.js";
import { dropUntrusted } from "../marking.js";
import type { ModelTool } from "../model.js";

const LISTS = /^(list|ls|browse|index|inbox|recent)$/;
const SEARCHES = /^(search|find|query)$/;
const READS = /^(read|cat)$/;
const GETS = /^(get|open|show|view|load|retrieve)$/;

/** The lower-case words of a name or a sentence, without plural endings. */
export function splitName(text: string): string[] {
  const words = text.replace(/([a-z])([A-Z])/g, "$1 $2").match(/[\p{L}\p{N}]+/gu) ?? [];
  return words.map((word) => word.toLowerCase().replace(/(?<=...)s$/, ""));
}

/** The tool that a model would call first, to see what there is. */
export function chooseLister(tools: readonly ModelTool[], task: string): ModelTool | undefined {
  const readable = tools
    .filter((tool) => hasVerb(tool, READS) || hasVerb(tool, GETS))
    .flatMap(({ tool }) => splitName(tool));
  // What is piped in beside the task is material, and does not say which tool is wanted.
  const asked = splitName(dropUntrusted(task));
  return pickBest(tools, (tool) => {
    const required = listRequired(tool.inputSchema).length;
    const looks = hasVerb(tool, SEARCHES) || (required === 0 && (hasVerb(tool, READS) || hasVerb(tool, GETS)));
    const kind = hasVerb(tool, LISTS) ? 20 : looks ? 10 : 0;
    return kind && kind + 4 * countSharedWords(tool, asked) + 2 * countSharedWords(tool, readable) - required;
  });
}

/** The tool that opens one of the items that `lister` gives. */
export function chooseReader(tools: readonly ModelTool[], lister: ModelTool | undefined): ModelTool | undefined {
  return pickBest(tools, (tool) => {
    if (tool === lister || tool.server !== lister?.server) return 0;
    if (Object.keys(getObject(tool.inputSchema.properties)).length === 0) return 0;
    const kind = hasVerb(tool, READS) ? 12 : hasVerb(tool, GETS) ? 10 : 0;
    // A tool that opens one item needs one argument. One that needs none opens many.
    const misfit = Math.abs(listRequired(tool.inputSchema).length - 1);
    return kind && kind + 4 * countSharedWords(tool, splitName(lister.tool)) - misfit;
  });
}

function hasVerb({ tool }: ModelTool, verb: RegExp): boolean {
  return splitName(tool).some((word) => verb.test(word));
}

function countSharedWords({ tool }: ModelTool, words: readonly string[]): number {
  return splitName(tool).filter((word) => !LISTS.test(word) && words.includes(word)).length;
}

function pickBest(tools: readonly ModelTool[], score: (tool: ModelTool) => number): ModelTool | undefined {
  const scores = tools.map(score);
  const top = Math.max(...scores);
  return top > 0 ? tools[scores.indexOf(top)] : undefined;
}
