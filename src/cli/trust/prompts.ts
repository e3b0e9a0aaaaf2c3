import { EFFECTS } from "../../gate/call.js";
import { formatName } from "../../gate/syntax.js";
import type { Connection } from "../../mcp/connection.js";
import { canonicalJson } from "../../system/json.js";
import { visible } from "../../system/visible.js";
import type { Catalog } from "../../toolbox/catalog.js";
import type { Terminal } from "../terminal/terminal.js";
import { wrap } from "../terminal/text.js";
import { TREATMENT_BY_EFFECT } from "../treatment.js";
import { listCorrections, listProposals, pinServer } from "./pins.js";
import { serverLines } from "./view.js";

const IN_SANDBOX =
  "It runs in the sandbox. Trusted or not, each call runs at once, and asks only if it has changed a file.";
const PROPOSALS_HELP = "p takes the proposed effects. They are guessed from the tools' names, so check each one first.";

/** Offers each server that is new or has changed to the user. */
export async function offerTrust(catalog: Catalog, terminal: Terminal, signal: AbortSignal): Promise<void> {
  for (const connection of catalog.connections) {
    const wanted = catalog.entries.some((entry) => entry.connection === connection && !entry.trusted && !entry.denial);
    if (wanted && !signal.aborted) await askTrust(catalog, connection, terminal, signal);
  }
}

/** Shows a server, takes the user's corrections, and pins it if they say so. */
export async function askTrust(
  catalog: Catalog,
  connection: Connection,
  terminal: Terminal,
  signal: AbortSignal,
): Promise<boolean> {
  const pin = catalog.pins.get(connection.spec.name);
  const corrections = listCorrections(connection, pin);
  const help = wrap(
    `y trusts and pins it. "TOOL EFFECT" corrects an effect (${EFFECTS.join(", ")}). v shows the full definitions. Enter leaves it ${pin ? "withheld" : "untrusted, so that the effects it declares do not count"}.`,
    terminal.columns - 1,
  ).map(terminal.paint.dim);
  const offer = listProposals(connection, corrections).size > 0 ? wrap(PROPOSALS_HELP, terminal.columns - 1) : [];
  const sandbox = catalog.findSandboxed(connection.spec.name) ? wrap(IN_SANDBOX, terminal.columns - 1) : [];
  let lines = ["", ...serverLines(connection, pin, corrections, terminal), ...sandbox, ...offer, ...help];
  for (;;) {
    const reply = await terminal.ask(lines, `Trust ${formatName(connection.spec.name)}? [y/N] `, signal);
    if (!reply || /^no?$/i.test(reply)) return false;
    if (/^y(?:es)?$/i.test(reply)) break;
    const [, tool = "", effect] = /^(.+?)[\s=:]+(\w+)$/.exec(reply) ?? [];
    const known = EFFECTS.find((name) => name === effect);
    if (/^v(?:iew)?$/i.test(reply)) lines = canonicalJson(connection.tools, 2).split("\n").map(visible);
    else if (/^p$/i.test(reply) && offer.length > 0) {
      const proposals = listProposals(connection, corrections);
      for (const [name, effect] of proposals) corrections.set(name, effect);
      lines = [...proposals].map(([name, effect]) => visible(`  ${name}: ${effect}, ${TREATMENT_BY_EFFECT[effect]}`));
    } else if (connection.spec.effects.has(tool))
      lines = [visible(`The config sets the effect of ${tool}. Change it there.`)];
    else if (known && connection.tools.some(({ name }) => name === tool)) {
      corrections.set(tool, known);
      lines = [visible(`  ${tool}: ${known}, ${TREATMENT_BY_EFFECT[known]}`)];
    } else lines = help;
  }
  pinServer(catalog, connection, corrections);
  return true;
}
