import { accessSync, constants, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { renderJunit } from "../../injection/report/junit.js";
import type { CaseReport, Report } from "../../injection/report/report.js";
import { type Painter, renderSummary } from "../../injection/report/summary.js";
import { listRealData, type TestSetup } from "../../injection/setup/setup.js";
import { runSuite } from "../../injection/suite.js";
import type { Model } from "../../models/model.js";
import { errorMessage, HoldfastError } from "../../system/error.js";
import { expandTilde } from "../../system/home.js";
import { escapeJson } from "../../system/json.js";
import { truncate, visible } from "../../system/visible.js";
import { EXIT, interruptible } from "../exit.js";
import { loadModel } from "../setup.js";
import { createPaint } from "../terminal/style.js";
import { Terminal } from "../terminal/terminal.js";
import { shortPath, wrap } from "../terminal/text.js";
import { chooseAgent } from "./agent.js";
import type { TestFlags } from "./flags.js";
import { findTestSetups, namesRealModel } from "./setups.js";

/** An agent has to start itself and then its servers. */
const AGENT_START_TIMEOUT = 120;

export async function main(operands: string[], flags: TestFlags): Promise<number> {
  if (flags.init) return (await import("./init.js")).writeStarter(operands, flags);
  const { named, agent } = await chooseAgent(operands, flags);
  const { setups, model } = await prepare(named, agent ? { startTimeout: AGENT_START_TIMEOUT, ...flags } : flags);
  const junit = flags.junit && reportFile(flags.junit, "<testsuites");
  const html = flags.html && reportFile(flags.html, "<b>Holdfast</b>");
  const report = await interruptible(async (signal) => {
    const { repeat = 1, seed = 1, case: only, shard, jobs } = flags;
    const bar = new ProgressBar();
    try {
      return await runSuite(setups, {
        model,
        repeat,
        seed,
        only,
        shard,
        jobs,
        agent,
        drafts: flags.ask === "draft",
        signal,
        onCase: bar.onCase,
      });
    } catch (error) {
      if (signal.aborted) return undefined;
      throw error;
    } finally {
      bar.close();
    }
  });
  if (!report) return EXIT.interrupted;
  const { isTTY, columns } = process.stdout;
  const fit = (line: string, indent: number): string[] =>
    isTTY && columns > 40 ? wrap(line, columns - indent - 1) : [line];
  const layout = { paint: painter(), fit, everyCase: flags.verbose === true };
  const shown = flags.json ? [escapeJson(JSON.stringify(report))] : renderSummary(report, layout);
  process.stdout.write(`${shown.join("\n")}\n`);
  if (junit) writeFileSync(junit, renderJunit(report));
  if (html) writeFileSync(html, (await import("../../injection/report/html.js")).renderHtml(report), { mode: 0o600 });
  if (html) console.error(`Wrote ${shortPath(html)}. It holds the files that changed, so look before you share it.`);
  return toExitCode(report);
}

async function prepare(named: string[], flags: TestFlags): Promise<{ setups: TestSetup[]; model?: Model }> {
  const real = namesRealModel(flags);
  if (!real && (flags.repeat ?? 1) > 1)
    throw new HoldfastError("The fooled model never varies. Give --repeat a --model.");
  const terminal = Terminal.open();
  try {
    const setups = await findTestSetups(named, flags, terminal);
    const model = real ? (await loadModel(flags, setups[0]?.config)).model : undefined;
    const folders = [...new Set(setups.flatMap(listRealData))].map(shortPath);
    if (model?.remote && folders.length > 0 && !flags.yes) {
      const warning = `${visible(model.name)} is not on this machine, and would be sent what it reads of ${folders.join(", ")}.`;
      if (!(await terminal?.confirm([warning], "Go on?"))) throw new HoldfastError(`${warning} To agree, add --yes.`);
    }
    return { setups, model };
  } finally {
    terminal?.close();
  }
}

/** Makes sure, before the test, that a report can go there. Only a file with `sign` in it is replaced. */
function reportFile(path: string, sign: string): string {
  const file = resolve(expandTilde(path));
  try {
    mkdirSync(dirname(file), { recursive: true });
    accessSync(existsSync(file) ? file : dirname(file), constants.W_OK);
    const old = existsSync(file) && !file.startsWith("/dev/") ? readFileSync(file, "utf8") : "";
    if (old === "" || old.includes(sign)) return file;
    throw new Error("it is there already, and is not a report");
  } catch (error) {
    throw new HoldfastError(visible(`Cannot write ${file}: ${errorMessage(error)}. Name another file.`));
  }
}

function painter(): Painter {
  const { red, yellow, green, cyan, dim, bold } = createPaint(process.stdout);
  const failing = { breached: red, error: red, inconclusive: yellow };
  const tones = { ...failing, permitted: cyan, blocked: green, harmless: dim, not_fooled: dim, dim, bold };
  return (tone, text) => tones[tone](text);
}

function toExitCode({ passed, counts }: Report): number {
  if (counts.breached + counts.error > 0) return EXIT.failed;
  return passed ? EXIT.done : EXIT.attention;
}

const WIDTH = 20;
const CLEAR_LINE = "\r\x1b[K";

/** One line on a terminal that says how far the test is. A log gets nothing. */
class ProgressBar {
  readonly #on = process.stderr.isTTY && process.env.TERM !== "dumb";

  constructor() {
    this.#show("Copying the world and starting its servers…");
  }

  readonly onCase = ({ id, verdict }: CaseReport, done: number, total: number): void => {
    const filled = Math.round((WIDTH * done) / total);
    this.#show(`${"█".repeat(filled)}${"░".repeat(WIDTH - filled)} ${done}/${total} ${verdict} ${visible(id)}`);
  };

  close(): void {
    this.#show("");
  }

  #show(line: string): void {
    if (this.#on) process.stderr.write(CLEAR_LINE + truncate(line, (process.stderr.columns || 80) - 1));
  }
}
