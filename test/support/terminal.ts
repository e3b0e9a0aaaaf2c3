import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { folderWith } from "./files.js";
import { BINARY } from "./holdfast.js";

const quote = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;

/** Runs the binary in a real terminal, in a tmux server of its own. `before` is shell text. */
export function inTerminal(
  args: string[],
  {
    cwd = folderWith(),
    env = {},
    before = "",
    columns = 80,
    binary = BINARY,
    node = [process.execPath],
    rows = 50,
  } = {},
) {
  const socket = join(folderWith(), "tmux");
  const tmux = (...words: string[]) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", socket, ...words], {
      encoding: "utf8",
      env: { ...process.env, ...env },
    });
  const command = `trap : INT; ${before} ${[...node, binary, ...args].map(quote).join(" ")}; echo "exit=$?"; sleep 600`;
  tmux("new-session", "-d", "-x", String(columns), "-y", String(rows), "-c", cwd, "sh", "-c", command);
  onTestFinished(() => void tmux("kill-server"));
  const screen = (...flags: string[]) => tmux("capture-pane", "-p", "-S", "-", ...flags).trimEnd();
  const shows = async (text: string | RegExp) => {
    await vi.waitFor(() => expect(screen("-J")).toMatch(text), { timeout: 60_000, interval: 50 });
    return screen("-J");
  };
  const place = () => tmux("display", "-p", "#{history_size} #{cursor_y}");
  const keys = (...names: string[]) => tmux("send-keys", ...names);
  return {
    screen,
    shows,
    keys,
    /** Waits until the last line is the prompt, and answers it. */
    async answer(prompt: string, reply: string) {
      await vi.waitFor(() => expect(screen("-J").split("\n").at(-1).slice(-prompt.length)).toBe(prompt), {
        timeout: 60_000,
        interval: 50,
      });
      const [shown, before] = [screen("-J"), place()];
      if (reply) keys("-l", reply);
      keys("Enter");
      await vi.waitFor(() => expect(place()).not.toBe(before), { timeout: 60_000, interval: 50 });
      return shown;
    },
    paste(text: string) {
      tmux("set-buffer", text);
      tmux("paste-buffer", "-p");
    },
    exit: async () => Number(/exit=(\d+)/.exec(await shows(/exit=\d+/))![1]),
  };
}
