import { type Command, Option } from "commander";
import { repeated, type SetupFlags, withExamples, withTimeoutFlags } from "../flags.js";

export interface ReviewFlags extends SetupFlags {
  json?: boolean;
  web?: boolean;
}

export function reviewUsage(program: Command): Command {
  const command = program
    .command("review")
    .description("decide the drafts and held calls; without a terminal, list them")
    .argument("[run]", "an id, a trace file or last (default: every run)")
    .option("--notes <folder>", "only the calls that were held for this folder")
    .option("--files <folder>", "the same, for the folder of --files")
    .option("--config <file>", "only the calls that were held under this config")
    .option("--deny <tool>", "refuse the calls to a tool, or to server/* (repeatable)", repeated)
    .option("--json", "list the held calls as JSON, and decide nothing")
    .addOption(new Option("--web", "review on a page in your browser").conflicts("json"));
  return withExamples(withTimeoutFlags(command), "holdfast review", "holdfast review last --web");
}
