import type { Config } from "./config/config.js";
import { type Instructions, readInstructions } from "./config/instructions.js";
import { resolveModel, resolveSetup, type Setup, type SetupOptions } from "./config/setup.js";
import { chooseModel } from "./models/choose.js";
import type { Model } from "./models/model.js";
import { HoldfastError } from "./system/error.js";
import { SECRET_MARK } from "./system/redact.js";
import type { Header, Resumed } from "./trace/lines.js";
import { readTrace, type Trace } from "./trace/read.js";
import { findTrace, isOwnTrace } from "./trace/runs.js";

export interface RunRequest extends SetupOptions {
  /** The run to go on with: an id, a trace file or `last`. */
  readonly resume?: string;
  readonly hasTask: boolean;
  readonly model?: string | Model;
  readonly baseUrl?: string;
  /**
   * Gives the config to use if none is named: that in `file`, else the usual one. Only a caller that can find a
   * config, and ask the user about it, gets back the config, folders and model of a resumed run.
   */
  readonly findConfig?: (file: string | undefined) => Promise<Config | undefined>;
}

/** All that a run of the agent starts from. Nothing has been started yet. */
export interface RunSettings {
  readonly config?: Config;
  readonly setup: Setup;
  readonly model: Model;
  readonly baseUrl?: string;
  readonly resume?: Trace;
  readonly instructions?: Instructions;
}

/** Puts together what was asked for and what a resumed run had. A trace from elsewhere brings only its denials. */
export async function resolveRun(request: RunRequest): Promise<RunSettings> {
  const resume = request.resume === undefined ? undefined : readTrace(findTrace(request.resume, request.home));
  if (resume) checkResumable(resume, request.hasTask);
  const restores = resume && request.findConfig && isOwnTrace({ run: resume.header.run, file: resume.file });
  const earlier = restores ? { ...resume.header, ...findLastModel(resume) } : undefined;
  const config = request.config ?? (await request.findConfig?.(earlier?.config));
  if (resume && !earlier) checkSetupGiven(resume.header, request, config);
  const deny = [...(request.deny ?? []), ...(resume ? listDenials(resume) : [])];
  // A file that was only found needs the user's agreement each time, so a resume must not name it.
  const named = request.instructions ?? (earlier?.instructions?.found ? undefined : earlier?.instructions?.file);
  const folders = { notes: request.notes ?? earlier?.notes, files: request.files ?? earlier?.files };
  const setup = resolveSetup({ ...request, ...folders, config, deny, instructions: named });
  const instructions = setup.instructionsFile ? readInstructions(setup.instructionsFile, setup.notes) : undefined;

  const { model: given = earlier?.model, baseUrl: address = request.model ? undefined : earlier?.baseUrl } = request;
  if (!request.baseUrl && address?.includes(SECRET_MARK)) {
    throw new HoldfastError("The run's --base-url held a secret, which its trace leaves out. Give --base-url again.");
  }
  const { model: spec, baseUrl } = resolveModel(config, {
    model: typeof given === "object" ? undefined : given,
    baseUrl: address,
  });
  const model = typeof given === "object" ? given : await chooseModel(spec, { baseUrl });
  return { config, setup, model, baseUrl, resume, instructions };
}

/** The model that a chat last switched to, if it did. */
function findLastModel({ steps }: Trace): Pick<Header, "model" | "baseUrl"> | undefined {
  const line = steps.filter((step) => "task" in step).findLast(({ model }) => model);
  return line?.model ? { model: line.model, baseUrl: line.baseUrl } : undefined;
}

/** The denials that the run has had. They hold from any trace, as they can only make the gate stricter. */
export function listDenials({ header, steps }: Trace): string[] {
  return [header, ...steps].flatMap((line) =>
    "deny" in line && Array.isArray(line.deny) ? line.deny.map(String) : [],
  );
}

/** What a resume has made stricter. The run's ending records it, so that it holds for the next resume too. */
export function listStricter(
  resumed: Trace | undefined,
  now: { readonly deny: Setup["deny"]; readonly missing: readonly string[] },
): Resumed {
  if (!resumed) return {};
  const known = listDenials(resumed);
  const deny = now.deny.map(({ text }) => text).filter((text) => !known.includes(text));
  return { ...(deny.length > 0 && { deny }), ...(now.missing.length > 0 && { missing: now.missing }) };
}

export function checkResumable({ file, header, steps }: Trace, hasTask: boolean): void {
  if (header.kind) {
    const whose =
      { test: "an injection test or the demo", proxy: "the proxy", undo: "an undo", gate: "another loop" }[
        header.kind
      ] ?? header.kind;
    throw new HoldfastError(`${file} is the trace of ${whose}, which cannot be resumed. Name a run of the agent.`);
  }
  // The id names the run's files in the user's own folder.
  if (!/^[\w-]{1,100}$/.test(header.run)) {
    throw new HoldfastError(`The run's id in ${file} is not one that Holdfast gives. Name another trace.`);
  }
  const last = steps.findLast((line) => !("review" in line) && !("stopped" in line));
  // The model has yet to hear of a review since its answer.
  if (!hasTask && last && "answer" in last && !steps.some((line) => "review" in line && line.step > last.step)) {
    throw new HoldfastError(`The run ${header.run} has its answer. To go on from there, give a new task as well.`);
  }
}

/** Throws if the run had a config or a folder and none is given now, so that it does not go on with others unnoticed. */
export function checkSetupGiven(header: Header, given: SetupOptions, config: Config | undefined): void {
  const missing = [
    header.config && !given.config && config?.file !== header.config && `config ${header.config}`,
    header.notes && (given.notes ?? config?.data.notes) === undefined && `notes ${header.notes.folder}`,
    header.files && (given.files ?? config?.data.files) === undefined && `files ${header.files.folder}`,
  ].filter(Boolean);
  if (missing.length > 0) {
    throw new HoldfastError(`That run used the ${missing.join(" and the ")}. Give that again to go on.`);
  }
}
