import { type Command, Option } from "commander";
import type { AskMode } from "../../review/draft.js";
import {
  type ModelFlags,
  type SetupFlags,
  withAskFlag,
  withExamples,
  withLimitFlags,
  withModelFlags,
  withSetupFlags,
} from "../flags.js";

export interface RunFlags extends SetupFlags, ModelFlags {
  ask?: AskMode;
  instructions?: string;
  resume?: string;
  trace?: string;
  json?: boolean;
}

const RESUME = "go on with a run: an id, a trace file or last";

function withRunFlags(command: Command, resume: Option): Command {
  withAskFlag(
    withModelFlags(withSetupFlags(command)),
    "prompt, review once at the end, hold, or refuse (default: the config's, else draft on a terminal)",
  )
    .option(
      "--instructions <file>",
      "standing instructions for the model (default: the config's, else AGENTS.md or CLAUDE.md in the notes, once you agree)",
    )
    .addOption(resume)
    .option("--trace <file>", "write the trace here (default: your traces folder)")
    .option("--json", "print the trace lines in place of the answer");
  return withLimitFlags(command);
}

export function runUsage(program: Command): Command {
  const command = program
    .command("run")
    .description("do one task; the answer goes to stdout, progress to stderr")
    .argument("[task...]", "what to do; piped input is material for it");
  return withExamples(
    withRunFlags(command, new Option("--resume <run>", RESUME)),
    'holdfast run "What did I decide about the trip?" --notes ~/vault --model ollama:qwen3',
    "holdfast run --resume last",
  );
}

export function chatUsage(program: Command): Command {
  const command = program.command("chat").description("have a conversation");
  return withExamples(
    withRunFlags(command, new Option("--resume [run]", RESUME).preset("last")),
    "holdfast chat --notes ~/vault --model ollama:qwen3",
  );
}
