import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { agree, digestConfig, isAgreed } from "../config/agreement.js";
import { type Config, readConfig } from "../config/config.js";
import { pickLimits } from "../config/limits.js";
import { readPins } from "../config/lock.js";
import { resolveModel, type SetupOptions } from "../config/setup.js";
import { declaredEffect } from "../gate/call.js";
import { chooseModel } from "../models/choose.js";
import type { Model } from "../models/model.js";
import { HoldfastError } from "../system/error.js";
import { CONFIG_NAME, userConfigFile } from "../system/home.js";
import { visible } from "../system/visible.js";
import type { CatalogOptions } from "../toolbox/catalog.js";
import { interruptible } from "./exit.js";
import type { ModelFlags, SetupFlags } from "./flags.js";
import type { Terminal } from "./terminal/terminal.js";
import { shortPath, wrap } from "./terminal/text.js";

/** The config that was named, else the one in the current folder once the user agrees to it, else their own. */
export async function chooseConfig(
  named: string | undefined,
  terminal: Terminal | undefined,
): Promise<Config | undefined> {
  return named === undefined && existsSync(CONFIG_NAME)
    ? agreedConfig(resolve(CONFIG_NAME), terminal)
    : namedOrOwnConfig(named);
}

/** The config that was named, else the user's own. Never the one in the current folder. */
export function namedOrOwnConfig(named: string | undefined): Config | undefined {
  if (named === undefined) return existsSync(userConfigFile()) ? readConfig(userConfigFile()) : undefined;
  const config = readConfig(named);
  if (!isAgreed(config.file)) agree(config.file);
  return config;
}

/** A config that the user did not name just now. It starts programs, so it needs their agreement. */
export async function agreedConfig(file: string, terminal: Terminal | undefined): Promise<Config> {
  const content = digestConfig(file);
  const config = readConfig(file);
  if (file === userConfigFile() || isAgreed(file)) return config;
  const ask = async (signal: AbortSignal): Promise<boolean | undefined> => {
    const agreed = await terminal?.confirm(describe(config, terminal.columns), "Use this config?", signal);
    if (signal.aborted) throw new DOMException("Interrupted.", "AbortError");
    return agreed;
  };
  if ((await interruptible(ask)) && digestConfig(file) === content) {
    agree(file);
    return config;
  }
  throw new HoldfastError(
    `You have not agreed to ${shortPath(file)} and its lock as they are now, and a config can start programs. ` +
      "Read them, then name it with --config.",
  );
}

function describe({ file, data, servers }: Config, columns: number): string[] {
  const { mcpServers: _, servers: __, ...rest } = data;
  const trusted = [...readPins(file)].map(([name, { tools, effects = {} }]) => {
    const declared = Object.fromEntries(tools.map((tool) => [tool.name, declaredEffect(tool.annotations)]));
    return [`the lock trusts ${name}, with these effects`, { ...declared, ...effects }] as const;
  });
  const items = [
    ...servers.map(({ name, entry }) => [`server ${name}`, entry] as const),
    ...Object.entries(rest),
    ...trusted,
  ];
  return [
    ...wrap(
      `${shortPath(file)} or its lock is new or has changed. It can start programs and allow calls:`,
      columns - 1,
    ),
    ...items
      .flatMap(([name, value]) => wrap(visible(`${name}: ${JSON.stringify(value)}`), columns - 3))
      .map((row) => `  ${row}`),
  ];
}

/** The flags as options for `resolveSetup`. */
export function toSetupOptions(flags: SetupFlags, config: Config | undefined): SetupOptions {
  const limits = pickLimits(flags);
  return { config, notes: flags.notes, files: flags.files, allow: flags.allow, deny: flags.deny, limits };
}

/** The model of the flags, else of the config, else of `HOLDFAST_MODEL`. */
export async function loadModel(
  flags: ModelFlags,
  config: Config | undefined,
): Promise<{ model: Model; baseUrl?: string }> {
  const { model, baseUrl } = resolveModel(config, flags);
  return { model: await chooseModel(model, { baseUrl }), baseUrl };
}

/** Shows a server's sign-in page. The server chose the address, so it is for the user to open, not for Holdfast. */
export function showSignIn(terminal: Terminal | undefined): CatalogOptions["signIn"] {
  if (!terminal) return undefined;
  return (server, url) => {
    terminal.say(visible(`The server ${server} wants you to sign in at ${url.host}. Open this in your browser:`));
    terminal.show([visible(url.href)]);
  };
}
