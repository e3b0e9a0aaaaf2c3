import type { Tool } from "@modelcontextprotocol/client";
import { OwnFiles } from "../cautions/own-files.js";
import type { Pins } from "../config/lock.js";
import type { ServerSpec } from "../config/servers.js";
import { type Call, EFFECTS, type ToolName } from "../gate/call.js";
import { Gate, type Policy } from "../gate/gate.js";
import { type Denial, findDenial, type Rule } from "../gate/rule.js";
import { isObject, type JsonObject } from "../system/json.js";
import { type CallLine, isCall } from "../trace/lines.js";
import type { Trace } from "../trace/read.js";
import { bindRule } from "./binding.js";
import { toolKey } from "./names.js";
import type { KnownTool } from "./path-patterns.js";
import { resolveTrust, type ToolTrust } from "./trust.js";

/** What the gate does with a call, before any answer of the user's. */
type Treatment = "runs" | "asks" | "refused";

export interface Replayed {
  readonly line: CallLine;
  readonly was: Treatment;
  readonly now: Treatment;
  /** Why it is treated so now. */
  readonly reason: string;
}

/** What is known today with no server started. */
export interface Today extends Policy {
  readonly configFile?: string;
  /** One that is `own` has all its tools in `effects`. */
  readonly servers: readonly ServerSpec[];
  readonly pins: Pins;
}

/** Puts a run's calls through today's gate, in their turns. It asks nobody and calls nothing. */
export function replay({ file, header, steps }: Pick<Trace, "file" | "header" | "steps">, today: Today): Replayed[] {
  const policy = bindPolicy(today, steps.filter(isCall).filter(wasJudged));
  const gate = new Gate(policy);
  const ownFiles = new OwnFiles({ ...header, ...today, instructionsFile: header.instructions?.file }, file);
  const judge = (line: CallLine): Pick<Replayed, "now" | "reason"> => {
    const { server, tool } = line;
    const spec = today.servers.find(({ name }) => name === server);
    const { withheld, effect: declared } = resolveTrustNow(line, spec, today.pins);
    const isSandboxed = line.gate.sandboxed === true && spec?.folder !== undefined;
    const effect = (isSandboxed && EFFECTS.find((one) => one === line.gate.effect)) || declared;
    if (withheld && !findDenial(policy.deny, line)) return { now: "refused", reason: `it ${withheld}` };
    const args = structuredClone(line.args) as JsonObject;
    // A rehearsed change was judged by the files that it touched then, which only its verdict still tells.
    const touched = (spec?.own || isSandboxed) && (line.gate.ownFile ?? (line.gate.code === "own_file" && "files"));
    const call: Call = {
      server,
      tool,
      effect,
      args,
      ownFile:
        touched || (spec && !isSandboxed ? ownFiles.findTarget({ connection: { spec }, effect }, args) : undefined),
      followsUnapproved: isSandboxed && line.gate.code === "follows_unapproved",
      undeclared: line.gate.undeclared === true && effect === "unknown",
      active: line.gate.active,
      hardLink: line.gate.hardLink,
    };
    const { verdict, reason } = gate.judge(call);
    return { now: verdict === "ask" ? "asks" : verdict === "allowed" ? "runs" : "refused", reason };
  };

  if (header.exposed || header.ask || header.kind === "proxy") gate.markUntrusted();
  const replayed: Replayed[] = [];
  let previous: CallLine | undefined;
  for (const line of [header, ...steps]) {
    if ("task" in line) {
      if (header.kind !== "proxy") gate.addUserText(line.task);
      if (line.input) gate.markUntrusted();
    }
    if ("missing" in line || (isCall(line) && line.gate.code === "server_missing")) gate.markServerMissing();
    if (!isCall(line) || line.review !== undefined) continue;
    // The calls of one turn are all judged before any result is seen.
    if (previous && (line.turn === undefined || line.turn !== previous.turn)) gate.markUntrusted();
    previous = line;
    if (wasJudged(line)) replayed.push({ line, was: getRecordedTreatment(line), ...judge(line) });
  }
  return replayed;
}

function wasJudged({ server, args, gate, outcome }: CallLine): boolean {
  return server !== "" && isObject(args) && (outcome === undefined || gate.verdict !== "refused");
}

function getRecordedTreatment({ gate }: CallLine): Treatment {
  if (gate.verdict !== "refused") return gate.verdict === "allowed" || gate.code === "waiting" ? "runs" : "asks";
  if (gate.code) return ["denied", "withheld", "gate_error"].includes(gate.code) ? "refused" : "asks";
  // The first release wrote no code. It recorded a withheld tool with no effect, and a reason that names its server.
  const withheld = gate.effect === undefined && /\bserver\b/.test(gate.reason);
  return withheld || /^denied by |^the gate could not/.test(gate.reason) ? "refused" : "asks";
}

function resolveTrustNow(
  line: ToolName & Partial<Pick<CallLine, "gate">>,
  spec: ServerSpec | undefined,
  pins: Pins,
): Pick<ToolTrust, "effect" | "withheld"> {
  const pin = pins.get(line.server);
  const tool: Tool = pin?.tools.find(({ name }) => name === line.tool) ?? {
    name: line.tool,
    inputSchema: { type: "object" },
  };
  const trust = spec && resolveTrust({ spec, instructions: pin?.instructions }, tool, pin);
  if (trust && (trust.withheld || trust.effectFrom !== "nowhere")) return trust;
  return { effect: EFFECTS.find((effect) => effect === line.gate?.effect) ?? "unknown" };
}

/** A rule that fits no tool is an error, as in a run, unless it may belong to a server whose tools are not pinned. */
function bindPolicy({ allow, deny, servers, pins }: Today, calls: readonly CallLine[]): Policy {
  const configured = servers.flatMap(({ name: server, effects }) =>
    [...effects.keys(), ...(pins.get(server)?.tools.map(({ name }) => name) ?? [])].map((tool) => ({ server, tool })),
  );
  const names = [...new Map([...configured, ...calls].map((tool) => [toolKey(tool), tool])).values()];
  const tools = names.map((tool): KnownTool => {
    const spec = servers.find(({ name }) => name === tool.server);
    const definition = pins.get(tool.server)?.tools.find(({ name }) => name === tool.tool);
    const { effect } = resolveTrustNow(tool, spec, pins);
    return { server: tool.server, tool: tool.tool, effect, definition, connection: spec && { spec } };
  });
  const listed = new Set([...servers.flatMap(({ own, name }) => (own ? [name] : [])), ...pins.keys()]);
  const all = new Set([...servers.map(({ name }) => name), ...calls.map(({ server }) => server)]);
  const unlisted = [...all].filter((name) => !listed.has(name));
  const tied = <Named extends Rule | Denial>(rule: Named): Named => bindRule(rule, tools, unlisted);
  deny.forEach(tied);
  return { allow: allow.map(tied), deny };
}
