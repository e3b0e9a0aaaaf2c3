import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const ROUNDS = Number(process.argv[2] ?? 5);
const STARTS = 60;
const LOOPS = {
  bare: "A bare MCP client loop",
  holdfast: "Holdfast, gate and trace on",
  "holdfast-effect": "Holdfast, every call an effect under a rule",
  ai: "Vercel `ai`",
  "ai-gate": "Vercel `ai`, with `openGate`",
  "ai-function": "Vercel `ai` on a plain function",
  "ai-function-gate": "Vercel `ai` on a plain function, with `openGate`",
  agents: "`@openai/agents`, tracing off",
};

const home = mkdtempSync(join(tmpdir(), "holdfast-bench-"));
const env = { ...process.env, HOLDFAST_HOME: home, NODE_EXTRA_CA_CERTS: undefined };
const here = (name: string) => fileURLToPath(new URL(name, import.meta.url));
const node = (...args: string[]) => execFileSync(process.execPath, args, { env, encoding: "utf8" });
const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

const runs = Object.fromEntries(Object.keys(LOOPS).map((name) => [name, { 100: [], 1000: [] }]));
for (let round = 1; round <= ROUNDS; round++) {
  console.error(`Round ${round} of ${ROUNDS}`);
  for (const steps of [100, 1000]) {
    for (const name of Object.keys(LOOPS))
      runs[name][steps].push(JSON.parse(node(here("contender.js"), name, String(steps))));
  }
}
rmSync(home, { recursive: true });

const cost = (name: string, steps: number, from = 0, to = steps) =>
  median(runs[name][steps].map((marks) => (marks[to] - marks[from]) / (to - from)));
console.log("| CPU a step | 100 steps | × bare | 1,000 steps | × bare | Steps 751–1,000 ÷ 251–500 |");
console.log("| --- | --- | --- | --- | --- | --- |");
for (const [name, title] of Object.entries(LOOPS)) {
  const cells = [100, 1000].flatMap((steps) => [
    `${cost(name, steps).toFixed(2)} ms`,
    (cost(name, steps) / cost("bare", steps)).toFixed(2),
  ]);
  const growth = cost(name, 1000, 750, 1000) / cost(name, 1000, 250, 500);
  console.log(`| ${[title, ...cells, growth.toFixed(2)].join(" | ")} |`);
}

for (const alone of ["ai", "ai-function"]) {
  const ratios = [100, 1000].map((steps) => (cost(`${alone}-gate`, steps) / cost(alone, steps)).toFixed(2));
  console.log(`\n${LOOPS[`${alone}-gate`]}: ${ratios.join(" and ")} × that loop alone.`);
}

const commands = [[here("empty.cjs")], [here("../../dist/holdfast.cjs"), "--help"]];
const times = commands.map(() => []);
for (let start = 0; start < STARTS * commands.length; start++) {
  const before = performance.now();
  node(...commands[start % commands.length]);
  times[start % commands.length].push(performance.now() - before);
}
const [empty, help] = times.map(median);
console.log(
  `\n\`holdfast --help\`: ${help.toFixed(1)} ms, ${(help / empty).toFixed(2)} × an empty Node (${empty.toFixed(1)} ms).`,
);
