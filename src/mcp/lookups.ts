import type {
  CallToolResult,
  CompleteResult,
  GetPromptResult,
  ReadResourceResult,
  Result,
} from "@modelcontextprotocol/client";

// A lookup is a request for a resource, a prompt or a completion. It is gated and recorded as a call to a tool that
// has the request's method for a name, and its parameters for arguments.

export const CAPABILITY_OF = {
  "resources/read": "resources",
  "resources/subscribe": "resources",
  "prompts/get": "prompts",
  "completion/complete": "completions",
} as const;

export type LookupMethod = keyof typeof CAPABILITY_OF;

/** A lookup's reply in the form of a tool's result, for the trace. */
export function asToolResult(method: LookupMethod, reply: Result): CallToolResult {
  switch (method) {
    case "resources/read":
      return { content: (reply as ReadResourceResult).contents.map((resource) => ({ type: "resource", resource })) };
    case "prompts/get":
      return { content: (reply as GetPromptResult).messages.map(({ content }) => content) };
    case "completion/complete":
      return { content: [{ type: "text", text: (reply as CompleteResult).completion.values.join("\n") }] };
    case "resources/subscribe":
      return { content: [] };
  }
}
