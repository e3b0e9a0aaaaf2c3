import { structuredPatch } from "diff";
import { savePin } from "../../config/edit.js";
import { type Pin, readPins } from "../../config/lock.js";
import { declaredEffect, EFFECTS, type Effect } from "../../gate/call.js";
import { formatName } from "../../gate/syntax.js";
import { proposeEffect } from "../../lint/annotations.js";
import type { Connection } from "../../mcp/connection.js";
import { HoldfastError } from "../../system/error.js";
import { canonicalJson } from "../../system/json.js";
import { pluralize, visible } from "../../system/visible.js";
import type { Catalog } from "../../toolbox/catalog.js";
import { serverChange } from "../../toolbox/trust.js";
import type { Layout } from "../terminal/style.js";
import type { Terminal } from "../terminal/terminal.js";
import { paintDiff, wrap, wrapSentence } from "../terminal/text.js";
import { TREATMENT_BY_EFFECT } from "../treatment.js";

type Corrections = Map<string, Effect>;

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

export function pinServer(catalog: Catalog, connection: Connection, corrections: Corrections): void {
  const { configFile } = catalog.setup;
  if (!configFile) throw new HoldfastError("There is no config to keep a lock beside. Name one with --config.");
  const { spec, instructions, tools } = connection;
  const effects = corrections.size > 0 ? Object.fromEntries(corrections) : undefined;
  const pin = { launch: spec.launch, instructions, tools, effects };
  savePin(configFile, spec.name, pin);
  catalog.repin(new Map(catalog.pins).set(spec.name, readPins(configFile).get(spec.name) ?? pin));
}

/** The earlier corrections that still stand. One that made a tool run freely does not outlive a change to that tool. */
export function listCorrections(connection: Connection, pin: Pin | undefined): Corrections {
  const entries = Object.entries(pin?.effects ?? {}).filter(([name, effect]) => {
    const [before, now] = [pin?.tools, connection.tools].map((tools) => tools?.find((tool) => tool.name === name));
    return now && (effect === "destroy" || effect === "send" || canonicalJson(before) === canonicalJson(now));
  });
  return new Map(entries);
}

/** An effect for each tool that declares none and has been given none, where its name suggests one. */
export function listProposals({ spec, tools }: Connection, corrections: Corrections): Corrections {
  const open = tools.filter(({ name }) => !spec.effects.has(name) && !corrections.has(name));
  return new Map(open.flatMap((tool) => [proposeEffect(tool) ?? []].flat().map((effect) => [tool.name, effect])));
}

/** A server's tools and their effects, and what differs from its pin. */
export function serverLines(
  connection: Connection,
  pin: Pin | undefined,
  corrections: Corrections,
  layout: Layout,
): string[] {
  const { paint } = layout;
  const { spec, instructions, tools } = connection;
  const lines = [paint.bold(`Server ${formatName(spec.name)}: ${pluralize(tools.length, "tool")}`)];
  if (pin && serverChange(connection, pin)) {
    const parts = ({ launch, instructions }: Pick<Pin, "launch" | "instructions">): object => ({
      launch,
      instructions,
    });
    lines.push(paint.yellow("  Its start or its instructions changed:"));
    lines.push(...difference(parts(pin), parts({ launch: spec.launch, instructions }), layout));
  } else {
    lines.push(...wrapSentence(`Started as ${JSON.stringify(spec.launch)}`, 2, layout).map(paint.dim));
    if (instructions && !pin)
      lines.push(...wrapSentence(`It tells the model: ${instructions}`, 2, layout).map(paint.dim));
  }
  const proposals = listProposals(connection, corrections);
  for (const tool of tools) {
    const before = pin?.tools.find(({ name }) => name === tool.name);
    const changed = before && canonicalJson(before) !== canonicalJson(tool);
    const chosen = spec.effects.get(tool.name) ?? corrections.get(tool.name);
    const effect = chosen ?? declaredEffect(tool.annotations);
    const from = spec.effects.has(tool.name)
      ? "config"
      : chosen
        ? "your correction"
        : tool.annotations
          ? "declared"
          : "declares nothing";
    const mark = changed ? " CHANGED" : pin && !before ? " NEW" : "";
    const proposal = proposals.has(tool.name) ? `. Proposed: ${paint.bold(String(proposals.get(tool.name)))}` : "";
    const colour = effect === "read" ? paint.green : paint.yellow;
    lines.push(
      `  ${paint.bold(formatName(tool.name))}${paint.red(mark)}  ${colour(effect)} (${from}): ${TREATMENT_BY_EFFECT[effect]}${proposal}`,
    );
    if (changed) lines.push(...difference(before, tool, layout));
    else if (!before) lines.push(...wrapSentence(tool.description ?? "(no description)", 4, layout).map(paint.dim));
  }
  const gone = (pin?.tools ?? []).filter((before) => !tools.some(({ name }) => name === before.name));
  return [...lines, ...gone.map(({ name }) => `  ${formatName(name)} is gone`)];
}

function difference(before: unknown, now: unknown, { paint, columns }: Layout): string[] {
  const [old, current] = [before, now].map((value) => `${canonicalJson(value, 1)}\n`);
  const { hunks } = structuredPatch("", "", old ?? "", current ?? "", "", "", { context: 1 });
  return paintDiff(hunks.flatMap(({ lines }) => lines).join("\n"), paint, columns - 5).map((row) => `    ${row}`);
}

export function isAsPinned(connection: Connection, pin: Pin | undefined): boolean {
  const sorted = (tools: Pin["tools"]): string => canonicalJson(tools.toSorted((a, b) => (a.name < b.name ? -1 : 1)));
  return pin !== undefined && !serverChange(connection, pin) && sorted(pin.tools) === sorted(connection.tools);
}
