// The quick tests run most commands in a process that has run others: see reused-process.cjs. REUSE=0 turns that off.
import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";

const here = (name: string) => fileURLToPath(new URL(name, import.meta.url));
/** Follows a command's output on both streams. Unicode assigns it to no character. */
const MARK = "\u{10fffe}";
/** A process reports an interrupted change only once. */
const RECOVERY = /was interrupted|lists them all/;
const idle = { piped: [], terminal: [] };

/** Node reads its own variables only as it starts. */
export function canReuse(env = {}) {
  return process.env.REUSE === "1" && !Object.keys(env).some((name) => name.startsWith("NODE_"));
}

function start(binary: string, kind: keyof typeof idle) {
  const flags = kind === "terminal" ? ["--require", here("pretend-terminal.cjs")] : [];
  const child = spawn(process.execPath, [...flags, here("reused-process.cjs"), binary, MARK], {
    stdio: [kind === "terminal" ? "pipe" : "ignore", "pipe", "pipe", "ipc"],
  });
  child.stdin?.on("error", () => {});
  return child;
}

/** Runs one command and gives its exit code. `onOutput` gets a text, its stream's name, and the command's stdin. */
export function runReused(binary: string, args: string[], { kind, cwd, env, onOutput }) {
  const child = idle[kind].pop() ?? start(binary, kind);
  return new Promise<number | null>((resolve) => {
    let [awaited, exitCode, stderr] = [3, null, ""];
    const arrive = () => {
      if (--awaited > 0) return;
      for (const stream of [child.stdout, child.stderr]) stream.removeAllListeners("data");
      child.off("close", resolve);
      if (RECOVERY.test(stderr)) child.disconnect();
      else idle[kind].push(child);
      resolve(exitCode);
    };
    for (const name of ["stdout", "stderr"]) {
      child[name].setEncoding("utf8").on("data", (text) => {
        if (name === "stderr") stderr += text;
        onOutput(text.replace(MARK, ""), name, child.stdin);
        if (text.includes(MARK)) arrive();
      });
    }
    child.once("close", resolve).once("message", (sent) => {
      exitCode = sent;
      arrive();
    });
    child.send({ args, cwd, env: { ...process.env, ...env } });
  });
}
