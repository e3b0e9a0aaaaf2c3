import type { ToolName } from "../gate/call.js";
import { digest } from "../system/json.js";

// What every provider takes.
const LEGAL = /^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$/;

export function toolKey({ server, tool }: ToolName): string {
  return JSON.stringify([server, tool]);
}

/** The tools' names on the wire. A name, once given, never changes and never passes to another tool. */
export class ToolNames {
  readonly #byTool = new Map<string, string>();
  readonly #taken = new Set<string>();

  /** `anyName` keeps names that a provider would forbid, for a host that talks to its provider itself. */
  constructor(private readonly anyName = false) {}

  /** Names the tools that are new. The order of the list does not matter. */
  add(tools: readonly ToolName[]): void {
    let waiting = tools.filter((tool) => !this.#byTool.has(toolKey(tool)));
    const forms = [(tool: ToolName) => tool.tool, plain, qualified, hashed];
    for (const [rank, form] of forms.entries()) {
      const wishes = new Map<string, number>();
      for (const tool of waiting) wishes.set(form(tool), (wishes.get(form(tool)) ?? 0) + 1);
      waiting = waiting.filter((tool) => {
        const name = form(tool);
        const legal = LEGAL.test(name) || (this.anyName && rank === 0);
        if (!legal || wishes.get(name) !== 1 || this.#taken.has(name)) return true;
        this.#byTool.set(toolKey(tool), name);
        this.#taken.add(name);
        return false;
      });
    }
  }

  get(tool: ToolName): string | undefined {
    return this.#byTool.get(toolKey(tool));
  }
}

function legalised(name: string): string {
  return name.replace(/[^\w-]/g, "_").replace(/^(?![a-zA-Z_])/, "_");
}

function plain({ tool }: ToolName): string {
  return legalised(tool);
}

function qualified({ server, tool }: ToolName): string {
  return legalised(`${server}__${tool}`);
}

function hashed(name: ToolName): string {
  return `${qualified(name).slice(0, 53)}_${digest(toolKey(name)).slice(0, 10)}`;
}
