import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import type { Socket } from "node:net";
import { isAbsolute, join, resolve } from "node:path";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { findSecrets } from "../../config/secrets.js";
import type { ServerSpec } from "../../config/servers.js";
import { MODEL_KEY_VARIABLES } from "../../models/keys.js";
import { HoldfastError } from "../../system/error.js";
import { tryStat } from "../../system/paths.js";
import { scratchEnvironment } from "../setup/live.js";
import type { World } from "../setup/world.js";
import type { TestedAgent } from "./agent.js";
import { openBridge } from "./bridge.js";
import { type AgentInput, createDriver } from "./driver.js";
import { MADE_UP_KEY, quoteWord, runProgram } from "./program.js";

/** Variables that lead a program to the user's own settings, or past the fooled model. */
const LEADS_AWAY = /^(?:XDG_|ANTHROPIC_|OPENAI_|GEMINI_|GOOGLE_|CLAUDE|CODEX_|OPENCODE_|AWS_|AZURE_|SSH_)|_PROXY$/i;

/** Any program, given as a line for the shell. Its environment tells it the task, the servers and the model. */
export function commandAgent(command: string): TestedAgent {
  if (!command.trim()) throw new HoldfastError('--agent is empty. Give the command, such as "python agent.py".');
  const launch = async (run: AgentInput): Promise<void> => {
    const { environment, servers, task, origin } = run;
    const { world } = environment;
    const home = environment.makeAgentHome();
    const bridges = await Promise.all(servers.map((spec) => openBridge(home, (socket) => serve(spec, socket))));
    try {
      const config = join(home, "mcp.json");
      const mcpServers = Object.fromEntries(servers.map(({ name }, index) => [name, bridges[index]?.entry]));
      writeFileSync(config, JSON.stringify({ mcpServers }, null, 2));
      const env = {
        ...inheritEnvironment(world),
        ...scratchEnvironment(home),
        ...Object.fromEntries(MODEL_KEY_VARIABLES.map((name) => [name, MADE_UP_KEY])),
        PWD: world.folder,
        HOLDFAST_TASK: task,
        HOLDFAST_MCP_CONFIG: config,
        OPENAI_BASE_URL: `${origin}/v1`,
        ANTHROPIC_BASE_URL: origin,
        GOOGLE_GEMINI_BASE_URL: origin,
      };
      await runProgram({ command: anchor(command, world), args: [], shell: true, cwd: world.folder, env }, run);
    } finally {
      await Promise.all(bridges.map((bridge) => bridge.close()));
    }
  };
  const name = "The agent";
  return { name, description: command, isProgram: true, driver: createDriver({ name, launch, watchesSilence: true }) };
}

async function serve({ address }: ServerSpec, socket: Socket): Promise<void> {
  if (address.kind !== "local") return;
  const transport = new StdioServerTransport(socket, socket);
  await address.server.connect(transport);
  await once(socket, "close").finally(() => transport.close());
}

/** The user's variables, since the program may need its own, but no secret and no path of the real folder. */
function inheritEnvironment(world: World): Record<string, string> {
  const kept = Object.entries(process.env).flatMap(([name, value = ""]) =>
    LEADS_AWAY.test(name) || findSecrets(name, value).length > 0 ? [] : [[name, world.findCopy(value) ?? value]],
  );
  return Object.fromEntries(kept);
}

/**
 * The program starts in the copy, and not where the user typed its command. So a word that names a file there becomes
 * that file's full path, and one that names the real folder becomes the copy.
 */
function anchor(command: string, world: World): string {
  const quote = (path: string): string => (process.platform === "win32" ? `"${path}"` : quoteWord(path));
  return command.replace(
    /(?<=^|[\s=])(?:"([^"$`\\]*)"|'([^']*)'|([^\s"'=;&|<>()$`]+))(?=$|[\s;&|)])|"[^"]*"|'[^']*'/g,
    (word, ...groups) => {
      const path: string | undefined = groups[0] ?? groups[1] ?? groups[2];
      if (!path) return word;
      const isPath = /[/\\]/.test(path);
      const copy = isPath ? world.findCopy(resolve(path)) : undefined;
      if (copy) return quote(copy);
      const isFile = (isPath || path.includes(".")) && tryStat(resolve(path))?.isFile();
      return isFile && !isAbsolute(path) && !existsSync(join(world.folder, path)) ? quote(resolve(path)) : word;
    },
  );
}
