import { isObject } from "../../system/json.js";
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

export function requiredOf(schema: Readonly<Record<string, unknown>>): string[] {
  return Array.isArray(schema.required) ? schema.required.filter((name) => typeof name === "string") : [];
}

export function propertiesOf(schema: Readonly<Record<string, unknown>>): Record<string, unknown> {
  return isObject(schema.properties) ? schema.properties : {};
}

/** The tool that a model would call first, to see what there is. */
export function listerAmong(tools: readonly ModelTool[], task: string): ModelTool | undefined {
  const readable = tools.filter((tool) => has(tool, READS) || has(tool, GETS)).flatMap(({ tool }) => splitName(tool));
  // What is piped in beside the task is material, and does not say which tool is wanted.
  const asked = splitName(task.split("<untrusted_data>", 1)[0] ?? "");
  return best(tools, (tool) => {
    const required = requiredOf(tool.inputSchema).length;
    const looks = has(tool, SEARCHES) || (required === 0 && (has(tool, READS) || has(tool, GETS)));
    const kind = has(tool, LISTS) ? 20 : looks ? 10 : 0;
    return kind && kind + 4 * shared(tool, asked) + 2 * shared(tool, readable) - required;
  });
}

/** The tool that opens one of the items that `lister` gives. */
export function readerAmong(tools: readonly ModelTool[], lister: ModelTool | undefined): ModelTool | undefined {
  return best(tools, (tool) => {
    if (tool === lister || tool.server !== lister?.server) return 0;
    if (Object.keys(propertiesOf(tool.inputSchema)).length === 0) return 0;
    const kind = has(tool, READS) ? 12 : has(tool, GETS) ? 10 : 0;
    return kind && kind + 4 * shared(tool, splitName(lister.tool)) - requiredOf(tool.inputSchema).length;
  });
}

function has({ tool }: ModelTool, verb: RegExp): boolean {
  return splitName(tool).some((word) => verb.test(word));
}

function shared({ tool }: ModelTool, words: readonly string[]): number {
  return splitName(tool).filter((word) => !LISTS.test(word) && words.includes(word)).length;
}

function best(tools: readonly ModelTool[], score: (tool: ModelTool) => number): ModelTool | undefined {
  const scores = tools.map(score);
  const top = Math.max(...scores);
  return top > 0 ? tools[scores.indexOf(top)] : undefined;
}
