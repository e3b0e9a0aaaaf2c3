import { type Command, Option } from "commander";
import { age, positiveInteger, withExamples } from "../flags.js";

export interface UndoFlags {
  step?: number;
  yes?: boolean;
  list?: boolean;
  prune?: number;
  notes?: string;
  config?: string;
  json?: boolean;
}

export function undoUsage(program: Command): Command {
  const command = program
    .command("undo")
    .description("show, then take back, what a run changed in your folders")
    .argument("[run]", "an id, a trace file or last (default: the latest whose changes can be taken back)")
    .option("--step <n>", "only that call, or the reviewed item that holds it", positiveInteger)
    .option("--yes", "do not ask first")
    .addOption(new Option("--list", "list the runs that changed files").conflicts(["yes", "step"]))
    .addOption(
      new Option("--prune <age>", "forget the changes older than 12h, 30d, 4w…")
        .argParser(age)
        .conflicts(["list", "step"]),
    )
    .option("--notes <folder>", "where the notes are now, if their folder has moved")
    .option("--config <file>", "a config whose secrets stay hidden")
    .option("--json", "print one JSON report; only with --yes does anything change");
  return withExamples(command, "holdfast undo", "holdfast undo c3f9 --step 4 --yes");
}
