import { resolve } from "node:path";
import { type HeldCall, type HeldFile, listHeldCalls } from "../../approvals/held.js";
import { discard, type Fate, review } from "../../approvals/review.js";
import { type Config, readConfig } from "../../config/config.js";
import { parseRules, resolveSetup } from "../../config/setup.js";
import { CAPABLE_HOST } from "../../mcp/host.js";
import { modelKeys } from "../../models/keys.js";
import { notesPreviewer } from "../../previews.js";
import { HoldfastError } from "../../system/error.js";
import { expandTilde } from "../../system/home.js";
import { canonicalJson } from "../../system/json.js";
import { realPath } from "../../system/paths.js";
import { Redactor } from "../../system/redact.js";
import { pluralize, visible, visibleProse } from "../../system/visible.js";
import { Catalog } from "../../toolbox/catalog.js";
import { hasFailed, wasStopped } from "../../trace/lines.js";
import { readTrace } from "../../trace/read.js";
import { findTrace } from "../../trace/runs.js";
import { EXIT, interruptible, worstOf } from "../exit.js";
import { agreedConfig, namedOrOwnConfig, toSetupOptions } from "../setup.js";
import { signInOn } from "../sign-in.js";
import { stepLine } from "../terminal/progress.js";
import { promptOn } from "../terminal/prompt.js";
import { questionLines } from "../terminal/question.js";
import { paintFor } from "../terminal/style.js";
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
  const fates: Fate[] = [];
  const onFate = ({ question }: HeldCall, fate: Fate): void => {
    fates.push(fate);
    if (fate.kind === "settled") terminal.show([stepLine(fate.line, terminal.paint, terminal.columns)]);
    else if (fate.kind === "taken") terminal.say(visible(`Another review has already decided this ${question.tool}.`));
    else if (fate.why) terminal.show([visibleProse(`${visible(question.tool)} is still held. ${fate.why}`)]);
  };
  return interruptible(async (signal) => {
    try {
      for (const group of groupsOf(files)) {
        if (!signal.aborted) await reviewGroup(group, { flags, terminal, signal, onFate });
      }
      const ran = fates.filter((fate) => fate.kind === "settled" && !hasFailed(fate.line)).length;
      const left = files.length - fates.filter(({ kind }) => kind !== "waiting").length;
      terminal.say(`${ran} of ${pluralize(files.length, "call")} ran${left > 0 ? `; ${left} still held` : ""}.`);
      return signal.aborted
        ? EXIT.interrupted
        : worstOf([...fates.map(exitCodeOf), left > 0 ? EXIT.attention : EXIT.done]);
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
function groupsOf(files: readonly HeldFile[]): HeldFile[][] {
  const groups = new Map<string, HeldFile[]>();
  for (const file of files) {
    const key = canonicalJson([file.held.config, file.held.notes]);
    if (!groups.get(key)?.push(file)) groups.set(key, [file]);
  }
  return [...groups.values()];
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
  const layout = { paint: paintFor(process.stdout), columns: 120, whole: true };
  for (const group of groupsOf(files)) {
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

interface Sitting {
  readonly flags: ReviewFlags;
  readonly terminal: Terminal;
  readonly signal: AbortSignal;
  readonly onFate: (held: HeldCall, fate: Fate) => void;
}

async function reviewGroup(group: readonly HeldFile[], { flags, terminal, signal, onFate }: Sitting): Promise<void> {
  const { config: file, notes } = (group[0] as HeldFile).held;
  terminal.say(heading(group));
  let catalog: Catalog;
  let config: Config | undefined;
  try {
    config = file ? await agreedConfig(file, terminal) : namedOrOwnConfig(undefined);
    const only = group.map(({ held }) => held.question.server);
    const setup = resolveSetup({ ...toSetupOptions(flags, config), notes, only });
    catalog = await Catalog.open(
      { ...setup, allow: [], deny: [] },
      { signal, secrets: modelKeys(), signIn: signInOn(terminal), host: CAPABLE_HOST },
    );
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
    terminal.say(visible(error.message));
    if (await terminal.confirm([], "These calls cannot run as things are. Discard them?", signal)) {
      await discard(group, { redactor: new Redactor(modelKeys()) }, onFate);
    }
    return;
  }
  try {
    const { configFile } = catalog.setup;
    await review(group, {
      catalog,
      denials: () => parseRules({ config: configFile ? readConfig(configFile) : undefined, deny: flags.deny }).deny,
      ask: promptOn(terminal, { config, notes: catalog.setup.notes, reviewing: true }),
      previewer: notesPreviewer(catalog.setup.notes),
      signal,
      onFate,
    });
  } finally {
    await catalog.close();
  }
}

function exitCodeOf(fate: Fate): number {
  if (fate.kind === "taken") return EXIT.done;
  if (fate.kind === "waiting") return fate.why ? EXIT.failed : EXIT.attention;
  return wasStopped(fate.line) ? EXIT.attention : hasFailed(fate.line) ? EXIT.failed : EXIT.done;
}
