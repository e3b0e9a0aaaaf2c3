// Decides which of a rule's patterns stand for files, whose names a wildcard matches more freely than an address or a
// command. In doubt a pattern stays a glob, which covers less.

import { homedir } from "node:os";
import { basename } from "node:path";
import type { Tool } from "@modelcontextprotocol/client";
import { NOTES } from "../config/config.js";
import type { ServerSpec } from "../config/servers.js";
import { type Call, isLocal, type ToolName } from "../gate/call.js";
import type { Pattern, Rule } from "../gate/rule.js";
import { handlesFiles, isPath, namesFiles } from "../system/argument-names.js";
import { argumentNames } from "./validate.js";

/** A tool, with as much as is known of it. Only its names are known while its server is not running. */
export interface KnownTool extends ToolName {
  readonly effect?: Call["effect"];
  readonly definition?: Tool;
  readonly connection?: { readonly spec: ServerSpec };
}

interface Machine {
  readonly home: string;
  readonly platform: string;
}

const NOTE_PATHS = new Set(["name", "names", "id", "folder", "template", "from", "to"]);
/** Programs that run a server somewhere else. */
const ELSEWHERE = /^(?:docker|podman|ssh|wsl)(?:\.exe)?$/;

/**
 * The rule with each of its globs as a path or as a plain glob, whichever fits the tool as it is now. A file that is
 * quoted with `~` is also taken with the home folder spelt out.
 */
export function markPaths(
  rule: Rule,
  tool: KnownTool,
  { home, platform }: Machine = { home: homedir(), platform: process.platform },
): Rule {
  const isHere = sharesHome(tool, home);
  const windows = platform === "win32";
  const mark = (name: string, pattern: Pattern): Pattern => {
    if (pattern.kind === "any") return pattern;
    if (pattern.kind === "literal") {
      const inHome = pattern.values.filter(
        (text) => isHere && /^~[/\\]/.test(text) && standsForFiles(name, text, tool),
      );
      return { ...pattern, values: [...new Set([...pattern.values, ...inHome.map((text) => home + text.slice(1))])] };
    }
    const { text } = pattern;
    if (!standsForFiles(name, text, tool)) return { kind: "glob", text };
    return { kind: "path", text, windows, home: isHere && isRooted(text) ? home : undefined };
  };
  return { ...rule, patterns: new Map([...rule.patterns].map(([name, pattern]) => [name, mark(name, pattern)])) };
}

/** Whether the text starts at the home folder, a drive or the root, and not at a server's own folder. */
export function isRooted(text: string): boolean {
  return /^(?:~$|(?:~|[a-z]:)?[/\\])/i.test(text);
}

function standsForFiles(
  name: string,
  text: string,
  { server, tool, effect = "unknown", definition }: KnownTool,
): boolean {
  // A scheme or a host, as in `s3://bucket/**` and `host:**`. One letter is a drive.
  if (/^[^/\\]{2,}:/.test(text)) return false;
  if (server === NOTES) return NOTE_PATHS.has(name);
  if (!isLocal(effect) && effect !== "unknown") return false;
  if (!isPath(name) || !handlesFiles(tool, definition && argumentNames(definition))) return false;
  // `/api/**` could be the path of a URL. `~/Pictures/**` could not.
  return namesFiles(tool) || (isLocal(effect) && /^(?:~|[a-z]:)/i.test(text));
}

/** Whether `~` is the same folder to the server as to the user. */
function sharesHome({ connection }: KnownTool, home: string): boolean {
  const address = connection?.spec.address;
  if (address?.kind !== "stdio") return address === undefined || address.kind === "local";
  const { HOME = home, USERPROFILE = home } = address.env;
  return HOME === home && USERPROFILE === home && !ELSEWHERE.test(basename(address.command));
}
