import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { resolve, sep } from "node:path";
import { readConfig } from "../../config/config.js";
import { setValue } from "../../config/edit.js";
import { resolveFiles, resolveNotes } from "../../config/scopes.js";
import { chooseModel } from "../../models/choose.js";
import { HoldfastError } from "../../system/error.js";
import { expandTilde, userConfigFile } from "../../system/home.js";
import { visible } from "../../system/visible.js";
import { EXIT } from "../exit.js";
import { shortPath } from "../terminal/text.js";
import type { InitFlags } from "./flags.js";

export async function main(folder: string | undefined, flags: InitFlags): Promise<number> {
  const { notes, files, model, baseUrl } = flags;
  if (notes !== undefined || files !== undefined) {
    const flag = notes === undefined ? "--files" : "--notes";
    if (folder !== undefined) throw new HoldfastError(`Give a folder for a project, or ${flag}, but not both.`);
    const { lines, complete } = await setUpOwnConfig(flags);
    console.log(lines.join("\n"));
    return complete ? EXIT.done : EXIT.attention;
  }
  if (model !== undefined || baseUrl !== undefined) {
    throw new HoldfastError(
      "--model and --base-url go with --notes or --files. A project's model is in its holdfast.json.",
    );
  }
  console.log((await (await import("./project.js")).startProject(folder ?? ".")).join("\n"));
  return EXIT.done;
}

/** Fills in what the user's own config lacks, and changes nothing that it has. `complete` if it now has all that was given. */
async function setUpOwnConfig({
  notes,
  files,
  model,
  baseUrl,
}: InitFlags): Promise<{ lines: string[]; complete: boolean }> {
  const file = userConfigFile();
  const isNew = !existsSync(file);
  const had = isNew ? {} : readConfig(file).data;
  if (baseUrl !== undefined && model === undefined) throw new HoldfastError("--base-url needs --model. Give both.");
  if (model !== undefined) await chooseModel(model, { baseUrl });
  const wanted = {
    notes: notes === undefined ? undefined : portable(resolveNotes({ notes })?.folder ?? notes),
    files: files === undefined ? undefined : portable(resolveFiles({ files })?.folder ?? files),
    model: model?.trim().replace(/(?<=^script:).+/, (script) => portable(resolve(expandTilde(script.trim())))),
  };
  const keptModel = had.model !== undefined && had.model !== wanted.model;
  // An address belongs to its model. Set beside another model, it would get that one's key.
  const values = Object.entries({
    ...wanted,
    baseUrl: keptModel ? undefined : baseUrl,
    ask: isNew ? "draft" : undefined,
  });

  let complete = true;
  const settings = values.toReversed().flatMap(([key, value]) => {
    if (value === undefined) return [];
    const before = had[key as keyof typeof had];
    if (before === undefined) setValue(file, [key], value);
    const kept = before !== undefined && before !== value;
    complete &&= !kept;
    const advice = kept ? ` (kept; to use ${value}, edit the file)` : "";
    return visible(`  ${key}: ${JSON.stringify(before ?? value)}${advice}`);
  });
  const flag = (had.model ?? model) ? "" : " --model ollama:qwen3";
  const lines = [
    `Your config is ${shortPath(file)}:`,
    ...settings.reverse(),
    "",
    "Next:",
    `  holdfast run "Summarise my ${notes === undefined ? "files" : "notes"}."${flag}`,
  ];
  return { lines, complete };
}

/** With `~` for the home folder, so that the config also serves on the user's other machines. */
function portable(path: string): string {
  if (path.includes("${")) throw new HoldfastError(`A config takes \${ for a variable. Rename ${shortPath(path)}.`);
  return path.startsWith(homedir() + sep) ? `~${path.slice(homedir().length)}` : path;
}
