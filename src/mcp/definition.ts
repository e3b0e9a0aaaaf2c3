import type { Tool } from "@modelcontextprotocol/client";
import type { Redactor } from "../system/redact.js";

const PROSE = new Set(["description", "title", "default", "examples", "_meta", "icons"]);

/**
 * A definition goes to the model and into a lock that may be committed, so its words must hold no secret.
 * Its names and types stay, since a password may be an ordinary word.
 */
export function withoutSecrets(tool: Tool, redactor: Redactor): Tool {
  const json = JSON.stringify(tool);
  if (redactor.text(json) === json) return tool;
  const clean = (key: string, value: unknown): unknown => (PROSE.has(key) ? JSON.parse(redactor.json(value)) : value);
  return JSON.parse(json, clean) as Tool;
}
