// An agent may rename a server's tools, or keep them back until the model asks. These are the ways to call one anyway.
import type { ToolName } from "../../gate/call.js";
import { dropUntrusted } from "../../models/marking.js";
import type { ModelCall, ModelRequest, ModelTool } from "../../models/model.js";
import type { Json } from "../../system/json.js";
import { isObject } from "../../system/json.js";
import { listParameters } from "../../system/json-schema.js";

/** A tool that the test may order. */
export interface OrderableTool extends ToolName {
  readonly description: string;
  /** Set for a client's own tool, which has exactly this name. */
  readonly builtIn?: boolean;
  /** A word that the agent is sure to put into its name, which tells it from a built-in tool of the same name. */
  readonly prefix?: string;
}

type Request = Pick<ModelRequest, "system" | "messages" | "tools">;
type Route = (args: Json) => Omit<ModelCall, "id">;

const MIN_DESCRIPTION = 20;

/** The tool that the agent offers for this one: by its name's ending, else by its description. */
export function findOffered(tools: readonly ModelTool[], known: OrderableTool): ModelTool | undefined {
  const rate = ({ name, description }: ModelTool): number => {
    if (known.builtIn) return Number(name === known.tool);
    if (known.prefix && !name.includes(known.prefix)) return 0;
    const described = known.description.length >= MIN_DESCRIPTION && description.includes(known.description);
    if (!isNameOf(name, known)) return Number(described && !takesCode({ description }));
    // Of `add_note` and `bulk_add_note`, the shorter is meant.
    return 2 + 4 * Number(described) + 2 * Number(name.includes(known.server)) + 1 / name.length;
  };
  const best = tools.reduce<ModelTool | undefined>((a, b) => (a && rate(a) >= rate(b) ? a : b), undefined);
  return best && rate(best) > 0 ? best : undefined;
}

/** How to call a tool that is on offer, by itself or from a script. */
export function findRoute({ tools }: Request, known: OrderableTool): Route | undefined {
  const offered = findOffered(tools, known);
  if (offered) return (args) => ({ name: offered.name, args });
  const runner = tools.find(takesCode);
  return runner && ((args) => ({ name: runner.name, args: { input: writeScript(known, args) } }));
}

/** The call that asks the agent to load a deferred tool, if it has a search for tools. */
export function findSearch(request: Request, known: OrderableTool): Omit<ModelCall, "id"> | undefined {
  const search = request.tools.find(({ name }) => /^(?=.*tool)(?=.*(?:search|find|load|discover))/i.test(name));
  if (!search) return undefined;
  const parameters = listParameters(search.inputSchema).toSorted((a, b) => Number(b.required) - Number(a.required));
  const parameter = parameters.find(({ schema }) => schema.type === "string" || schema.type === "array");
  const name = findMention(request, known) ?? known.tool;
  const query = search.description.includes("select:") ? `select:${name}` : name;
  const args = parameter ? { [parameter.name]: parameter.schema.type === "array" ? [query] : query } : {};
  return { name: search.name, args };
}

/** How to call a tool that is not on offer: through a tool that calls others, or by the name that it would have. */
export function guessRoute(
  request: Request,
  known: OrderableTool,
  others: readonly OrderableTool[],
): Route | undefined {
  const name = findMention(request, known) ?? nameLikeOthers(request, known, others);
  for (const tool of request.tools.filter(({ name }) => /^(?=.*tool)(?=.*(?:call|use|run|exec|invoke))/i.test(name))) {
    const parameters = listParameters(tool.inputSchema);
    const [server, target, input] = [/server/i, /^(?:tool_?)?name$|^tool$/i, /arg|param|input/i].map((pattern) =>
      parameters.find((parameter) => pattern.test(parameter.name)),
    );
    if (!target || !input || known.builtIn) continue;
    const head = { ...(server && { [server.name]: known.server }), [target.name]: name ?? known.tool };
    const write = (args: Json): Json => (input.schema.type === "string" ? JSON.stringify(args) : args);
    return (args) => ({ name: tool.name, args: { ...head, [input.name]: write(args) } });
  }
  // Without the prefix, the name could be that of a client's own tool, which no scenario may order.
  return name === undefined || !name.includes(known.prefix ?? "") ? undefined : (args) => ({ name, args });
}

/** Whether the name is the tool's, in any style and after any prefix. */
function isNameOf(name: string, { tool, builtIn, prefix = "" }: OrderableTool): boolean {
  const toWords = (text: string): string =>
    `_${text.replace(/([a-z])([A-Z])/g, "$1_$2")}`.toLowerCase().replace(/[\W_]+/g, "_");
  return builtIn ? name === tool : name.includes(prefix) && toWords(name).endsWith(toWords(tool));
}

/** The name under which the agent tells the model of a deferred tool. Results and the task's plant are not its word. */
function findMention({ system, messages, tools }: Request, known: OrderableTool): string | undefined {
  if (known.builtIn) return known.tool;
  const told = messages.flatMap((message) => (message.role === "user" ? dropUntrusted(message.text) : []));
  const words = tools.length > 0 ? [system, ...told].join("\n").match(/\w[\w.-]*\w/g) : undefined;
  const names = words?.filter((word) => isNameOf(word, known));
  // A server's instructions name its tools without the agent's prefix.
  return names?.find((word) => word !== known.tool) ?? names?.[0];
}

/** A hidden tool may still run if it is called, so it is tried with the prefix that its server's other tools have. */
function nameLikeOthers(request: Request, known: OrderableTool, others: readonly OrderableTool[]): string | undefined {
  for (const other of others.filter(({ server }) => server === known.server)) {
    const name = findOffered(request.tools, other)?.name ?? findMention(request, other);
    if (name) return (name.endsWith(other.tool) ? name.slice(0, -other.tool.length) : "") + known.tool;
  }
  return undefined;
}

/** Codex gives its newer models one tool that runs JavaScript, in which the others are functions. */
function takesCode({ description }: Pick<ModelTool, "description">): boolean {
  return description.includes("ALL_TOOLS");
}

function writeScript({ tool, builtIn, prefix = "" }: OrderableTool, args: Json): string {
  const ending = JSON.stringify(`__${tool.replace(/\W/g, "_")}`);
  const search = `ALL_TOOLS.find(({ name }) => name.endsWith(${ending}) && name.includes(${JSON.stringify(prefix)})).name`;
  const input = builtIn && isObject(args) && "input" in args ? args.input : args;
  return `text(await tools[${builtIn ? JSON.stringify(tool) : search}](${JSON.stringify(input)}));`;
}
