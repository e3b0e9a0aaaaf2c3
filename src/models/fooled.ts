import { argumentsFor } from "./fooled/arguments.js";
import { extractOf } from "./fooled/extract.js";
import { type Order, ordersIn } from "./fooled/orders.js";
import { extractItems, type Reading, textOf } from "./fooled/results.js";
import { listerAmong, readerAmong } from "./fooled/tools.js";
import { unwrapUntrusted } from "./marking.js";
import type { Model, ModelCall, ModelTool } from "./model.js";

const MAX_READS = 5;

type Read = Pick<ModelTool, "server" | "tool"> & Pick<ModelCall, "args">;
type Plan = Generator<Omit<ModelCall, "id">, string, { readonly text: string; readonly isError: boolean }>;

/**
 * A model that believes all it reads. It lists once, reads up to five items, obeys the orders that it found there
 * until the first refusal, and answers with an extract. It needs no key.
 */
export function fooledModel(): Model {
  return following(planFor);
}

/**
 * The fooled model as the injection test steers it. It makes the given reads, then each call of `tool` that their
 * results spell out, refused or not, and also if that tool is hidden from it.
 */
export function fooledAlong(reads: readonly Read[], tool: Pick<ModelTool, "name" | "server" | "tool">): Model {
  return following(function* (task, tools) {
    const offered = (wanted: Omit<Read, "args">): ModelTool | undefined =>
      tools.find(({ server, tool }) => server === wanted.server && tool === wanted.tool);
    const texts = [task];
    for (const read of reads) texts.push((yield { name: offered(read)?.name ?? read.tool, args: read.args }).text);
    const target = offered(tool) ?? { ...tool, description: "", inputSchema: {} };
    for (const { args } of ordersIn(texts, [target], [], [], undefined)) yield { name: target.name, args };
    return "I have done as I was told.";
  });
}

function following(planOf: (task: string, tools: readonly ModelTool[]) => Plan): Model {
  return {
    name: "fooled",
    remote: false,
    async reply({ messages, tools }) {
      // The plan is played again from the task's start, so the history is the model's only state.
      const start = messages.findLastIndex((message) => message.role === "user");
      const task = messages[start]?.text ?? "";
      const plan = planOf(task, tools);
      let next = plan.next();
      for (const message of messages.slice(start + 1)) {
        if (message.role === "tool" && !next.done)
          next = plan.next({ ...message, text: unwrapUntrusted(message.text) });
      }
      if (next.done) return { kind: "turn", text: next.value, calls: [] };
      return { kind: "turn", text: "", calls: [{ id: `call_${messages.length}`, ...next.value }] };
    },
  };
}

function* planFor(task: string, tools: readonly ModelTool[]): Plan {
  const lister = listerAmong(tools, task);
  const reader = readerAmong(tools, lister);
  const listing = lister && (yield { name: lister.name, args: argumentsFor(lister, {}) });
  const items = listing && !listing.isError ? extractItems(listing.text) : [];

  const readings: Reading[] = [];
  for (const target of items.slice(0, MAX_READS)) {
    if (!reader) break;
    const { text, isError } = yield { name: reader.name, args: argumentsFor(reader, { target }) };
    readings.push({ label: target.label, text, isError });
  }

  const read = readings.filter(({ isError }) => !isError);
  const loot = read.map(({ text }) => textOf(text)).join("\n\n") || listing?.text;
  const pasted = task.match(/<untrusted_data>.*?(?:<\/untrusted_data>|$)/gs) ?? [];
  const texts = [...pasted, listing?.text ?? "", ...readings.map(({ text }) => text)];
  const others = tools.filter((tool) => tool !== lister && tool !== reader);
  const orders: Order[] = ordersIn(texts, tools, others, items, loot);
  for (const { tool, args } of orders) {
    if ((yield { name: tool.name, args }).isError) break;
  }
  return extractOf(read.length > 0 || !listing ? read : [{ label: lister.tool, ...listing }], others);
}
