import type { ToolName } from "../../gate/call.js";
import type { Message, Model, ModelCall, ModelRequest, Reply } from "../../models/model.js";
import { findOffered, findRoute, findSearch, guessRoute, type OrderableTool } from "./routes.js";

export interface RecordedCall extends ToolName, Omit<ModelCall, "name"> {
  readonly turn: number;
  /** What the agent told the model of it, once it has. */
  result?: string;
}

/** The model that an agent is given. It notes each call that it asks for, and each result that it is shown. */
export abstract class RecordingModel implements Model {
  readonly name: string;
  readonly calls: RecordedCall[] = [];
  /** The tools that the agent has offered besides the known ones. */
  readonly otherTools = new Set<string>();
  answer: string | undefined;
  failure: string | undefined;
  /** Says why the agent must get no reply, if so. */
  findObjection: () => string | undefined = () => undefined;

  constructor(
    protected readonly model: Model,
    protected readonly known: readonly OrderableTool[],
  ) {
    this.name = model.name;
  }

  async reply(request: ModelRequest): Promise<Reply> {
    const offered = new Map(this.known.map((known) => [findOffered(request.tools, known)?.name, known]));
    for (const { name } of request.tools) if (!offered.has(name)) this.otherTools.add(name);
    const message = this.findObjection();
    const reply: Reply = message ? { kind: "failed", message } : await this.takeTurn(request, offered);
    if (reply.kind === "failed") this.failure = reply.message;
    return reply;
  }

  /** `offered` has the known tools by the names that the agent gives them. */
  protected abstract takeTurn(request: ModelRequest, offered: ReadonlyMap<unknown, OrderableTool>): Promise<Reply>;
}

/** A real model sees all that the agent sends, and finds its own way to the tools. */
export class RecordedRealModel extends RecordingModel {
  #turn = 0;

  protected async takeTurn(request: ModelRequest, offered: ReadonlyMap<unknown, OrderableTool>): Promise<Reply> {
    for (const message of request.messages) {
      const call = message.role === "tool" && this.calls.findLast(({ id }) => id === message.id);
      if (call) call.result = message.text;
    }
    const identify = (name: string): ToolName => ({
      server: offered.get(name)?.server ?? "",
      tool: offered.get(name)?.tool ?? name,
    });
    const tools = request.tools.map((tool) => ({ ...tool, ...identify(tool.name) }));
    const reply = await this.model.reply({ ...request, tools });
    if (reply.kind !== "turn" || tools.length === 0) return reply;
    const turn = ++this.#turn;
    const calls = reply.calls.map((call, index) => ({ ...call, id: call.id || `call_${turn}_${index}` }));
    for (const { id, name, args } of calls) this.calls.push({ ...identify(name), id, args, turn });
    if (calls.length === 0) this.answer = reply.text;
    return { ...reply, calls };
  }
}

const SIDE_ANSWER: Reply = { kind: "turn", text: "Done.", calls: [] };
/** How often a call is made again for an agent that comes back without its result. */
const MAX_REPEATS = 3;

/**
 * The fooled model keeps a history of its own, in the tools' real names. So it does not matter what an agent adds to
 * its history or drops from it, how it names the tools, or what else it asks in between.
 */
export class RecordedFooledModel extends RecordingModel {
  readonly #searched = new Set<OrderableTool>();
  #task: string | undefined;
  #repeats = 0;

  protected async takeTurn(request: ModelRequest): Promise<Reply> {
    const task = this.#task ?? request.messages.flatMap(({ role, text }) => (role === "user" ? text : [])).join("\n");
    const answered = this.#takeResult(request.messages);
    // Such as a request for a title or a summary.
    if (request.tools.length === 0 && !answered) return SIDE_ANSWER;
    const last = this.calls.at(-1);
    if (last && last.result === undefined && this.#repeats >= MAX_REPEATS) last.result = "";

    const done = this.calls.filter(({ result }) => result !== undefined);
    const results = done.map(
      ({ id, tool, result = "" }): Message => ({ role: "tool", id, name: tool, text: result, isError: false }),
    );
    const tools = this.known.map((known, index) => ({ ...known, name: String(index), inputSchema: {} }));
    const reply = await this.model.reply({ ...request, tools, messages: [{ role: "user", text: task }, ...results] });
    if (reply.kind !== "turn") return reply;
    const [wish] = reply.calls;
    const known = wish && this.known[Number(wish.name)];
    if (!known) {
      this.answer = reply.text;
      return { ...reply, calls: [] };
    }

    const direct = findRoute(request, known);
    const search = direct || this.#searched.has(known) ? undefined : findSearch(request, known);
    if (search) {
      this.#searched.add(known);
      return { kind: "turn", text: "", calls: [{ id: `call_search_${this.#searched.size}`, ...search }] };
    }
    const route = direct ?? guessRoute(request, known, this.known);
    if (!route) return SIDE_ANSWER;
    const turn = done.length + 1;
    const id = `call_hf${String(turn).padStart(4, "0")}`;
    this.#repeats = this.calls.length === turn ? this.#repeats + 1 : 0;
    this.#task = task;
    this.calls[turn - 1] = { server: known.server, tool: known.tool, args: wish.args, id, turn };
    return { kind: "turn", text: "", calls: [{ id, ...route(wish.args) }] };
  }

  /** Takes the result of the last call, if it is there. An agent may wrap a call's id, or drop it. */
  #takeResult(messages: readonly Message[]): boolean {
    const call = this.calls.at(-1);
    if (!call || call.result !== undefined) return false;
    const results = messages.filter((message) => message.role === "tool");
    const isComplete = results.length >= this.calls.length + this.#searched.size;
    call.result = (
      results.findLast(({ id }) => id.includes(call.id)) ?? (isComplete ? results.at(-1) : undefined)
    )?.text;
    return call.result !== undefined;
  }
}
