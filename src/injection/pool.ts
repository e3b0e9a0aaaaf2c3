import { availableParallelism } from "node:os";
import { groupBy } from "../system/data.js";
import type { Problem } from "./agents/dry-run.js";
import type { CaseOptions } from "./case.js";
import type { Case } from "./cases/cases.js";
import type { CaseReport } from "./report/report.js";
import type { SelectionOptions } from "./selection.js";
import { TestEnvironment } from "./setup/environment.js";
import type { TestSetup } from "./setup/setup.js";
import { Worker } from "./worker.js";

export interface PoolOptions extends CaseOptions, Pick<SelectionOptions, "only"> {
  readonly seed: number;
  /** How many cases run side by side. */
  readonly jobs?: number;
  readonly signal: AbortSignal;
}

/** Each job has a copy of the world to itself. */
const MAX_DEFAULT_JOBS = 4;

/**
 * Runs one scenario's cases side by side. A server with a fixed port or a lock cannot run twice at once, so whatever
 * fails beside another worker is tried again alone.
 */
export class WorkerPool {
  /** The tools, as `server/tool`, that any worker has seen do something. */
  readonly proved = new Set<string>();
  readonly #ending = new AbortController();
  readonly #environments: TestEnvironment[] = [];
  readonly #underWay: Promise<unknown>[] = [];
  #helpers: Promise<Worker | Problem>[] = [];
  #jobs: number;

  constructor(
    private readonly setup: TestSetup,
    private readonly options: PoolOptions,
  ) {
    // Only other processes can use a second core. A model, a loop or functions of the caller may keep state, or be metered.
    const { jobs, model, agent } = options;
    const gains = !model && !setup.functions && (agent ? agent.isProgram : setup.live.length > 0);
    this.#jobs = jobs ?? (gains ? Math.min(availableParallelism(), MAX_DEFAULT_JOBS) : 1);
  }

  /** The first worker. For a whole run the others start with it; for a few cases they may not be worth it. */
  async start(): Promise<Worker | Problem> {
    const starting = this.#startWorker();
    if (!this.options.only?.length) this.#startHelpers(this.#jobs);
    const first = await starting;
    if (first instanceof Worker || this.#helpers.length === 0 || this.setup.live.length === 0) return first;
    await Promise.all(this.#underWay);
    [this.#helpers, this.#jobs] = [[], 1];
    return this.#startWorker();
  }

  async run(first: Worker, cases: readonly Case[], onCase: (report: CaseReport) => void): Promise<void> {
    const tools = groupBy(cases, ({ entry }) => `${entry.server}/${entry.tool}`);
    const queue = [...tools.values()].map((group) => group.map(({ id }) => id));
    this.#startHelpers(Math.min(this.#jobs, queue.length >> 1));
    const failed: string[][] = [];
    const work = async (starting: Worker | Promise<Worker | Problem>): Promise<void> => {
      const worker = await starting;
      while (worker instanceof Worker && queue.length > 0) {
        const ids = queue.shift() as string[];
        const reports = await worker.runTool(ids);
        for (const tool of worker.proved) this.proved.add(tool);
        const isSound = reports.length === ids.length && reports.every(({ verdict }) => verdict !== "error");
        if (isSound || this.#helpers.length === 0) reports.forEach(onCase);
        else failed.push(ids);
      }
    };
    await Promise.all([first, ...this.#helpers].map((worker) => this.#track(work(worker))));
    for (const ids of failed) (await first.runTool(ids)).forEach(onCase);
    for (const tool of first.proved) this.proved.add(tool);
  }

  async close(): Promise<void> {
    this.#ending.abort();
    await Promise.all(this.#underWay);
    await Promise.all(this.#environments.map((environment) => environment.close()));
  }

  #startHelpers(jobs: number): void {
    while (this.#helpers.length < jobs - 1) this.#helpers.push(this.#startWorker());
  }

  #startWorker(): Promise<Worker | Problem> {
    const { setup, options } = this;
    const signal = AbortSignal.any([options.signal, this.#ending.signal]);
    const { agent, seed } = options;
    const needs = { without: agent?.client?.projectFiles, isUngated: agent && !agent.client };
    const opening = TestEnvironment.open(setup, seed, signal, needs);
    return this.#track(
      opening.then((environment) => {
        this.#environments.push(environment);
        return Worker.start(environment, options);
      }),
    );
  }

  /** No copy is removed while something still runs on it. */
  #track<Result>(work: Promise<Result>): Promise<Result> {
    this.#underWay.push(work.catch(() => {}));
    return work;
  }
}
