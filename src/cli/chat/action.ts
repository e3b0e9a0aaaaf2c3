import { formatTool } from "../../gate/syntax.js";
import { HoldfastError } from "../../system/error.js";
import { pluralize, visible } from "../../system/visible.js";
import type { Catalog } from "../../toolbox/catalog.js";
import { EXIT, interruptible } from "../exit.js";
import { type AgentRun, planFromFlags, resumeFlags, startRun, toExitCode } from "../run/agent.js";
import type { RunFlags } from "../run/flags.js";
import { Terminal } from "../terminal/terminal.js";
import { shortPath } from "../terminal/text.js";
import { ChatLine } from "./input.js";

const HELP = [
  "/tools  the tools, their effects and rules",
  "/trace  where this run's trace is",
  "/exit   leave; so does Ctrl-D",
  "Ctrl-C stops a turn. The arrow keys bring back earlier lines.",
  "Pasted text is passed on as untrusted material.",
];

export async function main(flags: RunFlags): Promise<number> {
  const terminal = process.stdin.isTTY ? Terminal.open() : undefined;
  if (!terminal) throw new HoldfastError('A chat needs a terminal. For a pipe or a script, use "holdfast run TASK".');
  const plan = await planFromFlags(flags, true);
  const run = await interruptible(async (signal) => {
    const started = await startRun(plan, signal);
    return signal.aborted ? started.close() : started;
  });
  if (!run) return EXIT.interrupted;
  try {
    if (run.catalog.failures.length > 0) return toExitCode(await run.conversation.send({ task: "" }), run);
    terminal.say(
      visible(`${plan.model.name} with ${pluralize(run.catalog.offered.length, "tool")}. /help lists the commands.`),
    );
    return await converse(run, terminal);
  } finally {
    const { trace } = run.conversation;
    if (trace) terminal.show([terminal.paint.dim(`Go on with: holdfast chat ${resumeFlags(plan, trace)}`)]);
    await run.close();
  }
}

async function converse(run: AgentRun, terminal: Terminal): Promise<number> {
  const { catalog, conversation, progress } = run;
  const line = new ChatLine(terminal, (text) => catalog.redactor.text(text));
  for (;;) {
    const code = await interruptible(async (signal) => {
      const said = await line.read(signal);
      if (signal.aborted) return EXIT.interrupted;
      if (!said || /^\/(?:exit|quit)$/.test(said.task))
        return progress.needsAttention || conversation.held > 0 ? EXIT.attention : EXIT.done;
      if (said.task === "/tools") terminal.show(toolLines(catalog, terminal));
      else if (said.task === "/trace")
        terminal.say(conversation.trace ? shortPath(conversation.trace.file) : "Nothing has been said yet.");
      else if (/^\/\w+$/.test(said.task)) terminal.show(HELP);
      else if (said.task) {
        progress.begin();
        await conversation.send(said, signal);
        if (conversation.trace) progress.close(conversation.trace, conversation.held);
      }
      if (conversation.trace?.failure) return EXIT.failed;
      // Ctrl-C ends only the turn.
      return signal.aborted && signal.reason !== "SIGINT" ? EXIT.interrupted : undefined;
    });
    if (code !== undefined) return code;
  }
}

function toolLines({ entries, allow }: Catalog, { paint }: Terminal): string[] {
  const width = Math.max(...entries.map((entry) => formatTool(entry).length));
  return entries.map((entry) => {
    const rules = allow
      .filter(({ server, tool }) => server === entry.server && tool === entry.tool)
      .map(({ text }) => text);
    const asks = rules.length > 0 ? `asks, except: ${rules.join("; ")}` : "asks";
    const treatment = entry.denial ? "denied" : entry.withheld ? "withheld" : entry.effect === "read" ? "runs" : asks;
    return `${formatTool(entry).padEnd(width)}  ${entry.effect.padEnd(7)}  ${paint.dim(visible(treatment))}`;
  });
}
