import type { Command } from "commander";
import { type SetupFlags, withExamples, withServerFlags, withTimeoutFlags } from "../flags.js";

export interface TrustFlags extends SetupFlags {
  yes?: boolean;
  proposed?: boolean;
}

export function trustUsage(program: Command): Command {
  const command = program
    .command("trust")
    .description("review a server's tools and their effects, and pin them")
    .argument("[server]", "its name in the config (default: every server)")
    .option("--yes", "pin what is shown without asking")
    .option("--proposed", "with --yes, take the proposed effects for tools that declare none");
  return withExamples(
    withTimeoutFlags(withServerFlags(command)),
    "holdfast trust mail",
    "holdfast trust --yes --config holdfast.json",
  );
}
