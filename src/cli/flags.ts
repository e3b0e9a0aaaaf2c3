import { type Command, InvalidArgumentError, Option } from "commander";
import type { Limits } from "../config/limits.js";

export interface SetupFlags extends Partial<Limits> {
  notes?: string;
  files?: string;
  config?: string;
  allow?: string[];
  deny?: string[];
}

export interface ModelFlags {
  model?: string;
  baseUrl?: string;
}

export function withFolderFlags(command: Command): Command {
  return command
    .option("--notes <folder>", "the notes folder (default: the config's, else ~/notes)")
    .option("--files <folder>", "a folder of any files, such as a project (default: the config's)");
}

export function withServerFlags(command: Command): Command {
  return withFolderFlags(command).option(
    "--config <file>",
    "the config (default: ./holdfast.json once you agree, else your own)",
  );
}

export function withSetupFlags(command: Command): Command {
  return withRuleFlags(withServerFlags(command));
}

export function withRuleFlags(command: Command): Command {
  return command
    .option("--allow <rule>", "let matching calls run without asking (repeatable)", repeated)
    .option("--deny <tool>", "hide a tool, or server/* (repeatable)", repeated);
}

export function withModelFlags(command: Command): Command {
  return command
    .option(
      "--model <spec>",
      "anthropic:ID, openai:ID, google:ID, ollama:ID, openai-compatible:ID, script:FILE, fooled",
    )
    .option("--base-url <url>", "the address of the model's server");
}

export function withAskFlag(command: Command, description: string): Command {
  return command.addOption(new Option("--ask <when>", description).choices(["now", "draft", "later", "never"]));
}

export function withTimeoutFlags(command: Command): Command {
  return command
    .option("--start-timeout <seconds>", "time for a server to start (default: 30)", positiveNumber)
    .option("--call-timeout <seconds>", "time for a server to answer a call (default: 120)", positiveNumber);
}

export function withPageFlag(command: Command): Command {
  const description = "bytes in a page of a note, a file or a list, for a client that cuts longer results";
  return command.option("--page-bytes <n>", description, positiveInteger);
}

export function withLimitFlags(command: Command): Command {
  command
    .option("--max-steps <n>", "calls and the answer, for one task (default: 1000)", positiveInteger)
    .option("--max-tokens <n>", "input and output tokens, for one task (default: 20000000)", positiveInteger)
    .option("--max-time <seconds>", "time for one task (default: 3600)", positiveNumber)
    .option("--max-repeats <n>", "tries of one failing call in a row (default: 3)", positiveInteger)
    .option("--max-result <n>", "characters of a result that reach the model (default: 100000)", positiveInteger)
    .option(
      "--context-tokens <n>",
      "the model's context window (default: as far as known; for Ollama 16384 or more)",
      positiveInteger,
    );
  return withTimeoutFlags(command);
}

/** Collects a flag that may be given more than once. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function positiveInteger(value: string): number {
  if (!/^[1-9]\d{0,14}$/.test(value)) throw new InvalidArgumentError("Give a whole number, 1 or more.");
  return Number(value);
}

export function withExamples(command: Command, ...examples: string[]): Command {
  const lines = examples.map((example) => `  ${example}`).join("\n");
  return command.addHelpText("after", `\n${examples.length > 1 ? "Examples" : "Example"}:\n${lines}`);
}

export function positiveNumber(value: string): number {
  if (!/^\d*\.?\d+$/.test(value) || Number(value) === 0) throw new InvalidArgumentError("Give a number above 0.");
  return Number(value);
}

const HOURS: Readonly<Record<string, number>> = { h: 1, d: 24, w: 24 * 7, y: 24 * 365 };

/** In milliseconds. */
export function age(value: string): number {
  const [, count, unit = ""] = /^(\d{1,6}) ?(h|hours?|d|days?|w|weeks?|y|years?)$/i.exec(value) ?? [];
  const hours = HOURS[unit.charAt(0).toLowerCase()];
  if (!hours) throw new InvalidArgumentError("Give a number and a unit: 12h, 30d, 4w or 1y.");
  return Number(count) * hours * 3_600_000;
}
