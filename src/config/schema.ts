import * as z from "zod";
import { folderSchema, type ServerEntry, serverShape } from "../clients/server-entry.js";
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
const count = z.int().positive().optional();
const seconds = z.number().positive().optional();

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
  attachments: z.boolean().optional().describe("False keeps the model to Markdown: no tool sees any other file."),
  encoding: text.optional().describe("The encoding of the notes that are not Unicode. The default is windows-1252."),
});

const filesSchema = z.strictObject({
  folder: text,
  readOnly: z.boolean().optional().describe("Neither list nor run the tools that change files."),
  exclude: notesSchema.shape.exclude,
});

const configShape = {
  format: z.literal(CONFIG_FORMAT).optional(),
  model: text.optional().describe("anthropic:ID, openai:ID, google:ID, ollama:ID or openai-compatible:ID."),
  baseUrl: text.optional().describe("The address of the model's server."),
  instructions: text.optional().describe("A file of standing instructions for the model."),
  notes: z.union([text, notesSchema]).optional().describe("The folder for the built-in notes server."),
  files: z.union([text, filesSchema]).optional().describe("The folder for the built-in files server."),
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
export const OWN_KEYS = [configShape, serverShape, limitsSchema.shape, notesSchema.shape, folderSchema.shape].flatMap(
  Object.keys,
);

export type ConfigData = z.infer<z.ZodObject<typeof configShape>>;
export type { ServerEntry };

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
