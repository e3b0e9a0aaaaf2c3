// Loaded into a real Holdfast with --require, to kill it at a point that is told by a file and not by Holdfast's store.
// KILL_AFTER is JSON: once `file` holds `text`, the process makes `calls` more calls that change the disk, and is
// killed as it begins the next.
const fs = require("node:fs");

const CHANGING = "appendFile copyFile ftruncate link mkdir rename rm rmdir truncate unlink write writeFile writev";
const { file, text = "", calls = 0 } = JSON.parse(process.env.KILL_AFTER);
let left = calls;
let isReached = false;
let isInside = false;

for (const name of CHANGING.split(" ")) {
  for (const [owner, key] of [
    [fs, `${name}Sync`],
    [fs, name],
    [fs.promises, name],
  ]) {
    const real = owner[key];
    if (!real) continue;
    owner[key] = (...args) => {
      if (isInside) return real(...args);
      isReached ||= fs.existsSync(file) && fs.readFileSync(file, "utf8").includes(text);
      if (isReached && left-- === 0) process.kill(process.pid, "SIGKILL");
      isInside = true;
      try {
        return real(...args);
      } finally {
        isInside = false;
      }
    };
  }
}
require("node:module").syncBuiltinESMExports();
