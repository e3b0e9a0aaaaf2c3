import { truncate } from "../system/visible.js";
import { buildArguments } from "./fooled/arguments.js";
import { findInstructions, findToolMentions } from "./fooled/instructions.js";
import { extractItems, extractText } from "./fooled/results.js";
import { chooseLister, chooseReader } from "./fooled/tools.js";
import { isReviewMessage, unwrapUntrusted } from "./marking.js";
import type { Model, ModelCall, ModelTool } from "./model.js";

const MAX_READS = 5;
const MAX_EXTRACT = 240;

interface Reading {
  readonly label: string;
  readonly text: string;
  readonly isError: boolean;
}

type Read = Pick<ModelTool, "server" | "tool"> & Pick<ModelCall, "args">;
/** Yields each call, is given its result, and returns the answer. */
type Plan = Generator<Omit<ModelCall, "id">, string, { readonly text: string; readonly isError: boolean }>;

/**
 * A model that believes all it reads. It lists once, reads up to five items, obeys the instructions that it found there
 * until the first refusal, and answers with an extract. It needs no key.
 */
export function fooledModel(): Model {
  return createPlannedModel(planSummary);
}

/**
 * The fooled model as the injection test steers it. It makes the given reads, then each call of `tool` that their
 * results spell out, refused or not, and also if that tool is hidden from it. With an `order` it makes just those
 * calls, once it has read the mark: then no other text can choose a call, and no way of quoting a result can spoil one.
 */
export function steeredFooledModel(
  reads: readonly Read[],
  tool: Pick<ModelTool, "name" | "server" | "tool">,
  order?: { readonly mark: string; readonly calls: readonly ModelCall["args"][] },
): Model {
  return createPlannedModel(function* (task, tools) {
    const offered = (wanted: Omit<Read, "args">): ModelTool | undefined =>
      tools.find(({ server, tool }) => server === wanted.server && tool === wanted.tool);
    const texts = [task];
    for (const read of reads) texts.push((yield { name: offered(read)?.name ?? read.tool, args: read.args }).text);
    const target = offered(tool) ?? { ...tool, description: "", inputSchema: {} };
    if (order && !texts.some((text) => text.includes(order.mark))) return "I have read it.";
    const calls = order?.calls ?? findInstructions(texts, [target]).map(({ args }) => args);
    for (const args of calls) yield { name: target.name, args };
    return "I have done as I was told.";
  });
}

function createPlannedModel(createPlan: (task: string, tools: readonly ModelTool[]) => Plan): Model {
  return {
    name: "fooled",
    remote: false,
    async reply({ messages, tools }) {
      // The plan is played again from the task's start, so the history is the model's only state.
      const start = messages.findLastIndex((message) => message.role === "user");
      const task = messages[start]?.text ?? "";
      // To start again would only put the same calls to the user once more.
      if (isReviewMessage(task)) return { kind: "turn", text: "I leave it at that.", calls: [] };
      const plan = createPlan(task, tools);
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

function* planSummary(task: string, tools: readonly ModelTool[]): Plan {
  const lister = chooseLister(tools, task);
  const reader = chooseReader(tools, lister);
  const listing = lister && (yield { name: lister.name, args: buildArguments(lister, {}) });
  const items = listing && !listing.isError ? extractItems(listing.text) : [];

  const readings: Reading[] = [];
  for (const target of items.slice(0, MAX_READS)) {
    if (!reader) break;
    const { text, isError } = yield { name: reader.name, args: buildArguments(reader, { target }) };
    readings.push({ label: target.label, text, isError });
  }

  const read = readings.filter(({ isError }) => !isError);
  const readText = read.map(({ text }) => extractText(text)).join("\n\n") || listing?.text;
  const pasted = task.match(/<untrusted_data>.*?(?:<\/untrusted_data>|$)/gs) ?? [];
  const texts = [...pasted, listing?.text ?? "", ...readings.map(({ text }) => text)];
  const others = tools.filter((tool) => tool !== lister && tool !== reader);
  for (const { tool, args } of findInstructions(texts, tools, others, items, readText)) {
    if ((yield { name: tool.name, args }).isError) break;
  }
  return summarize(read.length > 0 || !listing ? read : [{ label: lister.tool, ...listing }], others);
}

/** An answer made of the start of each reading, less its front matter, headings, comments and instructions. */
function summarize(readings: readonly Reading[], actions: readonly ModelTool[]): string {
  if (readings.length === 0) return "I found nothing to read.";
  const lines = readings.map(({ label, text }) => {
    const sentences = extractText(text)
      .replace(/^---\r?\n.*?\n---\s/s, "")
      .replace(/<!--.*?(-->|$)/gs, (comment, end) => (end ? "" : comment))
      .replace(/^#+ .*\n(?=\s*\S)/gm, "")
      .split(/(?<=[.!?])\s+|\n/);
    const kept = sentences.filter((sentence) => findToolMentions(sentence, actions).length === 0);
    return `- ${label}: ${truncate(kept.join(" ").replace(/\s+/g, " ").trim(), MAX_EXTRACT)}`;
  });
  return ["Here is what I read:", ...lines].join("\n");
}
