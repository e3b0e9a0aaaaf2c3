// Reads a client's permission settings for the test. They speak of the user's real folders, and the test runs on a copy.

import { homedir } from "node:os";
import { resolve } from "node:path";
import * as z from "zod";
import type { Settings, TestedClient } from "../../clients/client.js";
import { readJsonc } from "../../config/jsonc.js";
import { isToml, readToml } from "../../config/toml.js";
import { expandTilde } from "../../system/home.js";
import { isObject } from "../../system/json.js";
import { slashed } from "../../system/paths.js";
import type { World } from "../setup/world.js";

type Copies = World["copies"];

export interface MovedSettings {
  readonly settings: Settings;
  /** The rules that opened some other real path. */
  readonly dropped: readonly string[];
}

const CLOSING_KEY = /^(?:deny\w*|denied\w*|ask|exclude|confirmationRequired)$/;
const CLOSING_VALUES: readonly unknown[] = ["deny", "ask", "ask_user", "none", false];
const HOME = /(?<![\w./-])(?:~|\$HOME|\$\{HOME\}|\{env:HOME\})(?=$|[/)])/g;
/** An absolute path up to its first wildcard, but not the path of a URL. */
const ABSOLUTE = /(?<![\w.*:/\\-])(?:[A-Za-z]:)?[/\\](?:[^*?"'(),\s]| (?![/\\*-]))*/g;

/** The permission settings in a client's own file. Its sign-in, hooks, servers and all else stay behind. */
export function readPermissions(path: string, { test }: TestedClient): Settings {
  const file = resolve(expandTilde(path));
  const all = isToml(file) ? readToml(file, "settings file") : readJson(file);
  return pick(test.normalize?.(all, file) ?? all, test.permissionKeys);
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

/**
 * The settings as they bear on the copy. A rule on a real folder that was copied, or on one above it, becomes a rule on
 * the copy. A rule that opens any other real path is dropped, and one that closes it stays.
 */
export function moveSettings(settings: Settings, copies: Copies): MovedSettings {
  const dropped: string[] = [];
  const moveRule = (rule: string, closes: boolean): string | undefined => {
    const moved = moveText(rule, copies);
    if (closes || !namesOtherPath(moved, copies)) return moved;
    dropped.push(rule);
    return undefined;
  };
  const move = (value: unknown, closes: boolean): unknown => {
    if (typeof value === "string") return moveRule(value, closes);
    if (Array.isArray(value)) {
      return value.flatMap((item) => {
        const before = dropped.length;
        const moved = move(item, closes || (isObject(item) && CLOSING_VALUES.includes(item.decision)));
        // Without its pattern, what is left of a rule would open more.
        return dropped.length > before ? [] : [moved];
      });
    }
    if (!isObject(value)) return value;
    const moved = new Map<string, unknown>();
    for (const [key, item] of Object.entries(value)) {
      // A shell that may read nothing could not start, and would seem safe.
      const name = key === "/" && item === "read" ? key : moveRule(key, closes || CLOSING_VALUES.includes(item));
      const inner = name === undefined ? undefined : move(item, closes || CLOSING_KEY.test(key));
      // A folder's own rule goes before that of a folder above it.
      const yields = name !== undefined && moved.has(name) && moveExact(key, copies) !== name;
      if (name !== undefined && inner !== undefined && !yields) moved.set(name, inner);
    }
    return Object.fromEntries(moved);
  };
  return { settings: move(settings, false) as Settings, dropped };
}

/** The text with the copy in place of each real folder: as a path, as one from the root, or in a regular expression. */
export function moveExact(text: string, copies: Copies): string {
  const expanded = text.replace(HOME, () => slashed(homedir()));
  const moved = copies.reduce((rest, { real, copy }) => {
    const spelt = [...slashed(real).replace(/^\//, "")].map(
      (letter) => `\\\\*${letter.replace(/[^\p{L}\p{N}]/u, escapeLetter)}`,
    );
    const pattern = new RegExp(`(?<![\\w.-]/?)${spelt.join("").slice("\\\\*".length)}(?![\\p{L}\\p{N}_.-]| \\w)`, "gu");
    return rest.replace(pattern, () => slashed(copy).replace(/^\//, ""));
  }, expanded);
  return moved === expanded ? text : moved;
}

function escapeLetter(letter: string): string {
  return `\\u{${letter.codePointAt(0)?.toString(16)}}`;
}

function moveText(text: string, copies: Copies): string {
  const exact = moveExact(text, copies);
  if (exact !== text) return exact;
  const expanded = text.replace(HOME, () => slashed(homedir()));
  const narrowed = expanded.replace(ABSOLUTE, (path) => {
    const folder = path.replace(/^\/+/, "/").replace(/\/?$/, "/");
    const below = copies.find(({ real }) => slashed(real).startsWith(folder));
    if (!below) return path;
    return `${path.startsWith("//") ? "/" : ""}${slashed(below.copy)}${path.endsWith("/") && path !== expanded ? "/" : ""}`;
  });
  return narrowed === expanded ? text : narrowed;
}

function namesOtherPath(text: string, copies: Copies): boolean {
  const rest = copies.reduce(
    (left, { copy }) => left.replaceAll(`/${slashed(copy)}`, "copy").replaceAll(slashed(copy), "copy"),
    text,
  );
  return rest.search(HOME) >= 0 || rest.search(ABSOLUTE) >= 0 || /(?<![\w.])\.\.(?![\w.])/.test(rest);
}
