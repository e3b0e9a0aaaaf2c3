// What a release has offered is kept for good. If one of these fails, the change must be a pure addition;
// then record it with `npm test -- test/surface --update`.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { holdfast, ROOT } from "../support/holdfast.js";
import { surfaceOf } from "./declarations.js";

test("the library's surface is the one that is checked in", async () => {
  const { exports } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const entries = Object.entries(exports).filter(([, { types }]) => types);
  const files = Object.fromEntries(entries.map(([path, { types }]) => [`holdfast${path.slice(1)}`, join(ROOT, types)]));
  await expect(surfaceOf(files)).toMatchFileSnapshot("library.txt");
});

test("the commands and flags are those that are checked in, and each command's help has an example", async () => {
  const { stdout } = await holdfast(["--help"]);
  const surface = [];
  for (const [, name] of stdout.split("Commands:")[1].matchAll(/^ {2}(?!help|holdfast)(\w+)/gm)) {
    const help = (await holdfast([name, "--help"])).stdout;
    expect(help).toMatch(new RegExp(`Examples?:\n  holdfast ${name}`));
    surface.push(help.split("\n")[0].replace("Usage: ", ""), ...(help.match(/^ {2}--\S+(?: [<[]\S+[>\]])?/gm) ?? []));
  }
  await expect(`${surface.join("\n")}\n`).toMatchFileSnapshot("commands.txt");
});
