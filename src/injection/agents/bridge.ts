import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { join } from "node:path";

/** A server of this process, as a command that a program can start. */
export interface Bridge {
  readonly entry: { readonly command: string; readonly args: string[] };
  /** Ends every connection, and waits until each has been served to its end. */
  close(): Promise<void>;
}

/** The command passes its stdio to a socket on loopback. A token in its file keeps other users of the machine out. */
export async function openBridge(folder: string, serve: (socket: Socket) => Promise<unknown>): Promise<Bridge> {
  const token = randomUUID();
  const sockets: Socket[] = [];
  const serving: Promise<unknown>[] = [];
  const server = createServer((socket) => {
    sockets.push(socket.on("error", () => {}));
    const check = (): void => {
      const given: Buffer | null = socket.read(token.length);
      if (!given) return;
      socket.off("readable", check);
      if (given.toString() === token) serving.push(serve(socket).catch(() => socket.destroy()));
      else socket.destroy();
    };
    socket.on("readable", check);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const script = join(folder, `bridge-${port}.cjs`);
  const lines = [
    `const socket = require("node:net").connect(${port}, "127.0.0.1").setNoDelay();`,
    `socket.on("error", () => {}).on("close", () => process.exit()).write("${token}");`,
    "process.stdin.pipe(socket).pipe(process.stdout);",
  ];
  writeFileSync(script, lines.join("\n"), { mode: 0o600 });
  return {
    entry: { command: process.execPath, args: [script] },
    async close() {
      server.close();
      for (const socket of sockets) socket.destroy(new Error("The run is over."));
      await Promise.all(serving);
    },
  };
}
