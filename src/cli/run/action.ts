import { HoldfastError } from "../../system/error.js";
import { interruptible } from "../exit.js";
import { isEmptyAnswer, resolveFlags, resumeFlags, startRun, toExitCode } from "./agent.js";
import type { RunFlags } from "./flags.js";
import { pipedInput } from "./piped-input.js";

export async function main(words: string[], flags: RunFlags): Promise<number> {
  const task = words.join(" ").trim();
  if (!task && !flags.resume) throw new HoldfastError('Give a task: holdfast run "Summarise my notes."');
  const settings = await resolveFlags(flags, task !== "");
  const message = task ? { task, input: await pipedInput() } : undefined;
  return interruptible(async (signal) => {
    const run = await startRun(settings, signal);
    try {
      const ending = await run.conversation.send(message, signal);
      const { trace } = run.conversation;
      if (trace?.failure && "answer" in ending) run.progress.onNotice(trace.failure);
      if (isEmptyAnswer(ending))
        run.progress.warn("The model gave no answer. Check what it has done, then ask again or use another model.");
      if (trace)
        run.progress.close(
          trace,
          run.conversation.held,
          "stopped" in ending && !trace.failure ? resumeFlags(settings, trace) : undefined,
        );
      return toExitCode(ending, run);
    } finally {
      await run.close();
    }
  });
}
