import type { CallToolResult } from "@modelcontextprotocol/server";
import { HoldfastError } from "../../system/error.js";
import type { Image } from "../../system/images.js";
import { explainSystemError, Refusal } from "../../system/refusal.js";

/** The key of an image that goes beside a result, and is no part of its JSON. */
export const IMAGE = Symbol("image");

export interface WithImage {
  readonly [IMAGE]?: Image;
}

export function success(whole: object): CallToolResult {
  const { [IMAGE]: image, ...result }: WithImage = whole;
  const content: CallToolResult["content"] = [{ type: "text", text: JSON.stringify(result) }];
  if (image) content.push({ type: "image", mimeType: image.mediaType, data: image.data });
  return { content, structuredContent: result };
}

export function failure(error: unknown, explain = explainError): CallToolResult {
  return { content: [{ type: "text", text: explain(error) }], isError: true };
}

/** What the model is told of an error. One that nobody foresaw goes to the log. */
export function explainError(error: unknown): string {
  const known = explainKnownError(error);
  if (known !== undefined) return known;
  console.error(error);
  return "The notes server met an unexpected error. Tell the user; its log has the details.";
}

export function explainKnownError(error: unknown): string | undefined {
  if (error instanceof Refusal || error instanceof HoldfastError) return error.message;
  const cause = explainSystemError(error);
  return cause && `The call failed, because ${cause}. Tell the user.`;
}
