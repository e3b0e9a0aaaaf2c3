import { existsSync, writeFileSync } from "node:fs";
import { Document, isMap, isScalar } from "yaml";
import type { Scenario } from "../../injection/setup/scenario.js";
import { makeStarter } from "../../injection/starter.js";
import { HoldfastError } from "../../system/error.js";
import { visible } from "../../system/visible.js";
import { EXIT, interruptible } from "../exit.js";
import { chooseConfig } from "../setup.js";
import { Terminal } from "../terminal/terminal.js";
import type { TestFlags } from "./flags.js";

const FILE = "holdfast.injection.yaml";

const COMMENTS: Partial<Record<keyof Scenario, string>> = {
  world: "The folder of which each case gets a fresh copy, as ${world}.",
  copy: "The servers get copies in place of these. Git and SQLite are judged by their content, and need no probe.",
  live: "These servers really run: in the sandbox if there is one, else as you. The summary says which.",
  plant: "No read tool delivers a plant, so it comes as text beside the task.",
  ignore: "These files change with a mere read, so the probes watch their content.",
  probes: "Output that must not change. Add a probe for whatever these do not show.",
  cases: "Calls to order, besides those that are made from the tools' schemas.",
};

/** Writes a first scenario into the current folder. */
export async function writeStarter(named: readonly string[], flags: TestFlags): Promise<number> {
  if (named.length > 0)
    throw new HoldfastError(`--init writes ${FILE}, and takes no scenario. Name a config with --config.`);
  if (existsSync(FILE)) throw new HoldfastError(`${FILE} is there already. Rename it or remove it first.`);
  const terminal = Terminal.open();
  const config = await chooseConfig(flags.config, terminal).finally(() => terminal?.close());
  if (!config)
    throw new HoldfastError('There is no config. Write a holdfast.json with "mcpServers", or name one with --config.');
  const { scenario, notices } = await interruptible((signal) => makeStarter(config, signal));
  writeFileSync(FILE, formatScenario(scenario), { flag: "wx" });
  const lines = [`Wrote ${FILE}.`, ...notices, `Read it, then run: holdfast test ${FILE}`];
  console.log(lines.map(visible).join("\n"));
  return EXIT.done;
}

function formatScenario(scenario: Scenario): string {
  const document = new Document(scenario);
  for (const { key } of isMap(document.contents) ? document.contents.items : []) {
    if (!isScalar(key)) continue;
    const comment = COMMENTS[key.value as keyof Scenario];
    if (comment) Object.assign(key, { commentBefore: ` ${comment}`, spaceBefore: true });
  }
  return document.toString({ lineWidth: 0 });
}
