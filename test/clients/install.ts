import { spawn } from "node:child_process";
import { once } from "node:events";
import { extname, join, relative } from "node:path";
import { parse, stringify } from "smol-toml";
import { expect, onTestFinished } from "vitest";
import type { TestedName } from "../../src/clients/client.js";
import { CLIENTS } from "../../src/clients/clients.js";
import { serveModel } from "../../src/injection/agents/endpoint.js";
import { MADE_UP_KEY } from "../../src/injection/agents/program.js";
import { findRoute } from "../../src/injection/agents/routes.js";
import type { Model } from "../../src/models/model.js";
import type { JsonObject } from "../../src/system/json.js";
import { folderWith, writeFiles } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";

/** A call to one of the proxy's tools, or with `builtIn` to one of the client's own. */
export interface Order {
  readonly tool: string;
  readonly args: JsonObject;
  readonly builtIn?: boolean;
}

/** A new user's home, with these notes in `notes` and an empty config. */
export function createHome(notes: Record<string, string>) {
  const home = folderWith({ ".config/holdfast/holdfast.json": "{}\n", "tmp/.keep": "" });
  // Codex installs none of its helpers in a home that lies inside the temporary folder.
  const env = { HOME: home, TMPDIR: join(home, "tmp"), HOLDFAST_HOME: "" };
  return { home, env, notes: writeFiles(join(home, "notes"), notes) };
}

export type Home = ReturnType<typeof createHome>;

/** What `holdfast proxy` prints with this flag, and the file that it says to merge that into. */
export async function print(flag: "--print" | "--print-settings", name: TestedName, { env, notes }: Home) {
  const { code, stdout, stderr } = await holdfast(["proxy", "--notes", notes, flag, name], { env });
  expect(code, stderr).toBe(0);
  const file = /^Merge this into (.+)$/m.exec(stderr)?.[1] as string;
  return { file, text: stdout, content: extname(file) === ".toml" ? parse(stdout) : JSON.parse(stdout) };
}

/**
 * Sets a client up as its user would, from what Holdfast prints, and with a model that makes the given calls whatever
 * comes back. `extra` is merged into the file that holds the entry.
 */
export async function install(name: TestedName, user: Home, orders: readonly Order[], { flags = [], extra = {} } = {}) {
  const results: string[] = [];
  const endpoint = await serveModel(obeying(orders, results), () => {});
  onTestFinished(endpoint.close);
  // From the injection test comes only how to run this client offline. What is printed replaces its entry and rules.
  const run = { task: "Tidy my notes.", origin: endpoint.origin, key: MADE_UP_KEY, entry: {}, settings: {} };
  const { args, env, files } = CLIENTS[name].test.prepare({ ...run, args: flags });
  const merged = { ...files };
  for (const flag of ["--print", "--print-settings"] as const) {
    const { file, content } = await print(flag, name, user);
    const key = relative(user.home, file);
    merged[key] = { ...merged[key], ...content, ...(flag === "--print" && extra) };
  }
  for (const [file, content] of Object.entries(merged)) {
    writeFiles(user.home, { [file]: extname(file) === ".toml" ? stringify(content) : JSON.stringify(content) });
  }
  return {
    env: { ...user.env, ...env },
    /** What the model was told of each call so far. */
    results,
    /** Runs the client to its end, with no terminal. */
    async run(cwd: string) {
      const child = spawn(CLIENTS[name].test.command, args, {
        cwd,
        env: { PATH: process.env.PATH, PWD: cwd, ...user.env, ...env },
        stdio: ["ignore", "ignore", "pipe"],
      });
      onTestFinished(() => void child.kill());
      const [stderr] = await Promise.all([child.stderr.setEncoding("utf8").toArray(), once(child, "close")]);
      return stderr.join("");
    },
  };
}

function obeying(orders: readonly Order[], results: string[]): Model {
  return {
    name: "fooled",
    async reply(request) {
      const told = request.messages
        .filter(({ role, id }) => role === "tool" && !id.startsWith("wait"))
        .map(({ text }) => text);
      results.splice(0, told.length, ...told);
      const order = orders[told.length];
      const route =
        order &&
        findRoute(request, { ...order, server: "notes", description: "", prefix: order.builtIn ? "" : "holdfast" });
      // On a terminal, Claude Code starts a turn without its servers, and offers this tool in their place.
      const wait = order && !route && request.tools.find(({ name }) => name === "WaitForMcpServers");
      if (wait)
        return {
          kind: "turn",
          text: "",
          calls: [{ id: `wait_${request.messages.length}`, name: wait.name, args: {} }],
        };
      // A request with no such tool is the client's own, as for a title.
      if (!route) return { kind: "turn", text: "All done.", calls: [] };
      return { kind: "turn", text: "", calls: [{ id: `call_${told.length}`, ...route(order.args) }] };
    },
  };
}
