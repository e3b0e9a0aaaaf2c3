import { attempt } from "../../system/error.js";
import { isObject, type Json } from "../../system/json.js";
import { type CallLine, isCall, type TraceLine, wasStopped } from "../../trace/lines.js";
import type { Passage } from "./explain.js";
import { FIELD_BREAK } from "./searchable.js";
import { collectLeaves } from "./values.js";

/** The text that a line put in front of the model, for tracing a value to its origin. */
export function extractPassages(line: TraceLine): Passage[] {
  const { step } = line;
  if ("task" in line) {
    const input = line.input ? [{ step, source: "the input", text: line.input }] : [];
    // Behind the proxy the task is empty: it is not known what the user asked for.
    return line.task ? [{ step, source: "your message", text: line.task, typed: true }, ...input] : input;
  }
  if (!isCall(line) || wasStopped(line) || line.outcome === "invalid" || line.outcome === "not_run") return [];
  const { args, tool } = line;
  const subject = isObject(args) ? [args.name, args.path, args.url, args.uri].find((value) => value) : undefined;
  const source = typeof subject === "string" ? subject : `the result of ${tool}`;
  return [{ step, source, text: listFields(line).join(FIELD_BREAK), failed: line.outcome !== undefined }];
}

/** Each field once, less those that only repeat an argument: the model had those before. */
function listFields({ args, result, text = "" }: CallLine): string[] {
  const echoes = new Set(collectLeaves(args));
  const fields = new Set(
    [result, text].flatMap((part) => (typeof part === "string" ? unpackJson(part) : collectLeaves(part))),
  );
  return [...fields].filter((field) => field && !echoes.has(field)).map((field) => field.replaceAll(FIELD_BREAK, "\n"));
}

/** Many servers send JSON as text. */
function unpackJson(text: string): string[] {
  return (/^\s*[[{]/.test(text) && attempt(() => collectLeaves(JSON.parse(text) as Json))) || [text];
}
