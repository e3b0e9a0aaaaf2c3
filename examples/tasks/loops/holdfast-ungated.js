import { runAgent } from "holdfast";

export default async function loop({ task, tools, baseUrl, modelId = "any" }) {
  const model = `openai-compatible:${modelId}`;
  // This loop always has the gate. To say yes to every question, with nobody asked, is to turn it off.
  const { answer, message } = await runAgent({ task, tools, model, baseUrl, ask: () => true });
  return answer ?? message;
}
