import { spawn } from "node:child_process";
import { tmpdir } from "node:os";
import { fileURLToPath } from "node:url";
import { stripVTControlCharacters } from "node:util";
import { BINARY } from "./holdfast.js";

const here = (name: string) => fileURLToPath(new URL(name, import.meta.url));

/** The environment that kills a process once a file holds a text: see kill-after.cjs. */
export function killedAfter(point: { file: string; text?: string; calls?: number }) {
  return { KILL_AFTER: JSON.stringify(point), NODE_OPTIONS: `--require ${JSON.stringify(here("kill-after.cjs"))}` };
}

/**
 * Starts a build on a pretended terminal. `answer` gets all that was shown since the last answer, and gives the line to
 * type, if any. `ended` gives the exit code, all output, and what each question showed.
 */
export function startDialog(
  args: string[],
  answer: (shown: string, index: number) => string | undefined = () => "y",
  { binary = BINARY, cwd = tmpdir(), env = {}, node = [process.execPath] } = {},
) {
  const child = spawn(node[0], [...node.slice(1), "--require", here("pretend-terminal.cjs"), binary, ...args], {
    cwd,
    env: { ...process.env, NO_COLOR: "1", ...env },
  });
  const questions: string[] = [];
  let rest = "";
  const read = (text: string) => {
    const [first, ...others] = text.split("\0");
    rest += first;
    for (const next of others) {
      questions.push(stripVTControlCharacters(rest));
      rest = next;
      const reply = answer(questions.at(-1), questions.length - 1);
      if (reply !== undefined) child.stdin.write(`${reply}\r`);
    }
  };
  child.stdin.on("error", () => {});
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", read);
  const screen = () => questions.join("") + stripVTControlCharacters(rest);
  const ended = new Promise<{ code: number | null; screen: string; questions: string[] }>((resolve) =>
    child.on("close", (code) => resolve({ code, screen: screen(), questions })),
  );
  return { child, screen, ended };
}

export function dialog(...parameters: Parameters<typeof startDialog>) {
  return startDialog(...parameters).ended;
}
