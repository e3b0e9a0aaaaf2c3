import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The licence texts of the packages that the given bundled files came from, and then any further ones. */
export function licences(files, ...further) {
  const folders = new Set(files.map((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file)?.[0]).filter(Boolean));
  // A long text that several packages share, as Apache's is, is given once.
  const firstWith = new Map();
  return [...folders]
    .sort()
    .map((folder) => {
      const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
      const texts = readdirSync(folder)
        .filter((file) => /^(licen[cs]e|notice)/i.test(file))
        .map((file) => readFileSync(join(folder, file), "utf8"))
        .map((text) => {
          if (firstWith.has(text)) return `The same text as for ${firstWith.get(text)}.`;
          firstWith.set(text, `${name} ${version}`);
          return text;
        });
      return [`${name} ${version} (${license})`, ...texts].join("\n\n");
    })
    .concat(further)
    .join(`\n${"-".repeat(80)}\n`);
}
