import { readFileSync } from "node:fs";
import { runAgent, scriptedModel } from "../../src/index.js";
import { jsonLines } from "./files.js";

/** Runs scripted turns through the library. A function is called for its turn when that comes. `seen` holds what the model was sent at each turn. */
export async function runScript(turns, options = {}) {
  const played = [...turns];
  const script = scriptedModel(played);
  const seen = [];
  const reply = async (request) => {
    if (typeof played[seen.length] === "function") played[seen.length] = await played[seen.length]();
    seen.push({ system: request.system, tools: request.tools, messages: [...request.messages] });
    return script.reply(request);
  };
  const result = await runAgent({ task: "Go.", model: { ...script, reply }, ...options });
  const calls = result.steps.filter((line) => "tool" in line);
  return { ...result, seen, calls, verdicts: calls.map(({ gate }) => gate.verdict) };
}

export function traceIn(file: string) {
  return jsonLines(readFileSync(file, "utf8"));
}
