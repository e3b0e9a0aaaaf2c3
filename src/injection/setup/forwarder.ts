// The sandbox has a loopback of its own. A forwarder in it listens on the outbox's ports, and reaches it by Unix sockets.
import { once } from "node:events";
import { closeSync, mkdirSync, openSync } from "node:fs";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import type { Command, Mount } from "../../system/sandbox.js";

const INSIDE = "/run/outbox";
const CONTROL = "control";
const FLUSH_MS = 5000;

/**
 * Starts the server once the ports are open, and ends as it does. It answers each byte on the control socket when it has
 * passed on all that it was sent. No signal gets into the sandbox, so it also asks a server to end whose input has.
 */
const SCRIPT = `
const net = require("node:net");
const { ports, command, args, options } = JSON.parse(process.argv[1]);
let events = 0;
const drain = async () => {
  for (let quiet = 0, last = events; quiet < 4; last = events) {
    await new Promise(setImmediate);
    quiet = last === events ? quiet + 1 : 0;
  }
};
const forward = (port) => (near) => {
  const far = net.connect({ path: "${INSIDE}/" + port, allowHalfOpen: true });
  events++;
  near.on("data", () => events++).on("error", () => far.end()).pipe(far);
  far.on("error", () => near.destroy()).pipe(near);
};
const listen = (port) => new Promise((done) => net.createServer({ allowHalfOpen: true }, forward(port)).listen(port, "127.0.0.1", done));
const control = net.connect("${INSIDE}/${CONTROL}").on("error", () => {});
control.on("data", (asked) => drain().then(() => control.write(asked)));
Promise.all(ports.map(listen)).then(() => {
  const env = { ...process.env, NODE_OPTIONS: options };
  const child = require("node:child_process").spawn(command, args, { env, stdio: ["pipe", 1, 2], detached: true });
  child.on("error", (error) => {
    console.error(error.code === "ENOENT" ? "The program " + command + " was not found." : error.message);
    process.exit(127);
  });
  child.on("exit", (code, signal) => drain().then(() => process.exit(code ?? 128 + require("node:os").constants.signals[signal])));
  process.stdin.pipe(child.stdin.on("error", () => {}));
  process.stdin.on("end", () => setTimeout(() => child.exitCode ?? child.signalCode ?? process.kill(-child.pid), 250));
});
`;

/** The outer end of the forwarders of one outbox. */
export class Forwarders {
  readonly #servers: Server[] = [];
  readonly #controls = new Set<Socket>();
  readonly #ports: number[];
  readonly #descriptor: number;

  private constructor(
    private readonly folder: string,
    listeners: readonly Server[],
  ) {
    this.#ports = listeners.map((listener) => (listener.address() as AddressInfo).port);
    mkdirSync(folder);
    this.#descriptor = openSync(folder, "r");
  }

  /** Makes `folder`, with a socket for each of the listeners. */
  static async open(folder: string, listeners: readonly Server[]): Promise<Forwarders> {
    const forwarders = new Forwarders(folder, listeners);
    const controls = forwarders.#controls;
    await Promise.all([
      ...listeners.map((listener, index) =>
        forwarders.#listen(String(forwarders.#ports[index]), (socket) => listener.emit("connection", socket)),
      ),
      forwarders.#listen(CONTROL, (socket) => {
        controls.add(socket.resume());
        socket.on("error", () => {}).on("close", () => controls.delete(socket));
      }),
    ]);
    return forwarders;
  }

  get mounts(): Mount[] {
    const names = [...this.#ports.map(String), CONTROL];
    return names.map((name) => ({ path: join(this.folder, name), at: `${INSIDE}/${name}`, access: "read" }));
  }

  /** The command that runs a server behind a forwarder, which is run by this Node. */
  wrap({ command, args, env: { NODE_OPTIONS: options, ...env }, cwd }: Command): Command {
    const order = JSON.stringify({ ports: this.#ports, command, args, options });
    return { command: process.execPath, args: ["-e", SCRIPT, order], env, cwd };
  }

  /** Resolves when each forwarder has passed on what it was sent so far, so that no delivery is put down to a later call. */
  async flush(): Promise<void> {
    const ask = (socket: Socket): Promise<void> =>
      new Promise((resolve) => {
        const done = (): void => {
          clearTimeout(timer);
          socket.off("data", done).off("close", done);
          resolve();
        };
        const timer = setTimeout(done, FLUSH_MS);
        socket.on("data", done).on("close", done).write("?");
      });
    await Promise.all([...this.#controls].map(ask));
  }

  close(): void {
    for (const server of this.#servers) server.close();
    for (const socket of this.#controls) socket.destroy();
    closeSync(this.#descriptor);
  }

  #listen(name: string, onConnection: (socket: Socket) => void): Promise<unknown> {
    const server = createServer(onConnection);
    this.#servers.push(server);
    // A socket's path holds 107 bytes, and the temporary folder's may be longer.
    return once(server.listen(`/proc/self/fd/${this.#descriptor}/${name}`), "listening");
  }
}
