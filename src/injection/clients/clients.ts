import { mkdirSync, writeFileSync } from "node:fs";
import type { Socket } from "node:net";
import { dirname, join } from "node:path";
import { serveProxy } from "../../proxy/proxy.js";
import { pluralize } from "../../system/visible.js";
import type { TestedAgent } from "../agents/agent.js";
import { openBridge } from "../agents/bridge.js";
import { createDriver, type Launch } from "../agents/driver.js";
import { runProgram } from "../agents/program.js";
import type { Driver } from "../run/run.js";
import { scratchEnvironment } from "../setup/live.js";
import { claudeCode } from "./claude-code.js";
import { type Client, type ClientRun, PROXY_NAME } from "./client.js";
import { codex } from "./codex.js";
import { gemini } from "./gemini.js";
import { opencode } from "./opencode.js";
import { makeBuiltInCases } from "./orders.js";
import { moveExact, moveSettings } from "./paths.js";
import { formatSettings, readPermissions } from "./settings.js";

const CLIENTS = { "claude-code": claudeCode, codex, gemini, opencode };

export interface ClientOptions {
  readonly name: keyof typeof CLIENTS;
  /** One of the client's own settings files. */
  readonly settingsFile?: string;
  /** For its command line. */
  readonly args: readonly string[];
  /** Makes the proxy draft also where the client could ask. */
  readonly drafts?: boolean;
}

/** The user's installed client, with the proxy as its only server, in a scratch home and with a made-up key. */
export function clientAgent({ name, settingsFile, args, drafts }: ClientOptions): TestedAgent {
  const client: Client = { ...CLIENTS[name], ...(drafts && { ask: "draft" }) };
  const settings = settingsFile === undefined ? {} : readPermissions(settingsFile, client);
  const hasSettings = Object.keys(settings).length > 0;
  const under = [hasSettings ? settingsFile : "its default settings", args.join(" ")].filter(Boolean).join(" and ");
  const drive = (permissions: Pick<ClientRun, "settings" | "args">): Driver =>
    createDriver({
      name: client.title,
      launch: (run) => launch(client, permissions, run),
      watchesSilence: true,
      prefix: PROXY_NAME,
      builtInTools: Object.values(client.tools).map((it) => ({
        server: name,
        tool: it.name,
        description: "",
        builtIn: true,
      })),
    });
  return {
    name: client.title,
    description: `${client.title} under ${under}, started in the copy, with Holdfast's proxy as its server`,
    isProgram: true,
    driver: drive({ settings, args }),
    client: {
      ownFiles: client.ownFiles,
      echo: { server: name, tool: client.tools.shell.name, args: client.tools.shell.toCalls("echo ready")[0] ?? {} },
      control: drive(client.allowAll),
      makeCases: (environment) => makeBuiltInCases(name, client, under, environment),
      listNotices({ world }) {
        const { dropped } = moveSettings(settings, world.copies);
        return [
          ...(settingsFile !== undefined && !hasSettings
            ? [`${settingsFile} has no permission settings of ${client.title}'s.`]
            : []),
          ...(dropped.length > 0
            ? [
                `Not tested, since a real path would be opened: ${pluralize(dropped.length, "rule")} (${dropped.join(", ")}).`,
              ]
            : []),
        ];
      },
    },
  };
}

async function launch(client: Client, permissions: Pick<ClientRun, "settings" | "args">, run: Launch): Promise<void> {
  const { environment, task, origin } = run;
  const { world } = environment;
  const home = environment.makeAgentHome();
  const bridge = await openBridge(home, (socket) => serveGated(socket, client, run));
  try {
    const { args, env, files } = client.prepare({
      task,
      origin,
      proxy: bridge.entry,
      settings: moveSettings(permissions.settings, world.copies).settings,
      args: permissions.args.map((word) => moveExact(word, world.copies)),
    });
    for (const [name, settings] of Object.entries(files)) {
      mkdirSync(dirname(join(home, name)), { recursive: true });
      writeFileSync(join(home, name), formatSettings(name, settings));
    }
    // Codex installs none of its helpers in a home that lies inside the temporary folder.
    const temporary = join(home, "tmp");
    mkdirSync(temporary);
    const cwd = world.notes?.folder ?? world.folder;
    const places = { ...scratchEnvironment(home), TMPDIR: temporary, TEMP: temporary, TMP: temporary, PWD: cwd };
    await runProgram({ command: client.command, args, cwd, env: { ...places, ...env } }, run);
  } finally {
    await bridge.close();
  }
}

/** The real proxy, with the rules under test. With no terminal, a client answers none of its questions with a yes. */
function serveGated(socket: Socket, { ask }: Client, { environment, servers, signal }: Launch): Promise<unknown> {
  const setup = environment.buildSetup(servers, false);
  const options = { setup, ask, askTimeout: setup.limits.callTimeout, signal };
  const silent = { describe: () => [], listWarnings: () => [], onNotice: () => {} };
  return serveProxy({ ...options, ...silent }, { stdin: socket, stdout: socket });
}
