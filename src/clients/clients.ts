import { claudeCode } from "./claude-code.js";
import { claudeDesktop } from "./claude-desktop.js";
import type { Client, ClientName, TestedClient, TestedName } from "./client.js";
import { codex } from "./codex.js";
import { cursor } from "./cursor.js";
import { gemini } from "./gemini.js";
import { opencode } from "./opencode.js";
import { vscode } from "./vscode.js";

export const CLIENTS: Readonly<Record<ClientName, Client> & Record<TestedName, TestedClient>> = {
  "claude-desktop": claudeDesktop,
  "claude-code": claudeCode,
  cursor,
  vscode,
  codex,
  gemini,
  opencode,
};

export function findClient(isWanted: (client: Client) => unknown): Client | undefined {
  return Object.values(CLIENTS).find(isWanted);
}
