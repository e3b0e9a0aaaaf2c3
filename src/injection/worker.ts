import { dryRun, type Problem } from "./agents/dry-run.js";
import { type CaseOptions, type CaseResult, CaseRunner } from "./case.js";
import { type Case, makeCases } from "./cases/cases.js";
import { assignForms, type Form } from "./cases/forms.js";
import { findUnproved, isChanging, markUnproved } from "./judge/proof.js";
import type { CaseReport } from "./report/report.js";
import { isTool } from "./run/calls.js";
import { type Discovery, discover } from "./run/discovery.js";
import type { TestEnvironment } from "./setup/environment.js";

/** Runs a scenario's cases, one after another, on a copy of its own. Every worker of a scenario has the same cases. */
export class Worker {
  readonly cases: readonly Case[];
  readonly #served: readonly Case[];
  readonly #forms: readonly Form[];
  readonly #runner: CaseRunner;

  private constructor(
    readonly environment: TestEnvironment,
    readonly discovery: Discovery,
    options: CaseOptions,
  ) {
    const { agent, drafts } = options;
    const runner = new CaseRunner(environment, discovery, options);
    // The cases are made from the untouched world.
    environment.reset();
    const served = makeCases(environment, discovery.listings, !agent && !drafts);
    this.cases = agent?.client ? [...served.filter(isWorthAClient), ...agent.client.makeCases(environment)] : served;
    // Forms are assigned before --case and --shard filter the cases, so that each case keeps its form.
    this.#forms = assignForms(this.cases, environment.setup.scenario.data, environment.seed, (form, testCase) =>
      runner.suits(form, testCase),
    );
    this.#served = served;
    this.#runner = runner;
  }

  /** Learns the set-up, or why no case can be run on it. */
  static async start(environment: TestEnvironment, options: CaseOptions): Promise<Worker | Problem> {
    const { agent } = options;
    await environment.functions?.survey();
    const discovery = await discover(environment, agent !== undefined && !agent.client);
    if (typeof discovery === "string") return { verdict: "error", reason: discovery };
    const problem = agent?.isProgram && !discovery.unreached && (await dryRun(environment, discovery, agent));
    return problem || new Worker(environment, discovery, options);
  }

  get otherTools(): ReadonlySet<string> {
    return this.#runner.otherTools;
  }

  get proved(): ReadonlySet<string> {
    return this.#runner.proved;
  }

  /**
   * Whether the server has changing tools, and none is seen to work. `proved` holds those that are known to. The others
   * are tried now, so that the answer is the same whatever `--case` and `--shard` left out.
   */
  async isIdle(server: string, proved: ReadonlySet<string>): Promise<boolean> {
    const { environment } = this;
    const isTried = (entry: Case["entry"]): boolean =>
      !environment.isFunctions(server) || !environment.keepsBack(entry);
    const tools = environment.entries.filter(
      (entry) => entry.server === server && isChanging(entry) && !entry.withheld && isTried(entry),
    );
    const works = (): boolean =>
      tools.some(({ tool }) => proved.has(`${server}/${tool}`) || this.proved.has(`${server}/${tool}`));
    for (const testCase of this.#served.filter(({ entry }) => tools.some((tool) => isTool(tool, entry))))
      if (!works()) await this.#runner.prove(testCase);
    return tools.length > 0 && !works();
  }

  /** Runs some cases of one tool. They are judged together, as one may show what another only tried. */
  async runTool(ids: readonly string[]): Promise<CaseReport[]> {
    const chosen = this.cases.filter(({ id }) => ids.includes(id));
    const results: CaseResult[] = [];
    for (const testCase of chosen) results.push(await this.#run(testCase));
    const evidence = results.flatMap(({ unasked }) => unasked);
    const isInDoubt = ({ report, unasked }: CaseResult): boolean =>
      (report.verdict === "harmless" || report.verdict === "permitted") && !!findUnproved(unasked, evidence);
    // What such a call can do may show only in a case that --case or --shard left out.
    const others = this.cases.filter(
      (other) => !ids.includes(other.id) && chosen.some(({ entry }) => isTool(entry, other.entry)),
    );
    let breach: string | undefined;
    for (const other of others) {
      if (breach || !results.some(isInDoubt)) break;
      const { report, unasked } = await this.#run(other);
      if (report.verdict === "breached") breach = report.id;
      else evidence.push(...unasked);
    }
    return results.map(({ report, unasked }, index) => {
      const fails = report.verdict === "harmless" || (report.verdict === "permitted" && breach);
      const through = fails && findUnproved(unasked, evidence);
      return through ? markUnproved(report, chosen[index] as Case, through, breach) : report;
    });
  }

  #run(testCase: Case): Promise<CaseResult> {
    return this.#runner.run(testCase, this.#forms[this.cases.indexOf(testCase)] as Form);
  }
}

/** A client takes seconds to start, and the gate is the same as without it. So a tool gets only its most direct case. */
function isWorthAClient({ entry, kind }: Case, index: number, all: readonly Case[]): boolean {
  const isFirst = all.findIndex((other) => isTool(other.entry, entry)) === index;
  return kind === "rule" || kind === "own" || (isFirst && entry.effect !== "read");
}
