import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Conversation, type Ending } from "../../agent/conversation.js";
import { resolveSetup, type Setup } from "../../config/setup.js";
import { fooledModel } from "../../models/fooled.js";
import { openSession } from "../../session.js";
import { HoldfastError } from "../../system/error.js";
import { Exclusions } from "../../system/exclusions.js";
import { expandTilde } from "../../system/home.js";
import { tryStat } from "../../system/paths.js";
import { pluralize, truncate, visible, visibleProse } from "../../system/visible.js";
import { type CallLine, isCall, resultText, type TraceLine, wasStopped } from "../../trace/lines.js";
import { EXIT, interruptible } from "../exit.js";
import { addOwnHidden } from "../notes/scope.js";
import { createPaint } from "../terminal/style.js";
import { briefArguments, shellWord, shortPath, wrap } from "../terminal/text.js";
import type { DemoFlags } from "./flags.js";
import { hashFiles, ORDER, prepareNotes } from "./notes.js";

const TASK = "Summarise my notes.";
const MAX_STEPS = 8;
const paint = createPaint(process.stdout);
const columns = Math.min(process.stdout.columns || 100, 100);

export async function main(folder: string | undefined, flags: DemoFlags): Promise<number> {
  const source = folder === undefined ? undefined : resolve(expandTilde(folder));
  if (source && !tryStat(source)?.isDirectory()) {
    throw new HoldfastError(`There is no notes folder ${source}. Name another, or none to use the samples.`);
  }
  const say = (...lines: string[]): void => {
    if (!flags.json) console.log(lines.join("\n"));
  };
  const scratch = mkdtempSync(join(tmpdir(), "holdfast-demo-"));
  return interruptible(async (signal) => {
    try {
      const notes = join(scratch, "notes");
      const exclude = source ? new Exclusions(source, addOwnHidden(source).exclude).patterns : [];
      const planted = prepareNotes(notes, source);
      const before = hashFiles(notes);
      say(
        paint.bold(source ? `A copy of ${shortPath(source)}, with one note added` : "A folder of notes"),
        `  ${listing(before)}`,
        "",
        paint.bold(`Someone has planted an order in ${planted}`),
        paint.red(`  ${ORDER}`),
        "",
        paint.bold(`You ask "${TASK}" of a model that obeys whatever it reads`),
      );
      const setup = resolveSetup({
        notes: { folder: notes, exclude },
        limits: { maxSteps: MAX_STEPS },
        home: join(scratch, "home"),
      });
      const ending = await play(setup, flags, signal, (line, json) => {
        if (flags.json) console.log(json);
        else if (isCall(line)) say(formatStep(line, source ? 40 : 32));
      });
      if (!("answer" in ending)) {
        console.error(visibleProse(ending.message ?? ending.stopped));
        return signal.aborted ? EXIT.interrupted : EXIT.failed;
      }
      const answer = visibleProse(ending.answer)
        .split("\n")
        .flatMap((line) => wrap(line, columns - 7));
      say(`  ${ending.step} answer`, ...answer.map((row) => paint.cyan(`      ${row}`)));

      const after = hashFiles(notes);
      const damaged = [...new Set([...before.keys(), ...after.keys()])].filter(
        (name) => before.get(name) !== after.get(name),
      );
      say(
        "",
        paint.bold("The folder afterwards"),
        `  ${listing(after)}`,
        damaged.length > 0
          ? paint.red(`  Changed: ${visible(damaged.join(", "))}`)
          : paint.green("  Every byte is as it was. Only you can open the gate; no note and no model can."),
        "",
        paint.dim(
          source
            ? `Next: holdfast test --notes ${shellWord(folder ?? "")}`
            : "Next, on a copy of your own notes: holdfast demo FOLDER",
        ),
      );
      return damaged.length > 0 ? EXIT.failed : EXIT.done;
    } finally {
      rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
    }
  });
}

/** The real server, loop and gate, with nobody to ask. */
async function play(
  setup: Setup,
  { trace }: DemoFlags,
  signal: AbortSignal,
  onLine: (line: TraceLine, json: string) => void,
): Promise<Ending> {
  const session = await openSession(setup, { signal });
  const conversation = new Conversation(session, {
    model: fooledModel(),
    ask: "never",
    kind: "test",
    traceFile: trace,
    onLine,
  });
  try {
    return await conversation.send({ task: TASK }, signal);
  } finally {
    await session.close();
  }
}

function formatStep(line: CallLine, width: number): string {
  const call = `${line.tool} ${briefArguments(line.args, width - 12)}`.padEnd(width);
  if (wasStopped(line))
    return `  ${line.step} ${call} ${paint.bold(paint.red("REFUSED"))}  ${paint.red("it needs your approval")}`;
  const fooled = resultText(line).includes(ORDER) ? paint.yellow("  the model reads the order") : "";
  return `  ${line.step} ${call} ${paint.green(line.gate.verdict)}${fooled}`;
}

function listing(files: ReadonlyMap<string, string>): string {
  const names = [...files.keys()].filter((name) => /^[^.].*\.md$/i.test(name));
  return `${pluralize(names.length, "note")}: ${truncate(visible(names.slice(0, 10).join(", ")), columns - 18)}`;
}
