import { PassThrough } from "node:stream";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { describeUnusedExclusions } from "../../notes/excluded.js";
import { Folder } from "../../notes/files/folder.js";
import { LIMITS } from "../../notes/limits.js";
import { notesServer } from "../../notes/server.js";
import { truncate, visible } from "../../system/visible.js";
import { EXIT, SIGNALS } from "../exit.js";
import type { NotesFlags } from "./flags.js";

/** How long the calls under way may still take, once standard input has closed. */
const GRACE_MS = 800;

export async function main(path: string, { readOnly, ...scope }: Omit<NotesFlags, "config">): Promise<number> {
  // A bad folder must fail now, not at the client's first message.
  const folder = new Folder({ ...scope, folder: path });
  // A change is made in one turn of the event loop, so a handler runs only between two changes.
  for (const signal of SIGNALS) process.once(signal, () => process.kill(process.pid, signal));
  // The SDK drops its answers as soon as its input ends, which would leave piped requests with none.
  const input = process.stdin.pipe(new PassThrough(), { end: false });
  process.stdin.once("end", () => setTimeout(() => input.end(), GRACE_MS).unref());
  serveStdio(() => notesServer(folder, { readOnly, resident: true }), {
    transport: new StdioServerTransport(input, process.stdout, { maxBufferSize: LIMITS.messageBytes }),
    onerror: ({ message }) => console.error(`holdfast: ${visible(truncate(message.replace(/\s+/g, " "), 300))}`),
  });
  for (const notice of describeUnusedExclusions({ ...scope, folder: path })) console.error(`holdfast: ${notice}`);
  return EXIT.done;
}
