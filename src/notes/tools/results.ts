import type { CallToolResult } from "@modelcontextprotocol/server";
import { HoldfastError } from "../../system/error.js";
import { explainSystemError, Refusal } from "../../system/refusal.js";

export function success(result: object): CallToolResult {
  return { content: [{ type: "text", text: JSON.stringify(result) }], structuredContent: { ...result } };
}

export function failure(error: unknown): CallToolResult {
  return { content: [{ type: "text", text: explainError(error) }], isError: true };
}

/** What the model is told of an error. One that nobody foresaw goes to the log. */
export function explainError(error: unknown): string {
  if (error instanceof Refusal || error instanceof HoldfastError) return error.message;
  const cause = explainSystemError(error);
  if (cause) return `The call failed, because ${cause}. Tell the user.`;
  console.error(error);
  return "The notes server met an unexpected error. Tell the user; its log has the details.";
}
