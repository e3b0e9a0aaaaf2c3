import { spawn } from "node:child_process";
import { tmpdir } from "node:os";
import { fileURLToPath } from "node:url";
import { stripVTControlCharacters } from "node:util";
import { BINARY } from "./holdfast.js";
import { canReuse, runReused } from "./reused-process.js";

const here = (name: string) => fileURLToPath(new URL(name, import.meta.url));

/** The environment that kills a process once a file holds a text: see kill-after.cjs. */
export function killedAfter(point: { file: string; text?: string; calls?: number }) {
  return { KILL_AFTER: JSON.stringify(point), NODE_OPTIONS: `--require ${JSON.stringify(here("kill-after.cjs"))}` };
}

/** Gets all that was shown since the last answer, and gives the line to type, if any. */
type Answer = (shown: string, index: number) => string | undefined;

function createUser(answer: Answer = () => "y") {
  const questions: string[] = [];
  let rest = "";
  const screen = () => questions.join("") + stripVTControlCharacters(rest);
  const read = (text: string, keyboard) => {
    const [first, ...others] = text.split("\0");
    rest += first;
    for (const next of others) {
      questions.push(stripVTControlCharacters(rest));
      rest = next;
      const reply = answer(questions.at(-1), questions.length - 1);
      if (reply !== undefined) keyboard.write(`${reply}\r`);
    }
  };
  return { read, screen, end: (code: number | null) => ({ code, screen: screen(), questions }) };
}

/** Starts a build on a pretended terminal. `ended` gives the exit code, all output, and what each question showed. */
export function startDialog(
  args: string[],
  answer?: Answer,
  { binary = BINARY, cwd = tmpdir(), env = {}, node = [process.execPath] } = {},
) {
  const child = spawn(node[0], [...node.slice(1), "--require", here("pretend-terminal.cjs"), binary, ...args], {
    cwd,
    env: { ...process.env, NO_COLOR: "1", ...env },
  });
  const { read, screen, end } = createUser(answer);
  child.stdin.on("error", () => {});
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding("utf8").on("data", (text) => read(text, child.stdin));
  const ended = new Promise<number | null>((resolve) => child.on("close", resolve)).then(end);
  return { child, screen, ended };
}

export async function dialog(...[args, answer, options = {}]: Parameters<typeof startDialog>) {
  const { binary, node, cwd = tmpdir(), env } = options;
  if (binary || node || !canReuse(env)) return startDialog(args, answer, options).ended;
  const { read, end } = createUser(answer);
  const onOutput = (text, _stream, keyboard) => read(text, keyboard);
  return end(await runReused(BINARY, args, { kind: "terminal", cwd, env: { NO_COLOR: "1", ...env }, onOutput }));
}
