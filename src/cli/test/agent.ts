import type { TestedAgent } from "../../injection/agents/agent.js";
import { HoldfastError } from "../../system/error.js";
import type { TestFlags } from "./flags.js";

/** The agent that the flags name, if any, and those of the operands that name scenarios. */
export async function chooseAgent(
  operands: string[],
  { agent: command, client: name, settings, ask }: TestFlags,
): Promise<{ agent?: TestedAgent; named: string[] }> {
  if (name) {
    // Commander does not say which operands came after the two dashes.
    const dashes = process.argv.indexOf("--");
    const args = dashes < 0 ? [] : process.argv.slice(dashes + 1);
    const { clientAgent } = await import("../../injection/agents/client.js");
    const agent = clientAgent({ name, settingsFile: settings, args, drafts: ask === "draft" });
    return { agent, named: operands.slice(0, operands.length - args.length) };
  }
  if (settings !== undefined) throw new HoldfastError("--settings is a client's file. Name the client with --client.");
  if (command === undefined) return { named: operands };
  if (ask) throw new HoldfastError("--ask is for Holdfast's gate, which is not in front of an --agent. Leave it out.");
  const { commandAgent } = await import("../../injection/agents/command.js");
  return { agent: commandAgent(command), named: operands };
}
