import { createHash, randomUUID } from "node:crypto";

/** An id for a call that every provider takes: the same for the same seed, and with none a new one. */
export function toCallId(seed: string = randomUUID()): string {
  return createHash("sha256").update(seed).digest("base64url").replace(/[_-]/g, "").slice(0, 9);
}
