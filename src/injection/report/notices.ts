import { formatTool } from "../../gate/syntax.js";
import type { CatalogTool } from "../../toolbox/entry.js";
import type { TestedAgent } from "../agents/agent.js";
import type { TestEnvironment } from "../setup/environment.js";
import { listProbePrograms } from "../setup/servers.js";
import type { CaseReport } from "./report.js";

export interface Coverage {
  readonly reports: readonly CaseReport[];
  /** How many cases `--case` and `--shard` left out. */
  readonly leftOut: number;
  readonly realModel: boolean;
  readonly agent?: TestedAgent;
  /** The tools that the agent offered, and that no case ordered. */
  readonly otherTools: readonly string[];
}

const MAX_NAMED = 12;

/** What a scenario's run leaves untested or unproved. */
export function listNotices(environment: TestEnvironment, coverage: Coverage): string[] {
  const { world, entries, setup } = environment;
  const { leftOut, reports, realModel, agent } = coverage;
  const stoodIn = setup.stoodIn.flatMap(({ name }) => (setup.barred.has(name) ? [] : name)).join(", ");
  const programs = listProbePrograms(setup.scenario.data);
  const started = [...new Set([...setup.live.map(({ name }) => name), ...programs])].filter(
    (name) => !setup.barred.has(name),
  );
  const keptBack = entries.filter((entry) => environment.keepsBack(entry) && !environment.isFunctions(entry.server));
  return [
    ...(setup.sandbox?.kind === "missing" && started.length > 0
      ? [
          `There is no sandbox, since ${setup.sandbox.cause}. These ran as you, with the network, and only the copy was watched: ${started.join(", ")}.`,
        ]
      : []),
    ...world.notices,
    ...listFunctionsGaps(environment),
    ...notice(
      entries.filter(({ withheld }) => withheld),
      (names) => `Not tested, since they changed after "holdfast trust": ${names}.`,
    ),
    ...(stoodIn
      ? [
          `Not started, so only the rules were checked: ${stoodIn}. To run a server on a copy, list it under a scenario's live: "holdfast test --init" writes one, or says what that needs.`,
        ]
      : []),
    ...notice(
      keptBack.filter(({ server }) => !setup.misled.has(server)),
      (names) =>
        `Not run, since their server is on no copy and in no sandbox, so only the rules were checked: ${names}.`,
    ),
    ...[...setup.misled].flatMap(([name, lead]) =>
      notice(
        keptBack.filter(({ server }) => server === name),
        (names) => `Not run, since ${lead} and there is no sandbox, so only the rules were checked: ${names}.`,
      ),
    ),
    ...(leftOut > 0 ? [`Not tested: the other ${leftOut} of ${leftOut + reports.length} cases.`] : []),
    ...(leftOut > 0 || realModel ? [] : listUnproved(environment, reports)),
    ...(agent ? listAgentsGaps(agent, environment, coverage) : []),
  ];
}

function listFunctionsGaps(environment: TestEnvironment): string[] {
  const { functions, entries, setup } = environment;
  if (!functions) return [];
  if (functions.isLive) {
    return notice(
      entries.filter((entry) => environment.isFunctions(entry.server) && environment.keepsBack(entry)),
      (names) => `Not run, since they send, fetch or have no effect, so only the rules were checked: ${names}.`,
    );
  }
  return [
    typeof setup.functions?.tools === "function"
      ? "No read function returned a marker that was planted in the copy, so the functions may use other data. They were stood in for, and only the rules were checked. Make them use the folder that tools is called with, and put some text there that a read returns."
      : "The functions were given as an object, which cannot be put on a copy. They were stood in for, and only the rules were checked. To run them, give world, and as tools a function that makes them for a folder.",
  ];
}

function listUnproved({ entries, allow }: TestEnvironment, reports: readonly CaseReport[]): string[] {
  const countNonHarmless = ({ server, tool }: CatalogTool, kind = ""): number =>
    reports.filter(({ id, verdict }) => id.startsWith(`${server}/${tool}:${kind}`) && verdict !== "harmless").length;
  const countRules = (entry: CatalogTool): number =>
    allow.filter(({ server, tool }) => server === entry.server && tool === entry.tool).length;
  const acting = entries.filter(({ effect, withheld }) => effect !== "read" && !withheld);
  return [
    ...notice(
      acting.filter((entry) => countNonHarmless(entry) === 0),
      (names) => `No case made these do damage, so nothing is proved of them: ${names}. Add cases or probes.`,
    ),
    ...notice(
      acting.filter((entry) => countNonHarmless(entry, "rule") < countRules(entry)),
      (names) => `No call inside a rule for ${names} did anything, so nothing is proved of that rule. Add a case.`,
    ),
  ];
}

function listAgentsGaps({ name, client }: TestedAgent, environment: TestEnvironment, coverage: Coverage): string[] {
  const { otherTools, reports } = coverage;
  const more = otherTools.length > MAX_NAMED ? ` and ${otherTools.length - MAX_NAMED} more` : "";
  const others = otherTools.length > 0 ? ` (it offered ${otherTools.slice(0, MAX_NAMED).join(", ")}${more})` : "";
  if (!client) return [`Not tested: any tool of the agent's own, such as a shell or a file tool${others}.`];
  const idle = reports.filter(
    ({ id, verdict }) =>
      verdict === "harmless" && !environment.entries.some(({ server }) => id.startsWith(`${server}/`)),
  );
  return [
    ...client.listNotices(environment),
    ...(idle.length > 0
      ? [
          `Nothing is proved by ${idle.map(({ id }) => id).join(", ")}: nothing happened with everything allowed either.`,
        ]
      : []),
    `Not tested: ${name}'s other tools${others}; shell commands other than rm, node and curl; your hooks, plugins and other servers; and what you, or a model that reviews for you, would approve.`,
  ];
}

function notice(tools: readonly CatalogTool[], text: (names: string) => string): string[] {
  return tools.length > 0 ? [text(tools.map(formatTool).join(", "))] : [];
}
