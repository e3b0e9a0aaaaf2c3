import { structuredPatch } from "diff";
import type { Pin } from "../../config/lock.js";
import { declaredEffect } from "../../gate/call.js";
import { formatName } from "../../gate/syntax.js";
import type { Connection } from "../../mcp/connection.js";
import { canonicalJson } from "../../system/json.js";
import { pluralize } from "../../system/visible.js";
import { serverChange } from "../../toolbox/trust.js";
import type { Layout } from "../terminal/style.js";
import { paintDiff, wrapSentence } from "../terminal/text.js";
import { TREATMENT_BY_EFFECT } from "../treatment.js";
import { type Corrections, listProposals } from "./pins.js";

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
