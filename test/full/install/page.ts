import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { ROOT } from "../../support/holdfast.js";
import { inTerminal } from "../../support/terminal.js";

/**
 * Does what a page says, block by block: runs each `sh` line, makes each `diff`, and looks for each `text` in what the
 * commands before it printed. If that text shows questions with their answers, the command runs on a terminal and gets
 * them. The section whose heading has `skip` is left out. Gives all that was printed.
 */
export async function follow(page: string, user, { start = user.home, skip = "" } = {}) {
  let cwd = start;
  let printed = "";
  let transcript = "";
  const sections = readFileSync(join(ROOT, page), "utf8").split(/^(?=## )/m);
  const text = sections.filter((section) => !(skip && section.split("\n")[0].includes(skip))).join("");
  const blocks = [...text.matchAll(/^```(\w*)\n(.*?)\n```$/gms)];
  for (const [index, [, kind, body]] of blocks.entries()) {
    const lines = body.split("\n");
    expect(["sh", "text", "diff"]).toContain(kind);
    if (kind === "diff") apply(lines, cwd);
    if (kind === "text") expect(printed).toMatch(patternOf(lines));
    if (kind !== "sh") continue;
    printed = "";
    const answers = [...(blocks[index + 1]?.[2] ?? "").matchAll(/^(.+ \[y\/[nN/S]+\]) (.+)$/gm)].map(
      ([, question, reply]) => [question, reply],
    );
    for (const line of lines) {
      const [, command, exit = "0"] = /^(.+?)(?: +# exits with (\d+))?$/.exec(line)!;
      const { code, output } = await (answers.length > 0
        ? converse(user, command, cwd, answers)
        : user.attempt(command, cwd));
      expect(code, `${command}\n${output}`).toBe(Number(exit));
      printed += output;
      transcript += output;
      if (command.startsWith("cd ")) cwd = join(cwd, command.slice(3));
    }
  }
  return transcript;
}

/** Runs a shell command as this user on a terminal, and gives each question its reply. */
export async function converse(user, command: string, cwd: string, answers: string[][]) {
  const unset = Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined]));
  const env = { ...unset, ...user.env };
  const terminal = inTerminal([], { cwd, env, node: ["sh", "-c"], binary: command, columns: 110 });
  for (const [question, reply] of answers) await terminal.answer(question, reply);
  return { code: await terminal.exit(), output: terminal.screen("-J") };
}

/** Makes the edit that a `diff` block shows. Its first line names the file. */
function apply(diff: string[], cwd: string) {
  const [header, ...lines] = diff;
  const file = join(cwd, header.replace(/^@@ (.+) @@$/, "$1"));
  const side = (other: string) => lines.flatMap((line) => (line.startsWith(other) ? [] : line.slice(1))).join("\n");
  const text = readFileSync(file, "utf8");
  expect(text.split(side("+"))).toHaveLength(2);
  writeFileSync(
    file,
    text.replace(side("+"), () => side("-")),
  );
}

/** The lines of a `text` block, in order. `…` stands for anything, and any run of spaces for any other. */
function patternOf(lines: string[]) {
  const pieces = lines.flatMap((line) => line.split("…")).map((piece) => piece.trim());
  const literal = (piece: string) => piece.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+");
  return new RegExp(pieces.filter(Boolean).map(literal).join(".*?"), "s");
}
