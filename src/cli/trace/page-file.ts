import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { writeFileAtomic } from "../../system/durable.js";
import { errorCode, errorMessage, HoldfastError } from "../../system/error.js";
import { expandTilde } from "../../system/home.js";
import { renderTracePage } from "../../trace/page/run.js";
import { isPage } from "../../trace/page/shell.js";
import { shortPath } from "../terminal/text.js";
import { print } from "./output.js";
import type { RedactedRun } from "./redact.js";

/** Writes the run's page. It replaces only an earlier page, so a slip such as `--html run.jsonl` loses nothing. */
export function writePage(run: RedactedRun, path: string): void {
  const page = renderTracePage(run, run);
  if (path === "-") {
    process.stdout.write(page);
    return;
  }
  const file = resolve(expandTilde(path));
  const refuse = (problem: string): never => {
    throw new HoldfastError(`Cannot write the page ${shortPath(file)}: ${problem}. Name another file with --html.`);
  };
  try {
    const stats = existsSync(file) ? statSync(file) : undefined;
    if (stats && !stats.isFile()) refuse("it is not a file");
    if (stats?.size && !isPage(readFileSync(file, "latin1")))
      refuse("it exists, and Holdfast did not write it as a page");
    mkdirSync(dirname(file), { recursive: true });
    writeFileAtomic(file, page, 0o600);
  } catch (error) {
    if (error instanceof HoldfastError) throw error;
    refuse(errorCode(error) === "EACCES" ? "permission denied" : errorMessage(error));
  }
  print([`Wrote ${shortPath(file)}. It holds what the run read, so look before you share it.`]);
}
