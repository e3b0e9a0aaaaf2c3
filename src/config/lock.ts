import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Tool } from "@modelcontextprotocol/server";
import * as z from "zod";
import { effectsSchema } from "../clients/server-entry.js";
import type { Effect } from "../gate/call.js";
import type { JsonObject } from "../system/json.js";
import { readJsonc } from "./jsonc.js";

export const LOCK_NAME = "holdfast.lock.json";
export const LOCK_FORMAT = 1;

/** A server as the user saw it when they trusted it. */
export interface Pin {
  readonly launch: JsonObject;
  readonly instructions?: string;
  readonly tools: readonly Tool[];
  /** The user's corrections to what the tools declare. */
  readonly effects?: Readonly<Record<string, Effect>>;
}

export type Pins = ReadonlyMap<string, Pin>;

const lockSchema = z.object({
  format: z.literal(LOCK_FORMAT),
  servers: z.record(
    z.string(),
    z.object({
      launch: z.record(z.string(), z.unknown()),
      instructions: z.string().optional(),
      tools: z.array(z.looseObject({ name: z.string(), inputSchema: z.looseObject({}) })),
      effects: effectsSchema.optional(),
    }),
  ),
});

export function lockFilePath(configFile: string): string {
  return join(dirname(configFile), LOCK_NAME);
}

/** The pins beside a config; none if there is no lock. */
export function readPins(configFile: string): Pins {
  const file = lockFilePath(configFile);
  if (!existsSync(file)) return new Map();
  const { data } = readJsonc(file, { what: "lock", format: LOCK_FORMAT, schema: lockSchema });
  return new Map(Object.entries(data.servers as unknown as Record<string, Pin>));
}
