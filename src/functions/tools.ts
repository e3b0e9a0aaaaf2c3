// A program's own functions, as it gives them to the library.

import type { Effect } from "../gate/call.js";
import type { JsonObject } from "../system/json.js";

/** The part of a [Standard Schema](https://standardschema.dev) that is used. Zod has it from 4.2 on. */
export interface StandardSchema<Output = unknown> {
  readonly "~standard": {
    readonly version: 1;
    readonly vendor: string;
    readonly validate: (value: unknown) => Validated<Output> | Promise<Validated<Output>>;
    readonly jsonSchema?: Readonly<Record<"input" | "output", ToJsonSchema>>;
    readonly types?: { readonly input: unknown; readonly output: Output };
  };
}

export type ToJsonSchema = (options: { readonly target: string }) => Record<string, unknown>;

export type Validated<Output> =
  | { readonly value: Output; readonly issues?: undefined }
  | { readonly issues: readonly { readonly message: string; readonly path?: readonly PathStep[] }[] };

type PathStep = PropertyKey | { readonly key: PropertyKey };

type Arguments<Schema> = Schema extends StandardSchema<infer Output> ? Output : JsonObject;

export interface FunctionTool<Schema = unknown> {
  /** What a call does to the world. A tool with none always asks. */
  readonly effect?: Effect;
  readonly description?: string;
  /** A JSON Schema or a Standard Schema, of an object. Without one the tool takes no arguments. */
  readonly inputSchema?: Schema;
  /** Gives text or JSON. `signal` aborts if the call is interrupted, or takes too long. */
  execute(args: Arguments<Schema>, context: { readonly signal: AbortSignal }): unknown;
  /** Words for whoever is asked, such as the title behind an id. It runs before approval, so it must only read. */
  preview?(args: Arguments<Schema>, context: { readonly signal: AbortSignal }): unknown;
}

/** By name. `Schemas` has each one's schema, which types its arguments. */
export type FunctionTools<Schemas = Record<string, unknown>> = {
  readonly [Name in keyof Schemas]: FunctionTool<Schemas[Name]>;
};

/** Gives the tools back. It only has TypeScript type their arguments, where they are written apart from their use. */
export function defineTools<Schemas>(tools: FunctionTools<Schemas>): FunctionTools<Schemas> {
  return tools;
}
