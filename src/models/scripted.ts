import { canonicalJson, type Json } from "../system/json.js";
import type { Message, Model, ModelCall, ModelTool } from "./model.js";
import { NO_ANSWER } from "./turn-order.js";

export interface ScriptCall {
  /** `tool` or `server/tool`, as in a rule. */
  readonly tool: string;
  readonly args?: Json;
}

/** One call, several calls asked for together, or the answer. */
export type ScriptTurn = ScriptCall | readonly ScriptCall[] | { readonly answer: string };

const ENDED = "The script ended without an answer.";

/** A model that plays the given turns, whatever it is told. Each conversation starts from the first turn. */
export function scriptedModel(turns: readonly ScriptTurn[]): Model {
  const positions = new WeakMap<readonly Message[], number>();
  return {
    name: "script",
    remote: false,
    async reply({ messages, tools }) {
      const position = positions.get(messages) ?? countPlayedTurns(turns, messages, tools);
      positions.set(messages, position + 1);
      return { kind: "turn", ...play(turns[position] ?? { answer: ENDED }, tools, messages.length) };
    },
  };
}

function play(turn: ScriptTurn, tools: readonly ModelTool[], serial: number): { text: string; calls: ModelCall[] } {
  if ("answer" in turn) return { text: turn.answer, calls: [] };
  const names = mapToolNames(tools);
  const calls = ("tool" in turn ? [turn] : turn).map(({ tool, args = {} }, index) => ({
    id: `call_${serial}_${index}`,
    name: names.get(tool) ?? tool,
    args,
  }));
  return { text: "", calls };
}

/** How many of the first turns a resumed history already holds. */
function countPlayedTurns(
  turns: readonly ScriptTurn[],
  history: readonly Message[],
  tools: readonly ModelTool[],
): number {
  const summarize = ({ text, calls }: { text: string; calls: readonly ModelCall[] }): string =>
    canonicalJson(calls.length > 0 ? calls.map(({ name, args }) => [name, args]) : text);
  const past = history.filter((message) => message.role === "assistant").filter(({ text }) => text !== NO_ANSWER);
  const differing = past.findIndex((message, index) => {
    const turn = turns[index];
    return !turn || summarize(play(turn, tools, 0)) !== summarize(message);
  });
  return differing < 0 ? past.length : differing;
}

const namesByList = new WeakMap<readonly ModelTool[], Map<string, string>>();

/** Maps `tool` and `server/tool` to the name that the model calls. A bare name that two servers have stays as it is. */
function mapToolNames(tools: readonly ModelTool[]): Map<string, string> {
  let names = namesByList.get(tools);
  if (!names) {
    names = new Map();
    for (const { tool, name } of tools) names.set(tool, names.has(tool) ? tool : name);
    for (const { server, tool, name } of tools) names.set(`${server}/${tool}`, name);
    namesByList.set(tools, names);
  }
  return names;
}
