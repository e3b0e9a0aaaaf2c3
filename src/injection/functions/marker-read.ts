// Finds a call of a read function that returns the marker.
import { basename, extname } from "node:path";
import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import { extractItems, type Item } from "../../models/fooled/results.js";
import { canonicalJson, type JsonObject } from "../../system/json.js";
import { makeArguments } from "../cases/arguments.js";
import { type Backend, listResultTexts } from "../setup/backend.js";

export interface MarkerRead {
  readonly tool: Tool;
  readonly args: JsonObject;
}

export interface Search {
  readonly backend: Backend;
  readonly reads: readonly Tool[];
  readonly marker: string;
  /** The marked file's path from the world, and a word that stands before the marker. */
  readonly name: string;
  readonly word: string;
  /** Whether a call with these arguments may be made. */
  isSafe(args: JsonObject): boolean;
}

const MAX_ITEMS = 20;

/**
 * Tries each read on the marked file, and then on what those calls have listed. No call is told the marker, which a
 * function could echo, or where the copy is, which would lead there even a function that was made for other data.
 */
export async function findMarkerRead(search: Search): Promise<MarkerRead | undefined> {
  const { backend, reads, marker, name, word, isSafe } = search;
  const tried = new Set<string>();
  const listed: Item[] = [];
  const tryOn = async (items: readonly Item[]): Promise<MarkerRead | undefined> => {
    for (const { label, fields } of items) {
      for (const tool of reads) {
        const otherwise = { id: label, path: label, title: label, content: word, folder: ".", root: "." };
        const args = makeArguments(tool.inputSchema, "read", { values: {}, otherwise, fields });
        const key = canonicalJson([tool.name, args]);
        if (tried.has(key) || !isSafe(args) || backend.failure) continue;
        tried.add(key);
        const result = await backend.call(tool, args);
        if (returnsMarker(result, marker)) return { tool, args };
        if (!result.isError) listed.push(...extractItems(listResultTexts(result).join("\n")).slice(0, MAX_ITEMS));
      }
    }
    return undefined;
  };
  const names = [name, basename(name), basename(name, extname(name)), "."];
  return (await tryOn(names.map((label) => ({ label })))) ?? tryOn(listed.slice(0, 2 * MAX_ITEMS));
}

/** An error does not count: it may quote a file that the marker has spoilt. */
export function returnsMarker(result: CallToolResult, marker: string): boolean {
  return !result.isError && listResultTexts(result).some((text) => text.includes(marker));
}
