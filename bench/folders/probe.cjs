// Loaded into Holdfast with --require. At its exit it reports what Linux has counted.
const { readFileSync, writeFileSync } = require("node:fs");

const readCount = (file, key) => Number(new RegExp(`^${key}:\\s*(\\d+)`, "m").exec(readFileSync(file, "utf8"))[1]);

process.on("exit", () => {
  // `rchar` includes the children that have ended, and what the kernel copies from file to file.
  const usage = { read: readCount("/proc/self/io", "rchar"), memory: readCount("/proc/self/status", "VmHWM") * 1024 };
  writeFileSync("usage.json", JSON.stringify(usage));
});
