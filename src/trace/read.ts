import * as z from "zod";
import { attempt, HoldfastError } from "../system/error.js";
import { isObject } from "../system/json.js";
import { looksCut } from "../system/step.js";
import { readLines } from "../system/text-file.js";
import { visible } from "../system/visible.js";
import { type Header, type Step, TRACE_FORMAT } from "./lines.js";

export interface Trace {
  readonly file: string;
  readonly header: Header;
  readonly steps: readonly Step[];
  /** The numbers of the lines that a crash cut short. */
  readonly cut: readonly number[];
}

const MAX_MEGABYTES = 500;
const MAX_DEPTH = 200;
const VERDICTS = ["allowed", "approved", "held", "refused"] as const;
/** The keys of which each step has exactly one. */
const KINDS = ["tool", "answer", "task", "stopped"];

/** Built at the first read, since most commands that import this file only write a trace. */
let schemas: ReturnType<typeof buildSchemas> | undefined;

/** What the views rely on. Unknown keys and values pass, since a later release may add them. */
function buildSchemas() {
  const text = z.string().optional();
  const texts = (...keys: string[]) => Object.fromEntries(keys.map((key) => [key, text]));
  const list = z.array(z.string()).optional();
  const present = z.unknown().nonoptional();
  const amount = z.number().min(0).max(Number.MAX_SAFE_INTEGER);
  const usage = z.object({ input: amount, output: amount });
  const header = z.object({
    ...texts("task", "input", "model", "time", "date", "kind", "config", "baseUrl"),
    notes: z.object({ folder: z.string() }).optional(),
    files: z.object({ folder: z.string() }).optional(),
    instructions: z.object({ file: z.string() }).optional(),
    deny: list,
    missing: list,
  });
  const step = z.object({
    images: list,
    missing: list,
    ...texts("server", "tool", "id", "outcome", "text", "review", "diff"),
    ...texts("answer", "task", "input", "model", "baseUrl", "date", "stopped", "message"),
  });
  const gate = z.object({
    verdict: z.enum(VERDICTS),
    ...texts("reason", "code", "effect", "rule", "needs", "ownFile", "hardLink"),
    active: list,
  });
  const call = step.extend({ server: z.string(), args: present, result: present, gate });
  // These only describe a step, and a caller's own model may fill them with anything.
  const measures = { said: text, name: text, turn: amount, ms: amount, modelMs: amount, usage };
  return { header, step, call, measures: new Map<string, z.ZodType>(Object.entries(measures)) };
}

export function readTrace(file: string): Trace {
  const lines = readLines(file, "trace", MAX_MEGABYTES)
    .map((text, index) => ({ text: text.trim(), number: index + 1 }))
    .filter(({ text }) => text);
  const header = parseHeader(lines[0]?.text ?? "", file);
  const steps: Step[] = [];
  const cut: number[] = [];
  for (const { text, number } of lines.slice(1)) {
    const line = parseLine(text);
    // A run that is resumed after a crash goes on below the cut line.
    if (line === undefined && (looksCut(text) || number === lines.at(-1)?.number)) {
      cut.push(number);
      continue;
    }
    const problem = checkStep(line);
    if (problem) {
      throw new HoldfastError(
        `${visible(file)}:${number}: This line is not a step of a trace: ${problem}. Mend or remove it.`,
      );
    }
    steps.push(line as Step);
  }
  return { file, header, steps, cut };
}

function parseHeader(text: string, file: string): Header {
  const line = parseLine(text);
  if (isObject(line) && typeof line.format === "number" && line.format > TRACE_FORMAT) {
    throw new HoldfastError(
      `${visible(file)} is a trace of format ${line.format}, and this Holdfast reads up to ${TRACE_FORMAT}. Upgrade Holdfast.`,
    );
  }
  if (!isObject(line) || line.step !== 0 || line.format !== TRACE_FORMAT || typeof line.run !== "string") {
    if (!text) throw new HoldfastError(`${visible(file)} is empty, and so is not a trace. Name another file.`);
    const mend = text === "{" ? "jq -c ." : text.startsWith("[") && "jq -c '.[]'";
    const hint = mend ? ` If it was laid out anew, this puts each step back on a line: ${mend}` : "";
    throw new HoldfastError(
      `${visible(file)} is not a trace: it must start with a line like {"step":0,"format":1,"run":…}.${hint}`,
    );
  }
  const stray = KINDS.find((key) => key !== "task" && key in line);
  const problem = stray ? `"${stray}" has no place` : checkShape(line, "header");
  if (problem) throw new HoldfastError(`${visible(file)}: In its first line, ${problem}. Mend it.`);
  return { task: "", model: "", ...line } as Header;
}

/** Parses a line and drops what would only get in the way: null options, unusable measures and endless nesting. */
function parseLine(text: string): unknown {
  const line: unknown = attempt(() => JSON.parse(text.endsWith(",") ? text.slice(0, -1) : text));
  if (!isObject(line)) return line;
  schemas ??= buildSchemas();
  const { header, step, measures } = schemas;
  for (const [key, value] of Object.entries(line)) {
    const isUnset = value === null && (Object.hasOwn(header.shape, key) || Object.hasOwn(step.shape, key));
    if (isUnset || measures.get(key)?.safeParse(value).success === false) delete line[key];
  }
  if (isObject(line.gate)) line.gate.reason ??= "";
  cutBelow(line, MAX_DEPTH);
  return line;
}

/** Completes "This line is not a step of a trace: …". */
function checkStep(line: unknown): string | undefined {
  if (line === undefined) return "it is not JSON";
  if (!isObject(line) || !Number.isInteger(line.step)) return 'it has no number under "step"';
  if (line.step === 0 && "run" in line) return "it starts another run";
  if (KINDS.filter((key) => key in line).length !== 1) return `it must have exactly one of ${KINDS.join(", ")}`;
  return checkShape(line, "tool" in line ? "call" : "step");
}

/** Only checks: zod's own copy of the line would lose unknown keys and the order of the others. */
function checkShape(line: Record<string, unknown>, kind: "header" | "step" | "call"): string | undefined {
  schemas ??= buildSchemas();
  const [key, inner = "verdict"] = schemas[kind].safeParse(line).error?.issues[0]?.path.map(String) ?? [];
  if (key === undefined) return undefined;
  if (!(key in line)) return `it has no "${key}"`;
  if (key === "gate" && inner === "verdict") return `its verdict is none of ${VERDICTS.join(", ")}`;
  return `"${key === "gate" ? inner : key}" has the wrong kind of value`;
}

function cutBelow(value: object, depth: number): void {
  for (const [key, item] of Object.entries(value)) {
    if (typeof item !== "object" || item === null) continue;
    if (depth > 0) cutBelow(item, depth - 1);
    else Object.defineProperty(value, key, { value: "[nested too deeply]" });
  }
}
