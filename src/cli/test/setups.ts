import { readdirSync } from "node:fs";
import { resolve } from "node:path";
import { agree, digestConfig, isAgreed } from "../../config/agreement.js";
import { readConfig } from "../../config/config.js";
import { resolveTestSetup, type TestSetup } from "../../injection/setup/setup.js";
import { HoldfastError } from "../../system/error.js";
import { expandTilde } from "../../system/home.js";
import { isInside, realPath, tryStat } from "../../system/paths.js";
import { visible } from "../../system/visible.js";
import { agreedConfig, chooseConfig, toSetupOptions } from "../setup.js";
import type { Terminal } from "../terminal/terminal.js";
import { shellWord } from "../terminal/text.js";
import type { TestFlags } from "./flags.js";

const SCENARIO = /\.injection\.ya?ml$/;

/** The scenarios that were named, else those in the current folder, else the config and its folders. */
export async function findTestSetups(
  named: string[],
  flags: TestFlags,
  terminal: Terminal | undefined,
): Promise<TestSetup[]> {
  const bare = named.length === 0 && [flags.notes, flags.files, flags.config].every((flag) => flag === undefined);
  const found = bare ? readdirSync(".").filter((name) => SCENARIO.test(name) && !name.startsWith(".")) : [];
  if (named.length + found.length === 0)
    return [resolveTestSetup(toSetupOptions(flags, await chooseConfig(flags.config, terminal)))];

  const folder = named.find((path) => tryStat(expandTilde(path))?.isDirectory());
  if (folder)
    throw new HoldfastError(`${visible(folder)} is a folder. Name a scenario, or write --notes ${shellWord(folder)}.`);
  const choices = toSetupOptions(flags, flags.config === undefined ? undefined : readConfig(flags.config));
  const files = new Set([...named, ...found.sort()].map((path) => resolve(expandTilde(path))));
  const setups = [...files].map((scenario) => resolveTestSetup({ ...choices, scenario }));
  for (const setup of bare ? setups : []) await agreeTo(setup, flags, terminal);
  return setups;
}

/** A scenario that was merely found starts a program, or chooses what a real model gets, only once the user agrees. */
async function agreeTo(setup: TestSetup, flags: TestFlags, terminal: Terminal | undefined): Promise<void> {
  const { name, config, live, scenario, fixture, copied, read, files } = setup;
  const refuse = (): never => {
    throw new HoldfastError(
      `${visible(name)} starts programs or chooses what the model is sent, and you have not agreed to it as it is now. ` +
        `Read it and its config, then name it: holdfast test ${shellWord(name)}`,
    );
  };
  const real = namesRealModel(flags);
  const choosesAddress = real && flags.baseUrl === undefined && config?.data.baseUrl !== undefined;
  if (config && (live.length > 0 || choosesAddress)) await agreedConfig(config.file, terminal).catch(refuse);
  const actions = (scenario.data.probes ?? []).flatMap(({ run }) => (run ? [`runs ${run.join(" ")}`] : []));
  for (const program of scenario.data.unconfined ?? []) actions.push(`may run ${program} with no sandbox`);
  for (const path of read) actions.push(`lets its programs read ${path}`);
  const shown = real ? new Set([fixture ?? ".", ...copied, ...(files ? [files.folder] : [])]) : [];
  for (const path of shown) if (!isInside(realPath(path), realPath("."))) actions.push(`shows the model ${path}`);
  if (actions.length === 0 || isAgreed(resolve(name))) return;
  const content = digestConfig(resolve(name));
  const lines = [`${visible(name)}:`, ...actions.map((action) => `  ${visible(action)}`)];
  if (!(await terminal?.confirm(lines, "Go on?")) || digestConfig(resolve(name)) !== content) refuse();
  agree(resolve(name));
}

export function namesRealModel({ model }: TestFlags): boolean {
  return model !== undefined && model !== "fooled";
}
