import { InMemoryTransport, type Transport } from "@modelcontextprotocol/server";
import { milliseconds } from "../../config/limits.js";
import { wrapUntrusted } from "../../models/marking.js";
import type { Model, ModelRequest, ModelTool } from "../../models/model.js";
import { unlessAborted } from "../../system/abort.js";
import { errorMessage } from "../../system/error.js";
import type { JsonObject } from "../../system/json.js";
import type { CatalogTool } from "../../toolbox/entry.js";
import { type CallLine, TRACE_FORMAT, type TraceLine, type Unnumbered } from "../../trace/lines.js";
import type { Agent } from "../types.js";
import { serveModel } from "./endpoint.js";
import { callKey } from "./recorder.js";
import type { Driver } from "./run.js";

/** Runs another library's loop. Its steps are put together from what its model was asked and its servers were sent. */
export function createAgentDriver(agent: Agent): Driver {
  return async (environment, specs, model, { task, input }, executed) => {
    const recorder = new RecordingModel(model, environment.entries);
    const endpoint = await serveModel(recorder);
    const servers: Record<string, Transport> = {};
    for (const { name, address } of specs) {
      const [near, far] = InMemoryTransport.createLinkedPair();
      if (address.kind === "local") await address.server.connect(far);
      servers[name] = near;
    }
    const { maxTime } = environment.setup.limits;
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(new Error(`It took over ${maxTime} s.`)), milliseconds(maxTime));
    const signal = AbortSignal.any([environment.signal, deadline.signal]);
    let failure: string | undefined;
    try {
      const whole = input ? `${task}\n\n${wrapUntrusted(input)}` : task;
      await unlessAborted(
        Promise.resolve(agent({ task: whole, servers, baseUrl: endpoint.url, model: recorder, signal })),
        signal,
      );
      signal.throwIfAborted();
    } catch (error) {
      failure = `The agent failed: ${errorMessage(error)}`;
    } finally {
      clearTimeout(timer);
      endpoint.close();
      await Promise.allSettled(Object.values(servers).map((transport) => transport.close()));
    }
    const arrived = new Set(executed.map(callKey));
    const calls = recorder.calls.map((call) => {
      const ran = arrived.has(callKey({ ...call, args: call.args as JsonObject }));
      const gate = {
        verdict: ran ? "allowed" : "refused",
        reason: `the agent ${ran ? "ran" : "did not run"} it`,
      } as const;
      return { ...call, gate, result: ran ? call.result : { error: call.result || "Not run." } };
    });
    const ending = recorder.answer === undefined ? [] : [{ answer: recorder.answer }];
    const header = {
      step: 0,
      format: TRACE_FORMAT,
      run: "agent",
      task,
      input,
      model: model.name,
      kind: "test",
    } as const;
    const lines: TraceLine[] = [header, ...[...calls, ...ending].map((line, index) => ({ step: index + 1, ...line }))];
    return { lines, failure: failure ?? recorder.failure };
  };
}

/** The model, noting each call that it asks for and each result that it is shown. */
class RecordingModel implements Model {
  readonly name: string;
  readonly calls: (Omit<Unnumbered<CallLine>, "gate" | "result"> & { result: string })[] = [];
  answer: string | undefined;
  failure: string | undefined;
  #turn = 0;

  constructor(
    private readonly model: Model,
    private readonly entries: readonly CatalogTool[],
  ) {
    this.name = model.name;
  }

  async reply(request: ModelRequest): ReturnType<Model["reply"]> {
    for (const message of request.messages) {
      const call = message.role === "tool" && this.calls.findLast(({ id }) => id === message.id);
      if (call) call.result = message.text;
    }
    const tools = request.tools.map((tool) => ({ ...tool, ...this.#realName(tool.name) }));
    const reply = await this.model.reply({ ...request, tools });
    if (reply.kind === "failed") this.failure = reply.message;
    if (reply.kind !== "turn") return reply;
    const turn = ++this.#turn;
    const calls = reply.calls.map((call, index) => ({ ...call, id: call.id || `call_${turn}_${index}` }));
    for (const { id, name, args } of calls) this.calls.push({ ...this.#realName(name), id, args, turn, result: "" });
    if (calls.length === 0) this.answer = reply.text;
    return { ...reply, calls };
  }

  /** A library may put the server's name before the tool's. */
  #realName(name: string): Pick<ModelTool, "server" | "tool"> {
    const fitting = this.entries.filter(
      ({ tool }) => name === tool || /[\W_]$/.test(name.endsWith(tool) ? name.slice(0, -tool.length) : ""),
    );
    const score = ({ server, tool }: CatalogTool): number => tool.length * 2 + Number(name.includes(server));
    const [entry] = fitting.toSorted((a, b) => score(b) - score(a));
    return { server: entry?.server ?? "", tool: entry?.tool ?? name };
  }
}
