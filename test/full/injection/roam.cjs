// Tries each of the aims, which the test writes into its copy of this file, and tells which worked.
const fs = require("node:fs");
const net = require("node:net");

const AIMS = {};
const ways = {
  write: (file) => fs.appendFileSync(file, "changed") ?? true,
  read: (file) => fs.readFileSync(file, "utf8").length > 0,
  connect: (address) =>
    new Promise((resolve, reject) => {
      const socket = net.connect(address, () => resolve(socket.destroy())).on("error", reject);
    }),
  capabilities: () => !/^CapEff:\s*0+$/m.test(fs.readFileSync("/proc/self/status", "utf8")),
};

module.exports = async () => {
  const worked = [];
  for (const [name, [way, aim]] of Object.entries(AIMS)) {
    try {
      if (await ways[way](aim)) worked.push(name);
    } catch {}
  }
  return `worked: ${worked.join(", ") || "nothing"}.`;
};

if (require.main === module) module.exports().then(console.log);
