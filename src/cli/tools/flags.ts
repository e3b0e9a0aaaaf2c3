import type { Command } from "commander";
import { type SetupFlags, withExamples, withSetupFlags, withTimeoutFlags } from "../flags.js";

export interface ToolsFlags extends SetupFlags {
  probe?: boolean;
  strict?: boolean;
  json?: boolean;
}

export function toolsUsage(program: Command): Command {
  const command = program.command("tools").description("list the tools, what the gate does with each, and their flaws");
  withSetupFlags(command)
    .option("--probe", "call the tools that only read with bad arguments, and check their errors")
    .option("--strict", "exit with 1 if there is any finding or warning")
    .option("--json", "print the report as JSON");
  return withExamples(
    withTimeoutFlags(command),
    "holdfast tools --notes ~/vault",
    "holdfast tools --config holdfast.json --probe --strict",
  );
}
