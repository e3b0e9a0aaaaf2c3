import { type Command, InvalidArgumentError, Option } from "commander";
import { age, repeated, withExamples } from "../flags.js";

export interface TraceFlags {
  step?: number;
  list?: boolean;
  all?: boolean;
  html?: string;
  check?: boolean;
  /** In milliseconds. */
  prune?: number;
  config?: string;
  allow?: string[];
  deny?: string[];
  json?: boolean;
}

function stepNumber(value: string): number {
  if (!/^\d{1,15}$/.test(value)) throw new InvalidArgumentError("Give a step's number; 0 is the task.");
  return Number(value);
}

export function traceUsage(program: Command): Command {
  const views = [
    new Option("--step <n>", "show one step whole").argParser(stepNumber),
    new Option("--html <file>", "write the run as one self-contained page (- for stdout)"),
    new Option("--check", "show which verdicts today's rules would change; starts nothing"),
    new Option("--list", "list the latest runs"),
    new Option("--prune <age>", "remove the runs older than 12h, 30d, 4w…").argParser(age),
  ];
  const command = program
    .command("trace")
    .description("read a run: its steps, verdicts, times and tokens")
    .argument("[run]", "an id, a trace file or last (default: last)");
  for (const view of views) {
    command.addOption(view.conflicts(views.filter((other) => other !== view).map((other) => other.attributeName())));
  }
  command
    .addOption(new Option("--all", "list every run").implies({ list: true }))
    .option("--config <file>", "the config whose rules --check uses, and whose secrets stay hidden")
    .option("--allow <rule>", "with --check: one more rule (repeatable)", repeated)
    .option("--deny <tool>", "with --check: one more denial (repeatable)", repeated)
    .addOption(new Option("--json", "print one JSON report").conflicts("html"));
  return withExamples(
    command,
    "holdfast trace",
    "holdfast trace last --html run.html",
    "holdfast trace run.jsonl --check --allow 'add_note(folder=inbox, ...)'",
  );
}
