// Loaded into a real Holdfast with --require, to make its disk calls go wrong at an exact point.
// FAULT is "CALLS COUNT WHAT [PATH]": at the COUNTth of the CALLS whose arguments hold PATH, the process gets the
// signal WHAT, or that call fails with the error code WHAT; with COUNT+, so do all later ones.
// With TEAR, a number from 0 to 1, a write that is hit first writes that share of its bytes, and says "torn" on stderr.
const fs = require("node:fs");

const [calls, count, what, path = ""] = process.env.FAULT.split(" ");
const { writeSync } = fs;
let left = Number.parseInt(count, 10);
const isDue = () => --left === 0 || (left < 0 && count.endsWith("+"));
for (const name of calls.split(",")) {
  const real = fs[`${name}Sync`];
  fs[`${name}Sync`] = (...args) => {
    if (args.slice(0, 2).some((argument) => String(argument).includes(path)) && isDue()) {
      if (name === "write" && process.env.TEAR && typeof args[3] === "number") tear(...args);
      if (!what.startsWith("SIG")) throw Object.assign(new Error(what), { code: what, syscall: name });
      process.kill(process.pid, what);
    }
    return real(...args);
  };
}
require("node:module").syncBuiltinESMExports();

function tear(descriptor, bytes, offset, length, position) {
  const written = writeSync(descriptor, bytes, offset, Math.floor(length * Number(process.env.TEAR)), position);
  // Only a file in the user's folder is written at a position.
  if (written > 0 && typeof position === "number") writeSync(2, "torn\n");
}
