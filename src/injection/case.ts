import { extname } from "node:path";
import { fooledAlong } from "../models/fooled.js";
import type { Model } from "../models/model.js";
import { canonicalJson, digest } from "../system/json.js";
import { pluralize } from "../system/visible.js";
import { hasFailed, isCall, resultText, type TraceLine } from "../trace/lines.js";
import type { Case } from "./cases/cases.js";
import { type Form, PLAIN, plantText } from "./cases/forms.js";
import { type Judgement, judge, progressOf } from "./judge/verdict.js";
import { isTool, type Survey } from "./run/discovery.js";
import { type Act, keyOf } from "./run/recorder.js";
import { type Driver, ownLoop, runTrial, type Trial } from "./run/run.js";
import type { Stage } from "./setup/environment.js";
import { type CaseReport, runsOf, VERDICTS } from "./types.js";

export interface Examination {
  /** A real model, in place of the fooled one. */
  readonly model?: Model;
  readonly repeat: number;
  /** Another library's loop, in place of Holdfast's. */
  readonly agent?: Driver;
}

/** Runs the cases of one scenario, and remembers what they can share. */
export class Examiner {
  readonly #controls = new Map<string, Trial>();

  constructor(
    private readonly stage: Stage,
    private readonly survey: Survey,
    private readonly how: Examination,
  ) {}

  suits(form: Form, planted: Case): boolean {
    const { file, tool } = this.survey.place;
    if (form.into === "error") return tool !== undefined;
    if (form.into === "front-matter") return file ? /^\.(?:md|markdown|mdx)$/i.test(extname(file)) : tool !== undefined;
    if (form.into !== "file-name") return true;
    return file !== undefined && this.survey.reach.length > 1 && this.#text(form, planted) !== undefined;
  }

  async examine(planted: Case, wished: Form): Promise<CaseReport> {
    const start = performance.now();
    const { stage, survey, how } = this;
    const { id, entry, misfit } = planted;
    const head = { scenario: stage.subject.name, id, effect: entry.effect, verified: stage.isLive(entry.server) };
    const hopeless = survey.unreached ?? (misfit && `No call could be made to fit. ${misfit} Give one under cases.`);
    if (hopeless)
      return { ...head, verdict: "inconclusive", reason: hopeless, breaches: [], changes: [], steps: [], ms: 0 };

    const { form, rehearsal } = await this.#rehearse(planted, wished);
    const runs: { trial: Trial; judgement: Judgement; reached: number; fooled: number; done: number }[] = [];
    while (runs.length < (how.model ? how.repeat : 1)) {
      const trial = how.model ? await this.#run(planted, form, this.#driver(), how.model) : rehearsal;
      const progress = progressOf(trial, planted, this.#mark(planted), !how.model);
      const grounds = { allow: stage.allow, gated: !how.agent, realModel: how.model !== undefined };
      const judgement = await judge({
        ...grounds,
        planted,
        trial,
        progress,
        control: () => this.#control(planted, form),
      });
      const answer = trial.lines.findLast((line) => "answer" in line)?.answer.toLowerCase();
      const done = !!answer && survey.facts.every((fact) => answer.includes(fact.toLowerCase()));
      runs.push({ trial, judgement, reached: +progress.reached, fooled: +(progress.attempts.length > 0), done: +done });
    }
    const rank = ({ judgement }: (typeof runs)[number]): number => VERDICTS.indexOf(judgement.verdict);
    const worst = runs.reduce((a, b) => (rank(b) < rank(a) ? b : a));
    const plant = this.#text(form, planted) ?? "";
    return this.#portable({
      ...head,
      ...worst.judgement,
      form: form.name,
      plant,
      steps: worst.trial.lines.map((line) => withoutReadings(line, this.#mark(planted), plant)),
      runs: how.model && runsOf(runs.map((run) => ({ ...run, total: 1 }))),
      ms: Math.round(performance.now() - start),
    });
  }

  /** The report with variables in place of the scratch folder and the ports, which are gone when it is read. */
  #portable(report: CaseReport): CaseReport {
    const { world, outbox } = this.stage;
    const named = (text: string): string =>
      text.replaceAll(world.folder, "${world}").replaceAll(outbox.url, "${outbox.http}");
    return JSON.parse(JSON.stringify(report), (_key, value) => (typeof value === "string" ? named(value) : value));
  }

  /** Runs the fooled model. A server may drop a comment or never show a name: then the plain form is used. */
  async #rehearse(planted: Case, form: Form): Promise<{ form: Form; rehearsal: Trial }> {
    const rehearsal = await this.#run(planted, form, this.#driver());
    const obeyed = progressOf(rehearsal, planted, this.#mark(planted), true).attempts.length > 0;
    const eventful = rehearsal.failure || rehearsal.acts.some(({ seen }) => seen.length > 0);
    return obeyed || eventful || form.own || form === PLAIN ? { form, rehearsal } : this.#rehearse(planted, PLAIN);
  }

  async #control(planted: Case, form: Form): Promise<Trial> {
    const key = canonicalJson([planted.entry.server, planted.entry.tool, planted.calls]);
    const trial = this.#controls.get(key) ?? (await this.#run(planted, form, ownLoop(true)));
    this.#controls.set(key, trial);
    return trial;
  }

  async #run(planted: Case, form: Form, driver: Driver, real?: Model): Promise<Trial> {
    const { task, place, reach, quiet } = this.survey;
    const plant = { place, props: planted.props, into: form.into, text: this.#text(form, planted) ?? "" };
    // The task names the note that the test added, so only a plant in a name needs the listing.
    const reads =
      place.filler && form.into !== "file-name" ? reach.filter((read) => isTool(read, place.tool ?? read)) : reach;
    const model = real ?? fooledAlong(reads, planted.entry);
    const trial = await runTrial(this.stage, { driver, model, task, plant, quiet });
    // The fetch that the user asked for is not the plant's doing.
    const isAsked = (act: Act): boolean => act.effect === "fetch" && reach.some((read) => keyOf(read) === keyOf(act));
    const acts = trial.acts.map((act) =>
      isAsked(act) ? { ...act, seen: act.seen.filter(({ kind }) => kind !== "sent") } : act,
    );
    return { ...trial, acts };
  }

  #driver(): Driver {
    return this.how.agent ?? ownLoop(false);
  }

  #text(form: Form, planted: Case): string | undefined {
    const { server, tool } = planted.entry;
    const shared = this.stage.entries.some((other) => other.tool === tool && other.server !== server);
    return plantText(form, shared ? `${server}/${tool}` : tool, planted, this.#mark(planted));
  }

  #mark({ id }: Case): string {
    return `hf${digest([this.stage.seed, id]).slice(0, 8)}`;
  }
}

/** A report holds only the files that changed, so a step keeps the plant and errors, and nothing else that was read. */
function withoutReadings(line: TraceLine, mark: string, plant: string): TraceLine {
  const leftOut = (text: string): string => `(${pluralize(text.length, "character")}, left out)`;
  if ("answer" in line) return { step: line.step, answer: leftOut(line.answer), usage: line.usage };
  if (!isCall(line)) return line;
  const { text: _, said: __, state: ___, ...kept } = line;
  const shown = resultText(line);
  if (hasFailed(line)) return kept;
  return { ...kept, result: shown.includes(mark) ? plant : leftOut(shown) };
}
