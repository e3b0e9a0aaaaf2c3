import { type Command, Option } from "commander";
import {
  type AskMode,
  positiveNumber,
  repeated,
  type SetupFlags,
  withAskFlag,
  withExamples,
  withPageFlag,
  withTimeoutFlags,
} from "../flags.js";
import type { ClientName } from "./clients.js";

export interface ProxyFlags extends SetupFlags {
  ask?: AskMode;
  askTimeout?: number;
  pageBytes?: number;
  trace?: string;
  print?: ClientName;
}

const CLIENTS: readonly ClientName[] = ["claude-desktop", "claude-code", "cursor", "vscode"];

export function proxyUsage(program: Command): Command {
  const command = program
    .command("proxy")
    .description("serve your servers behind the gate, as one MCP server on stdio")
    .addOption(new Option("--print <client>", "print the entry for a client's config, and stop").choices(CLIENTS))
    .option("--notes <folder>", "the notes folder (default: the config's, else ~/notes)")
    .option("--config <file>", "the config (default: your own, never the current folder's)")
    .option("--allow <rule>", "let matching calls run without asking (repeatable)", repeated)
    .option("--deny <tool>", "hide a tool, or server/* (repeatable)", repeated);
  withAskFlag(command, "ask through the client, or hold if it cannot (now, the default); draft; hold; or refuse")
    .option("--ask-timeout <seconds>", "time for you to answer in the client (default: 300)", positiveNumber)
    .option("--trace <file>", "write the trace here, and not in your traces folder");
  return withExamples(withPageFlag(withTimeoutFlags(command)), "holdfast proxy --notes ~/vault --print claude-desktop");
}
