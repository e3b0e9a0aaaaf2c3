import type { LanguageModelV3FunctionTool } from "@ai-sdk/provider";
import { visible } from "../../system/visible.js";
import type { ModelTool } from "../model.js";
import type { Dialect } from "./dialects.js";
import type { Failure } from "./failure.js";
import { simplifySchema, UnusableSchema } from "./schema.js";

type Notify = (notice: string) => void;

/** The tools that a provider is offered. One that it cannot take is left out, by name, and the rest stay. */
export class ToolOffer {
  #entries: { readonly label: string; readonly wire: LanguageModelV3FunctionTool }[] = [];

  constructor(tools: readonly ModelTool[], { maxTools = Infinity, toolOptions }: Dialect, notify: Notify) {
    for (const { name, server, tool, description, inputSchema } of tools) {
      const label = visible(`${server}/${tool}`);
      try {
        const wire = { name, description: description || name, inputSchema: simplifySchema(inputSchema) };
        this.#entries.push({ label, wire: { type: "function", ...wire, ...toolOptions } });
      } catch (error) {
        if (!(error instanceof UnusableSchema)) throw error;
        notify(`${label} is not offered to the model: its schema ${error.message}.`);
      }
    }
    const extra = this.#entries.splice(maxTools).map(({ label }) => label);
    if (extra.length > 0) {
      notify(`The provider takes ${maxTools} tools; --deny makes room. Not offered to the model: ${extra.join(", ")}.`);
    }
  }

  get tools(): LanguageModelV3FunctionTool[] {
    return this.#entries.map(({ wire }) => wire);
  }

  /** Leaves out the tool whose schema the failure blames, by its place or its name. False if it blames none. */
  withdraw(failure: Failure, notify: Notify): boolean {
    const { said = "" } = failure.details;
    if (!/schema|parameters/i.test(said)) return false;
    const place = /function_?declarations\[(\d+)/i.exec(said)?.[1] ?? /\btools[.[](\d+)/.exec(said)?.[1];
    const name = /(?:function|tool) ['"`]([\w-]+)/i.exec(said)?.[1];
    const blamed = this.#entries.find(({ wire }) => wire.name === name) ?? this.#entries[Number(place)];
    if (!blamed) return false;
    this.#entries = this.#entries.filter((entry) => entry !== blamed);
    notify(`${blamed.label} is not offered to the model: the provider ${failure.line}.`);
    return true;
  }
}
