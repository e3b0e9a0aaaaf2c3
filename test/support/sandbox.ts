import { chmodSync } from "node:fs";
import { delimiter, join } from "node:path";
import { onTestFinished } from "vitest";
import { folderWith } from "./files.js";

/** A folder for the start of `PATH`, with a script in bubblewrap's place. By default it fails, as on stock Ubuntu. */
export function folderWithBwrap(script = "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1") {
  const folder = folderWith({ bwrap: `#!/bin/sh\n${script}\n` });
  chmodSync(join(folder, "bwrap"), 0o755);
  return folder;
}

/** Until the test ends, this process and those that it starts find no working sandbox. */
export function withoutSandbox() {
  const { PATH } = process.env;
  process.env.PATH = folderWithBwrap() + delimiter + PATH;
  onTestFinished(() => {
    process.env.PATH = PATH;
  });
}
