// Suggests the "folder" key for a program that seems to keep all its data in one folder, and to need no network.

import { tmpdir } from "node:os";
import { basename, dirname, resolve } from "node:path";
import type { Tool } from "@modelcontextprotocol/client";
import { isData, listDataPaths } from "../../config/data-paths.js";
import type { ServerSpec, StdioAddress } from "../../config/servers.js";
import { declaredEffect, type Effect, isLocal } from "../../gate/call.js";
import { declaresEffect, proposeEffect } from "../../lint/annotations.js";
import { splitWords } from "../../system/argument-names.js";
import { CODE } from "../../system/installation.js";
import { collectStrings } from "../../system/json.js";
import { isInside, realPath, tryStat } from "../../system/paths.js";
import { listHomes } from "../../system/sandbox.js";
import { visible } from "../../system/visible.js";
import { shortPath } from "../terminal/text.js";

/** Words for what no draft can hold: a commit, since `.git` is never applied, and whatever needs the network. */
const LEAVES_FOLDER = /^(?:git|commit|push|pull|clone|sync|send|publish|upload|deploy|fetch|download|browse|https?)$/;
const INSTALLED = /[/\\](?:node_modules|site-packages|\.?venv)(?:$|[/\\])/;
const SETTINGS = /config|settings|credential|secret|token|^package\.json$/i;
const INTERPRETER = /^(?:node|tsx|python[\d.]*)(?:\.exe)?$/;

/** The lines that say what to write and what it gives, if the key fits this server. `corrections` are the effects in its pin. */
export function suggestFolder(
  { spec, tools }: { readonly spec: ServerSpec; readonly tools: readonly Tool[] },
  corrections: ReadonlyMap<string, Effect>,
): string[] {
  if (spec.folder || spec.own || spec.address.kind !== "stdio") return [];
  const effects = tools.map((tool) => spec.effects.get(tool.name) ?? corrections.get(tool.name) ?? guessEffect(tool));
  if (effects.some((effect) => effect && !isLocal(effect)) || effects.every((effect) => effect === "read")) return [];
  if (tools.some(({ name }) => splitWords(name).some((word) => LEAVES_FOLDER.test(word)))) return [];
  const folder = findDataFolder(spec.address);
  if (!folder) return [];
  const key = `"folder": ${JSON.stringify(spellFolder(folder, spec, spec.address))}`;
  return [
    `If ${spec.name} keeps all its data in one folder, add ${key} to its entry, and trust it again.`,
    "Its changes then get a diff and undo. On Linux with bubblewrap they go into a draft first, and it has no network.",
  ].map(visible);
}

/** Undefined for a tool that declares nothing, and whose name tells nothing either. */
function guessEffect(tool: Tool): Effect | undefined {
  return declaresEffect(tool.annotations) ? declaredEffect(tool.annotations) : proposeEffect(tool);
}

/** The one folder that holds all the data that the program is started on, unless that holds its code or a home. */
function findDataFolder(address: StdioAddress): string | undefined {
  const code = listCode(address);
  const folders = listDataPaths(address)
    .map(realPath)
    .filter((path) => isData(path) && !INSTALLED.test(path) && !code.includes(path))
    .flatMap((path) => (tryStat(path)?.isDirectory() ? path : SETTINGS.test(basename(path)) ? [] : dirname(path)));
  const folder = folders.find((outer) => folders.every((inner) => isInside(inner, outer)));
  const neverInside = [...code, ...listHomes(), realPath(tmpdir())];
  return folder && !neverInside.some((path) => isInside(path, folder)) ? folder : undefined;
}

/** The program and its scripts. An interpreter's first operand is one even if it is a folder, as in `node .`. */
function listCode({ command, args, cwd = "." }: StdioAddress): string[] {
  const scripts = args.filter((word) => CODE.test(word));
  const runsOperand = INTERPRETER.test(basename(command)) && scripts.length === 0 && !args.includes("-m");
  const operand = runsOperand ? args.filter((word) => !word.startsWith("-")).slice(0, 1) : [];
  const program = /[/\\]/.test(command) ? [command] : [];
  return [...program, ...scripts, ...operand].map((path) => realPath(resolve(cwd, path)));
}

/** As the entry already writes it, if it does, so that a variable in it goes on choosing the folder. */
function spellFolder(folder: string, { launch }: ServerSpec, { args, cwd = "." }: StdioAddress): string {
  const place = args.findIndex((word) => realPath(resolve(cwd, word)) === folder);
  const [written] = Array.isArray(launch.args) && !launch.cwd ? collectStrings(launch.args[place] ?? null) : [];
  return written ?? (shortPath(folder).startsWith("~") ? shortPath(folder) : folder);
}
