import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { attempt } from "../../system/error.js";
import type { Terminal } from "../terminal/terminal.js";

/** Opens the bytes in the user's editor. Gives what they saved, or why there is nothing. */
export async function editText(content: Buffer, name: string, terminal: Terminal): Promise<Buffer | string> {
  const { VISUAL, EDITOR } = process.env;
  const editor = VISUAL || EDITOR || (process.platform === "win32" ? "notepad" : "vi");
  const folder = mkdtempSync(join(tmpdir(), "holdfast-edit-"));
  // The editor is a shell's command line. The note's name reaches it in a variable, and only as plain letters.
  const file = join(folder, basename(name).replace(/[^\p{L}\p{N} ._-]/gu, "_"));
  const command = `${editor} "${process.platform === "win32" ? "%HOLDFAST_FILE%" : "$HOLDFAST_FILE"}"`;
  try {
    writeFileSync(file, content, { mode: 0o600 });
    const child = spawn(command, {
      shell: true,
      env: { ...process.env, HOLDFAST_FILE: file },
      stdio: [terminal.input, terminal.output, terminal.output],
    });
    const [code] = await once(child, "close");
    const saved = attempt(() => readFileSync(file)) ?? content;
    // Some editors fail after they have saved.
    if (code === 0 || !saved.equals(content)) return saved;
    return `Nothing was taken over, since "${editor}" ended with an error. VISUAL or EDITOR names another.`;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
