import type { CallToolResult } from "@modelcontextprotocol/client";
import type { CallResponse } from "../mcp/connection.js";
import { describeBinary, type Image, MAX_IMAGES, toImage } from "../system/images.js";
import { isObject, type Json, markNumbers, stringifyJson, tryParseJson } from "../system/json.js";
import type { Redactor } from "../system/redact.js";
import { pluralize, takeStart } from "../system/visible.js";
import type { CallLine } from "../trace/lines.js";

export type FormattedResult = Pick<CallLine, "result" | "text" | "outcome">;

type Part = CallToolResult["content"][number];

const BASE64_RUN = /(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{512}[A-Za-z0-9+/]*={0,2}/g;
const BASE64_BLOCK = /[A-Za-z0-9+/]{256}/y;
const MAX_PARTS_SCRUBBED = 100;

/** A response as the model and the trace get it: within one budget, with no secret and no binary data. */
export function formatResult(response: CallResponse, budget: number, redactor: Redactor): FormattedResult {
  const clean = (text: string, binaries: readonly string[] = []): string =>
    redactor.text(withoutBinaries(text, binaries));
  if (response.kind === "error")
    return { result: { error: cut(clean(response.error), budget) }, outcome: response.outcome };

  const { content = [], structuredContent, isError } = response.result;
  const binaries = listBinaries(content);
  const json = structuredContent === undefined ? undefined : stringifyJson(structuredContent);
  const written = content.map(formatPart).join("\n");
  const texts = content.filter((part) => part.type === "text").map(({ text }) => text);
  // Past the budget, data after the text would be cut off anyway.
  const shown =
    !json || (texts.length > 0 && (written.length > budget || written === json || repeats(texts, structuredContent)));
  const whole = shown ? written : (texts.length > 0 ? [written, json] : [json, written]).filter(Boolean).join("\n");
  const text = cut(clean(whole, binaries), budget);
  if (isError) return { result: { error: text }, outcome: "failed" };
  if (json === undefined) return { result: text };
  // Only the text keeps the digits of a large number for every reader.
  if (text === json && markNumbers(json) === json) return { result: structuredContent as Json };
  const kept = json.length <= budget && clean(json, binaries) === json;
  return kept ? { result: structuredContent as Json, text } : { result: text };
}

/** Whether the texts, as prose or as JSON in any layout, hold every key and value of the data. */
function repeats(texts: readonly string[], data: unknown): boolean {
  const listed = new Set(texts);
  for (const text of texts) addValues(tryParseJson(text) ?? null, listed);
  // The protocol wants an object, so servers wrap a text or a list in one key that says nothing.
  const values = isObject(data) ? Object.values(data) : [];
  const wanted = addValues(values.length === 1 ? values : data, new Set());
  const rest = [...wanted].filter((value) => !listed.has(value));
  if (rest.length === 0) return true;
  const said = joinWords([...listed].join(" "));
  // Prose mostly keeps the data's order, so each search starts where the last one ended.
  let place = 0;
  return rest.every((value) => {
    const words = joinWords(value);
    place = said.indexOf(words, place);
    return place >= 0 || said.includes(words);
  });
}

/** Adds the data's keys and values, as text. */
function addValues(data: unknown, found: Set<string>): Set<string> {
  if (Array.isArray(data)) for (const item of data) addValues(item, found);
  else if (isObject(data)) for (const key of Object.keys(data)) addValues(data[key], found.add(key));
  else if (data !== null) found.add(String(data));
  return found;
}

/** Words and signs, with a space around each, so that 2 is not found in 12. */
function joinWords(text: string): string {
  return ["", ...(text.toLowerCase().match(/[\p{L}\p{N}]+|\S/gu) ?? []), ""].join(" ");
}

/** The images in a response that a model may see. One with a secret among its bytes is not. */
export function listImages(response: CallResponse | undefined, redactor: Redactor): Image[] {
  if (response?.kind !== "result") return [];
  return listBinaries(response.result.content ?? [])
    .flatMap((data) => (redactor.text(data) === data && toImage(Buffer.from(data, "base64"))) || [])
    .slice(0, MAX_IMAGES);
}

/** The result, with words in place of each binary part that holds a secret. To mask the secret would break its base64. */
export function withoutSecretBinaries<Result extends object>(result: Result, redactor: Redactor): Result {
  const { content } = result as Partial<CallToolResult>;
  const holdsSecret = (part: Part): boolean => listBinaries([part]).some((data) => redactor.text(data) !== data);
  if (!Array.isArray(content) || !content.some(holdsSecret)) return result;
  const parts = content.map((part) => (holdsSecret(part) ? { type: "text", text: formatPart(part) } : part));
  return { ...result, content: parts };
}

function formatPart(part: Part): string {
  if (part.type === "text") return part.text;
  if (part.type === "resource_link") return `[link: ${part.name}, ${part.uri}]`;
  if (part.type !== "resource") return describeBinary(part.mimeType, part.data);
  const { resource } = part;
  return "text" in resource ? `[${resource.uri}]\n${resource.text}` : describeBinary(resource.uri, resource.blob);
}

function listBinaries(parts: readonly Part[]): string[] {
  const found: string[] = [];
  for (const part of parts) {
    const data = "data" in part ? part.data : part.type === "resource" && "blob" in part.resource && part.resource.blob;
    if (data && data.length >= 16 && found.length < MAX_PARTS_SCRUBBED) found.push(data);
  }
  return found;
}

function withoutBinaries(text: string, binaries: readonly string[]): string {
  const rest = binaries.reduce((left, data) => left.replaceAll(data, () => describeBinary("binary data", data)), text);
  if (!mayHoldBase64(rest)) return rest;
  // A long run of one kind of letter is text, however odd: a gene, or a line of zeros.
  const mixed = (run: string): boolean => /[a-z]/.test(run) && /[A-Z]/.test(run) && /[\d+/]/.test(run);
  return rest.replace(BASE64_RUN, (run) => (mixed(run) ? describeBinary("base64 data", run) : run));
}

/** A run of 512 characters covers a whole block of 256, so most of a text need not be looked at. */
function mayHoldBase64(text: string): boolean {
  for (let start = 0; start + 256 <= text.length; start += 256) {
    BASE64_BLOCK.lastIndex = start;
    if (BASE64_BLOCK.test(text)) return true;
  }
  return false;
}

function cut(text: string, budget: number): string {
  if (text.length <= budget) return text;
  const kept = takeStart(text, budget);
  const rest = pluralize(text.length - kept.length, "character");
  return `${kept}\n[Cut here: ${rest} left out. Ask for less at a time; --max-result raises the limit.]`;
}
