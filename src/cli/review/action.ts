import { resolve } from "node:path";
import { type HeldCall, type HeldFile, listHeldCalls } from "../../approvals/held.js";
import { type Config, readConfig } from "../../config/config.js";
import { parseRules, resolveSetup } from "../../config/setup.js";
import { CAPABLE_HOST } from "../../mcp/host.js";
import { modelKeys } from "../../models/keys.js";
import { openSession, type Session } from "../../session.js";
import { groupBy } from "../../system/data.js";
import { HoldfastError } from "../../system/error.js";
import { expandTilde } from "../../system/home.js";
import { canonicalJson } from "../../system/json.js";
import { realPath } from "../../system/paths.js";
import { Redactor } from "../../system/redact.js";
import { pluralize, visible, visibleProse } from "../../system/visible.js";
import { discard, type ReviewOutcome, review } from "../../toolbox/review.js";
import { hasFailed, wasStopped } from "../../trace/lines.js";
import { readTrace } from "../../trace/read.js";
import { findTrace } from "../../trace/runs.js";
import { EXIT, interruptible, pickWorst } from "../exit.js";
import { agreedConfig, namedOrOwnConfig, showSignIn, toSetupOptions } from "../setup.js";
import { stepLine } from "../terminal/progress.js";
import { createPrompt } from "../terminal/prompt.js";
import { questionLines } from "../terminal/question.js";
import { createPaint } from "../terminal/style.js";
import { Terminal } from "../terminal/terminal.js";
import { shortPath } from "../terminal/text.js";
import type { ReviewFlags } from "./flags.js";

export async function main(reference: string | undefined, flags: ReviewFlags): Promise<number> {
  const files = waiting(reference, flags);
  const terminal = flags.json || files.length === 0 ? undefined : Terminal.open();
  if (!terminal) {
    list(files, flags.json);
    return files.length > 0 ? EXIT.attention : EXIT.done;
  }
  const outcomes: ReviewOutcome[] = [];
  const onOutcome = ({ question }: HeldCall, outcome: ReviewOutcome): void => {
    outcomes.push(outcome);
    if (outcome.kind === "settled") terminal.show([stepLine(outcome.line, terminal.paint, terminal.columns)]);
    else if (outcome.kind === "taken")
      terminal.say(visible(`Another review has already decided this ${question.tool}.`));
    else if (outcome.why) terminal.show([visibleProse(`${visible(question.tool)} is still held. ${outcome.why}`)]);
  };
  return interruptible(async (signal) => {
    try {
      for (const group of groupBySetup(files)) {
        if (!signal.aborted) await reviewGroup(group, { flags, terminal, signal, onOutcome });
      }
      const ran = outcomes.filter((outcome) => outcome.kind === "settled" && !hasFailed(outcome.line)).length;
      const left = files.length - outcomes.filter(({ kind }) => kind !== "waiting").length;
      terminal.say(`${ran} of ${pluralize(files.length, "call")} ran${left > 0 ? `; ${left} still held` : ""}.`);
      return signal.aborted
        ? EXIT.interrupted
        : pickWorst([...outcomes.map(toExitCode), left > 0 ? EXIT.attention : EXIT.done]);
    } finally {
      terminal.close();
    }
  });
}

function waiting(reference: string | undefined, { config, notes }: ReviewFlags): HeldFile[] {
  // A trace only names the run. What is held comes from the user's own folder.
  const header = reference === undefined ? undefined : readTrace(findTrace(reference)).header;
  if (header?.kind === "test")
    throw new HoldfastError(
      "That is the trace of an injection test or the demo, which holds no calls. Name a real run.",
    );
  const configFile = config && namedOrOwnConfig(config)?.file;
  const folder = notes && resolve(expandTilde(notes));
  const fits = (wanted: string | undefined, path: string | undefined): boolean =>
    !wanted || (path !== undefined && realPath(path) === realPath(wanted));
  return listHeldCalls(header?.run).filter(
    ({ held }) => fits(configFile, held.config) && fits(folder, held.notes?.folder),
  );
}

/** The calls by the config and notes folder that they are bound to. */
function groupBySetup(files: readonly HeldFile[]): HeldFile[][] {
  return [...groupBy(files, ({ held }) => canonicalJson([held.config, held.notes])).values()];
}

function heading(group: readonly HeldFile[]): string {
  const { config, notes } = (group[0] as HeldFile).held;
  const runs = [...new Set(group.map(({ held }) => held.run))];
  const bound = [notes && `notes ${shortPath(notes.folder)}`, config && `config ${shortPath(config)}`].filter(Boolean);
  return `${pluralize(group.length, "call")} held by ${runs.length > 3 ? pluralize(runs.length, "run") : runs.join(", ")} (${bound.join(", ")})`;
}

function list(files: readonly HeldFile[], json: boolean | undefined): void {
  if (json) {
    const held = files.map(({ held: { run, id, question }, abandoned }) => {
      const { server, tool, effect, args } = question;
      return { run, id, server, tool, effect, args, outcome: abandoned ? "unknown" : undefined };
    });
    console.log(JSON.stringify({ format: 1, held }));
    return;
  }
  const layout = { paint: createPaint(process.stdout), columns: 120, whole: true };
  for (const group of groupBySetup(files)) {
    const calls = group.flatMap(({ held, abandoned }) => [
      "",
      ...questionLines(held.question, layout).lines,
      ...(abandoned ? ["  A review ended during this call: outcome unknown."] : []),
    ]);
    console.log([heading(group), ...calls, ""].join("\n"));
  }
  console.log(
    files.length > 0 ? 'Nothing has been decided. Run "holdfast review" on a terminal.' : "No calls are held.",
  );
}

interface ReviewContext {
  readonly flags: ReviewFlags;
  readonly terminal: Terminal;
  readonly signal: AbortSignal;
  readonly onOutcome: (held: HeldCall, outcome: ReviewOutcome) => void;
}

async function reviewGroup(
  group: readonly HeldFile[],
  { flags, terminal, signal, onOutcome }: ReviewContext,
): Promise<void> {
  const { config: file, notes } = (group[0] as HeldFile).held;
  terminal.say(heading(group));
  let session: Session;
  let config: Config | undefined;
  try {
    config = file ? await agreedConfig(file, terminal) : namedOrOwnConfig(undefined);
    const only = group.map(({ held }) => held.question.server);
    const setup = resolveSetup({ ...toSetupOptions(flags, config), notes, only });
    session = await openSession(
      { ...setup, allow: [], deny: [] },
      { signal, signIn: showSignIn(terminal), host: CAPABLE_HOST },
    );
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
    terminal.say(visible(error.message));
    if (await terminal.confirm([], "These calls cannot run as things are. Discard them?", signal)) {
      await discard(group, { redactor: new Redactor(modelKeys()) }, onOutcome);
    }
    return;
  }
  try {
    const { catalog, previewer } = session;
    const { configFile } = catalog.setup;
    await review(group, {
      catalog,
      gate: session.createGate(),
      denials: () => parseRules({ config: configFile ? readConfig(configFile) : undefined, deny: flags.deny }).deny,
      ask: createPrompt(terminal, { config, notes: catalog.setup.notes, reviewing: true }),
      previewer,
      signal,
      onOutcome,
    });
  } finally {
    await session.close();
  }
}

function toExitCode(outcome: ReviewOutcome): number {
  if (outcome.kind === "taken") return EXIT.done;
  if (outcome.kind === "waiting") return outcome.why ? EXIT.failed : EXIT.attention;
  return wasStopped(outcome.line) ? EXIT.attention : hasFailed(outcome.line) ? EXIT.failed : EXIT.done;
}
