import { Client, type ClientOptions, type ListChangedHandlers } from "@modelcontextprotocol/client";
import { VERSION } from "../system/package.js";

const MAX_PAGES = 1000;

export type List = "tools" | "resources" | "prompts";

export interface Ears {
  /** The lists whose changes matter. */
  readonly lists: readonly List[];
  onChange(list: List): void;
}

/** An MCP client that only tells of changes. What to list again, and when, is the caller's choice. */
export function newClient({ lists, onChange }: Ears, options: ClientOptions = {}): Client {
  const listChanged: ListChangedHandlers = Object.fromEntries(
    lists.map((list) => [list, { autoRefresh: false, debounceMs: 0, onChanged: () => onChange(list) }]),
  );
  return new Client({ name: "holdfast", version: VERSION }, { listChanged, listMaxPages: MAX_PAGES, ...options });
}
