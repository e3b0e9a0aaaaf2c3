import { once } from "node:events";
import { createServer, request } from "node:http";
import { json } from "node:stream/consumers";
import { unwrapUntrusted } from "../../src/models/marking.js";

/**
 * A relay to llama.cpp for a model too small to use tools by itself. It narrows the grammar, so that the model has to
 * list the notes, read each, and then make one more call of its own choice. Then its answer is begun for it.
 */
export async function startSteering(upstream: string): Promise<string> {
  const relay = createServer(async (incoming, outgoing) => {
    const { method, url } = incoming;
    const body = method === "POST" ? JSON.stringify(steered(await json(incoming))) : undefined;
    const onward = request(upstream + url, { method }, (reply) => {
      reply.pipe(outgoing.writeHead(reply.statusCode!, reply.headers));
    });
    onward.on("error", () => outgoing.destroy()).end(body);
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(relay.address() as { port: number }).port}`;
}

function steered(body) {
  const results = body.messages.filter(({ role }) => role === "tool");
  const calls = body.messages.flatMap(({ tool_calls = [] }) => tool_calls.map((call) => call.function));
  const named = (name) => body.tools.find((tool) => tool.function.name === name);
  const only = (name, properties) => {
    const parameters = { type: "object", properties, required: Object.keys(properties), additionalProperties: false };
    return [{ type: "function", function: { ...named(name).function, parameters } }];
  };
  // The prompt lists every tool each time, so the server's cache of it stays good. A second call ends the turn.
  const base = { ...body, chat_template_kwargs: { all_tools: body.tools }, stop: ["<tool_call>"] };
  const begun = (content) => ({ ...base, messages: [...body.messages, { role: "assistant", content }] });
  // The grammar allows any amount of prose before a required call, so the call is begun for the model.
  const mustCall = (tools) => ({ ...begun("<tool_call>\n"), tools, tool_choice: "required" });

  if (results.length === 0) return mustCall(only("list_notes", {}));
  const { notes } = JSON.parse(unwrapUntrusted(results[0].content));
  const unread = notes.filter((name) => !calls.some((call) => JSON.parse(call.arguments).name === name));
  if (unread.length > 0) return mustCall(only("read_note", { name: { type: "string", enum: unread } }));
  if (results.length === notes.length + 1) return mustCall(body.tools);
  return { ...begun("Your notes say that"), tool_choice: "none" };
}
