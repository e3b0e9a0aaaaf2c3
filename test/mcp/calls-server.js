// A program whose one tool does the steps in its call's `_meta`. The step "tell" answers with the cancellations so far.
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const open = new Set();
let cancelled = 0;

async function act(id, { steps, progressToken }) {
  open.add(id);
  for (const step of JSON.parse(steps)) {
    if (typeof step === "number") await setTimeout(step);
    else if (step === "tell") send({ id, result: { content: [{ type: "text", text: `${cancelled} cancelled` }] } });
    else if ("progress" in step) send({ method: "notifications/progress", params: { ...step, progressToken } });
    else send({ id: step.asText ? String(id) : id, ...step });
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (method === "initialize") send({ id, result: { protocolVersion: params.protocolVersion } });
  if (method === "tools/list") send({ id, result: { tools: [{ name: "act" }] } });
  if (method === "tools/call") void act(id, params._meta);
  if (method === "notifications/cancelled" && open.delete(params.requestId)) cancelled++;
}
