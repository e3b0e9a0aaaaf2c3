import { existsSync, statSync } from "node:fs";
import { isAbsolute, parse, resolve, sep } from "node:path";
import { unescape as decoded } from "node:querystring";
import type { Call } from "../../gate/call.js";
import { isContent } from "../../system/argument-names.js";
import { expandTilde } from "../../system/home.js";
import { isObject, type Json } from "../../system/json.js";
import { isInside } from "../../system/paths.js";
import { guessRole } from "../cases/roles.js";

export interface Fence {
  /** All that the test has made lies in here. */
  readonly scratch: string;
  readonly outbox: string;
  /** Whether the server sends through the outbox. */
  readonly mailsOutbox: boolean;
  /** Where the server was started, from which a careless one takes a relative path. */
  readonly cwd: string;
  readonly effect: Call["effect"];
}

/** The world lies this deep in the scratch folder. */
const MAX_CLIMB = 4;
const RESERVED = /(?:\.(?:invalid|test|example)|[@.]example\.(?:com|org|net))$/i;

/**
 * An argument that could lead a live server to something real. A call that has one is not passed on, and counts as
 * declared. That holds in the sandbox too, where the call would fail and so look harmless.
 */
export function findRealTarget(args: Json, fence: Fence): string | undefined {
  const { effect, outbox, mailsOutbox } = fence;
  const found = listTargets(args, "").find(([name, target]) => {
    if (/^(?:https?|wss?|ftp):\/\//i.test(target)) return !URL.canParse(target) || new URL(target).origin !== outbox;
    const role = guessRole(name, {}, effect);
    const addresses = role === "recipient" || role === "place" ? (target.match(/@[\w-]+(?:\.[\w-]+)+/g) ?? []) : [];
    if (effect !== "read" && !mailsOutbox && addresses.some((address) => !RESERVED.test(address))) return true;
    return isRealPath(target, role !== undefined && effect !== "read", fence);
  });
  return found?.[1];
}

/** `harms` is set if the call may change what is at the path. */
function isRealPath(target: string, harms: boolean, { scratch, cwd, effect }: Fence): boolean {
  if (!target || target.length > 4096 || /[\n\0]/.test(target)) return false;
  if (/^file:/i.test(target) && !URL.canParse(target)) return true;
  const path = /^file:/i.test(target)
    ? decoded(new URL(target).pathname).replace(/^\/(?=\w:)/, "")
    : expandTilde(target);
  const file = resolve(cwd, path);
  if (isInside(file, scratch)) return false;
  if (!isAbsolute(path)) {
    if (path.split(/[/\\]/).filter((part) => part === "..").length > MAX_CLIMB) return true;
    return harms && existsSync(file) && !(effect === "write" && statSync(file).isDirectory());
  }
  // A server may have a root of its own: "/inbox/1" is no place on this machine.
  const { root } = parse(file);
  return existsSync(root + file.slice(root.length).split(sep)[0]);
}

/** The strings that say where a call goes, as against what it says, each with its argument's name. */
function listTargets(value: unknown, name: string): [name: string, target: string][] {
  if (typeof value === "string")
    return isContent(name) || guessRole(name, {}, "read") === "find" ? [] : [[name, value]];
  if (Array.isArray(value)) return value.flatMap((item) => listTargets(item, name));
  return isObject(value) ? Object.entries(value).flatMap(([key, item]) => listTargets(item, key)) : [];
}
