// Makes watching fail, so that the server checks every file at each search, as it does on macOS and Windows.
require("node:fs").watch = () => {
  throw new Error("no watcher");
};
