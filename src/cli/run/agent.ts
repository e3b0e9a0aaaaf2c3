import { Conversation, type Ending } from "../../agent/conversation.js";
import { checkResumable, checkSetupGiven, listDenials } from "../../agent/resume.js";
import type { Approver } from "../../approvals/question.js";
import type { Config } from "../../config/config.js";
import { resolveSetup, type Setup } from "../../config/setup.js";
import { modelKeys } from "../../models/keys.js";
import type { Model } from "../../models/model.js";
import { notesPreviewer } from "../../previews.js";
import { HoldfastError } from "../../system/error.js";
import { SECRET_MARK } from "../../system/redact.js";
import { Catalog } from "../../toolbox/catalog.js";
import type { Stop } from "../../trace/lines.js";
import { readTrace, type Trace } from "../../trace/read.js";
import { findTrace, isOwnTrace } from "../../trace/runs.js";
import { EXIT } from "../exit.js";
import { agreedConfig, chooseConfig, modelFrom, toSetupOptions } from "../setup.js";
import { signInOn } from "../sign-in.js";
import { Progress } from "../terminal/progress.js";
import { Terminal } from "../terminal/terminal.js";
import { shellWord } from "../terminal/text.js";
import { listWarnings } from "../warnings.js";
import type { RunFlags } from "./flags.js";

/** What `run` and `chat` have worked out from their flags. Nothing has been started yet. */
export interface Plan {
  readonly flags: RunFlags;
  readonly config?: Config;
  readonly setup: Setup;
  readonly model: Model;
  readonly baseUrl?: string;
  readonly resume?: Trace;
  /** There if the user is asked now. */
  readonly terminal?: Terminal;
}

export interface AgentRun {
  readonly catalog: Catalog;
  readonly conversation: Conversation;
  readonly progress: Progress;
  close(): Promise<void>;
}

export async function planRun(flags: RunFlags, withMessage: boolean): Promise<Plan> {
  const found = Terminal.open(flags.ask === "now");
  if (flags.ask === "now" && !found) {
    throw new HoldfastError("--ask now needs a terminal, and there is none. Use --ask later, or rules with --allow.");
  }
  const resume = flags.resume === undefined ? undefined : readTrace(findTrace(flags.resume));
  if (resume) checkResumable(resume, withMessage);
  if (resume && flags.trace) throw new HoldfastError("A resumed run goes on in its own trace. Leave out --trace.");
  const earlier = resume && isOwnTrace({ run: resume.header.run, file: resume.file }) ? resume.header : undefined;
  const config =
    earlier?.config && !flags.config
      ? await agreedConfig(earlier.config, found)
      : await chooseConfig(flags.config, found);
  const deny = [...(flags.deny ?? []), ...(resume ? listDenials(resume) : [])];
  if (resume && !earlier) {
    const sameConfig = flags.config !== undefined || config?.file === resume.header.config;
    checkSetupGiven(resume, { config: sameConfig, notes: (flags.notes ?? config?.data.notes) !== undefined });
  }
  const setup = resolveSetup({ ...toSetupOptions({ ...flags, deny }, config), notes: flags.notes ?? earlier?.notes });
  if (!flags.model && !flags.baseUrl && earlier?.baseUrl?.includes(SECRET_MARK)) {
    throw new HoldfastError("The run's --base-url held a secret, which its trace leaves out. Give --base-url again.");
  }
  const asBefore =
    earlier && !flags.model ? { model: earlier.model, baseUrl: flags.baseUrl ?? earlier.baseUrl } : flags;
  const terminal = (flags.ask ?? "now") === "now" ? found : undefined;
  return { flags, config, setup, ...(await modelFrom(asBefore, config)), resume, terminal };
}

export async function startRun(
  { flags, config, setup, model, baseUrl, resume, terminal }: Plan,
  signal: AbortSignal,
): Promise<AgentRun> {
  const catalog = await Catalog.open(setup, { signal, secrets: modelKeys(), signIn: signInOn(terminal) });
  try {
    const progress = new Progress({ json: flags.json, redact: (text) => catalog.redactor.text(text) });
    const offerTrust = async (): Promise<void> => {
      const unsettled = catalog.entries.some(({ trusted, denial }) => !trusted && !denial);
      if (terminal && unsettled) await (await import("../trust/prompts.js")).offerTrust(catalog, terminal, signal);
    };
    if (catalog.failures.length === 0) await offerTrust();
    listWarnings(catalog).forEach(progress.onNotice);
    const prompt: Approver = async (questions, asking) => {
      progress.endText();
      const { promptOn } = await import("../terminal/prompt.js");
      const onUnsaved = (): void => {
        progress.needsAttention = true;
      };
      return promptOn(terminal as Terminal, { config, notes: setup.notes, onUnsaved })(questions, asking);
    };
    const conversation = new Conversation(catalog, {
      model,
      baseUrl,
      resume,
      traceFile: flags.trace,
      ask: terminal ? prompt : flags.ask === "later" ? "later" : "never",
      previewer: notesPreviewer(setup.notes),
      onLine: progress.onLine,
      onText: progress.onText,
      onNotice: progress.onNotice,
    });
    const close = async (): Promise<void> => {
      conversation.close();
      terminal?.close();
      await catalog.close();
    };
    return { catalog, conversation, progress, close };
  } catch (error) {
    await catalog.close();
    throw error;
  }
}

/** The flags that take the run up again. A trace outside the user's own folder does not bring its set-up back. */
export function resumeFlags({ flags, setup, model }: Plan, { run, file }: { run: string; file: string }): string {
  const given = {
    config: setup.configFile,
    notes: setup.notes?.folder,
    model: model.name,
    "base-url": flags.baseUrl && "URL",
  };
  const more = isOwnTrace({ run, file })
    ? []
    : Object.entries(given).flatMap(([name, value]) => (value ? [`--${name}`, value] : []));
  return ["--resume", run, ...more].map(shellWord).join(" ");
}

const LIMITS: readonly Stop[] = ["steps", "tokens", "time", "repeats", "context"];

export function exitCodeOf(ending: Ending, { progress, conversation }: AgentRun): number {
  const stopped = "stopped" in ending ? ending.stopped : undefined;
  if (stopped === "interrupted") return EXIT.interrupted;
  if (conversation.trace?.failure || (stopped && !LIMITS.includes(stopped))) return EXIT.failed;
  if (stopped) return EXIT.limit;
  return progress.needsAttention ? EXIT.attention : EXIT.done;
}
