// Loaded into a real Holdfast with --require, to make its disk calls go wrong at an exact point.
// FAULT is "CALLS COUNT WHAT [PATH]": at the COUNTth of the CALLS whose arguments hold PATH, the process gets the
// signal WHAT, or that call fails once with the error code WHAT.
const fs = require("node:fs");

const [calls, count, what, path = ""] = process.env.FAULT.split(" ");
let left = Number(count);
for (const name of calls.split(",")) {
  const real = fs[`${name}Sync`];
  fs[`${name}Sync`] = (...args) => {
    if (args.slice(0, 2).some((argument) => String(argument).includes(path)) && --left === 0) {
      if (!what.startsWith("SIG")) throw Object.assign(new Error(what), { code: what, syscall: name });
      process.kill(process.pid, what);
    }
    return real(...args);
  };
}
require("node:module").syncBuiltinESMExports();
