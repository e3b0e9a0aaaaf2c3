import { resolve } from "node:path";
import { type Config, FILES, NOTES } from "../../config/config.js";
import { parseRules, resolveSetup } from "../../config/setup.js";
import { CAPABLE_HOST } from "../../mcp/host.js";
import { modelKeys } from "../../models/keys.js";
import { describeInCode, type HeldFile, listHeldCalls } from "../../review/held.js";
import { discard } from "../../review/log.js";
import { followFolder } from "../../review/moved-folder.js";
import type { Reviewer } from "../../review/reviewer.js";
import type { ReviewSummary } from "../../review/summary.js";
import { openSession, type Session } from "../../session.js";
import { groupBy } from "../../system/data.js";
import { HoldfastError } from "../../system/error.js";
import { expandTilde } from "../../system/home.js";
import { canonicalJson } from "../../system/json.js";
import { realPath, tryStat } from "../../system/paths.js";
import { Redactor } from "../../system/redact.js";
import { visible } from "../../system/visible.js";
import { readTrace } from "../../trace/read.js";
import { findTrace } from "../../trace/runs.js";
import { EXIT, interruptible } from "../exit.js";
import { agreedConfig, namedOrOwnConfig, showSignIn, toSetupOptions } from "../setup.js";
import { Terminal } from "../terminal/terminal.js";
import type { ReviewFlags } from "./flags.js";
import { formatHeading, printJson, printList } from "./list.js";
import { createReviewer } from "./prompt.js";
import { ReviewReport } from "./report.js";

export async function main(reference: string | undefined, flags: ReviewFlags): Promise<number> {
  const runs = [
    ...groupBy(listWaiting(reference, flags), ({ held }) =>
      canonicalJson([held.run, held.config, held.notes, held.files]),
    ).values(),
  ];
  const terminal = flags.json || runs.length === 0 ? undefined : Terminal.open();
  if (!terminal) {
    if (flags.web && runs.length > 0)
      throw new HoldfastError("--web shows its link only on a terminal, and there is none. Run it in one.");
    const isNarrowed = Boolean(reference ?? flags.notes ?? flags.files ?? flags.config);
    await (flags.json ? printJson(runs.flat()) : printList(runs, isNarrowed));
    return runs.length > 0 ? EXIT.attention : EXIT.done;
  }
  const web = flags.web ? await (await import("./web.js")).ReviewServer.start() : undefined;
  if (web) terminal.show(["Open this link to review. Ctrl-C leaves all that is undecided held.", web.url]);
  const report = new ReviewReport(terminal);
  return interruptible(async (signal) => {
    let farewell: ReviewSummary = { lines: ["The review failed. The terminal says why."], drafts: [] };
    try {
      for (const [index, files] of runs.entries()) {
        const place = runs.length > 1 ? `Draft ${index + 1} of ${runs.length}` : undefined;
        for (const { held } of files) report.onOutcome(held, { kind: "waiting" });
        if (!signal.aborted)
          await reviewRun(files, { flags, terminal, signal, report, place, reviewer: web?.createReviewer(place) });
      }
      const { summary, code } = report.close(true);
      farewell = summary;
      return signal.aborted ? EXIT.interrupted : code;
    } finally {
      terminal.close();
      await web?.close(farewell, signal);
    }
  });
}

function listWaiting(reference: string | undefined, { config, notes, files }: ReviewFlags): HeldFile[] {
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
  return listHeldCalls(header?.run)
    .map((file) => (folder ? followFolder(file, folder, header !== undefined) : file))
    .filter(({ held }) => fits(configFile, held.config) && fits(folder, held.notes?.folder))
    .filter(({ held }) => fits(files && resolve(expandTilde(files)), held.files?.folder));
}

interface ReviewContext {
  readonly flags: ReviewFlags;
  readonly terminal: Terminal;
  readonly signal: AbortSignal;
  readonly report: ReviewReport;
  /** "Draft 2 of 3", if there are several. */
  readonly place?: string;
  /** In place of the terminal's. */
  readonly reviewer?: Reviewer;
}

async function reviewRun(files: readonly HeldFile[], context: ReviewContext): Promise<void> {
  const {
    flags,
    terminal,
    signal,
    report: { onOutcome },
  } = context;
  const { config: file, notes, files: scope } = (files[0] as HeldFile).held;
  terminal.say(`${context.place ? `${context.place}: ` : ""}${formatHeading(files)}`);
  let session: Session;
  let config: Config | undefined;
  try {
    if (files.every(({ held }) => held.inCode && !held.plan))
      throw new HoldfastError(describeInCode((files[0] as HeldFile).held));
    config = file ? await agreedConfig(file, terminal) : namedOrOwnConfig(undefined);
    // The review applies a plan itself, and so needs no server for it: only the limits of the run's folders.
    const own = [notes && NOTES, scope && FILES].filter((name) => name !== undefined);
    const sent = files.flatMap(({ held }) => (held.plan ? [] : held.question.server));
    const only = files.some(({ held }) => held.plan) ? [...own, ...sent] : sent;
    const setup = resolveSetup({ ...toSetupOptions(flags, config), notes, files: scope, only });
    const servers = setup.servers.filter(({ name }) => !own.includes(name as typeof NOTES));
    const options = { signal, signIn: showSignIn(terminal), host: CAPABLE_HOST };
    session = await openSession({ ...setup, servers, allow: [], deny: [] }, options);
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
    terminal.say(visible(error.message));
    if (notes && !tryStat(notes.folder))
      terminal.say('If that folder has moved, run "holdfast review --notes FOLDER".');
    // Whoever reviews on a page is not at the terminal.
    if (context.reviewer) for (const { held } of files) onOutcome(held, { kind: "waiting", why: error.message });
    else if (await terminal.confirm([], "These calls cannot run as things are. Discard them?", signal)) {
      await discard(files, { redactor: new Redactor(modelKeys()) }, onOutcome);
    }
    return;
  }
  try {
    const {
      reviewer = createReviewer(terminal, {
        config,
        notes: session.catalog.setup.notes,
        files: session.catalog.setup.files,
        showsTask: true,
      }),
    } = context;
    await session.review(files, {
      reviewer,
      signal,
      onOutcome,
      interruptible,
      deny: parseRules({ deny: flags.deny, notes, files: scope }).deny,
    });
  } finally {
    await session.close();
  }
}
