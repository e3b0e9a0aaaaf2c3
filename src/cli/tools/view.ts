import { formatName } from "../../gate/syntax.js";
import { CHECKS } from "../../lint/checks.js";
import { pluralize, visible } from "../../system/visible.js";
import type { Layout } from "../terminal/style.js";
import { shellWord, shortPath, wrapSentence } from "../terminal/text.js";
import { TREATMENT_BY_EFFECT } from "../treatment.js";
import type { ServerReport, ToolReport, ToolsReport } from "./report.js";

const MAX_NAME_COLUMN = 32;

/** The report for a person: each server's tools, then its findings, then the warnings. */
export function reportLines({ servers, absent, warnings }: ToolsReport, layout: Layout): string[] {
  const { paint } = layout;
  const findings = servers.reduce((sum, server) => sum + server.findings.length, 0);
  const blocks = [
    ...servers.flatMap((server) => [serverLines(server, layout), ...findingBlocks(server, layout)]),
    absent.map((name) => `${paint.bold(formatName(name))}: disabled or denied, so not started`),
    warnings.flatMap((warning) => wrapSentence(`Warning: ${warning}`, 0, layout).map(paint.yellow)),
    [`${pluralize(findings, "finding")}, ${pluralize(warnings.length, "warning")}.`],
  ];
  return blocks.filter((block) => block.length > 0).flatMap((block, index) => (index > 0 ? ["", ...block] : block));
}

function serverLines({ name, trust, failure, tools, tokens, probed, folder }: ServerReport, layout: Layout): string[] {
  const { paint } = layout;
  const title = paint.bold(formatName(name));
  if (failure) return [title, ...failure.split("\n").flatMap((line) => wrapSentence(line, 2, layout).map(paint.red))];
  const width = Math.min(Math.max(...tools.map((tool) => formatName(tool.name).length)), MAX_NAME_COLUMN);
  const remarks = [
    folder?.sandboxed &&
      `Each call runs at once in the sandbox, on a mirror of ${shortPath(folder.path)}, and asks only if it has changed a file.`,
    folder?.sandboxed === false && `What its calls change in ${shortPath(folder.path)} can be undone.`,
    trust === "not trusted" && `Its annotations count once you trust it: holdfast trust ${shellWord(name)}`,
    probed &&
      (probed.length > 0
        ? `Probed ${pluralize(probed.length, "read tool")} with bad arguments.`
        : "Nothing was probed: only a tool whose effect is read is called."),
  ];
  return [
    `${title} (${trust}): ${pluralize(tools.length, "tool")}, about ${pluralize(tokens, "token")}`,
    ...tools.flatMap((tool) => toolLines(tool, width, layout)),
    ...remarks.flatMap((remark) => (remark ? wrapSentence(remark, 2, layout).map(paint.dim) : [])),
  ];
}

function toolLines(tool: ToolReport, width: number, layout: Layout): string[] {
  const { paint } = layout;
  const { name, effect, effectFrom, gate, rules, withheld, offeredAs } = tool;
  const treatment = {
    runs: TREATMENT_BY_EFFECT.read,
    asks: effect === "unknown" ? "asks" : TREATMENT_BY_EFFECT[effect],
    denied: `denied by ${rules[0]}`,
    withheld: `withheld: it ${withheld}`,
  }[gate];
  const source = effectFrom === "config" || effectFrom === "lock" ? ` (effect from the ${effectFrom})` : "";
  const colour = { runs: paint.green, asks: paint.yellow, denied: paint.dim, withheld: paint.red }[gate];
  const more = [
    ...(gate === "asks" ? rules.map((rule) => `but runs by the rule ${rule}`) : []),
    ...(offeredAs && gate !== "denied" ? [`the model knows it as ${offeredAs}`] : []),
  ];
  return [
    `  ${formatName(name).padEnd(width)}  ${effect.padEnd(7)}  ${colour(visible(treatment))}${paint.dim(source)}`,
    ...more.flatMap((line) => wrapSentence(line, width + 13, layout)),
  ];
}

/** One block for each kind of finding, so that its mend is said once. */
function findingBlocks({ findings }: ServerReport, layout: Layout): string[][] {
  return Object.entries(CHECKS).map(([check, { problem, mend }]) => {
    const found = findings.filter((finding) => finding.check === check);
    if (found.length === 0) return [];
    const places = found.map(({ tool, detail }) =>
      [tool === undefined ? "the server" : formatName(tool), detail].filter(Boolean).join(": "),
    );
    return [
      ...wrapSentence(`${problem} [${check}]`, 2, layout).map(layout.paint.yellow),
      ...(found.some(({ detail }) => detail) ? places : [places.join(", ")]).flatMap((place) =>
        wrapSentence(place, 4, layout),
      ),
      ...wrapSentence(`Mend: ${mend}`, 2, layout).map(layout.paint.dim),
    ];
  });
}
