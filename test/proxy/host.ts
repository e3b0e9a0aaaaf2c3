import { spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/client";
import { afterAll, vi } from "vitest";
import { folderWith, jsonLines } from "../support/files.js";
import { BINARY, ROOT } from "../support/holdfast.js";

export const ERAS = ["legacy", "modern"] as const;
export type Era = (typeof ERAS)[number];
export const YES = { action: "accept", content: { approve: true } } as const;

interface Options {
  era?: Era;
  /** What the client calls itself. */
  name?: string;
  capabilities?: object;
  env?: Record<string, string | undefined>;
  cwd?: string;
  listRoots?: () => object;
}

const started: (() => Promise<unknown>)[] = [];
afterAll(() => Promise.all(started.map((close) => close())));

/** The official client on a program, with a record of every message. A line that is not JSON fails the test. */
export async function hostOn(args: string[], options: Options = {}) {
  const { era = "legacy", name = "test-host", capabilities = {}, env, cwd, listRoots } = options;
  const home = env?.HOLDFAST_HOME ?? folderWith();
  const child = spawn(process.execPath, args, { cwd, env: { ...process.env, HOLDFAST_HOME: home, ...env } });
  const ended = new Promise((resolve) => child.on("close", resolve));
  const heard = [];
  const sent = [];
  const transport = {
    start: async () => {},
    async send(message: unknown) {
      sent.push(message);
      child.stdin.write(`${JSON.stringify(message)}\n`);
    },
    close: async () => child.stdin.end(),
  };
  child.stdin.on("error", () => {});
  child.on("close", () => transport.onclose?.());
  createInterface({ input: child.stdout }).on("line", (line) => {
    heard.push(JSON.parse(line));
    transport.onmessage(JSON.parse(line));
  });
  const versionNegotiation = era === "modern" ? { mode: { pin: "2026-07-28" } } : undefined;
  const client = new Client({ name, version: "1" }, { capabilities, versionNegotiation });
  const host = {
    client,
    child,
    home,
    heard,
    sent,
    stderr: "",
    /** The forms that the user was shown, and what they do with the next. */
    asked: [],
    answer: async () => ({ action: "decline" }),
    send: (message: object) => transport.send({ jsonrpc: "2.0", ...message }),
    call: (name: string, args: Record<string, unknown> = {}, options = {}) =>
      client.callTool({ name, arguments: args }, options),
    tools: async () => (await client.listTools()).tools.map(({ name }) => name),
    told: (method: string) => heard.filter((message) => message.method === `notifications/${method}`),
    trace: () => traceIn(home),
    close: () => {
      child.stdin.end();
      return ended;
    },
  };
  child.stderr.setEncoding("utf8").on("data", (text) => {
    host.stderr += text;
  });
  if ("elicitation" in capabilities) {
    client.setRequestHandler("elicitation/create", ({ params }) => {
      host.asked.push(params);
      return host.answer(params);
    });
  }
  if (listRoots) client.setRequestHandler("roots/list", listRoots);
  started.push(host.close);
  await client.connect(transport).catch((error) => {
    throw new Error(`${error.message}\n${host.stderr}`);
  });
  if (era === "modern") {
    await client.listen({ toolsListChanged: true, promptsListChanged: true, resourcesListChanged: true });
  }
  return host;
}

export type TestHost = Awaited<ReturnType<typeof hostOn>>;

export function proxyOn(flags: string[], options?: Options) {
  return hostOn([BINARY, "proxy", ...flags], options);
}

export function traceIn(home: string) {
  const folder = join(home, "traces");
  const file = existsSync(folder) && readdirSync(folder).find((name) => name.endsWith(".jsonl"));
  return file ? jsonLines(readFileSync(join(folder, file), "utf8")) : [];
}

const READS = ["echo", "token", "crash", "work", "grow", "touch", "confirm", "sample"];

/** A folder with a config for the server in desk.js. Unless it is to be trusted, the config gives the effects. */
export function deskWith(config: object = {}, { era = "legacy", effects = true } = {}) {
  const folder = folderWith({ seen: "" });
  const desk = {
    command: process.execPath,
    args: [join(ROOT, "test/proxy/desk.js"), era],
    env: { DESK_TOKEN: "tok-5ecret-9f3a7c1e55" },
    ...(effects && { effects: Object.fromEntries(READS.map((tool) => [tool, "read"])) }),
  };
  const file = join(folder, "holdfast.json");
  writeFileSync(file, JSON.stringify({ mcpServers: { desk }, ...config }));
  return {
    folder,
    flags: ["--config", file],
    seen: () => readFileSync(join(folder, "seen"), "utf8").split("\n").filter(Boolean),
    pid: () => Number(readFileSync(join(folder, "pid"), "utf8")),
    put: (name: string, text = "") => writeFileSync(join(folder, name), text),
  };
}

export function textOf(result): string {
  return result.content.map((part) => part.text).join("\n");
}

export function eventually<Result>(check: () => Result | Promise<Result>) {
  return vi.waitFor(check, { timeout: 45_000, interval: 25 });
}
