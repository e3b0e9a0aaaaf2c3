import { extname, resolve } from "node:path";
import * as z from "zod";
import { readJsonc } from "../../config/jsonc.js";
import { errorMessage, HoldfastError } from "../../system/error.js";
import { expandTilde } from "../../system/home.js";
import { isObject } from "../../system/json.js";
import { readTextFile } from "../../system/text-file.js";
import { visible } from "../../system/visible.js";
import type { Client, Settings } from "./client.js";

/** The permission settings in a client's own file. Its sign-in, hooks, servers and all else stay behind. */
export async function readPermissions(path: string, client: Client): Promise<Settings> {
  const file = resolve(expandTilde(path));
  const all = extname(file).toLowerCase() === ".toml" ? await readToml(file) : readJson(file);
  return pick(client.normalize?.(all, file) ?? all, client.permissionKeys);
}

export async function formatSettings(file: string, settings: Settings): Promise<string> {
  return extname(file) === ".toml"
    ? (await import("smol-toml")).stringify(settings)
    : JSON.stringify(settings, null, 2);
}

function readJson(file: string): Settings {
  const schema = z.record(z.string(), z.unknown(), "expected a client's settings, as an object");
  return readJsonc(file, { what: "settings file", format: Number.POSITIVE_INFINITY, schema }).data;
}

async function readToml(file: string): Promise<Settings> {
  const { parse, TomlError } = await import("smol-toml");
  const text = readTextFile(file, "settings file");
  try {
    return parse(text);
  } catch (error) {
    const line = error instanceof TomlError ? `:${error.line}` : "";
    throw new HoldfastError(visible(`${file}${line}: ${errorMessage(error).split("\n")[0]}. Mend the TOML.`));
  }
}

function pick(settings: Settings, keys: readonly string[]): Settings {
  const entries = Object.entries(settings).flatMap(([key, value]) => {
    if (keys.includes(key)) return [[key, value]];
    const inner = keys.filter((path) => path.startsWith(`${key}.`)).map((path) => path.slice(key.length + 1));
    const picked = isObject(value) ? pick(value, inner) : {};
    return Object.keys(picked).length > 0 ? [[key, picked]] : [];
  });
  return Object.fromEntries(entries);
}
