import { type Command, Option } from "commander";
import { CLIENT_NAMES, type ClientName } from "../../clients/client.js";
import type { AskMode } from "../../review/draft.js";
import {
  positiveNumber,
  type SetupFlags,
  withAskFlag,
  withExamples,
  withFolderFlags,
  withPageFlag,
  withRuleFlags,
  withTimeoutFlags,
} from "../flags.js";

export interface ProxyFlags extends SetupFlags {
  ask?: AskMode;
  askTimeout?: number;
  pageBytes?: number;
  trace?: string;
  print?: ClientName;
  printSettings?: ClientName;
}

/** Seconds for which a question stays open, unless the user says otherwise. */
export const ASK_TIMEOUT = 300;

export function proxyUsage(program: Command): Command {
  const command = program
    .command("proxy")
    .description("serve your servers behind the gate, as one MCP server on stdio")
    .addOption(new Option("--print <client>", "print the entry for a client's config, and stop").choices(CLIENT_NAMES))
    .addOption(
      new Option("--print-settings <client>", "print only the permission settings for it")
        .choices(CLIENT_NAMES)
        .conflicts("print"),
    );
  withFolderFlags(command).option("--config <file>", "the config (default: your own, never the current folder's)");
  withRuleFlags(command);
  withAskFlag(command, "ask through the client, or hold if it cannot (now, the default); draft; hold; or refuse")
    .option("--ask-timeout <seconds>", "time for you to answer in the client (default: 300)", positiveNumber)
    .option("--trace <file>", "write the trace here, and not in your traces folder");
  return withExamples(withPageFlag(withTimeoutFlags(command)), "holdfast proxy --notes ~/vault --print claude-code");
}
