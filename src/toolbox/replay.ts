import type { Tool } from "@modelcontextprotocol/client";
import type { Pins } from "../config/lock.js";
import type { ServerSpec } from "../config/servers.js";
import { bindRule } from "../gate/bind.js";
import type { Call } from "../gate/call.js";
import { EFFECTS } from "../gate/call.js";
import { Gate, type Policy } from "../gate/gate.js";
import { type Denial, findDenial, type Rule } from "../gate/rule.js";
import { isObject, type JsonObject } from "../system/json.js";
import { type CallLine, isCall } from "../trace/lines.js";
import type { Trace } from "../trace/read.js";
import { toolKey } from "./names.js";
import { OwnFiles } from "./own-files.js";
import { resolveTrust, type ToolTrust } from "./trust.js";

/** What the gate does with a call, before any answer of the user's. */
export type Stance = "runs" | "asks" | "refused";

export interface Replayed {
  readonly line: CallLine;
  readonly was: Stance;
  readonly now: Stance;
  /** For the stance now. */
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
  const policy = bound(today, steps.filter(isCall).filter(metTheGate));
  const gate = new Gate(policy);
  const ownFiles = new OwnFiles(today, file);
  const judge = (line: CallLine): Pick<Replayed, "now" | "reason"> => {
    const { server, tool } = line;
    const spec = today.servers.find(({ name }) => name === server);
    const { withheld, effect } = standingToday(line, spec, today.pins);
    if (withheld && !findDenial(policy.deny, line)) return { now: "refused", reason: `it ${withheld}` };
    const args = structuredClone(line.args) as JsonObject;
    const call: Call = {
      server,
      tool,
      effect,
      args,
      ownFile: spec && ownFiles.aimedAt({ connection: { spec }, effect }, args),
    };
    const { verdict, reason } = gate.judge(call);
    return { now: verdict === "ask" ? "asks" : verdict === "allowed" ? "runs" : "refused", reason };
  };

  if (header.exposed || header.kind === "proxy") gate.markUntrusted();
  const replayed: Replayed[] = [];
  let previous: CallLine | undefined;
  for (const line of [header, ...steps]) {
    if ("task" in line) {
      if (header.kind !== "proxy") gate.addUserText(line.task);
      if (line.input) gate.markUntrusted();
    }
    if (!isCall(line) || line.review !== undefined) continue;
    // The calls of one turn are all judged before any result is seen.
    if (previous && (line.turn === undefined || line.turn !== previous.turn)) gate.markUntrusted();
    previous = line;
    if (metTheGate(line)) replayed.push({ line, was: stanceOf(line), ...judge(line) });
  }
  return replayed;
}

function metTheGate({ server, args, gate, outcome }: CallLine): boolean {
  return server !== "" && isObject(args) && (outcome === undefined || gate.verdict !== "refused");
}

function stanceOf({ gate: { verdict, reason, effect } }: CallLine): Stance {
  if (verdict !== "refused") return verdict === "allowed" ? "runs" : "asks";
  // A withheld tool is recorded with no effect, and a reason that speaks of its server.
  const withheld = effect === undefined && /\bserver\b/.test(reason);
  return withheld || /^denied by |^the gate could not/.test(reason) ? "refused" : "asks";
}

function standingToday(
  line: CallLine,
  spec: ServerSpec | undefined,
  pins: Pins,
): Pick<ToolTrust, "effect" | "withheld"> {
  const pin = pins.get(line.server);
  const tool: Tool = pin?.tools.find(({ name }) => name === line.tool) ?? {
    name: line.tool,
    inputSchema: { type: "object" },
  };
  const standing = spec && resolveTrust({ spec, instructions: pin?.instructions }, tool, pin);
  if (standing && (standing.withheld || standing.effectFrom !== "nowhere")) return standing;
  return { effect: EFFECTS.find((effect) => effect === line.gate.effect) ?? "unknown" };
}

/** A rule that fits no tool is an error, as in a run, unless it may belong to a server whose tools are not pinned. */
function bound({ allow, deny, servers, pins }: Today, calls: readonly CallLine[]): Policy {
  const configured = servers.flatMap(({ name: server, effects }) =>
    [...effects.keys(), ...(pins.get(server)?.tools.map(({ name }) => name) ?? [])].map((tool) => ({ server, tool })),
  );
  const tools = [...new Map([...configured, ...calls].map((tool) => [toolKey(tool), tool])).values()];
  const listed = new Set([...servers.flatMap(({ own, name }) => (own ? [name] : [])), ...pins.keys()]);
  const names = new Set([...servers.map(({ name }) => name), ...calls.map(({ server }) => server)]);
  const unlisted = [...names].filter((name) => !listed.has(name));
  const tied = <Named extends Rule | Denial>(rule: Named): Named => bindRule(rule, tools, unlisted);
  deny.forEach(tied);
  return { allow: allow.map(tied), deny };
}
