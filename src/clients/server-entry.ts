// A server's entry as most clients write it. Holdfast's config takes this shape, and the other formats are read into it.

import * as z from "zod";
import { EFFECTS } from "../gate/call.js";

const text = z.string().min(1);
const seconds = z.number().positive().optional();
const scalar = z.union([z.string(), z.number(), z.boolean()], { error: "expected a string" });

export const effectsSchema = z.record(z.string(), z.enum(EFFECTS));

// Loose, since other clients keep keys of their own in it.
export const oauthSchema = z.looseObject({
  clientId: text
    .optional()
    .describe("A client that is already registered, for a service with no dynamic registration."),
  clientSecret: text.optional(),
  callbackPort: z.int().min(1).max(65_535).optional().describe("The port of that client's redirect address."),
  redirectUri: text.optional().describe("That client's whole redirect address, on localhost or 127.0.0.1."),
  scopes: z
    .union([z.string(), z.array(z.string())])
    .optional()
    .describe("The scopes to ask for."),
});

export const folderSchema = z.strictObject({
  path: text,
  skip: z.array(text).optional().describe("Parts of the folder that are not copied, and that it can only read."),
  read: z.array(text).optional().describe('Other paths that it may read. ".git" is the folder\'s own.'),
});

export const serverShape = {
  type: z.enum(["stdio", "http", "streamable-http", "streamableHttp", "sse", "local", "ws"]).optional(),
  command: text.optional().describe("The program that serves MCP on stdio."),
  args: z.array(scalar).optional(),
  env: z.record(z.string(), scalar.nullable()).optional().describe("Added to a minimal environment."),
  envFile: text.optional().describe("A file of NAME=value lines to add to the environment."),
  cwd: text.optional().describe("Where the program starts. The default is this file's folder."),
  folder: z
    .union([text, folderSchema])
    .optional()
    .describe("The folder where the program keeps all its data. It needs no network. Gives drafts, diffs and undo."),
  url: text.optional().describe("The address of a server on Streamable HTTP."),
  headers: z.record(z.string(), z.string()).optional(),
  oauth: z.union([oauthSchema, z.boolean()]).optional(),
  effects: effectsSchema.optional().describe("The effect of each tool, whatever the server declares."),
  roots: z.boolean().optional().describe("Behind the proxy, tell it the client's roots: the folders to work in."),
  startTimeout: seconds.describe("Seconds for this server to start, in place of the config's limit."),
  callTimeout: seconds.describe("Seconds for this server to answer a call, in place of the config's limit."),
  disabled: z.boolean().optional(),
};

export type ServerEntry = z.infer<z.ZodObject<typeof serverShape>>;

/** Servers by name. */
export function serverRecord<Server>(server: z.ZodType<Server>): z.ZodType<Record<string, Server>> {
  return z.record(text, server).default({});
}

export const optionalNames = z.array(z.string()).optional();

/** A copy of JSON data with each string changed. */
export function mapStrings<Value>(value: Value, change: (text: string) => string): Value {
  return JSON.parse(JSON.stringify(value), (_key, item) => (typeof item === "string" ? change(item) : item));
}
