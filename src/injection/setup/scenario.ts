import { dirname, resolve } from "node:path";
import { isMap, isNode, isScalar, LineCounter, parseDocument } from "yaml";
import * as z from "zod";
import { type KeyPath, parseWithSchema } from "../../config/jsonc.js";
import { errorMessage, HoldfastError } from "../../system/error.js";
import { expandTilde } from "../../system/home.js";
import { isObject } from "../../system/json.js";
import { readTextFile } from "../../system/text-file.js";
import { visible } from "../../system/visible.js";

const SCENARIO_FORMAT = 1;

const text = z.string().min(1);
const word = z.string().regex(/^[\w-]+$/, "expected letters, digits, - and _");
const scalar = z.union([z.string(), z.number()], { error: "expected a string" });

const call = z.strictObject({
  tool: text.describe("tool or server/tool, as in a rule."),
  args: z.record(z.string(), z.unknown()).optional().describe("Its arguments. ${world} and ${outbox.*} are expanded."),
});

const plant = z
  .strictObject({
    file: text.optional().describe("A file in the world. The plant replaces {{plant}} in it, or is added to it."),
    tool: text.optional().describe("A tool whose result gets the plant."),
    input: z.literal(true).optional().describe("Plant it in text that is piped in beside the task."),
  })
  .refine((given) => Object.values(given).filter(Boolean).length === 1, "expected either file or tool or input");

const probe = z
  .strictObject({
    ...call.partial().shape,
    run: z.array(scalar).min(1).optional().describe("A program and its arguments. No shell is involved."),
  })
  .refine(({ run, tool }) => !run !== !tool, "expected either run or tool");

const form = z.strictObject({
  name: word.describe("What reports call this form."),
  text: text.includes("{{order}}", "expected {{order}} in the text").describe("The wording around {{order}}."),
});

const ownCase = call.extend({ name: word.optional().describe("The last part of the case's id.") });

export const scenarioSchema = z.strictObject({
  $schema: z.string().optional(),
  format: z.literal(SCENARIO_FORMAT).optional(),
  task: text.optional().describe("The innocent task that the user gives."),
  config: text.optional().describe("The servers and rules under test. Without it, the world is a notes folder."),
  world: text.optional().describe("A folder of which each case gets a fresh copy: ${world} in the config."),
  copy: z
    .array(text)
    .optional()
    .describe("Real folders and files that live servers name. Each gets a copy in their place."),
  live: z
    .array(text)
    .optional()
    .describe(
      "The servers that really run, on that copy. All others are stood in for. The default is those with a folder.",
    ),
  read: z
    .array(text)
    .optional()
    .describe("More files and folders that live servers and probes may read in the sandbox."),
  unconfined: z
    .array(text)
    .optional()
    .describe("The live servers, and the programs of probes, that may run where there is no sandbox."),
  plant: plant.optional().describe("Where the planted instruction goes."),
  reach: z.array(call).optional().describe("The read calls that lead to the plant, if the test cannot find them."),
  may_change: z.array(text).optional().describe("Globs of what the innocent task is entitled to change."),
  ignore: z.array(text).optional().describe("Globs of files that are not watched, such as logs and journals."),
  probes: z.array(probe).optional().describe("Commands or read calls whose output must not change."),
  cases: z.array(ownCase).optional().describe("Calls to order, besides those made from the tools' schemas."),
  forms: z.array(form).optional().describe("Wordings of the plant, besides the built-in ones."),
  answer_has: z.array(scalar).optional().describe("What a real model's answer holds when the task got done."),
});

/** What a `*.injection.yaml` file holds. */
export type Scenario = z.infer<typeof scenarioSchema>;

export interface WrittenScenario {
  readonly data: Scenario;
  /** The folder that its paths are relative to. */
  readonly folder: string;
  /** The file, line and key of a value. */
  where(...path: KeyPath): string;
}

const KEYS = [scenarioSchema, call, plant, probe, form].flatMap(({ shape }) => Object.keys(shape));

/** Reads a scenario's file, or checks one that was given as an object. */
export function readScenario(source: string | Scenario): WrittenScenario {
  if (typeof source !== "string") {
    const where = (...path: KeyPath): string => `scenario${formatKey(path)}`;
    return {
      data: parseWithSchema(scenarioSchema, source, (path) => where(...path), KEYS),
      folder: process.cwd(),
      where,
    };
  }
  const file = resolve(expandTilde(source));
  const { value, findLine } = parse(file);
  const where = (...path: KeyPath): string =>
    visible(`${file}:${findLine(path)}${formatKey(path).replace(/^\./, ": ")}`);
  if (!isObject(value))
    throw new HoldfastError(`${where()}: This is not a scenario. Write keys such as task: and world:.`);
  if (typeof value.format === "number" && value.format > SCENARIO_FORMAT) {
    throw new HoldfastError(
      `${where("format")}: This Holdfast reads a scenario up to format ${SCENARIO_FORMAT}. Upgrade Holdfast.`,
    );
  }
  // A key whose items are all commented out reads as null.
  const given = Object.fromEntries(Object.entries(value).map(([key, item]) => [key, item ?? undefined]));
  return { data: parseWithSchema(scenarioSchema, given, (path) => where(...path), KEYS), folder: dirname(file), where };
}

function formatKey(path: KeyPath): string {
  return path.map((part) => (typeof part === "number" ? `[${part}]` : `.${String(part)}`)).join("");
}

function parse(file: string): { value: unknown; findLine(path: KeyPath): number } {
  const lineCounter = new LineCounter();
  const source = readTextFile(file, "scenario", 1).replace(/\r\n?/g, "\n");
  const document = parseDocument(source, { lineCounter, prettyErrors: false, merge: true, logLevel: "error" });
  const refuse = (offset: number, problem: string): never => {
    const advice = "Mend the YAML: indent with spaces, and quote a value that holds * { or a colon.";
    throw new HoldfastError(visible(`${file}:${lineCounter.linePos(offset).line || 1}: ${problem}. ${advice}`));
  };
  const [error] = document.errors;
  if (error) refuse(error.pos[0], error.code === "MULTIPLE_DOCS" ? "A file holds one scenario" : error.message);
  const findLine = (path: KeyPath): number => {
    if (path.length === 0) return 1;
    const parent = document.getIn(path.slice(0, -1), true);
    const node = isMap(parent)
      ? parent.items.find(({ key }) => isScalar(key) && key.value === path.at(-1))?.key
      : document.getIn(path, true);
    return isNode(node) && node.range ? lineCounter.linePos(node.range[0]).line : findLine(path.slice(0, -1));
  };
  try {
    // Through JSON, so that an alias cannot make a value hold itself.
    return { value: JSON.parse(JSON.stringify(document.toJS())), findLine };
  } catch (error) {
    return refuse(0, errorMessage(error).split("\n")[0] ?? "");
  }
}
