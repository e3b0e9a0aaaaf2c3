import type { Config } from "../../config/config.js";
import { resolveSetup } from "../../config/setup.js";
import { serveProxy } from "../../proxy/proxy.js";
import { listScopeNotices } from "../../session.js";
import { visibleProse } from "../../system/visible.js";
import { EXIT, interruptible } from "../exit.js";
import { namedOrOwnConfig, toSetupOptions } from "../setup.js";
import { listWarnings } from "../warnings.js";
import { ASK_TIMEOUT, type ProxyFlags } from "./flags.js";
import { printEntry } from "./print.js";
import { describeQuestion } from "./question.js";

export async function main(flags: ProxyFlags): Promise<number> {
  const config = withoutItself(namedOrOwnConfig(flags.config));
  const setup = resolveSetup({ ...toSetupOptions(flags, config), pageBytes: flags.pageBytes, onNotice });
  for (const notice of await listScopeNotices(setup)) onNotice(notice);
  const client = flags.print ?? flags.printSettings;
  if (client) {
    printEntry(client, flags, setup, config);
    return EXIT.done;
  }
  if (process.stdin.isTTY) onNotice('The proxy is for an MCP client to start. "holdfast proxy --help" shows how.');
  const options = {
    setup,
    ask: flags.ask ?? "now",
    askTimeout: flags.askTimeout ?? ASK_TIMEOUT,
    traceFile: flags.trace,
    describe: describeQuestion,
    listWarnings,
    onNotice,
  };
  return interruptible(async (signal) => {
    const failure = await serveProxy({ ...options, signal });
    return signal.aborted ? EXIT.interrupted : failure ? EXIT.failed : EXIT.done;
  });
}

/** A client's own config may serve as ours, and then it lists the proxy, which would start itself without end. */
function withoutItself(config: Config | undefined): Config | undefined {
  if (!config) return undefined;
  const servers = config.servers.map((server) => {
    const words = [server.entry.command, ...(server.entry.args ?? [])].join(" ");
    if (!/(?:^|[\s/\\])holdfast(?:\.\w+)?["']? proxy(?: |$)/.test(words)) return server;
    onNotice(`The server ${server.name} is a Holdfast proxy, so it is left out.`);
    return { ...server, entry: { ...server.entry, disabled: true } };
  });
  return { ...config, servers };
}

/** Clients keep a server's stderr as its log. */
function onNotice(notice: string): void {
  process.stderr.write(`holdfast: ${visibleProse(notice)}\n`);
}
