import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { create } from "tar/create";
import { agree } from "../../config/agreement.js";
import { attempt, errorMessage, HoldfastError } from "../../system/error.js";
import { CONFIG_NAME, expandTilde } from "../../system/home.js";
import { packageFolder, VERSION } from "../../system/package.js";
import { pluralize } from "../../system/visible.js";
import { shellWord, shortPath } from "../terminal/text.js";

const VENDORED = `vendor/holdfast-${VERSION}.tgz`;
/** A new repository often has these already, and the project works without ours. */
const DISPENSABLE = ["README.md", ".gitignore"];

/** Writes the template into a folder: all of it, or nothing. Gives the lines to show. */
export async function startProject(given: string): Promise<string[]> {
  const folder = resolve(expandTilde(given));
  const files = templateFiles();
  // A link that leads nowhere counts too. What cannot be looked at is left for the write to explain.
  const taken = [...files.keys(), VENDORED].filter((name) => attempt(() => lstatSync(join(folder, name))));
  const clashes = taken.filter((name) => !DISPENSABLE.includes(name));
  if (clashes.length > 0) {
    const named = clashes.length > 3 ? `${clashes.slice(0, 3).join(", ")} and more` : clashes.join(", ");
    throw new HoldfastError(
      `${shortPath(folder)} already has ${named}, and init overwrites nothing. Name a new folder: holdfast init my-tools`,
    );
  }
  for (const name of taken) files.delete(name);
  files.set("package.json", buildManifest(folder, String(files.get("package.json"))));
  files.set(VENDORED, await packedCopy());
  writeAll(folder, files);
  // The user asked for this config, and nobody else has had a hand in it.
  agree(join(folder, CONFIG_NAME));

  const path = relative(".", folder);
  return [
    `Wrote ${pluralize(files.size, "file")} to ${shortPath(folder)}. The three tools are in src/server.ts.`,
    ...taken.map((name) => `Kept your ${name}.${name === ".gitignore" ? " It should list node_modules." : ""}`),
    "",
    "Next:",
    ...(path ? [`  cd ${shellWord(/^(?:-|\.\.)/.test(path) ? folder : path)}`] : []),
    "  npm install",
    "  npm test",
    '  npm run agent -- "Summarise the tickets."',
  ];
}

/** npm leaves `.gitignore` out of a package, so the template writes a leading dot as `_`. */
function templateFiles(): Map<string, Buffer> {
  const template = join(packageFolder(), "template");
  const names = readdirSync(template, { recursive: true, encoding: "utf8" })
    .map((name) => name.replaceAll("\\", "/"))
    .filter((name) => !name.startsWith("node_modules/") && statSync(join(template, name)).isFile());
  return new Map(names.sort().map((name) => [name.replace(/^_/, "."), readFileSync(join(template, name))]));
}

function buildManifest(folder: string, template: string): Buffer {
  const manifest = JSON.parse(template) as { name: string; devDependencies: Record<string, string> };
  const name = basename(folder)
    .toLowerCase()
    .match(/[a-z\d]+/g)
    ?.join("-");
  if (name && name !== "holdfast") manifest.name = name.slice(0, 100);
  manifest.devDependencies.holdfast = `file:${VENDORED}`;
  return Buffer.from(`${JSON.stringify(manifest, null, 2)}\n`);
}

function writeAll(folder: string, files: ReadonlyMap<string, Buffer>): void {
  const made: string[] = [];
  try {
    for (const [name, content] of files) {
      const file = join(folder, name);
      const parent = mkdirSync(dirname(file), { recursive: true });
      if (parent) made.push(parent);
      writeFileSync(file, content, { flag: "wx" });
      made.push(file);
    }
  } catch (error) {
    for (const path of made) rmSync(path, { recursive: true, force: true });
    throw new HoldfastError(
      `Cannot write the project to ${shortPath(folder)}: ${errorMessage(error)}. Name another folder.`,
    );
  }
}

/**
 * This very copy of Holdfast as a tarball that npm installs. A path or a git URL would not do: an installed package
 * does not know where it came from, and a project's CI may not be able to reach that place.
 */
async function packedCopy(): Promise<Buffer> {
  const cwd = packageFolder();
  const { files } = JSON.parse(readFileSync(join(cwd, "package.json"), "utf8")) as { files: string[] };
  const present = ["package.json", "README.md", "LICENSE", ...files].filter((name) => existsSync(join(cwd, name)));
  const filter = (path: string): boolean => !path.split(/[/\\]/).includes("node_modules");
  // npm skips hard links, which package managers make of equal files, so each is packed as a file.
  const linkCache = Object.assign(new Map(), { get: () => undefined });
  return create({ cwd, prefix: "package", gzip: true, portable: true, filter, linkCache }, present).concat();
}
