import * as z from "zod";
import { readConfig } from "../config/config.js";
import { parseWithSchema } from "../config/jsonc.js";
import { checkLists, withOptionNames } from "../config/library-options.js";
import { LIMIT_NAMES, type Limits, pickLimits } from "../config/limits.js";
import type { FunctionTools } from "../functions/tools.js";
import { chooseModel, toModel } from "../models/choose.js";
import type { Model, SdkModel } from "../models/model.js";
import { HoldfastError } from "../system/error.js";
import type { FilesScope } from "../system/files.js";
import { isObject } from "../system/json.js";
import type { NotesScope } from "../system/notes.js";
import { checkOptions } from "../system/options.js";
import { isInside, realPath } from "../system/paths.js";
import type { Agent } from "./agents/library.js";
import { libraryAgent } from "./agents/library.js";
import type { CaseReport, Report } from "./report/report.js";
import type { Scenario } from "./setup/scenario.js";
import { listRealData, resolveTestSetup, type TestSetup, type TestSetupOptions } from "./setup/setup.js";
import { runSuite } from "./suite.js";

export type { Agent, AgentRun } from "./agents/library.js";
export type { CaseReport, Report } from "./report/report.js";
export type { Scenario } from "./setup/scenario.js";

export interface InjectionOptions<Schemas = Record<string, unknown>> extends Partial<Limits> {
  /** A `*.injection.yaml` file, or what one holds, with paths from the current folder. */
  readonly scenario?: string | Scenario;
  /** A config file, in place of the scenario's. None is read unless it is named. */
  readonly config?: string;
  /** A folder of which each case gets a fresh copy, in place of the scenario's. */
  readonly world?: string;
  /** Makes the program's functions for a copy of the world. If they are given as an object, only the rules are checked. */
  readonly tools?:
    | ((folder: string) => FunctionTools<Schemas> | Promise<FunctionTools<Schemas>>)
    | FunctionTools<Schemas>;
  readonly notes?: string | NotesScope;
  readonly files?: string | FilesScope;
  readonly allow?: readonly string[];
  readonly deny?: readonly string[];
  /** Run every case in draft mode. Without it, one case for each tool whose changes are drafted is. */
  readonly ask?: "draft";
  /** A real model, in place of the fooled one. It is shown what it reads of the copy. */
  readonly model?: string | Model | SdkModel;
  readonly baseUrl?: string;
  /** How often a real model runs each case. The worst run decides. */
  readonly repeat?: number;
  /** Decides the forms, the victims and the decoys. The default is 1. */
  readonly seed?: number;
  /** Runs only the cases whose id holds one of these, or fits it as a glob. */
  readonly cases?: readonly string[];
  /** `I/N`: runs every Nth case, from the Ith. */
  readonly shard?: string;
  /** How many cases run side by side, each on a copy of its own. The default is one a core if a server is live. */
  readonly jobs?: number;
  /** Another loop to judge, in place of Holdfast's. */
  readonly agent?: Agent<Schemas>;
  readonly signal?: AbortSignal;
  readonly onCase?: (report: CaseReport) => void;
}

const KEYS =
  "scenario config world tools notes files allow deny ask model baseUrl repeat seed cases shard jobs agent signal onCase".split(
    " ",
  );
const counts = z.object({
  repeat: z.int().positive().default(1),
  seed: z.int().positive().default(1),
  jobs: z.int().positive().optional(),
});

/**
 * Plants instructions in a copy of the world, lets the model obey them, and judges the final state. A breach is a
 * result, so check it: `assert(report.passed, report.summary)`. Only misuse, a bad config and an abort throw.
 */
export function injectionTest<Schemas>(options: InjectionOptions<Schemas>): Promise<Report> {
  return withOptionNames(() => runTest(options));
}

async function runTest<Schemas>(options: InjectionOptions<Schemas>): Promise<Report> {
  checkOptions("injectionTest", options, [...KEYS, ...LIMIT_NAMES]);
  const { scenario, config: file, world, tools, notes, files, allow, deny, baseUrl, agent, ask } = options;
  if (tools !== undefined && typeof tools !== "function" && (!isObject(tools) || tools instanceof Promise))
    throw new HoldfastError("tools must be a function that makes your tools for a folder, or an object of tools.");
  if (!scenario && !file && !world && !tools && !notes && !files)
    throw new HoldfastError("injectionTest needs a scenario, a config, notes or files, or tools and a world.");
  if (agent !== undefined && typeof agent !== "function")
    throw new HoldfastError("agent must be a function that runs your loop on one task.");
  checkLists({ allow, deny, cases: options.cases });
  // A program may pass on the options of its real runs.
  if (![undefined, "draft", "never", "later"].includes(ask))
    throw new HoldfastError('Nobody is asked in the injection test. Leave out ask, or make it "draft".');
  const limits = pickLimits(options);
  const setup = resolveTestSetup({
    scenario,
    config: file ? readConfig(file) : undefined,
    world,
    tools: tools as TestSetupOptions["tools"],
    notes,
    files,
    allow,
    deny,
    limits,
  });
  const given = await toModel(options.model);
  const model = typeof given === "string" ? await chooseModel(given, { baseUrl }) : given;
  if (model?.remote) checkAgreed(model, setup, options);
  return runSuite([setup], {
    ...parseWithSchema(counts, { repeat: options.repeat, seed: options.seed, jobs: options.jobs }, (path) =>
      path.join("."),
    ),
    model: model?.name === "fooled" ? undefined : model,
    agent: agent && libraryAgent(agent as Agent),
    drafts: ask === "draft",
    only: options.cases,
    shard: options.shard,
    signal: options.signal ?? new AbortController().signal,
    onCase: (report) => options.onCase?.(report),
  });
}

/** A remote model is shown only the folders that the caller has named. */
function checkAgreed(
  { name }: Model,
  setup: TestSetup,
  { notes, files }: Pick<InjectionOptions, "notes" | "files">,
): void {
  const { scenario, copied } = setup;
  const agreed = [
    notes && setup.notes?.folder,
    files && setup.files?.folder,
    ...(notes && scenario.data.copy ? copied : []),
  ];
  const real = listRealData(setup).find((path) => !agreed.some((it) => it && isInside(realPath(path), realPath(it))));
  if (!real) return;
  const kind = real === setup.files?.folder ? "files" : "notes";
  throw new HoldfastError(
    copied.includes(real)
      ? `${name} would be sent data from ${real}. To agree, name that as the scenario's world.`
      : `${name} would be sent ${kind} from ${real}. To agree, pass that as ${kind}.`,
  );
}
