import * as z from "zod";
import { EFFECTS } from "../gate/call.js";
import type { Variables } from "./variables.js";

export const CONFIG_FORMAT = 1;

// What Claude Desktop, Claude Code, Cursor, VS Code and their kin keep in the same files. None of it opens the gate.
const FOREIGN_KEYS = `$schema inputs sandbox globalShortcut preferences scale locale darkMode coworkUserFilesPath
  isUsingBuiltInNodeForMcp isHardwareAccelerationDisabled isDxtAutoUpdatesEnabled projects numStartups installMethod
  autoUpdates theme userID oauthAccount tipsHistory firstStartTime hasCompletedOnboarding lastOnboardingVersion
  lastReleaseNotesSeen`;
const FOREIGN_SERVER_KEYS = `name description timeout autoApprove alwaysAllow dev gallery version sandbox sandboxEnabled
  transport transportType headersHelper auth alwaysLoad tools disabledTools includeTools excludeTools`;

function ignored(keys: string): Record<string, z.ZodOptional<z.ZodUnknown>> {
  const schema = z.unknown().optional().describe("Another client's key. It never allows a call.");
  return Object.fromEntries(keys.split(/\s+/).map((key) => [key, schema]));
}

const text = z.string().min(1);
const scalar = z.union([z.string(), z.number(), z.boolean()], { error: "expected a string" });
const count = z.int().positive().optional();
const seconds = z.number().positive().optional();

export const effectsSchema = z.record(z.string(), z.enum(EFFECTS));

// Loose, since other clients keep keys of their own in it.
const oauthSchema = z.looseObject({
  clientId: text
    .optional()
    .describe("A client that is already registered, for a service with no dynamic registration."),
  clientSecret: text.optional(),
  callbackPort: z.int().min(1).max(65_535).optional().describe("The port of that client's redirect address."),
  scopes: z
    .union([z.string(), z.array(z.string())])
    .optional()
    .describe("The scopes to ask for."),
});

export const serverShape = {
  type: z.enum(["stdio", "http", "streamable-http", "streamableHttp", "sse", "local", "ws"]).optional(),
  command: text.optional().describe("The program that serves MCP on stdio."),
  args: z.array(scalar).optional(),
  env: z.record(z.string(), scalar.nullable()).optional().describe("Added to a minimal environment."),
  envFile: text.optional().describe("A file of NAME=value lines to add to the environment."),
  cwd: text.optional().describe("Where the program starts. The default is this file's folder."),
  url: text.optional().describe("The address of a server on Streamable HTTP."),
  headers: z.record(z.string(), z.string()).optional(),
  oauth: z.union([oauthSchema, z.boolean()]).optional(),
  effects: effectsSchema.optional().describe("The effect of each tool, whatever the server declares."),
  roots: z.boolean().optional().describe("Behind the proxy, tell it the client's roots: the folders to work in."),
  disabled: z.boolean().optional(),
};

export const serverSchema = z.strictObject({ ...ignored(FOREIGN_SERVER_KEYS), ...serverShape });

export const limitsSchema = z.strictObject({
  maxSteps: count.describe("Calls and the answer, for one task."),
  maxTokens: count.describe("Input and output tokens, for one task."),
  maxTime: seconds.describe("Seconds, for one task."),
  maxRepeats: count.describe("How often in a row the model may make the same failing call."),
  maxResult: count.describe("Characters of one result that reach the model."),
  startTimeout: seconds.describe("Seconds for a server to start."),
  callTimeout: seconds.describe("Seconds for a server to answer a call."),
  contextTokens: count.describe("The model's context window."),
});

const notesSchema = z.strictObject({
  folder: text,
  readOnly: z.boolean().optional().describe("Neither list nor run the tools that change notes."),
  exclude: z.array(text).optional().describe("What no tool may see: patterns as in .gitignore, or paths."),
  encoding: text.optional().describe("The encoding of the notes that are not Unicode. The default is windows-1252."),
});

const configShape = {
  format: z.literal(CONFIG_FORMAT).optional(),
  model: text.optional().describe("anthropic:ID, openai:ID, google:ID, ollama:ID or openai-compatible:ID."),
  baseUrl: text.optional().describe("The address of the model's server."),
  instructions: text.optional().describe("A file of standing instructions for the model."),
  notes: z.union([text, notesSchema]).optional().describe("The folder for the built-in notes server."),
  mcpServers: z.record(text, serverSchema).optional().describe("MCP servers, by name."),
  servers: z.record(text, serverSchema).optional().describe("The same as mcpServers, as VS Code calls it."),
  allow: z.array(z.string()).optional().describe("Rules: [server/]tool(arg=pattern, ...) xN."),
  deny: z.array(z.string()).optional().describe("Tools to hide: tool, server/tool or server/*."),
  ask: z.enum(["now", "later", "never", "draft"]).optional().describe("The default of --ask, for run and chat."),
  limits: limitsSchema.optional(),
};

export const configSchema = z.strictObject({ ...ignored(FOREIGN_KEYS), ...configShape });

export const TOP_LEVEL_KEYS = Object.keys(configShape);

/** Every key that Holdfast itself reads, for "Did you mean". */
export const OWN_KEYS = [configShape, serverShape, limitsSchema.shape, notesSchema.shape].flatMap(Object.keys);

export type ConfigData = z.infer<z.ZodObject<typeof configShape>>;
export type ServerEntry = z.infer<z.ZodObject<typeof serverShape>>;

/** A server as the user wrote it, with no variable expanded. */
export interface WrittenServer {
  readonly name: string;
  readonly entry: ServerEntry;
  /** The folder that its paths are relative to. */
  readonly folder: string;
  readonly inputs?: Variables["inputs"];
  /** What its entry asks of another client, and Holdfast cannot do. For the user, before the server starts. */
  readonly notices?: readonly string[];
  /** The file, line and key of the entry, or of a value in it. */
  where(...path: PropertyKey[]): string;
}
