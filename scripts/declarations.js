import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

/** Writes the type declarations, and keeps only those that the package's entry points lead to. */
export function writeDeclarations() {
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "--noCheck"], { stdio: ["ignore", 2, 2] });
  const { exports } = JSON.parse(readFileSync("package.json", "utf8"));
  const needed = new Set(Object.values(exports).flatMap(({ types }) => (types ? resolve(types) : [])));
  for (const file of needed) {
    for (const [, path] of readFileSync(file, "utf8").matchAll(/(?:from |import ?\(?)"(\.[^"]*)\.js"/g)) {
      needed.add(resolve(dirname(file), `${path}.d.ts`));
    }
  }
  removeOthers(resolve("dist/types"), [...needed]);
}

function removeOthers(folder, needed) {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (!needed.some((file) => file.startsWith(path))) rmSync(path, { recursive: true });
    else if (entry.isDirectory()) removeOthers(path, needed);
  }
}
