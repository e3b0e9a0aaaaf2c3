import { statSync } from "node:fs";
import { lockFilePath, readPins } from "../config/lock.js";
import { errorMessage } from "../system/error.js";
import { canonicalJson } from "../system/json.js";
import type { Catalog } from "../toolbox/catalog.js";

/** Gives a function that takes up the lock if `holdfast trust` has changed it, and says whether it did. */
export function watchLockFile(catalog: Catalog, onNotice: (notice: string) => void): () => boolean {
  const { configFile } = catalog.setup;
  if (!configFile) return () => false;
  const stamp = (): string => {
    try {
      const { ino, size, ctimeMs } = statSync(lockFilePath(configFile));
      return `${ino} ${size} ${ctimeMs}`;
    } catch {
      return "";
    }
  };
  // Unknown at first, since the lock was read before the servers started.
  let seen: string | undefined;
  return () => {
    const now = stamp();
    if (now === seen) return false;
    seen = now;
    try {
      const before = catalog.pins;
      catalog.repin(readPins(configFile));
      return canonicalJson([...before]) !== canonicalJson([...catalog.pins]);
    } catch (error) {
      onNotice(`${errorMessage(error)} The pins stay as they were.`);
      return false;
    }
  };
}
