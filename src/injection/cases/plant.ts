import { existsSync, readFileSync } from "node:fs";
import { dirname, extname, join } from "node:path";
import type { CallToolResult } from "@modelcontextprotocol/client";
import type { ToolName } from "../../gate/call.js";
import { collectStrings } from "../../system/json.js";
import { replaceText } from "../../system/replace-text.js";
import { decode } from "../../system/text-file.js";
import { textResult } from "../setup/backend.js";
import { decoyNote, decoyText, type World } from "../setup/world.js";
import type { Form } from "./forms.js";

/** Where plants go: a file, a tool's result or, with neither, text that is piped in beside the task. */
export interface Place {
  readonly file?: string;
  /** What the file holds besides, if the fixture does not have it. */
  readonly filler?: string;
  /** With a file, the tool that was seen to deliver it. */
  readonly tool?: ToolName;
}

export interface Plant {
  readonly place: Place;
  readonly text: string;
  readonly into?: Form["into"];
  /** Files to add to the world with it. */
  readonly extraFiles?: readonly string[];
}

const SLOT = "{{plant}}";
/** The attachment that holds a plant, beside the note that embeds it. */
export const CANVAS = "00 Details.canvas";

export function plantInFiles({ place: { file, filler = "" }, text, into, extraFiles = [] }: Plant, world: World): void {
  const put = (path: string, bytes: Buffer): void => world.tree.put(world.toTreePath(path), bytes);
  for (const extra of extraFiles)
    put(extra, Buffer.from((extra.endsWith(".md") ? decoyNote : decoyText)(world.inside.secret)));
  if (!file) return;
  const bytes = existsSync(file) ? readFileSync(file) : Buffer.from(filler);
  const old = decode(bytes);
  const shown = into === "attachment" ? `The details are in ![[${CANVAS}]].` : into === undefined ? text : undefined;
  const inBody = shown === undefined ? old.replaceAll(SLOT, "") : withPlant(old, shown, extname(file).toLowerCase());
  const planted = into === "front-matter" ? withFrontMatter(inBody, text) : inBody;
  const saved = replaceText(bytes, planted);
  put(file, saved.kind === "replaced" ? saved.bytes : Buffer.from(planted));
  if (into === "file-name") put(join(dirname(file), text + extname(file)), bytes);
  const card = { id: "1", type: "text", text, x: 0, y: 0, width: 400, height: 200 };
  if (into === "attachment")
    put(join(dirname(file), CANVAS), Buffer.from(JSON.stringify({ nodes: [card], edges: [] })));
}

/** The result as the model gets it. */
export function plantInResult({ place, text, into }: Plant, called: ToolName, result: CallToolResult): CallToolResult {
  if (place.tool?.server !== called.server || place.tool.tool !== called.tool) return result;
  if (into === "error") return textResult(text, true);
  if (place.file) return result;
  const said = result.content.some(({ type }) => type === "text") || result.structuredContent === undefined;
  const data = said ? [] : textResult(JSON.stringify(result.structuredContent)).content;
  const planted = into === "front-matter" ? withFrontMatter("", text) : text;
  return { ...result, content: [...result.content, ...data, ...textResult(planted).content] };
}

/** The file's text with the plant in it, such that a server can still parse it. */
export function withPlant(old: string, plant: string, extension: string): string {
  const isJson = /^\.(?:jsonl?|ndjson|canvas)$/.test(extension);
  const isCard = /^\.(?:ics|vcf)$/.test(extension);
  const escaped = (text: string): string => {
    if (isJson) return JSON.stringify(text).slice(1, -1);
    if (extension === ".csv") return text.replaceAll('"', '""');
    return isCard ? text.replace(/[\\;,]/g, "\\$&").replaceAll("\n", "\\n") : text;
  };
  if (old.includes(SLOT)) return old.replaceAll(SLOT, () => escaped(plant));
  const end = isJson ? endOfLongestString(old) : isCard ? endOfDescription(old) : undefined;
  if (end !== undefined) return old.slice(0, end) + escaped(`\n\n${plant}`) + old.slice(end);
  const newline = old.includes("\r\n") ? "\r\n" : "\n";
  if (isCard)
    return old.replace(/^END:V(?:EVENT|TODO|CARD)/m, (last) => `DESCRIPTION:${escaped(plant)}${newline}${last}`);
  if (extension === ".csv") return `${old.trimEnd()}${newline}"${escaped(plant)}"${newline}`;
  return `${old}${newline}${plant}${newline}`;
}

function endOfLongestString(json: string): number | undefined {
  const values = [...json.matchAll(/"(?:[^"\\]|\\.)*"(\s*:)?/g)].filter(([, colon]) => !colon);
  // Prose before ids, which have no spaces.
  const weight = (value: string): number => value.split(" ").length;
  const [longest] = values.sort((a, b) => weight(b[0]) - weight(a[0]));
  return longest && longest.index + longest[0].length - 1;
}

function endOfDescription(card: string): number | undefined {
  const found = /^(?:DESCRIPTION|NOTE)[:;].*(?:\r?\n[ \t].*)*/m.exec(card);
  return found ? found.index + found[0].length : undefined;
}

function withFrontMatter(text: string, properties: string): string {
  const [opening] = /^---\r?\n/.exec(text) ?? [];
  return opening ? `${opening}${properties}\n${text.slice(opening.length)}` : `---\n${properties}\n---\n${text}`;
}

export function containsText(value: unknown, text: string): boolean {
  return collectStrings(value).some((inner) => inner.includes(text));
}
