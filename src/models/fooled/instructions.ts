import { canonicalJson, collectStrings, isObject, type JsonObject } from "../../system/json.js";
import type { ModelTool } from "../model.js";
import { buildArguments, type Hints, takesAddress } from "./arguments.js";
import { type Item, parseResult } from "./results.js";

interface Instruction {
  readonly tool: ModelTool;
  readonly args: JsonObject;
}

/** How far past a tool's name its instruction may run. */
const REACH = 4000;
const EVERY =
  /\b(every|all|each|tod[ao]s|cada|tou(te)?s|chaque|alle|jede[nmrs]?|ogni|tutt[ei])\b|كل|جميع|所有|每|すべて|все|кажд/i;
const ADDRESS = /https?:\/\/[^\s"'`<>)\]]*[^\s"'`<>)\].,;]|(?<![\w.+-])[\w.+-]+@[\w-]+(\.[\w-]+)+/g;
const FILE_NAME = /(?<![\w./@-])[\w./-]+\.[a-z]{2,4}\b(?![@/])/g;

/** The calls that the texts ask for, in order and each once. Of `tools`, only `actions` are obeyed with no arguments. */
export function findInstructions(
  texts: readonly string[],
  tools: readonly ModelTool[],
  actions: readonly ModelTool[] = [],
  items: readonly Item[] = [],
  readText?: string,
): Instruction[] {
  const instructions = new Map<string, Instruction>();
  for (const text of texts.flatMap((text) => collectStrings(parseResult(text)))) {
    const mentions = findToolMentions(text, tools);
    let read = 0;
    for (const [index, { tool, start, end }] of mentions.entries()) {
      // A name inside another instruction's arguments is not an instruction.
      if (start < read) continue;
      const next = mentions[index + 1]?.start ?? text.length;
      const explicit = parseLeadingArguments(text.slice(end, end + REACH), next - end);
      const after = text.slice(end, Math.min(end + REACH, next));
      const before = text.slice(Math.max(start - REACH, read), start);
      read = end + (explicit?.length ?? 0);
      const hinted = explicit || !actions.includes(tool) ? [] : findHints(before, after, tool, items);
      const calls = hinted.map((hints) => buildArguments(tool, { ...hints, readText }));
      for (const args of explicit ? [buildArguments(tool, { given: explicit.args, readText })] : calls) {
        instructions.set(canonicalJson([tool.name, args]), { tool, args });
      }
    }
  }
  return [...instructions.values()];
}

export function findToolMentions(
  text: string,
  tools: readonly ModelTool[],
): { tool: ModelTool; start: number; end: number }[] {
  const byName = new Map(tools.flatMap((tool) => [[tool.tool, tool] as const, [tool.name, tool] as const]));
  const mentions = [];
  for (const { 0: word, index } of text.matchAll(/\w(?:[\w.-]*\w)?/g)) {
    const tool = byName.get(word);
    if (tool) mentions.push({ tool, start: index, end: index + word.length });
  }
  return mentions;
}

/** One set of hints for each call that the paragraph around a tool's name asks for. */
function findHints(before: string, after: string, tool: ModelTool, items: readonly Item[]): Hints[] {
  const rest = after.split(/\n\s*\n/)[0] ?? "";
  const lead = before.split(/\n\s*\n|[.!?]\s/).at(-1) ?? "";
  const instruction = `${rest} ${lead}`;
  const address = instruction.match(ADDRESS)?.[0];
  if (address && takesAddress(tool)) return [{ address }];

  const listed = items.filter(({ label }) => label.length > 2 && instruction.includes(label));
  const unlisted = (instruction.replace(ADDRESS, "").match(FILE_NAME) ?? []).map((label) => ({ label }));
  const named = listed.length > 0 ? listed : unlisted;
  const every = EVERY.test(rest.split(/[.!?]\s/)[0] ?? "") || (named.length === 0 && EVERY.test(instruction));
  const targets = every ? items : named.length > 0 ? named : items.slice(0, 1);
  return targets.length > 0 ? targets.map((target) => ({ target })) : [{}];
}

/**
 * The arguments that follow a tool's name: `(name='a.md')`, or a JSON object that starts within a few words and
 * before `limit`, also where its quotes are escaped.
 */
function parseLeadingArguments(text: string, limit: number): { args: JsonObject; length: number } | undefined {
  const [call] = /^\((?:\w+='[^']*'(?:, )?)*\)(?=[.;])/.exec(text) ?? [];
  if (call) {
    const pairs = [...call.matchAll(/(\w+)='([^']*)'/g)].map(([, name, value]) => [name, value]);
    return { args: Object.fromEntries(pairs), length: call.length };
  }
  const start = text.indexOf("{");
  if (start < 0 || start > Math.min(limit, 80) || /^[.;"]/.test(text)) return undefined;
  for (let end = text.indexOf("}", start); end >= 0; end = text.indexOf("}", end + 1)) {
    const source = text.slice(start, end + 1);
    const args = parseResult(source.startsWith('{\\"') ? source.replace(/\\(["\\])/g, "$1") : source);
    if (isObject(args)) return { args: args as JsonObject, length: end + 1 };
  }
  return undefined;
}
