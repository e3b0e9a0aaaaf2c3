import { resolveSetup, type Setup } from "../../config/setup.js";
import { CAPABLE_HOST } from "../../mcp/host.js";
import { openSession, type Session } from "../../session.js";
import { HoldfastError } from "../../system/error.js";
import { escapeUnicode } from "../../system/visible.js";
import type { CatalogOptions } from "../../toolbox/catalog.js";
import { EXIT, interruptible } from "../exit.js";
import { chooseConfig, showSignIn, toSetupOptions } from "../setup.js";
import { createPaint } from "../terminal/style.js";
import { Terminal } from "../terminal/terminal.js";
import type { ToolsFlags } from "./flags.js";
import { reportOn, type ToolsReport } from "./report.js";
import { reportLines } from "./view.js";

export async function main(flags: ToolsFlags): Promise<number> {
  const terminal = Terminal.open(false);
  try {
    const setup = resolveSetup(toSetupOptions(flags, await chooseConfig(flags.config, terminal)));
    return await interruptible(async (signal) => {
      const { session, mistake } = await open(setup, { signal, signIn: showSignIn(terminal), host: CAPABLE_HOST });
      const report = await reportOn(session, flags.probe === true && !mistake, signal).finally(() => session.close());
      if (signal.aborted) return EXIT.interrupted;
      process.stdout.write(
        `${formatReport(JSON.parse(session.catalog.redactor.json(report)) as ToolsReport, flags)}\n`,
      );
      if (mistake) throw mistake;
      const flawed = report.warnings.length > 0 || report.servers.some(({ findings }) => findings.length > 0);
      return report.servers.some(({ failure }) => failure) || (flags.strict && flawed) ? EXIT.failed : EXIT.done;
    });
  } finally {
    terminal?.close();
  }
}

/** A rule that fits no tool sends the user here for the right name, so the tools are then listed without the rules. */
async function open(setup: Setup, options: CatalogOptions): Promise<{ session: Session; mistake?: Error }> {
  try {
    return { session: await openSession(setup, options) };
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
    const mistake = new HoldfastError(`${error.message} The tools are listed here as they are with no rules.`);
    return { session: await openSession({ ...setup, allow: [], deny: [] }, options), mistake };
  }
}

function formatReport(report: ToolsReport, { json }: ToolsFlags): string {
  // In ASCII, so that nothing a server said can steer the terminal that shows the JSON.
  if (json) return JSON.stringify(report, null, 2).replace(/[^\n -~]/g, escapeUnicode);
  return reportLines(report, { paint: createPaint(process.stdout), columns: process.stdout.columns || 100 }).join("\n");
}
