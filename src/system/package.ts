import { createRequire } from "node:module";
import { dirname, join } from "node:path";

/** Kept equal to package.json by a test; reading that file would slow every start. */
export const VERSION = "0.1.0";

/** The folder of this copy of Holdfast, from the source and from every bundle alike. */
export function packageFolder(): string {
  return dirname(createRequire(import.meta.url).resolve("holdfast/package.json"));
}

/** The `holdfast` script, to be started with `process.execPath`. */
export function binaryPath(): string {
  return join(packageFolder(), "dist", "holdfast.cjs");
}

/** A file that the build has taken from a package which is too large to install whole. */
export function vendoredFile(name: string): string {
  return join(packageFolder(), "dist", "vendor", name);
}
