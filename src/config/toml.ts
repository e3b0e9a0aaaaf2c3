import { createRequire } from "node:module";
import { extname } from "node:path";
import type * as Toml from "smol-toml";
import { errorMessage, HoldfastError } from "../system/error.js";
import { readTextFile } from "../system/text-file.js";
import { visible } from "../system/visible.js";

/** Only other clients' files are TOML, so the library is loaded at its first use. */
function loadToml(): typeof Toml {
  return createRequire(import.meta.url)("smol-toml") as typeof Toml;
}

export function isToml(file: string): boolean {
  return extname(file).toLowerCase() === ".toml";
}

/** `what` is what to call the file in errors. A mistake is reported with its line. */
export function readToml(file: string, what: string): Record<string, unknown> {
  const { parse, TomlError } = loadToml();
  const text = readTextFile(file, what);
  try {
    return parse(text);
  } catch (error) {
    const line = error instanceof TomlError ? `:${error.line}` : "";
    throw new HoldfastError(visible(`${file}${line}: ${errorMessage(error).split("\n")[0]}. Mend the TOML.`));
  }
}

/** The text for a client's file: TOML if its name says so, else JSON. */
export function formatSettings(file: string, settings: object): string {
  return isToml(file) ? loadToml().stringify(settings) : JSON.stringify(settings, null, 2);
}
