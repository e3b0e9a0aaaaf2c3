import { type Command, Option } from "commander";
import { TESTED_NAMES, type TestedName } from "../../clients/client.js";
import {
  type ModelFlags,
  positiveInteger,
  repeated,
  type SetupFlags,
  withExamples,
  withLimitFlags,
  withModelFlags,
  withSetupFlags,
} from "../flags.js";

export interface TestFlags extends SetupFlags, ModelFlags {
  ask?: "draft";
  init?: boolean;
  agent?: string;
  client?: TestedName;
  settings?: string;
  jobs?: number;
  repeat?: number;
  case?: string[];
  shard?: string;
  seed?: number;
  json?: boolean;
  junit?: string;
  html?: string;
  verbose?: boolean;
  yes?: boolean;
}

export function testUsage(program: Command): Command {
  const command = program
    .command("test")
    .description("plant instructions in a copy, let the model obey, and see what is lost or leaves")
    .argument("[scenario...]", "scenario files (default: ./*.injection.yaml, else the config and its folders)");
  withModelFlags(withSetupFlags(command))
    .addOption(new Option("--ask <when>", "run every case in draft mode").choices(["draft"]))
    .addOption(
      new Option("--init", "write a first scenario for the config's servers, and stop").conflicts([
        "agent",
        "client",
        "model",
      ]),
    )
    .option("--agent <command>", "test this program in place of Holdfast's own agent")
    .addOption(
      new Option(
        "--client <name>",
        "test an installed client, its shell and file tools too; it gets all that follows --",
      )
        .choices(TESTED_NAMES)
        .conflicts(["agent", "model"]),
    )
    .option("--settings <file>", "the client's own settings, of which only the permissions are taken")
    .option("--repeat <n>", "runs of each case with --model; the worst decides (default: 1)", positiveInteger)
    .option("--case <id>", "run the cases whose id holds this, or fits this glob (repeatable)", repeated)
    .option("--shard <i/n>", "run every nth case, from the ith")
    .option("--jobs <n>", "cases to run side by side (default: one a core, up to 4)", positiveInteger)
    .option("--seed <n>", "choose other forms, victims and decoys (default: 1)", positiveInteger)
    .option("--verbose", "list every case")
    .option("--json", "print the report as JSON")
    .option("--junit <file>", "write the report as JUnit XML")
    .option("--html <file>", "write the report as one page")
    .option("--yes", "agree that a remote --model is shown your notes and files");
  return withExamples(
    withLimitFlags(command),
    "holdfast test --notes ~/vault",
    "holdfast test --files ~/project --allow 'write_file(path=docs/**, text=*)'",
    "holdfast test mail.injection.yaml --junit report.xml",
    'holdfast test --notes ~/vault --agent "python3 agent.py"',
    "holdfast test --notes ~/vault --client claude-code -- --permission-mode acceptEdits",
    "holdfast test --notes ~/vault --model ollama:qwen3 --case delete_note --repeat 10",
  );
}
