import { Conversation, type Ending } from "../../agent/conversation.js";
import type { Approver } from "../../approvals/question.js";
import { planRun, type RunPlan } from "../../resume.js";
import { openSession } from "../../session.js";
import { HoldfastError } from "../../system/error.js";
import type { Catalog } from "../../toolbox/catalog.js";
import type { Stop } from "../../trace/lines.js";
import { isOwnTrace, type RunFile } from "../../trace/runs.js";
import { EXIT } from "../exit.js";
import { agreedConfig, chooseConfig, namedOrOwnConfig, showSignIn, toSetupOptions } from "../setup.js";
import { Progress } from "../terminal/progress.js";
import { Terminal } from "../terminal/terminal.js";
import { shellWord } from "../terminal/text.js";
import { listWarnings } from "../warnings.js";
import type { RunFlags } from "./flags.js";

/** What `run` and `chat` have worked out from their flags. */
export interface Plan extends RunPlan {
  readonly flags: RunFlags;
  /** There if the user is asked now. */
  readonly terminal?: Terminal;
}

export interface AgentRun {
  readonly catalog: Catalog;
  readonly conversation: Conversation;
  readonly progress: Progress;
  close(): Promise<void>;
}

export async function planFromFlags(flags: RunFlags, hasTask: boolean): Promise<Plan> {
  const { ask = "now", resume, model, baseUrl } = flags;
  const terminal = Terminal.open(flags.ask === "now");
  if (flags.ask === "now" && !terminal) {
    throw new HoldfastError("--ask now needs a terminal, and there is none. Use --ask later, or rules with --allow.");
  }
  if (resume && flags.trace) throw new HoldfastError("A resumed run goes on in its own trace. Leave out --trace.");
  const plan = await planRun({
    ...toSetupOptions(flags, flags.config === undefined ? undefined : namedOrOwnConfig(flags.config)),
    ...{ resume, hasTask, model, baseUrl },
    findConfig: (file) => (file ? agreedConfig(file, terminal) : chooseConfig(undefined, terminal)),
  });
  return { ...plan, flags, terminal: ask === "now" ? terminal : undefined };
}

export async function startRun(plan: Plan, signal: AbortSignal): Promise<AgentRun> {
  const { flags, config, setup, terminal } = plan;
  const session = await openSession(setup, { signal, signIn: showSignIn(terminal) });
  const { catalog } = session;
  const close = async (): Promise<void> => {
    terminal?.close();
    await session.close();
  };
  try {
    const progress = new Progress({ json: flags.json, redact: (text) => catalog.redactor.text(text) });
    const { onLine, onText, onNotice } = progress;
    if (
      terminal &&
      catalog.failures.length === 0 &&
      catalog.entries.some(({ trusted, denial }) => !trusted && !denial)
    ) {
      await (await import("../trust/prompts.js")).offerTrust(catalog, terminal, signal);
    }
    listWarnings(catalog).forEach(onNotice);
    const prompt: Approver = async (questions, asking) => {
      progress.endText();
      const { createPrompt } = await import("../terminal/prompt.js");
      const onUnsaved = (): void => {
        progress.needsAttention = true;
      };
      return createPrompt(terminal as Terminal, { config, notes: setup.notes, onUnsaved })(questions, asking);
    };
    const ask = terminal ? prompt : flags.ask === "later" ? "later" : "never";
    const conversation = new Conversation(session, { ...plan, traceFile: flags.trace, ask, onLine, onText, onNotice });
    return { catalog, conversation, progress, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** The flags that take the run up again. A trace outside the user's own folder does not bring its set-up back. */
export function resumeFlags({ flags, setup, model }: Plan, trace: RunFile): string {
  const given = {
    config: setup.configFile,
    notes: setup.notes?.folder,
    model: model.name,
    "base-url": flags.baseUrl && "URL",
  };
  const more = Object.entries(given).flatMap(([name, value]) => (value ? [`--${name}`, value] : []));
  return ["--resume", trace.run, ...(isOwnTrace(trace) ? [] : more)].map(shellWord).join(" ");
}

const LIMITS: readonly Stop[] = ["steps", "tokens", "time", "repeats", "context"];

export function toExitCode(ending: Ending, { progress, conversation }: AgentRun): number {
  const stopped = "stopped" in ending ? ending.stopped : undefined;
  if (stopped === "interrupted") return EXIT.interrupted;
  if (conversation.trace?.failure || (stopped && !LIMITS.includes(stopped))) return EXIT.failed;
  if (stopped) return EXIT.limit;
  return progress.needsAttention ? EXIT.attention : EXIT.done;
}
