import { existsSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { makePrivateFolder, userFolder } from "../system/home.js";
import { digest } from "../system/json.js";
import { lockFilePath } from "./lock.js";

// A config starts programs. One that was merely found is used only while it and its lock are what the user agreed to.

export function isAgreed(configFile: string): boolean {
  const record = agreementFile(configFile);
  return existsSync(record) && readFileSync(record, "utf8") === digestConfig(configFile);
}

export function agree(configFile: string): void {
  makePrivateFolder(join(userFolder("state"), "agreed"));
  writeFileSync(agreementFile(configFile), digestConfig(configFile), { mode: 0o600 });
}

function agreementFile(configFile: string): string {
  // Not the link's target alone: the lock and the servers' paths belong to the folder that holds the link.
  return join(userFolder("state"), "agreed", digest([configFile, realpathSync(configFile)]));
}

/** A digest of the file and its lock. Taken before and after a question, it shows that the answer is about these. */
export function digestConfig(configFile: string): string {
  return digest([configFile, lockFilePath(configFile)].map((file) => existsSync(file) && readFileSync(file, "latin1")));
}
