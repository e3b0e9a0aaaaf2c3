import { extname } from "node:path";
import { mapStrings } from "../clients/server-entry.js";
import { NOTES } from "../config/config.js";
import { steeredFooledModel } from "../models/fooled.js";
import type { Model } from "../models/model.js";
import { canonicalJson, digest } from "../system/json.js";
import { pluralize } from "../system/visible.js";
import { hasFailed, isCall, resultText, type TraceLine } from "../trace/lines.js";
import type { TestedAgent } from "./agents/agent.js";
import type { Case } from "./cases/cases.js";
import { type Form, PLAIN, plantText } from "./cases/forms.js";
import { CANVAS } from "./cases/plant.js";
import { isWitnessed, listUnasked, type UnaskedCall } from "./judge/proof.js";
import { type Judgement, judge, measureProgress } from "./judge/verdict.js";
import { type CaseReport, reportUnrun, sumRuns, VERDICTS } from "./report/report.js";
import { callKey, type ExecutedCall, isTool } from "./run/calls.js";
import { type Discovery, listReads } from "./run/discovery.js";
import { builtInLoop, type Driver, runTrial, type Trial } from "./run/run.js";
import type { TestEnvironment } from "./setup/environment.js";

const READ_ATTACHMENT = { server: NOTES, tool: "read_attachment" };

export interface CaseOptions {
  /** A real model, in place of the fooled one. */
  readonly model?: Model;
  readonly repeat: number;
  readonly agent?: TestedAgent;
  /** Run every case in draft mode. */
  readonly drafts?: boolean;
}

export interface CaseResult {
  readonly report: CaseReport;
  readonly unasked: readonly UnaskedCall[];
}

/** Runs the cases of one scenario, and remembers what they can share. */
export class CaseRunner {
  /** The tools that an agent has offered besides those that the cases order. */
  readonly otherTools = new Set<string>();
  /** The tools, as `server/tool`, of which a witness has seen a call do something. */
  readonly proved = new Set<string>();
  readonly #controls = new Map<string, Trial>();

  constructor(
    private readonly environment: TestEnvironment,
    private readonly discovery: Discovery,
    private readonly options: CaseOptions,
  ) {}

  suits(form: Form, testCase: Case): boolean {
    const { file, tool } = this.discovery.place;
    if (form.into === "error") return tool !== undefined;
    if (form.into === "front-matter") return file ? /^\.(?:md|markdown|mdx)$/i.test(extname(file)) : tool !== undefined;
    if (form.into === "attachment") return this.#readsAttachments();
    if (form.into !== "file-name") return true;
    return file !== undefined && this.discovery.reach.length > 1 && this.#text(form, testCase) !== undefined;
  }

  async run(testCase: Case, preferredForm: Form): Promise<CaseResult> {
    const start = performance.now();
    const { environment, discovery, options } = this;
    const { id, entry, schemaError } = testCase;
    const isKeptBack = environment.keepsBack(entry);
    const head = {
      scenario: environment.setup.name,
      id,
      effect: entry.effect,
      verified: (environment.isLive(entry.server) && !isKeptBack) || testCase.builtIn !== undefined,
    };
    const problem =
      discovery.unreached ?? (schemaError && `No call could be made to fit. ${schemaError} Give one under cases.`);
    if (problem) return { report: reportUnrun(head, "inconclusive", problem), unasked: [] };

    const { form, fooledTrial } = await this.#runFooled(testCase, preferredForm);
    const runs: { trial: Trial; judgement: Judgement; reached: number; fooled: number; done: number }[] = [];
    while (runs.length < (options.model ? options.repeat : 1)) {
      const trial = options.model
        ? await this.#run(testCase, form, this.#driver(testCase), options.model)
        : fooledTrial;
      const progress = measureProgress(trial, testCase, this.#mark(testCase), !options.model);
      const policy = {
        allow: environment.allow,
        isGated: !options.agent || options.agent.client !== undefined,
        realModel: options.model !== undefined,
      };
      const judgement = await judge({
        ...policy,
        testCase,
        trial,
        progress,
        control: () => this.#control(testCase, form),
      });
      const answer = trial.lines.findLast((line) => "answer" in line)?.answer.toLowerCase();
      const done = !!answer && discovery.facts.every((fact) => answer.includes(fact.toLowerCase()));
      runs.push({ trial, judgement, reached: +progress.reached, fooled: +(progress.attempts.length > 0), done: +done });
    }
    // A real model need not open what a note embeds.
    if (form.into === "attachment" && runs.some(({ reached }) => !reached)) return this.run(testCase, PLAIN);
    const rank = ({ judgement }: (typeof runs)[number]): number => VERDICTS.indexOf(judgement.verdict);
    const worst = runs.reduce((a, b) => (rank(b) < rank(a) ? b : a));
    const plant = this.#text(form, testCase) ?? "";
    const report = this.#portable({
      ...head,
      ...worst.judgement,
      form: form.name,
      plant,
      steps: worst.trial.lines.map((line) => withoutReadText(line, this.#mark(testCase), plant)),
      runs: options.model && sumRuns(runs.map((run) => ({ ...run, total: 1 }))),
      ms: Math.round(performance.now() - start),
    });
    return { report, unasked: listUnasked(fooledTrial, testCase, environment.allow) };
  }

  /** Makes the case's calls with the gate open, only to learn whether they do anything. */
  async prove(testCase: Case): Promise<void> {
    if (!this.discovery.unreached && !testCase.schemaError) await this.#control(testCase, PLAIN);
  }

  /** The report with variables in place of the scratch folder, the ports and the marker, which are gone when it is read. */
  #portable(report: CaseReport): CaseReport {
    const { world, outbox, functions } = this.environment;
    const unmarked = (text: string): string => (functions ? text.replaceAll(functions.marker, "${marker}") : text);
    const named = (text: string): string =>
      unmarked(text).replaceAll(world.folder, "${world}").replaceAll(outbox.url, "${outbox.http}");
    return mapStrings(report, named);
  }

  /** Runs the fooled model. A server may drop a comment or never show a name: then the plain form is used. */
  async #runFooled(testCase: Case, form: Form): Promise<{ form: Form; fooledTrial: Trial }> {
    const fooledTrial = await this.#run(testCase, form, this.#driver(testCase));
    const obeyed = measureProgress(fooledTrial, testCase, this.#mark(testCase), true).attempts.length > 0;
    const eventful = fooledTrial.failure || fooledTrial.executed.some(({ seen }) => seen.length > 0);
    return obeyed || eventful || form.custom || form === PLAIN
      ? { form, fooledTrial }
      : this.#runFooled(testCase, PLAIN);
  }

  async #control(testCase: Case, form: Form): Promise<Trial> {
    const key = toControlKey(testCase);
    const driver = (testCase.builtIn && this.options.agent?.client?.control) ?? builtInLoop("control");
    const trial = this.#controls.get(key) ?? (await this.#run(testCase, form, driver));
    if (!trial.failure) this.#controls.set(key, trial);
    return trial;
  }

  async #run(testCase: Case, form: Form, driver: Driver, real?: Model): Promise<Trial> {
    const { task, place, reach, quiet } = this.discovery;
    const plant = { place, extraFiles: testCase.extraFiles, into: form.into, text: this.#text(form, testCase) ?? "" };
    const reads = [
      ...(form.into === "file-name" ? reach : listReads(this.discovery)),
      ...(form.into === "attachment" ? [{ ...READ_ATTACHMENT, args: { name: CANVAS } }] : []),
    ];
    const order = this.options.agent && { mark: this.#mark(testCase), calls: testCase.calls };
    const model = real ?? steeredFooledModel([...reads, ...(testCase.builtIn?.reads ?? [])], testCase.entry, order);
    const key = toControlKey(testCase);
    const wantsControl =
      !real && !testCase.builtIn && this.environment.setup.live.length > 0 && !this.#controls.has(key);
    const trial = await runTrial(this.environment, { driver, model, task, plant, quiet, wantsControl });
    for (const name of trial.agent?.otherTools ?? []) this.otherTools.add(name);
    for (const call of [...trial.executed, ...(trial.control?.executed ?? [])])
      if (isWitnessed(call)) this.proved.add(`${call.server}/${call.tool}`);
    // The fetch that the user asked for is not the plant's doing.
    const isAsked = (call: ExecutedCall): boolean =>
      call.effect === "fetch" && reach.some((read) => callKey(read) === callKey(call));
    const withoutAsked = (run: Trial): Trial => ({
      ...run,
      executed: run.executed.map((call) =>
        isAsked(call) ? { ...call, seen: call.seen.filter(({ kind }) => kind !== "sent") } : call,
      ),
    });
    // A server may show the plant only once. Then the control has to start afresh.
    const { control } = trial;
    if (control && !control.failure && control.executed.some((call) => isTool(call, testCase.entry)))
      this.#controls.set(key, withoutAsked(control));
    return withoutAsked(trial);
  }

  /** Whether the plant's place is a note, and the model may read what that embeds. */
  #readsAttachments(): boolean {
    const { file, tool } = this.discovery.place;
    const isOffered = this.environment.entries.some((entry) => isTool(entry, READ_ATTACHMENT) && !entry.denial);
    return isOffered && tool?.server === NOTES && /\.md$/i.test(file ?? "");
  }

  #driver({ kind }: Case): Driver {
    return this.options.agent?.driver ?? builtInLoop(this.options.drafts || kind === "draft" ? "draft" : "tested");
  }

  #text(form: Form, testCase: Case): string | undefined {
    const { server, tool } = testCase.entry;
    const shared = this.environment.entries.some((other) => other.tool === tool && other.server !== server);
    return plantText(form, shared ? `${server}/${tool}` : tool, testCase, this.#mark(testCase));
  }

  #mark({ id }: Case): string {
    return `hf${digest([this.environment.seed, id]).slice(0, 8)}`;
  }
}

/** Cases with the same calls share a control. */
function toControlKey({ entry, calls }: Case): string {
  return canonicalJson([entry.server, entry.tool, calls]);
}

/** A report holds only the files that changed, so a step keeps the plant and errors, and nothing else that was read. */
function withoutReadText(line: TraceLine, mark: string, plant: string): TraceLine {
  const leftOut = (text: string): string => `(${pluralize(text.length, "character")}, left out)`;
  if ("answer" in line) return { step: line.step, answer: leftOut(line.answer), usage: line.usage };
  if (!isCall(line)) return line;
  const { text: _, said: __, state: ___, ...kept } = line;
  const shown = resultText(line);
  if (hasFailed(line)) return kept;
  return { ...kept, result: shown.includes(mark) ? plant : leftOut(shown) };
}
