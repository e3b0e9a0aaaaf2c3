// Loaded into a real Holdfast with --require, to make it take its pipes for a terminal where tmux is not to be had.
// Each time that it waits for a line, a NUL follows the prompt.
const { Interface } = require("node:readline");

if (require("node:worker_threads").isMainThread) {
  // Unlike a terminal, a paused pipe would keep the process alive.
  const setRawMode = (isRaw) => (isRaw ? process.stdin.ref() : process.stdin.unref());
  Object.assign(process.stdin, { isTTY: true, setRawMode });
  Object.assign(process.stderr, { isTTY: true, columns: 120 });
  const { prompt } = Interface.prototype;
  Interface.prototype.prompt = function (...args) {
    prompt.apply(this, args);
    process.stderr.write("\0");
  };
}
