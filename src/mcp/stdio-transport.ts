import type { ChildProcessWithoutNullStreams } from "node:child_process";
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import spawn from "cross-spawn";
import type { StdioAddress } from "../config/servers.js";
import { errorCode } from "../system/error.js";
import { isObject, parseMessage } from "../system/json.js";
import { killGroup, OWN_GROUP, startWatchdog } from "../system/process.js";
import type { Command } from "../system/sandbox.js";
import { LineFramer } from "./framing.js";

const MAX_MESSAGE_MEGABYTES = 64;
const STDERR_KEPT = 2000;
const GRACE_MS = 500;

/** With all of the environment that the program gets. */
export function toCommand({ command, args, env, cwd = process.cwd() }: StdioAddress): Command {
  return { command, args, cwd, env: { ...getDefaultEnvironment(), ...env } };
}

/**
 * MCP over a program's stdio. The SDK's own transport ends only its direct child, and does not notice the death of
 * a server whose children keep the pipes open.
 */
export class StdioTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** The end of what the program wrote to stderr. */
  log = "";
  /** Why the program is gone, once it is. Completes "The server …". */
  ending: string | undefined;
  #child: ChildProcessWithoutNullStreams | undefined;
  #closed: Promise<void> = Promise.resolve();

  constructor(private readonly address: StdioAddress) {}

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  async start(): Promise<void> {
    const { command, args, env, cwd } = toCommand(this.address);
    const options = { cwd, env, detached: OWN_GROUP, windowsHide: true };
    const child = spawn(command, [...args], options) as ChildProcessWithoutNullStreams;
    const watchdog = child.pid === undefined ? undefined : startWatchdog(child.pid);
    this.#child = child;
    child.stdin.on("error", () => {});
    const framer = new LineFramer(
      MAX_MESSAGE_MEGABYTES * 2 ** 20,
      (line) => this.#deliver(line),
      () => {
        this.ending ??= `sent a message of over ${MAX_MESSAGE_MEGABYTES} MB and was ended`;
        this.#kill("SIGKILL");
      },
    );
    child.stdout.on("data", (chunk: Buffer) => framer.push(chunk));
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.log = (this.log + text).slice(-STDERR_KEPT);
    });
    this.#closed = new Promise<void>((resolve) => {
      child.on("close", () => resolve());
      child.on("error", (error) => {
        this.ending ??=
          errorCode(error) === "ENOENT" ? `needs the program ${command}, which was not found` : error.message;
        resolve();
      });
      child.on("exit", (code, signal) => {
        this.ending ??= signal ? `was ended by ${signal}` : `exited with code ${code}`;
        if (OWN_GROUP) this.#kill("SIGKILL");
        // A child that left the group may hold the pipes for good.
        setTimeout(resolve, GRACE_MS / 2).unref();
      });
    }).then(() => {
      watchdog?.kill("SIGKILL");
      for (const stream of child.stdio) stream?.destroy();
      this.onclose?.();
    });
    await new Promise((resolve, reject) => child.once("spawn", resolve).once("error", reject));
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** Asks politely, then less so. Resolves when the program and its children are gone. */
  async close(): Promise<void> {
    this.#child?.stdin.end();
    const timers = (["SIGTERM", "SIGKILL"] as const).map((signal, index) =>
      setTimeout(() => this.#kill(signal), GRACE_MS * (index + 1)),
    );
    await this.#closed;
    timers.forEach(clearTimeout);
  }

  #kill(signal: "SIGTERM" | "SIGKILL"): void {
    if (this.#child?.pid !== undefined) killGroup(this.#child.pid, signal);
  }

  /** Passes over whatever is not a message, such as a log line. The client checks the rest. */
  #deliver(line: string): void {
    // A log without a line break may stand before the message.
    for (const start of new Set([0, line.search(/\{"(?:jsonrpc|result|id)":/)])) {
      try {
        const message: unknown = start >= 0 && line[start] === "{" && parseMessage(line.slice(start));
        if (!isObject(message) || message.jsonrpc !== "2.0") continue;
        this.onmessage?.(message as JSONRPCMessage);
        return;
      } catch (error) {
        if (!(error instanceof SyntaxError)) this.onerror?.(error as Error);
      }
    }
  }
}
