import { existsSync } from "node:fs";
import { type Config, FILES, NOTES } from "../../config/config.js";
import { readPins } from "../../config/lock.js";
import { filesSpec, notesSpec } from "../../config/servers.js";
import { appliesTo, parseRules } from "../../config/setup.js";
import { TOOLS as FILES_TOOLS } from "../../files/definitions.js";
import type { Effect } from "../../gate/call.js";
import { TOOLS } from "../../notes/tools/definitions.js";
import { HoldfastError } from "../../system/error.js";
import { pluralize, truncate, visible } from "../../system/visible.js";
import { type Replayed, replay } from "../../toolbox/replay.js";
import { formatCutLines } from "../../trace/format.js";
import type { Trace } from "../../trace/read.js";
import { isOwnTrace } from "../../trace/runs.js";
import { formatToolLabel } from "../../trace/summary.js";
import { EXIT } from "../exit.js";
import { agreedConfig, chooseConfig } from "../setup.js";
import { print, printReport, stdoutLayout } from "../terminal/output.js";
import type { Layout } from "../terminal/style.js";
import { Terminal } from "../terminal/terminal.js";
import { briefArguments, shortPath, wrapSentence } from "../terminal/text.js";
import type { TraceFlags } from "./flags.js";
import { resolveWithoutStarting } from "./unstarted.js";

const WAS = { runs: "ran unasked", asks: "needed approval", refused: "was refused" };
const NOW = { runs: "would run unasked", asks: "would need approval", refused: "would be refused" };

/** Shows the calls of a run that today's rules treat differently. */
export async function checkRun(trace: Trace, flags: TraceFlags): Promise<number> {
  if (trace.header.kind === "undo") throw new HoldfastError("An undo makes no calls to check. Name another run.");
  const config = await chooseRunConfig(trace, flags.config);
  const { notes, files } = trace.header;
  const theirs = (config?.servers ?? []).map((server) => resolveWithoutStarting(server));
  const { allow, deny } = parseRules({ config, notes, files, allow: flags.allow, deny: flags.deny });
  const applies = appliesTo([NOTES, ...(files ? [FILES] : []), ...theirs.map(({ name }) => name)]);
  const calls = replay(trace, {
    allow: allow.filter(applies),
    deny: deny.filter(applies),
    configFile: config?.file,
    servers: [
      { ...notesSpec({ folder: "" }), effects: listEffects(TOOLS) },
      ...(files ? [{ ...filesSpec({ files }), effects: listEffects(FILES_TOOLS) }] : []),
      ...theirs,
    ],
    pins: config ? readPins(config.file) : new Map(),
  });
  const differing = calls.filter(({ was, now }) => was !== now);
  if (flags.json) {
    const differences = differing.map(({ line: { step, server, tool, args, gate }, was, now, reason }) => {
      return { step, server, tool, args, verdict: gate.verdict, was, now, reason };
    });
    printReport({ run: trace.header.run, config: config?.file, checked: calls.length, differences, cut: trace.cut });
  } else {
    const layout = stdoutLayout();
    const rules = config ? `the rules of ${shortPath(config.file)}` : "no config";
    const given = flags.allow || flags.deny ? " and your flags" : "";
    const count = differing.length > 0 ? pluralize(differing.length, "verdict") : "no verdict";
    print([
      ...differing.flatMap((call) => formatDifference(call, layout)),
      ...(trace.cut.length > 0 ? [formatCutLines(trace.cut)] : []),
      `Checked ${pluralize(calls.length, "call")} with ${rules}${given}: ${count} would differ.`,
    ]);
  }
  return differing.length > 0 ? EXIT.attention : EXIT.done;
}

function listEffects(tools: Readonly<Record<string, { effect: Effect }>>): Map<string, Effect> {
  return new Map(Object.entries(tools).map(([tool, { effect }]) => [tool, effect]));
}

/** As on a resume, the trace's config is used only if the trace is in the user's own folder. */
async function chooseRunConfig({ file, header }: Trace, named: string | undefined): Promise<Config | undefined> {
  const own = named === undefined && isOwnTrace({ run: header.run, file }) ? header.config : undefined;
  const terminal = Terminal.open();
  try {
    return await (own && existsSync(own) ? agreedConfig(own, terminal) : chooseConfig(named, terminal));
  } finally {
    terminal?.close();
  }
}

function formatDifference({ line, was, now, reason }: Replayed, layout: Layout): string[] {
  const { paint, columns } = layout;
  const name = visible(truncate(formatToolLabel(line), 60));
  const brief = briefArguments(line.args, Math.max(columns - name.length - 6, 12));
  return [
    `${paint.dim(String(line.step).padStart(3))} ${name} ${paint.dim(brief)}`,
    ...wrapSentence(`${WAS[was]}; now ${NOW[now]}: ${truncate(reason, 400)}`, 4, layout).map(
      now === "runs" ? paint.red : paint.yellow,
    ),
  ];
}
