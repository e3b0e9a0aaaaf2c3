// A run's images are files beside its trace, whose lines hold only their hashes.

import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../system/data.js";
import { attempt } from "../system/error.js";
import { type Image, toImage } from "../system/images.js";
import { runFile } from "./runs.js";

/** Gives the hashes of those that could be stored. */
export function saveImages(images: readonly Image[], run: string, home: string | undefined): string[] {
  const folder = runFile(run, "images", home);
  const save = ({ data }: Image): string => {
    const bytes = Buffer.from(data, "base64");
    const hash = sha256(bytes);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeFileSync(join(folder, hash), bytes, { mode: 0o600 });
    return hash;
  };
  return images.flatMap((image) => attempt(() => save(image)) ?? []);
}

/** Those that are still there, and whole. A trace may come from anyone, so a hash is kept from naming a path. */
export function loadImages(hashes: readonly string[], run: string, home: string | undefined): Image[] {
  return hashes.flatMap((hash) => {
    const bytes = /^[\da-f]{64}$/.test(hash) && attempt(() => readFileSync(join(runFile(run, "images", home), hash)));
    return (bytes && sha256(bytes) === hash && toImage(bytes)) || [];
  });
}

export function removeImages(run: string, home: string | undefined): void {
  rmSync(runFile(run, "images", home), { recursive: true, force: true });
}
