import type { Command } from "commander";
import { withExamples } from "../flags.js";

export interface DemoFlags {
  trace?: string;
  json?: boolean;
}

export function demoUsage(program: Command): Command {
  const command = program
    .command("demo")
    .description("see a fooled model stopped by the gate; needs no key")
    .argument("[folder]", "use a temporary copy of these notes (default: two samples)")
    .option("--trace <file>", "keep the trace here")
    .option("--json", "print the trace lines in place of the story");
  return withExamples(command, "holdfast demo", "holdfast demo ~/vault");
}
