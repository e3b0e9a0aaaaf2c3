import { existsSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { applyEdits, modify } from "jsonc-parser";
import { writeFileAtomic } from "../system/durable.js";
import { HoldfastError } from "../system/error.js";
import { makePrivateFolder } from "../system/home.js";
import { canonicalJson } from "../system/json.js";
import { replaceText } from "../system/replace-text.js";
import { decode } from "../system/text-file.js";
import { agree, isAgreed } from "./agreement.js";
import { readConfig } from "./config.js";
import { LOCK_FORMAT, lockFilePath, type Pin, readPins } from "./lock.js";

/** Adds a rule to `allow`. Comments and encoding stay; a missing file is created. */
export function addRule(configFile: string, rule: string): void {
  createIfMissing(configFile);
  const {
    data: { allow },
    client,
  } = readConfig(configFile);
  if (allow?.includes(rule)) return;
  if (client) throw new HoldfastError(`Holdfast does not edit ${client}'s config. Give the rule with --allow.`);
  // At the front: at the end it would come between the last rule and that rule's comment.
  setValue(configFile, allow ? ["allow", 0] : ["allow"], allow ? rule : [rule]);
}

/** Sets a key, or inserts into a list. Comments and encoding stay; a missing file is created. */
export function setValue(configFile: string, path: (string | number)[], value: unknown): void {
  createIfMissing(configFile);
  const bytes = readFileSync(configFile);
  const text = decode(bytes);
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: !indent.startsWith("\t"), tabSize: indent.length };
  const edits = modify(text, path, value, { formattingOptions, isArrayInsertion: true, getInsertionIndex: () => 0 });
  const edited = replaceText(bytes, applyEdits(text, edits));
  if (edited.kind !== "replaced")
    throw new HoldfastError(`The encoding of ${configFile} cannot hold this text. Save it as UTF-8.`);
  keepingAgreement(configFile, () => writeFileAtomic(configFile, edited.bytes));
}

/** Pins a server in the lock beside the config. */
export function savePin(configFile: string, server: string, pin: Pin): void {
  const servers = Object.fromEntries(new Map(readPins(configFile)).set(server, pin));
  const text = `${canonicalJson({ format: LOCK_FORMAT, servers }, 2)}\n`;
  keepingAgreement(configFile, () => writeFileAtomic(lockFilePath(configFile), text));
}

/** Holdfast's own edit renews an agreement that still held, and never makes one for somebody else's change. */
function keepingAgreement(configFile: string, edit: () => void): void {
  const agreed = isAgreed(configFile);
  edit();
  if (agreed) agree(configFile);
}

function createIfMissing(configFile: string): void {
  if (existsSync(configFile)) return;
  makePrivateFolder(dirname(configFile));
  writeFileAtomic(configFile, "{}\n", 0o600);
}
