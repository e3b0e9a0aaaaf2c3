// How soon a large review can be used: npm run bench:review
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startDialog } from "../../test/support/dialog.js";
import { BINARY } from "../../test/support/holdfast.js";

const NOTES = 3000;
const ROUNDS = 3;
const { chromium } = createRequire(new URL("../../test/full/tools/", import.meta.url))("playwright-core");
const folder = mkdtempSync(join(tmpdir(), "holdfast-bench-"));
const env = { ...process.env, HOLDFAST_HOME: join(folder, "home"), NODE_EXTRA_CA_CERTS: undefined };
const numbers = Array.from({ length: NOTES }, (_, number) => number);

const JOBS = {
  "One call sets a property": [{ tool: "edit_notes", args: { folder: "all", properties: { status: "done" } } }],
  "Each note gets its own line": numbers.map((number) => ({
    tool: "append_note",
    args: { name: `all/${number}.md`, text: `- Entry ${number}` },
  })),
};

function draft(calls: readonly object[]): void {
  for (const name of ["home", "notes"]) rmSync(join(folder, name), { recursive: true, force: true });
  mkdirSync(join(folder, "notes/all"), { recursive: true });
  for (const number of numbers) {
    const text = `---\nstatus: ${["open", "later"][number % 2]}\n---\n# Note ${number}\n\n## Log\n${"Some words. ".repeat(80)}\n`;
    writeFileSync(join(folder, `notes/all/${number}.md`), text);
  }
  writeFileSync(
    join(folder, "s.jsonl"),
    [...calls, { answer: "Done." }].map((turn) => JSON.stringify(turn)).join("\n"),
  );
  const flags = ["--notes", "notes", "--model", "script:s.jsonl", "--ask", "draft", "--max-steps", "9000", "--json"];
  const { stdout } = spawnSync(process.execPath, [BINARY, "run", "Go.", ...flags], {
    env,
    cwd: folder,
    maxBuffer: 2 ** 30,
  });
  assert.equal(String(stdout).match(/"draft":true[,}]\s*"(?:text|outcome|ms|id)/g)?.length, calls.length);
}

async function measureTerminal(): Promise<{ ms: number; lines: number }> {
  const start = performance.now();
  let first = { ms: 0, lines: 0 };
  const onQuestion = (shown: string, index: number): string => {
    if (index === 0) first = { ms: performance.now() - start, lines: shown.split("\n").length };
    return "s";
  };
  await startDialog(["review"], onQuestion, { env }).ended;
  return first;
}

/** From the start of the command, and from the page's first byte, until a click has had its effect. */
async function measurePage(): Promise<{ total: number; page: number }> {
  const page = await browser.newPage();
  const start = performance.now();
  const { child, screen, ended } = startDialog(["review", "--web"], undefined, { env });
  while (!/http:\S+\n/.test(screen())) await new Promise((done) => setTimeout(done, 5));
  await page.goto(/http:\S+/.exec(screen())?.[0], { waitUntil: "commit" });
  const firstByte = performance.now();
  await page.waitForLoadState("domcontentloaded");
  const count = await page.evaluate(async () => {
    document.querySelector<HTMLElement>("[value=accept]")?.click();
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return document.querySelector(".finish output")?.textContent;
  });
  const end = performance.now();
  assert.match(count, /1 accepted/);
  await page.close();
  child.kill();
  await ended;
  return { total: end - start, page: end - firstByte };
}

const seconds = (times: number[]): string =>
  `${((times.sort((a, b) => a - b)[times.length >> 1] ?? 0) / 1000).toFixed(1)} s`;
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
try {
  console.log("| Job | First screen | Its lines | Page, from the command | From its first byte |");
  console.log("| --- | ---: | ---: | ---: | ---: |");
  for (const [title, calls] of Object.entries(JOBS)) {
    draft(calls);
    const samples = [];
    while (samples.length < ROUNDS) samples.push({ ...(await measureTerminal()), ...(await measurePage()) });
    const [screen, total, page] = (["ms", "total", "page"] as const).map((key) =>
      seconds(samples.map((one) => one[key])),
    );
    console.log(`| ${title} | ${screen} | ${samples[0]?.lines} | ${total} | ${page} |`);
  }
} finally {
  await browser.close();
  rmSync(folder, { recursive: true, force: true });
}
