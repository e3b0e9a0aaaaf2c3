import { Conversation, type ConversationOptions, type Ending } from "../../agent/conversation.js";
import { type RunSettings, resolveRun } from "../../resume.js";
import type { AskMode } from "../../review/draft.js";
import { listScopeNotices, openSession, type Session } from "../../session.js";
import { HoldfastError } from "../../system/error.js";
import type { Stop } from "../../trace/lines.js";
import { isOwnTrace, type RunFile } from "../../trace/runs.js";
import { EXIT, interruptible } from "../exit.js";
import { ReviewReport } from "../review/report.js";
import { agreedConfig, chooseConfig, namedOrOwnConfig, showSignIn, toSetupOptions } from "../setup.js";
import { Progress } from "../terminal/progress.js";
import type { PromptOptions } from "../terminal/prompt.js";
import { Terminal } from "../terminal/terminal.js";
import { shellWord } from "../terminal/text.js";
import { listWarnings } from "../warnings.js";
import type { RunFlags } from "./flags.js";
import { offerInstructions } from "./instructions.js";

/** What `run` and `chat` have worked out from their flags. */
export interface CommandSettings extends RunSettings {
  readonly flags: RunFlags;
  readonly ask: AskMode;
  /** Set if the user is asked while the run goes on. */
  readonly terminal?: Terminal;
}

export interface StartedRun {
  readonly session: Session;
  readonly conversation: Conversation;
  /** What the conversation was made with. */
  readonly options: ConversationOptions;
  readonly progress: Progress;
  close(): Promise<void>;
}

export async function resolveFlags(flags: RunFlags, hasTask: boolean): Promise<CommandSettings> {
  const { resume, model, baseUrl, instructions } = flags;
  const terminal = Terminal.open(flags.ask === "now");
  if (flags.ask === "now" && !terminal) {
    throw new HoldfastError(
      "--ask now needs a terminal, and there is none. Use --ask draft or later, or rules with --allow.",
    );
  }
  if (resume && flags.trace) throw new HoldfastError("A resumed run goes on in its own trace. Leave out --trace.");
  const settings = await resolveRun({
    ...toSetupOptions(flags, flags.config === undefined ? undefined : namedOrOwnConfig(flags.config)),
    ...{ resume, hasTask, model, baseUrl, instructions },
    findConfig: (file) => (file ? agreedConfig(file, terminal) : chooseConfig(undefined, terminal)),
  });
  const usual =
    settings.resume?.header.ask ?? settings.config?.data.ask ?? (terminal || hasDraft(settings) ? "draft" : "never");
  const ask = flags.ask ?? (usual === "now" && !terminal ? "never" : usual);
  const asked = ask === "now" || ask === "draft" ? terminal : undefined;
  const { notes } = settings.setup;
  const used = settings.instructions ?? (notes && (await offerInstructions(notes, asked)));
  return { ...settings, flags, ask, terminal: asked, instructions: used };
}

function hasDraft({ resume }: RunSettings): boolean {
  return resume?.steps.some((line) => "draft" in line) === true;
}

/** `undoCommand` is what a review offers to take its changes back, if not `holdfast undo`. */
export async function startRun(
  settings: CommandSettings,
  signal: AbortSignal,
  undoCommand?: string,
): Promise<StartedRun> {
  const { flags, config, setup, terminal } = settings;
  const session = await openSession(setup, { signal, signIn: showSignIn(terminal) });
  const { catalog } = session;
  const close = async (): Promise<void> => {
    terminal?.close();
    await session.close();
  };
  try {
    const progress = await Progress.create({ json: flags.json, redact: (text) => catalog.redactor.text(text) });
    const { onLine, onText, onNotice, onWaiting } = progress;
    if (terminal && catalog.entries.some(({ trusted, denial }) => !trusted && !denial)) {
      await (await import("../trust/prompts.js")).offerTrust(catalog, terminal, signal);
    }
    for (const notice of [...(await listScopeNotices(setup)), ...listWarnings(catalog)]) onNotice(notice);
    const asking =
      terminal && askOnTerminal(terminal, { config, notes: setup.notes, files: setup.files, undoCommand }, progress);
    const options = { ...settings, ...asking, traceFile: flags.trace, onLine, onText, onNotice, onWaiting };
    const conversation = new Conversation(session, options);
    for (const notice of conversation.notices) progress.warn(notice);
    return { session, conversation, options, progress, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** The prompt and the review, each loaded when it is first needed. */
export function askOnTerminal(
  terminal: Terminal,
  { undoCommand, ...given }: PromptOptions & { undoCommand?: string },
  progress: Progress,
): Required<Pick<ConversationOptions, "approver" | "reviewing" | "askToGoOn">> {
  const onUnsaved = (): void => {
    progress.needsAttention = true;
  };
  const options = { ...given, onUnsaved };
  const report = new ReviewReport(terminal, undoCommand);
  return {
    async approver(questions, signal) {
      progress.pause();
      return (await import("../terminal/prompt.js")).createPrompt(terminal, { ...options, canDraft: true })(
        questions,
        signal,
      );
    },
    askToGoOn(what, signal) {
      progress.pause();
      return terminal.confirm([], terminal.paint.yellow(`${what}. Go on?`), signal);
    },
    reviewing: {
      async reviewer(review, signal) {
        progress.pause();
        return (await import("../review/prompt.js")).createReviewer(terminal, options)(review, signal);
      },
      onOutcome: report.onOutcome,
      interruptible,
      onEnd: () => report.close(false),
    },
  };
}

/** The flags that take the run up again. A trace outside the user's own folder does not bring its set-up back. */
export function resumeFlags({ flags, setup, model }: CommandSettings, trace: RunFile): string {
  const given = {
    config: setup.configFile,
    notes: setup.notes?.folder,
    files: setup.files?.folder,
    instructions: flags.instructions && setup.instructionsFile,
    model: model.name,
    "base-url": flags.baseUrl && "URL",
  };
  const more = Object.entries(given).flatMap(([name, value]) => (value ? [`--${name}`, value] : []));
  return ["--resume", trace.run, ...(isOwnTrace(trace) ? [] : more)].map(shellWord).join(" ");
}

const LIMITS: readonly Stop[] = ["steps", "tokens", "time", "repeats", "context"];

export function toExitCode(
  ending: Ending,
  { progress, conversation }: Pick<StartedRun, "progress" | "conversation">,
): number {
  const stopped = "stopped" in ending ? ending.stopped : undefined;
  if (stopped === "interrupted") return EXIT.interrupted;
  const isFailure = stopped ? !LIMITS.includes(stopped) : isEmptyAnswer(ending);
  if (conversation.trace?.failure || conversation.failures.length > 0 || isFailure) return EXIT.failed;
  if (stopped) return EXIT.limit;
  return progress.needsAttention || conversation.held > 0 ? EXIT.attention : EXIT.done;
}

export function isEmptyAnswer(ending: Ending): boolean {
  return "answer" in ending && ending.answer.trim() === "";
}
