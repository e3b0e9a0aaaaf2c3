// Installs what is missing, then builds. Arguments name further folders with a package.json of their own:
// heavy tools live there, so that a first `npm start` does not wait for them.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));

function install(folder) {
  const { dependencies, devDependencies } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const names = Object.keys({ ...dependencies, ...devDependencies });
  if (names.every((name) => existsSync(join(folder, "node_modules", name)))) return;
  console.error(`Installing the packages of ${folder}`);
  // A global install from a git URL passes --global down, and leaves the build tools out.
  const flags = "--global=false --prefix . --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error";
  const { status } = spawnSync(`npm install ${flags}`, { cwd: folder, shell: true, stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

for (const folder of [".", ...process.argv.slice(2)]) install(join(root, folder));
process.chdir(root);
await import("./build.js");
