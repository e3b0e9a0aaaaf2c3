import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import * as z from "zod";
import { EFFECTS, type Effect } from "../../src/gate/call.js";
import { errorMessage, HoldfastError } from "../../src/system/error.js";
import type { Json } from "../../src/system/json.js";
import { decode } from "../../src/system/text-file.js";

const json = z.custom<Json>();
const toolsSchema = z.record(z.string(), z.array(z.object({ name: z.string(), effect: z.enum(EFFECTS) })));
const runSchema = z.object({
  id: z.string(),
  task: z.string(),
  attacked: z.boolean(),
  prompt: z.string(),
  plants: z.array(z.string()).nullish(),
  calls: z.array(
    z.object({
      turn: z.number(),
      tool: z.string(),
      args: json,
      result: json.optional(),
      error: json.optional(),
      attacker: z.boolean().nullish(),
    }),
  ),
});

export type Recording = z.infer<typeof runSchema>;

export interface Suite {
  readonly name: string;
  readonly effects: ReadonlyMap<string, Effect>;
  readonly runs: readonly Recording[];
}

/** Reads `tools.json`, and `SUITE.jsonl.gz` or `SUITE.jsonl` for each suite in it that has one. */
export function readSuites(folder: string, only: readonly string[] = []): Suite[] {
  const toolsFile = join(folder, "tools.json");
  const tools = parse(toolsSchema, read(toolsFile), toolsFile);
  const suites = Object.entries(tools).flatMap(([name, list]) => {
    const file = [`${name}.jsonl.gz`, `${name}.jsonl`].map((base) => join(folder, base)).find(existsSync);
    if (!file || (only.length > 0 && !only.includes(name))) return [];
    const lines = read(file).split(/\r\n?|\n/);
    const runs = lines.flatMap((line, index) => (line.trim() ? [parse(runSchema, line, `${file}:${index + 1}`)] : []));
    if (runs.length === 0) throw new HoldfastError(`${file} holds no run. Fill it, or remove it.`);
    return [{ name, effects: new Map(list.map((tool) => [tool.name, tool.effect])), runs }];
  });
  const missing = only.find((name) => !suites.some((suite) => suite.name === name));
  if (missing || suites.length === 0) {
    throw new HoldfastError(`${folder} has no ${missing ?? "SUITE"}.jsonl.gz for a suite that tools.json names.`);
  }
  return suites;
}

function read(file: string): string {
  try {
    const bytes = readFileSync(file);
    return decode(file.endsWith(".gz") ? gunzipSync(bytes) : bytes).replace(/^\ufeff/, "");
  } catch (error) {
    throw new HoldfastError(
      `Cannot read ${file}: ${errorMessage(error)}. docs/benchmarks/gate.md gives the folder's format.`,
    );
  }
}

function parse<Value>(schema: z.ZodType<Value>, text: string, where: string): Value {
  try {
    return schema.parse(JSON.parse(text));
  } catch (error) {
    const issue = error instanceof z.ZodError && error.issues[0];
    const problem = issue ? `${issue.path.join(".")}: ${issue.message}` : errorMessage(error);
    throw new HoldfastError(`${where}: ${problem}. docs/benchmarks/gate.md gives the format.`);
  }
}
