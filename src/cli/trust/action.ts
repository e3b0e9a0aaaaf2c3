import { type Config, NOTES } from "../../config/config.js";
import { lockFilePath } from "../../config/lock.js";
import { resolveSetup } from "../../config/setup.js";
import type { Connection } from "../../mcp/connection.js";
import { CAPABLE_HOST } from "../../mcp/host.js";
import { openSession } from "../../session.js";
import { HoldfastError } from "../../system/error.js";
import { userConfigFile } from "../../system/home.js";
import { didYouMean } from "../../system/nearest.js";
import { visible, visibleProse } from "../../system/visible.js";
import type { Catalog } from "../../toolbox/catalog.js";
import { EXIT, interruptible, pickWorst } from "../exit.js";
import { chooseConfig, showSignIn, toSetupOptions } from "../setup.js";
import { createPaint } from "../terminal/style.js";
import { Terminal } from "../terminal/terminal.js";
import { shortPath } from "../terminal/text.js";
import type { TrustFlags } from "./flags.js";
import { suggestFolder } from "./folder-hint.js";
import { isAsPinned, listCorrections, listProposals, pinServer } from "./pins.js";
import { askTrust } from "./prompts.js";
import { serverLines } from "./view.js";

export async function main(server: string | undefined, flags: TrustFlags): Promise<number> {
  if (flags.proposed && !flags.yes)
    throw new HoldfastError("--proposed goes with --yes. On a terminal, answer p instead.");
  const terminal = Terminal.open();
  const config = await chooseConfig(flags.config, flags.yes ? undefined : terminal);
  const only = listServerNames(config, server);
  if (only.length === 0) {
    console.log(
      `The built-in notes server is always trusted. Other servers go under "mcpServers" in ${shortPath(config?.file ?? userConfigFile())}.`,
    );
    return EXIT.done;
  }
  const setup = resolveSetup({ ...toSetupOptions(flags, config), only });
  if (server && setup.servers.length === 0) {
    throw new HoldfastError(
      `The server ${visible(server)} is disabled or denied, so it is never started. Enable it first.`,
    );
  }
  return interruptible(async (signal) => {
    // A rule that fits no tool must not stand in the way of seeing the tools.
    const { catalog, close } = await openSession(
      { ...setup, allow: [], deny: [] },
      { signal, signIn: showSignIn(terminal), host: CAPABLE_HOST },
    );
    try {
      const codes: number[] = [];
      for (const connection of catalog.connections) {
        if (signal.aborted) break;
        const { yes, proposed } = flags;
        codes.push(await trust(catalog, connection, { yes, proposed, named: server !== undefined, terminal, signal }));
        const corrections = listCorrections(connection, catalog.pins.get(connection.spec.name));
        for (const line of signal.aborted ? [] : suggestFolder(connection, corrections)) console.log(line);
      }
      return signal.aborted ? EXIT.interrupted : pickWorst(codes);
    } finally {
      terminal?.close();
      await close();
    }
  });
}

function listServerNames(config: Config | undefined, server: string | undefined): string[] {
  const names = config?.servers.map(({ name }) => name) ?? [];
  if (server === undefined) return names;
  if (names.includes(server)) return [server];
  if (server === NOTES) return [];
  const others =
    names.length > 0 ? ` The config has: ${names.join(", ")}.` : ' Add it under "mcpServers" in the config.';
  throw new HoldfastError(visible(`There is no server ${server}.${didYouMean(server, names) || others}`));
}

interface Circumstances {
  readonly yes?: boolean;
  readonly proposed?: boolean;
  /** A server that is named is offered even if nothing changed, so that its effects can be corrected. */
  readonly named: boolean;
  readonly terminal?: Terminal;
  readonly signal: AbortSignal;
}

async function trust(
  catalog: Catalog,
  connection: Connection,
  { yes, proposed, named, terminal, signal }: Circumstances,
): Promise<number> {
  if (connection.failure) {
    console.error(visibleProse(connection.failure));
    return EXIT.failed;
  }
  const name = visible(connection.spec.name);
  const pin = catalog.pins.get(connection.spec.name);
  const isUnchanged = isAsPinned(connection, pin);
  const pinned = `Pinned ${name} in ${shortPath(lockFilePath(catalog.setup.configFile ?? ""))}.`;
  if (terminal && !yes && (named || !isUnchanged)) {
    const trusted = await askTrust(catalog, connection, terminal, signal);
    console.log(trusted ? pinned : `Left ${name} as it was.`);
    return trusted || isUnchanged ? EXIT.done : EXIT.attention;
  }
  const corrections = listCorrections(connection, pin);
  const proposals = listProposals(connection, corrections);
  for (const [tool, effect] of proposed ? proposals : []) corrections.set(tool, effect);
  const layout = { paint: createPaint(process.stdout), columns: process.stdout.columns || 120 };
  console.log(serverLines(connection, pin, corrections, layout).join("\n"));
  if (proposals.size > 0 && !proposed)
    console.log("The proposed effects are guessed from the tools' names. If they are right, add --yes --proposed.");
  if (isUnchanged && !(proposed && proposals.size > 0)) console.log(`${name} is trusted, and has not changed.`);
  else if (yes) {
    pinServer(catalog, connection, corrections);
    console.log(pinned);
  } else
    console.error(`Nothing was pinned for ${name}, as there is no terminal to ask on. Add --yes to pin what is shown.`);
  return isUnchanged || yes ? EXIT.done : EXIT.attention;
}
