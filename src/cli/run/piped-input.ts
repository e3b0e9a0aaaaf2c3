import { isUtf8 } from "node:buffer";
import { fstatSync } from "node:fs";
import { HoldfastError } from "../../system/error.js";
import { decode } from "../../system/text-file.js";

const MAX_MEGABYTES = 8;
const WAIT_MS = 1000;

/** The text piped or redirected to stdin, if any. */
export async function pipedInput(): Promise<string | undefined> {
  const stats = fstatSync(0);
  if (stats.isCharacterDevice() || stats.isDirectory()) return undefined;
  const chunks: Buffer[] = [];
  let size = 0;
  // A shell's pipe may be slow, and is waited for. A socket that stays silent is a parent that left stdin open.
  const timer = setTimeout(() => {
    const going = stats.isSocket() ? "going on without it" : "waiting for it. If there is none, add < /dev/null";
    process.stderr.write(`No input has come on stdin yet; ${going}.\n`);
    if (stats.isSocket()) process.stdin.destroy();
  }, WAIT_MS);
  await new Promise((resolve) => {
    process.stdin.on("end", resolve).on("close", resolve).on("error", resolve);
    process.stdin.on("data", (chunk: Buffer) => {
      clearTimeout(timer);
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_MEGABYTES * 2 ** 20) process.stdin.destroy();
    });
  });
  clearTimeout(timer);
  if (size > MAX_MEGABYTES * 2 ** 20) {
    throw new HoldfastError(`The piped input is over ${MAX_MEGABYTES} MB. Pipe less, or put it in the notes folder.`);
  }
  const bytes = Buffer.concat(chunks);
  const text = decode(bytes, "UTF-8");
  if (text.includes("\0")) {
    throw new HoldfastError("The piped input is not text, or is UTF-16 with no byte order mark. Convert it to UTF-8.");
  }
  if (text.includes("\ufffd") && !isUtf8(bytes)) {
    process.stderr.write(
      "Some of the piped input is not UTF-8, and is read as \ufffd. To keep it, convert it with iconv.\n",
    );
  }
  return text.trim() ? text : undefined;
}
