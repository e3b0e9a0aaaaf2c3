#!/usr/bin/env node
import { existsSync, writeSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { errorCode, errorMessage } from "../system/error.js";
import { userConfigFile } from "../system/home.js";
import { mayNeedRecovery } from "../system/notes.js";
import { VERSION } from "../system/package.js";
import { visibleProse } from "../system/visible.js";
import { demoUsage } from "./demo/flags.js";
import { EXIT } from "./exit.js";
import { initUsage } from "./init/flags.js";
import { type NotesFlags, notesUsage } from "./notes/flags.js";
import { proxyUsage } from "./proxy/flags.js";
import { reviewUsage } from "./review/flags.js";
import { chatUsage, runUsage } from "./run/flags.js";
import { testUsage } from "./test/flags.js";
import { toolsUsage } from "./tools/flags.js";
import { traceUsage } from "./trace/flags.js";
import { trustUsage } from "./trust/flags.js";
import { undoUsage } from "./undo/flags.js";

const program = new Command("holdfast")
  .description(
    "An AI agent for your notes, your files and your own tools. It works in a draft, and stays safe when the model is fooled.",
  )
  .version(VERSION)
  .exitOverride()
  .configureOutput({
    // Opening process.stdout, even to ask its width, costs a tenth of Node's whole start.
    writeOut: printHelp,
    getOutHelpWidth: () => 80,
    getOutHasColors: () => false,
    outputError: (text) => {
      const cause = text
        .replace(/^error: /, "")
        .trim()
        .replace(/\s*\n\s*/g, " ");
      complain(`${cause.replace(/(?<![.)])$/, ".")} See --help.`);
    },
  })
  .addHelpText("after", "\nExample:\n  holdfast demo");

/** Loads a command's code only when it runs. Its `main` takes the arguments and flags, and gives the exit code. */
function add<Args extends unknown[]>(
  usage: (program: Command) => Command,
  load: () => Promise<{ main: (...args: Args) => Promise<number> }>,
): void {
  usage(program).action(async (...args) => {
    let outputLost = false;
    // A reader that stops early, such as `head`, is no failure; nor is a terminal that was closed.
    for (const stream of [process.stdout, process.stderr]) {
      stream.on("error", (error) => {
        if (errorCode(error) === "EPIPE" || errorCode(error) === "EIO" || outputLost) return;
        outputLost = true;
        complain(`Cannot write the output: ${errorMessage(error)}. Send it somewhere else.`);
        process.once("exit", () => {
          process.exitCode = EXIT.failed;
        });
      });
    }
    // The notes server recovers its own folder, and must start at once.
    const recover = usage === notesUsage ? () => {} : recoverFolders;
    await recover();
    const { main } = await load();
    try {
      process.exitCode = await main(...(args as Args));
    } finally {
      // A command that is stopped may have had to kill its server in the middle of a change.
      await recover();
    }
  });
}

add(demoUsage, () => import("./demo/action.js"));
add(runUsage, () => import("./run/action.js"));
add(chatUsage, () => import("./chat/action.js"));
add(reviewUsage, () => import("./review/action.js"));
add(trustUsage, () => import("./trust/action.js"));
add(traceUsage, () => import("./trace/action.js"));
add(undoUsage, () => import("./undo/action.js"));
add(testUsage, () => import("./test/action.js"));
add(notesUsage, async () => ({ main: serveNotes }));
add(proxyUsage, () => import("./proxy/action.js"));
add(toolsUsage, () => import("./tools/action.js"));
add(initUsage, () => import("./init/action.js"));

/** Clients wait for this server to start, so the code that reads a config is loaded only if there is one. */
async function serveNotes(folder: string, { config, ...flags }: NotesFlags): Promise<number> {
  const hasConfig = config && existsSync(userConfigFile());
  const hidden = hasConfig && (await import("./notes/scope.js")).addOwnHidden(folder, flags);
  return (await import("./notes/action.js")).main(folder, { ...flags, ...hidden });
}

async function recoverFolders(): Promise<void> {
  try {
    if (mayNeedRecovery()) await (await import("./undo/action.js")).recoverFolders();
  } catch (error) {
    complain(`An interrupted change to your notes cannot be recovered: ${errorMessage(error)}`);
  }
}

function printHelp(text: string): void {
  try {
    writeSync(1, text);
  } catch (error) {
    if (errorCode(error) !== "EPIPE") process.stdout.write(text);
  }
}

function complain(message: string): void {
  process.stderr.write(`holdfast: ${visibleProse(message)}\n`);
}

function toExitCode(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.usage;
  if (error instanceof Error && error.name === "AbortError") return EXIT.interrupted;
  const isSystem = error instanceof Error && "syscall" in error;
  complain(
    isSystem ? `${errorMessage(error)}. Check that the path exists and may be written to.` : errorMessage(error),
  );
  // Each bundle has its own copy of the class, so the name tells.
  if (error instanceof Error && error.name === "HoldfastError") return EXIT.usage;
  if (process.env.HOLDFAST_DEBUG) console.error(error);
  else if (!isSystem) complain("This was not expected. Set HOLDFAST_DEBUG=1 to see where it happened.");
  return EXIT.failed;
}

program.parseAsync().catch((error: unknown) => {
  process.exitCode = toExitCode(error);
});
