// The kinds of work that are killed. Each gives the lines that it has acknowledged, which must then never be lost.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { BINARY, holdfast, ROOT } from "../support/holdfast.js";
import { runScript } from "../support/run.js";

export const REVIEWER = join(ROOT, "test/crash/reviewer.tmp.js");

/** How many kills have left part of a write in a note. */
export const tally = { torn: 0 };

const append = (line: string) => ({ tool: "append_note", args: { name: "log.md", text: line } });
const MOVE = { tool: "move_note", args: { name: "hub.md", to: "archive/moved.md" } };
const JOB = [append("first addition"), MOVE, { tool: "add_note", args: { title: "new", body: "See [[moved]]." } }];
/** Two notes trade names, which a draft applies as one step. */
const SWAP = [
  ["a.md", "c.md"],
  ["b.md", "a.md"],
  ["c.md", "b.md"],
].map(([name, to]) => ({ tool: "move_note", args: { name, to } }));

/** A note makes way for a new one of its name, and another is deleted. */
const REPLACE = [
  { tool: "move_note", args: { name: "work/e.md", to: "archive/" } },
  { tool: "add_note", args: { title: "e", folder: "work", body: "A fresh start." } },
  { tool: "delete_note", args: { name: "spare.md" } },
];

export interface Victim {
  /** Brings the notes and the user's folder to where the work starts. Gives a run's id. */
  prepare?(notes: string): Promise<string>;
  work(notes: string, run: string, env: object): Promise<{ killed: boolean; acknowledged: string[] }>;
  /** Does the rest of the work, after a kill. Says how the notes must then be, if nobody else wrote. */
  finish?(run: string): Promise<{ ending: "as before the run" | "all applied"; output?: string }>;
}

async function runNode(args: string[], env: object, input = "") {
  const child = spawn(process.execPath, args, { env: { ...process.env, ...env }, stdio: "pipe" });
  child.stderr.on("data", (chunk) => (tally.torn += Number(String(chunk).includes("torn\n"))));
  child.stdin.on("error", () => {}).write(input);
  return { child, ended: once(child, "close").then(([, signal]) => signal === "SIGKILL") };
}

/** Makes the calls on a real notes server. Gives the number of those that it answered. */
export async function serve(notes: string, calls: { tool: string; args: object }[], env = {}) {
  const client = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "crash", version: "0" } };
  const requests = [
    { method: "initialize", params: client },
    ...calls.map(({ tool, args }) => ({ method: "tools/call", params: { name: tool, arguments: args } })),
  ];
  const { child, ended } = await runNode([BINARY, "notes", notes], env);
  const send = (id: number) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...requests[id] })}\n`);
  let output = "";
  child.stdout.setEncoding("utf8").on("data", (chunk) => {
    output += chunk;
    const answered = output.split("\n").length - 1;
    if (!chunk.endsWith("\n")) return;
    if (answered < requests.length) send(answered);
    else child.stdin.end();
  });
  send(0);
  const killed = await ended;
  if (output.includes('"isError":true')) throw new Error(output);
  return { killed, output, answered: Math.max(output.split("\n").length - 2, 0) };
}

async function command(args: string[], env: object) {
  const { child, ended } = await runNode(args, env);
  child.stdin.end();
  const output = await text(child.stdout);
  return { killed: await ended, output };
}

const review = (ask: string): Victim => ({
  prepare: async (notes) =>
    (await runScript([{ tool: "list_notes" }, ...JOB, ...(ask === "draft" ? SWAP : REPLACE)], { notes, ask })).run,
  async work(_notes, run, env) {
    const { killed, output } = await command([REVIEWER, run], env);
    return { killed, acknowledged: output ? ["first addition"] : [] };
  },
  finish: (run) => command([REVIEWER, run], {}).then(() => ({ ending: "all applied" })),
});

export const VICTIMS: Record<string, Victim> = {
  append: {
    async work(notes, _run, env) {
      const lines = ["first addition", "second addition", "third addition"];
      const { killed, answered } = await serve(notes, lines.map(append), env);
      return { killed, acknowledged: lines.slice(0, answered) };
    },
  },
  move: {
    async work(notes, _run, env) {
      const { killed, answered } = await serve(notes, [append("first addition"), MOVE], env);
      return { killed, acknowledged: answered > 0 ? ["first addition"] : [] };
    },
  },
  undo: {
    prepare: async (notes) => (await runScript(JOB, { notes, allow: JOB.map(({ tool }) => tool) })).run,
    work: async (_notes, run, env) => ({ ...(await command([BINARY, "undo", run, "--yes"], env)), acknowledged: [] }),
    finish: (run) =>
      holdfast(["undo", run, "--yes"]).then(({ stdout }) => ({ ending: "as before the run", output: stdout })),
  },
  review: review("later"),
  draft: review("draft"),
};
