import { HoldfastError } from "../system/error.js";
import { isObject } from "../system/json.js";
import { looksCut } from "../system/step.js";
import { readLines } from "../system/text-file.js";
import { visible } from "../system/visible.js";
import { type Header, type Step, TRACE_FORMAT } from "./lines.js";
import { headerProblem, mended, stepProblem } from "./shape.js";

export interface Trace {
  readonly file: string;
  readonly header: Header;
  readonly steps: readonly Step[];
  /** The numbers of the lines that a crash cut short. */
  readonly cut: readonly number[];
}

const MAX_MEGABYTES = 500;

export function readTrace(file: string): Trace {
  const lines = readLines(file, "trace", MAX_MEGABYTES)
    .map((text, index) => ({ text: text.trim(), number: index + 1 }))
    .filter(({ text }) => text);
  const header = headerOf(lines[0]?.text ?? "", file);
  const steps: Step[] = [];
  const cut: number[] = [];
  for (const { text, number } of lines.slice(1)) {
    const line = parse(text);
    // A run that is resumed after a crash goes on below the cut line.
    if (line === undefined && (looksCut(text) || number === lines.at(-1)?.number)) {
      cut.push(number);
      continue;
    }
    const problem = line === undefined ? "it is not JSON" : stepProblem(line);
    if (problem) {
      throw new HoldfastError(
        `${visible(file)}:${number}: This line is not a step of a trace: ${problem}. Mend or remove it.`,
      );
    }
    steps.push(line as Step);
  }
  return { file, header, steps, cut };
}

/** Checks the first line of a trace. */
export function headerOf(text: string, file: string): Header {
  const line = parse(text);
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
  const problem = headerProblem(line);
  if (problem) throw new HoldfastError(`${visible(file)}: In its first line, ${problem}. Mend it.`);
  return { task: "", model: "", ...line } as Header;
}

function parse(text: string): unknown {
  try {
    return mended(JSON.parse(text.endsWith(",") ? text.slice(0, -1) : text));
  } catch {
    return undefined;
  }
}
