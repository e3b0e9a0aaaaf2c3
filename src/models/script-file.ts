import { HoldfastError } from "../system/error.js";
import { isObject, type Json, parseJson } from "../system/json.js";
import { looksCut } from "../system/step.js";
import { readLines } from "../system/text-file.js";
import { truncate, visible } from "../system/visible.js";
import type { ScriptCall, ScriptTurn } from "./scripted.js";

const TRACE_FORMAT = 1;
const MAX_MEGABYTES = 256;
const SHAPES = 'Each line is {"tool": NAME, "args": {…}}, a list of those, or {"answer": TEXT}.';

interface Line {
  readonly value: unknown;
  readonly lineError: (cause: string) => HoldfastError;
}

/** The turns in a script, or those that the model took in a trace. */
export function readScript(file: string): ScriptTurn[] {
  const lines: Line[] = [];
  const texts = readLines(file, "script", MAX_MEGABYTES);
  const last = texts.findLastIndex((text) => text.trim());
  const isTrace = (): boolean => isObject(lines[0]?.value) && lines[0].value.step === 0;
  for (const [index, text] of texts.entries()) {
    if (!text.trim()) continue;
    const lineError = (cause: string): HoldfastError =>
      new HoldfastError(`${visible(file)}, line ${index + 1}: ${cause}`);
    try {
      lines.push({ value: parseJson(text.trim()), lineError });
    } catch {
      // A crash can cut a trace's line, and a resumed run goes on below it.
      if (!isTrace() || (index < last && !looksCut(text))) throw lineError(`this is not valid JSON. ${SHAPES}`);
    }
  }
  if (lines.length === 0) throw new HoldfastError(`The script ${visible(file)} is empty. ${SHAPES}`);
  return isTrace() ? extractTurns(lines) : lines.map(parseTurn);
}

function parseTurn({ value, lineError }: Line): ScriptTurn {
  const checkKeys = (item: object, ...known: string[]): void => {
    const unknown = Object.keys(item).find((key) => !known.includes(key));
    if (unknown !== undefined) throw lineError(`unexpected key "${visible(truncate(unknown, 40))}". ${SHAPES}`);
  };
  const parseCall = (item: unknown): ScriptCall => {
    if (!isObject(item)) throw lineError(`a call must be an object. ${SHAPES}`);
    checkKeys(item, "tool", "args");
    if (typeof item.tool !== "string" || !item.tool) throw lineError(`"tool" must be a tool's name. ${SHAPES}`);
    return { tool: item.tool, args: item.args as Json | undefined };
  };
  if (Array.isArray(value)) {
    if (value.length === 0) throw lineError(`the list of calls is empty. ${SHAPES}`);
    return value.map(parseCall);
  }
  if (!isObject(value) || !("answer" in value)) return parseCall(value);
  checkKeys(value, "answer");
  if (typeof value.answer !== "string") throw lineError(`"answer" must be text. ${SHAPES}`);
  return { answer: value.answer };
}

function extractTurns(lines: readonly Line[]): ScriptTurn[] {
  const turns: ScriptTurn[] = [];
  const steps = new Set<unknown>();
  let together: { turn: unknown; calls: ScriptCall[] } | undefined;
  for (const { value, lineError } of lines) {
    if (!isObject(value)) throw lineError("this is not a line of a trace. Name a trace that Holdfast wrote.");
    const { step, format, server, tool, turn, answer } = value;
    if (step === 0 && typeof format === "number" && format > TRACE_FORMAT) {
      throw lineError(`this trace has format ${format}, and this Holdfast reads ${TRACE_FORMAT}. Update Holdfast.`);
    }
    // A call can have two lines: one as it leaves, and one with its result.
    if ("review" in value || steps.has(step)) continue;
    if (typeof answer === "string") {
      turns.push({ answer });
      together = undefined;
    } else if (typeof tool === "string") {
      steps.add(step);
      if (!together || turn === undefined || turn !== together.turn) {
        together = { turn, calls: [] };
        turns.push(together.calls);
      }
      together.calls.push({ tool: server ? `${server}/${tool}` : tool, args: value.args as Json | undefined });
    }
  }
  return turns;
}
