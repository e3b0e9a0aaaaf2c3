import type { Command } from "commander";
import { type ModelFlags, withExamples, withModelFlags } from "../flags.js";

export interface InitFlags extends ModelFlags {
  notes?: string;
  files?: string;
}

export function initUsage(program: Command): Command {
  const command = program
    .command("init")
    .description("start a project with your own tools, or set up your notes or files; overwrites nothing")
    .argument("[dir]", "the project's folder (default: the current one)")
    .option("--notes <folder>", "write no project; put this folder, and the model, in your own config")
    .option("--files <folder>", "the same, for a folder of any files");
  return withExamples(
    withModelFlags(command),
    "holdfast init my-tools",
    "holdfast init --notes ~/vault --model ollama:qwen3",
  );
}
