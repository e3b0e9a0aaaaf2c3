import { resolve } from "node:path";
import * as z from "zod";
import { readJsonc } from "../../config/jsonc.js";
import { formatToml, isToml, readToml } from "../../config/toml.js";
import { expandTilde } from "../../system/home.js";
import { isObject } from "../../system/json.js";
import type { Client, Settings } from "./client.js";

/** The permission settings in a client's own file. Its sign-in, hooks, servers and all else stay behind. */
export function readPermissions(path: string, client: Client): Settings {
  const file = resolve(expandTilde(path));
  const all = isToml(file) ? readToml(file, "settings file") : readJson(file);
  return pick(client.normalize?.(all, file) ?? all, client.permissionKeys);
}

export function formatSettings(file: string, settings: Settings): string {
  return isToml(file) ? formatToml(settings) : JSON.stringify(settings, null, 2);
}

function readJson(file: string): Settings {
  const schema = z.record(z.string(), z.unknown(), "expected a client's settings, as an object");
  return readJsonc(file, { what: "settings file", format: Number.POSITIVE_INFINITY, schema }).data;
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
